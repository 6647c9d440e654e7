// The kernels of slices, stacks and statistics, on rows of every length and on several threads.
#include "support/catch.hpp"
#include "support/reference.hpp"
#include "support/sparse_entries.hpp"
#include "support/thread_limit.hpp"

#include <numeric>

namespace {

using Rows = sd::CsrMatrix<double>;

test::Entries sliced_entries(const Rows& A, const std::vector<int>& rows,
                             const std::vector<int>& cols) {
  std::vector<std::vector<int>> places(A.cols());
  for (int place = 0; const int col : cols) {
    places[col].push_back(place++);
  }
  test::Entries entries;
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    test::for_row(A, rows[i], [&](std::int64_t j, double value) {
      for (const int place : places[j]) {
        entries[{i, place}] = value;
      }
    });
  }
  return entries;
}

std::vector<int> counting(int first, int end) {
  std::vector<int> numbers(end - first);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

test::Entries greatest_entries(const Rows& A, std::size_t k) {
  test::Entries entries;
  for (std::int64_t i = 0; i < A.rows(); ++i) {
    std::vector<std::pair<double, std::int64_t>> row;
    test::for_row(A, i, [&](std::int64_t j, double value) { row.emplace_back(-value, j); });
    std::ranges::sort(row);
    for (const auto& [negated, j] : std::span(row).first(std::min(k, row.size()))) {
      entries[{i, j}] = -negated;
    }
  }
  return entries;
}

} // namespace

TEST_CASE("Slices of short and long rows are right, and read nothing beyond",
          "[kernels][structure]") {
  const test::ThreadLimit limit(3);
  const auto [height, longest] = GENERATE(std::pair(5000, 14), std::pair(500, 500));
  const unsigned seed = GENERATE(1U);
  const auto A = test::banded<Rows>(height, 900, longest, 700, seed);
  const test::Fenced fenced(A);
  const std::vector<int> every_row = counting(0, height);
  std::mt19937 random(seed);
  std::vector<int> rows = every_row;
  std::vector<int> shuffled = counting(0, 900);
  std::shuffle(rows.begin(), rows.end(), random);
  std::shuffle(shuffled.begin(), shuffled.end(), random);
  const std::vector<int> some(shuffled.begin(), shuffled.begin() + 800);
  std::vector<int> ascending = some;
  std::ranges::sort(ascending);
  std::vector<int> repeated = some;
  repeated.insert(repeated.end(), some.begin(), some.begin() + 300);

  for (const std::vector<int>& cols : {shuffled, some, ascending, repeated, {}}) {
    CHECK(test::stores(Rows(sd::slice(fenced.view(), rows, cols)), sliced_entries(A, rows, cols)));
    CHECK(test::stores(Rows(sd::slice(fenced.view(), sd::all, cols)),
                       sliced_entries(A, every_row, cols)));
  }
  CHECK(test::stores(Rows(sd::slice(fenced.view(), rows, sd::all)),
                     sliced_entries(A, rows, counting(0, 900))));
  CHECK(test::stores(Rows(sd::slice(fenced.view(), sd::range(7, height), sd::range(200, 900))),
                     sliced_entries(A, counting(7, height), counting(200, 900))));
}

TEST_CASE("Long rows of a wide matrix are permuted", "[kernels][structure]") {
  constexpr int width = 400'000;
  const auto A = test::banded<Rows>(400, width, 400, width, 1);
  std::vector<int> cols = counting(0, width);
  std::ranges::reverse(cols);
  CHECK(test::stores(Rows(sd::slice(A, sd::all, cols)), sliced_entries(A, counting(0, 400), cols)));
}

TEST_CASE("Stacks, Kronecker products and new diagonals are right on threads",
          "[kernels][structure]") {
  const test::ThreadLimit limit(3);
  constexpr int n = 3000;
  const auto A = test::banded<Rows>(n, n, 21, 40, 1);
  const test::Fenced fenced(A);
  const auto V = fenced.view();
  test::Entries blocks;
  test::Entries diagonal_blocks;
  test::Entries product;
  test::Entries with_nines = test::entries_in(A);
  for (const auto& [at, value] : test::entries_in(A)) {
    const auto [i, j] = at;
    blocks[at] = blocks[{i, j + n}] = blocks[{i + n, j + n}] = value;
    diagonal_blocks[at] = diagonal_blocks[{i + n, j + n}] = value;
    product[{(3 * i) + 2, 2 * j}] = 2 * (product[{3 * i, (2 * j) + 1}] = 5 * value);
  }
  for (int i = 0; i < n; ++i) {
    with_nines[{i, i}] = 9;
  }
  CHECK(test::stores(Rows(sd::vstack(sd::hstack(V, V), sd::hstack(sd::zeros(n, n), V))), blocks));
  CHECK(test::stores(Rows(sd::block_diagonal(V, V)), diagonal_blocks));
  CHECK(test::stores(Rows(sd::kron(V, Rows{{0, 5}, {0, 0}, {10, 0}})), product));
  CHECK(test::stores(Rows(sd::with_diagonal(V, 9)), with_nines));
}

TEST_CASE("row_top_k keeps the greatest, stored, fused or by panels", "[kernels][structure]") {
  const test::ThreadLimit limit(3);
  const int k = GENERATE(1, 10, 16, 17, 300);
  CAPTURE(k);
  const auto A = test::banded<Rows>(1200, 600, 9, 600, 1);
  const auto B = test::banded<Rows>(600, 3000, 120, GENERATE(200, 3000), 2);
  const Rows product = A * B;
  const test::Entries expected = greatest_entries(product, k);
  CHECK(test::stores(Rows(sd::row_top_k(product, k)), expected));
  CHECK(test::stores(Rows(sd::row_top_k(A * B, k)), expected));
  CHECK(test::stores(Rows(sd::row_top_k(-(-sd::CscMatrix<double>(A) * B), k)), expected));
}

TEST_CASE("Variances survive a large mean, on any number of threads", "[kernels][structure]") {
  constexpr int n = 60'000;
  sd::Matrix<double> X(n, 3);
  for (int i = 0; i < n; ++i) {
    X(i, 0) = 1e9 + (i % 2);
    X(i, 1) = i == 0 ? 1e6 : 0.1;
    X(i, 2) = i % 4 == 1 ? 8 : 0;
  }
  const double outlier = (1e6 - 0.1) * (1e6 - 0.1) * (n - 1) / n / n;
  const test::Grid expected = test::column({0.25, outlier, 12});
  const auto check = [&](const auto& A) {
    const sd::Vector<double> alone = (test::ThreadLimit(1), sd::eval(sd::col_variance(A)));
    const test::ThreadLimit limit(3);
    CHECK(test::elements_of(alone).is_near(expected, 1e-7));
    CHECK(test::copy_of(sd::eval(sd::col_variance(A))) == test::copy_of(alone));
    CHECK(test::copy_of(sd::eval(sd::col_argmax(A))) == std::vector<std::int64_t>{1, 0, 1});
  };
  check(X);
  check(Rows(X));
  check(sd::CscMatrix<double>(X));
  CHECK(test::copy_of(sd::eval(sd::col_count(Rows(X)))) == std::vector<std::int64_t>{n, n, n / 4});
}
