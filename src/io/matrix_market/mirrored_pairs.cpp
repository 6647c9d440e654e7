#include "io/matrix_market/mirrored_pairs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

namespace spardial::io {

void MirroredPairCheck::add(std::int64_t row, std::int64_t col, std::int64_t line) {
  (row < col ? has_upper_ : has_lower_) = true;
  if (!has_upper_ || !has_lower_) {
    return;
  }
  if (entries_.empty()) {
    // The earlier entries share a triangle, so none is the second of a pair, and their lines are
    // never reported.
    for (std::int64_t k = 0; k < rows_.size(); ++k) {
      if (rows_[k] != cols_[k]) {
        record(rows_[k], cols_[k], 0);
        ++k; // Skips the mirror image.
      }
    }
  }
  record(row, col, line);
}

bool MirroredPairCheck::add_if_in_one_triangle(bool has_upper, bool has_lower) {
  if ((has_upper_ || has_upper) && (has_lower_ || has_lower)) {
    return false;
  }
  has_upper_ = has_upper_ || has_upper;
  has_lower_ = has_lower_ || has_lower;
  return true;
}

void MirroredPairCheck::finish(const LineReader& lines, std::string_view symmetry) {
  std::ranges::sort(entries_, {},
                    [](const Entry& entry) { return std::tie(entry.low, entry.high, entry.line); });
  const auto pair = std::ranges::adjacent_find(entries_, [](const Entry& a, const Entry& b) {
    return a.low == b.low && a.high == b.high && a.is_upper != b.is_upper;
  });
  if (pair != entries_.end()) {
    lines.fail_at(pair[1].line,
                  fmt::format("the matrix is marked {0}, but ({1},{2}) and ({2},{1}) are both "
                              "stored; keep one triangle, or mark it general",
                              symmetry, pair->low + 1, pair->high + 1));
  }
}

void MirroredPairCheck::record(std::int64_t row, std::int64_t col, std::int64_t line) {
  entries_.push_back({std::min(row, col), std::max(row, col), line, row < col});
}

} // namespace spardial::io
