#include "structure.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

namespace spardial::cli {
namespace {

/// Finds the mirror images of a square list's entries. They must be asked for in the list's order,
/// so that one cursor for each row passes over the list once.
class Mirrors {
public:
  explicit Mirrors(const AnyTensor& list)
      : rows_(list.coordinates(0)), cols_(list.coordinates(1)),
        cursors_(is_hypersparse(list) ? 0 : list.extents()[0], list.size()) {
    for (std::int64_t entry = cursors_.empty() ? 0 : list.size(); entry-- > 0;) {
      cursors_[rows_[entry]] = entry;
    }
  }

  std::optional<std::int64_t> of(std::int64_t entry) {
    const Position wanted{cols_[entry], rows_[entry]};
    const std::int64_t found = cursors_.empty() ? search(wanted) : advance(wanted);
    return found < std::ssize(rows_) && at(found) == wanted ? std::optional(found) : std::nullopt;
  }

private:
  using Position = std::pair<std::int64_t, std::int64_t>;

  [[nodiscard]] Position at(std::int64_t entry) const { return {rows_[entry], cols_[entry]}; }

  std::int64_t advance(Position wanted) {
    std::int64_t& cursor = cursors_[wanted.first];
    while (cursor < std::ssize(rows_) && at(cursor) < wanted) {
      ++cursor;
    }
    return cursor;
  }

  [[nodiscard]] std::int64_t search(Position wanted) const {
    const auto [first, last] = std::ranges::equal_range(rows_, wanted.first);
    const auto row = cols_.subspan(first - rows_.begin(), last - first);
    return (first - rows_.begin()) + (std::ranges::lower_bound(row, wanted.second) - row.begin());
  }

  std::span<const std::int64_t> rows_;
  std::span<const std::int64_t> cols_;
  /// A cursor for each row. A hypersparse list has none, since they would dwarf its entries.
  std::vector<std::int64_t> cursors_;
};

/// A NaN matches a NaN, as it does for the writer of symmetric files.
bool are_alike(std::complex<long double> a, std::complex<long double> b) {
  const auto match = [](long double x, long double y) {
    return x == y || (std::isnan(x) && std::isnan(y));
  };
  return match(a.real(), b.real()) && match(a.imag(), b.imag());
}

} // namespace

void report_rows(const AnyTensor& list, Report& report) {
  const std::span rows = list.coordinates(0);
  const std::int64_t count = list.extents()[0];
  const double mean = static_cast<double>(list.size()) / static_cast<double>(count);
  std::int64_t empty = count;
  std::int64_t shortest = list.size();
  std::int64_t longest = 0;
  double squares = 0;
  for (auto first = rows.begin(); first != rows.end(); --empty) {
    const std::int64_t length = std::upper_bound(first, rows.end(), *first) - first;
    shortest = std::min(shortest, length);
    longest = std::max(longest, length);
    squares += std::pow(static_cast<double>(length) - mean, 2);
    first += length;
  }
  squares += static_cast<double>(empty) * mean * mean;
  report.add_count("shortest_row", empty > 0 ? 0 : shortest);
  report.add_number("mean_row", mean);
  report.add_count("longest_row", longest);
  report.add_number("row_deviation", std::sqrt(squares / static_cast<double>(count)));
  report.add_count("empty_rows", empty);
}

void report_band(const AnyTensor& list, Report& report) {
  const std::span rows = list.coordinates(0);
  const std::span cols = list.coordinates(1);
  std::int64_t diagonal = 0;
  std::int64_t lower = 0;
  std::int64_t upper = 0;
  for (std::size_t entry = 0; entry < rows.size(); ++entry) {
    diagonal += rows[entry] == cols[entry] ? 1 : 0;
    lower = std::max(lower, rows[entry] - cols[entry]);
    upper = std::max(upper, cols[entry] - rows[entry]);
  }
  report.add_count("diagonal_entries", diagonal);
  report.add_count("lower_bandwidth", lower);
  report.add_count("upper_bandwidth", upper);
}

void report_symmetry(const AnyTensor& list, Report& report) {
  Mirrors mirrors(list);
  bool pattern = list.extents()[0] == list.extents()[1];
  bool symmetric = pattern;
  bool skew = pattern;
  bool hermitian = pattern;
  for (std::int64_t entry = 0; entry < list.size() && (pattern || symmetric || skew || hermitian);
       ++entry) {
    const std::optional<std::int64_t> mirror = mirrors.of(entry);
    const std::complex<long double> value = list.value(entry);
    const std::complex<long double> opposite = mirror ? list.value(*mirror) : 0;
    pattern = pattern && mirror;
    symmetric = symmetric && are_alike(value, opposite);
    skew = skew && are_alike(value, -opposite);
    hermitian = hermitian && are_alike(value, std::conj(opposite));
  }
  const char* const otherwise = skew ? "skew-symmetric" : (hermitian ? "hermitian" : "general");
  report.add_text("symmetry", symmetric ? "symmetric" : otherwise);
  report.add_flag("symmetric_pattern", pattern);
}

} // namespace spardial::cli
