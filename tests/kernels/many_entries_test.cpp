// So many scattered entries that from_coo places them in two passes, on threads.
#include "support/catch.hpp"
#include "support/thread_limit.hpp"

#include <spardial/spardial.hpp>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace {

namespace sd = spardial;

/// A known CSR matrix, whose first and last thousand rows are empty, and its entries in no order.
template <class T> struct ShuffledEntries {
  static constexpr std::int64_t count = 510'000;
  std::vector<std::int64_t> offsets;
  std::vector<std::int64_t> indices;
  std::vector<T> values;
  std::vector<std::int64_t> listed_rows;
  std::vector<std::int64_t> listed_cols;
  std::vector<T> listed_values;

  ShuffledEntries(std::int64_t rows, std::int64_t cols, std::int64_t entries_in_one_row = 0)
      : offsets(rows + 1), indices(count), values(count) {
    std::vector<std::int64_t> row_of(count);
    for (std::int64_t k = 0; k < count; ++k) {
      row_of[k] = 1000 + (std::max(k, entries_in_one_row) * (rows - 2000) / count);
      indices[k] = cols - 1 - ((count - 1 - k) * (cols / count));
      values[k] = static_cast<T>(k);
      ++offsets[row_of[k] + 1];
    }
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    const auto list = [&](std::int64_t k, T value) {
      listed_rows.push_back(row_of[k]);
      listed_cols.push_back(indices[k]);
      listed_values.push_back(value);
    };
    // The value of a repeated entry survives only if it is added last.
    for (std::int64_t step = 0; step < count; ++step) {
      const std::int64_t k = step * 104'729 % count;
      list(k, k % 1000 == 0 ? T(1e30) : values[k]);
    }
    for (std::int64_t k = 0; k < count; k += 1000) {
      list(k, -T(1e30));
      list(k, values[k]);
    }
  }

  template <class Matrix> void check(const Matrix& A) const {
    CHECK(std::ranges::equal(A.offsets(), offsets));
    CHECK(std::ranges::equal(A.indices(), indices));
    CHECK(std::ranges::equal(A.values(), values));
  }

  template <class Matrix> void check_csr(std::int64_t cols) const {
    check(Matrix::from_coo(std::ssize(offsets) - 1, cols, listed_rows, listed_cols, listed_values));
  }
};

} // namespace

TEST_CASE("Many scattered entries are sorted, and their repeats summed in order", "[entries]") {
  constexpr std::int64_t cols = 1 << 24;
  const ShuffledEntries<double> entries(70'001, cols);
  for (const int threads : {1, 3}) {
    const test::ThreadLimit limit(threads);
    entries.check_csr<sd::CsrMatrix<double>>(cols);
  }
  entries.check(sd::CscMatrix<double, std::int64_t>::from_coo(
      cols, 70'001, entries.listed_cols, entries.listed_rows, entries.listed_values));
}

TEST_CASE("Many entries are sorted where indices leave few bits free", "[entries]") {
  constexpr std::int64_t wide = std::int64_t{1} << 55U;
  ShuffledEntries<float>(70'001, wide).check_csr<sd::CsrMatrix<float, std::int64_t>>(wide);
  constexpr std::int64_t widest = std::int64_t{1} << 31U;
  ShuffledEntries<float>(3001, widest).check_csr<sd::CsrMatrix<float>>(widest);
}

TEST_CASE("Many entries are sorted where one row holds a fifth of them", "[entries]") {
  constexpr std::int64_t cols = 1 << 20;
  ShuffledEntries<double>(70'001, cols, 100'000).check_csr<sd::CsrMatrix<double>>(cols);
}
