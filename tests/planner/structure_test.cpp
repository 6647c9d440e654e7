// The errors and the plans of slices and of matrices that are made of others.
#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "support/plan.hpp"
#include "support/reference.hpp"
#include "support/thread_limit.hpp"

#include <array>
#include <future>
#include <numeric>
#include <string>

namespace {

using Listed = sd::DcsrMatrix<double, std::int64_t>;
using Triple = std::tuple<std::int64_t, std::int64_t, double>;

std::vector<Triple> triples_of(const Listed& matrix) {
  std::vector<Triple> triples;
  for (const auto [i, j, value] : matrix.entries()) {
    triples.emplace_back(i, j, value);
  }
  return triples;
}

int count_sparse_results(const auto& expression) {
  return test::count_steps(expression, ": csr<") + test::count_steps(expression, ": csc<") -
         test::count_steps(expression, "without a copy");
}

/// Entry k of row i lies at `column(i, k)`. The values are small integers, so no order rounds them.
sd::CsrMatrix<double> by_columns(int rows, int cols, int per_row, const auto& column) {
  std::vector<int> row_indices;
  std::vector<int> col_indices;
  std::vector<double> values;
  for (int entry = 0; entry < rows * per_row; ++entry) {
    row_indices.push_back(entry / per_row);
    col_indices.push_back(column(entry / per_row, entry % per_row));
    values.push_back(1 + (entry % 13));
  }
  return sd::CsrMatrix<double>::from_coo(rows, cols, row_indices, col_indices, values);
}

sd::Vector<double> small_factors(int size) {
  sd::Vector<double> factors(size);
  for (int i = 0; i < size; ++i) {
    factors[i] = 1 + (i % 5);
  }
  return factors;
}

/// The most bytes that an assignment holds, on a thread that has no spare blocks to hide them in.
std::int64_t peak_of_assigning(auto& result, const auto& expression) {
  const test::ThreadLimit limit(2);
  result = expression;
  const std::int64_t before = test::live_bytes();
  test::take_peak_bytes();
  std::async(std::launch::async, [&] { result = expression; }).get();
  return test::take_peak_bytes() - before;
}

} // namespace

TEST_CASE("Bad selectors and blocks are refused at a warm call too, and change nothing",
          "[structure]") {
  const test::Grid grid = test::random_grid(4, 5, 1, 60);
  const auto A = test::make<sd::CsrMatrix<double>>(grid);
  const sd::CsrMatrix<double> tall(6, 5);
  sd::CsrMatrix<double> B;
  const auto refuses = [&](const auto& make, const auto& good, const auto& bad,
                           const char* message) {
    B = make(good);
    const test::Grid before = test::entries_of(B);
    test::check_throws<sd::ShapeError>([&] { B = make(bad); }, {message});
    CHECK(test::entries_of(B) == before);
  };
  const auto rows = [&](const auto& selector) { return sd::slice(A, selector, sd::all); };
  const auto cols = [&](const auto& selector) { return sd::slice(A, sd::all, selector); };
  refuses(rows, sd::range(1, 4), sd::range(2, 5), "from 2 up to 5, but the operand has 4 rows");
  refuses(cols, std::vector{4, 0}, std::vector{4, 5}, "index 1 is 5, but the extent is 5");
  refuses(rows, std::vector{0}, std::vector{-1}, "index 0 is -1");
  refuses(cols, std::vector<bool>(5), std::vector<bool>(4),
          "the mask has 4 items, but the operand has 5 columns");
  refuses([&](const auto& M) { return sd::hstack(A, A, M); }, A, tall,
          "block 2 is 6 x 5, but block 0 is 4 x 5");
  // The slice would hide that the terms differ.
  refuses([&](const auto& M) { return sd::slice(A + M, sd::range(0, 2), sd::all); }, A, tall,
          "must have one shape");
  refuses([&](int n) { return sd::identity(n) * A; }, 4, 5, "5 and 4 differ");
  refuses([&](int n) { return sd::with_diagonal(A, sd::Vector<double>(n)); }, 4, 5,
          "the diagonal has 4 elements");
  test::check_throws<sd::ShapeError>([] { std::ignore = sd::range(3, 2); },
                                     {"ends before it starts"});
  test::check_throws<sd::ShapeError>([&] { std::ignore = sd::row_top_k(A, -1); },
                                     {"-1 is negative"});
  test::check_throws<sd::LimitError>(
      [&] { B = sd::kron(sd::zeros(1LL << 40, 1), sd::zeros(1LL << 40, 1)); }, {"64 bits"});
}

TEST_CASE("symmetric() takes either triangle, and refuses both", "[structure]") {
  const sd::CsrMatrix<double> A{{1, 2}, {2, 3}};
  const sd::Vector<double> x{1, 10};
  CHECK(test::copy_of(sd::eval(sd::symmetric(sd::triu(A)) * x)) == std::vector<double>{21, 32});
  CHECK(test::copy_of(sd::eval(sd::symmetric(sd::BsrMatrix<double, 2, 2>(sd::tril(A))) * x)) ==
        std::vector<double>{21, 32});
  test::check_throws<sd::StructureError>([&] { std::ignore = sd::eval(sd::symmetric(A) * x); },
                                         {"at (0, 1) and (1, 0)"});
}

TEST_CASE("Slices of dense tensors are destinations", "[structure]") {
  sd::Matrix<double> X(3, 4);
  const sd::CsrMatrix<double> A{{1, 0}, {0, 2}, {1, 1}};
  sd::slice(X, sd::all, sd::range(1, 3)) = A * sd::Matrix<double>{{1, 2}, {3, 4}};
  sd::slice(X, {2, 0}, {3}) = sd::Matrix<double>{{7}, {8}};
  sd::slice(X, std::array{false, true, false}, sd::range(0, 2)) += 0.5;
  const test::Grid expected =
      test::filled(test::sparse({{0, 1, 2, 8}, {0.5, 6.5, 8, 0}, {0, 4, 6, 7}}));
  CHECK(test::elements_of(X) == expected);
  test::check_throws<sd::ShapeError>(
      [&] { sd::slice(X, {0, 3}, sd::all) = sd::Matrix<double>(2, 4); }, {"index 1 is 3"});
  test::check_throws<sd::ShapeError>([&] { sd::slice(X, {0}, sd::all) = X; },
                                     {"the slice has 1 x 4"});
  test::check_throws<sd::ShapeError>([&] { sd::slice(X, sd::range(2, 4), sd::all) = 1; },
                                     {"has 3 rows"});
  CHECK(test::elements_of(X) == expected);

  sd::Vector<std::int64_t> p{2, 0, 1, 3};
  sd::slice(p, p) = sd::Vector<int>{0, 1, 2, 3};
  CHECK(test::copy_of(p) == std::vector<std::int64_t>{1, 2, 0, 3});
  sd::slice(p, sd::range(1, 4)) = sd::slice(p, sd::range(0, 3));
  p = sd::slice(p, p + 1);
  CHECK(test::copy_of(p) == std::vector<std::int64_t>{2, 2, 0, 1});
}

TEST_CASE("An expression outlives the list that it was sliced by", "[structure]") {
  const sd::Vector<double> x{5, 6, 7};
  const auto part = [&] {
    const std::vector indices{2, 2, 0};
    return sd::slice(x, indices);
  }();
  CHECK(test::copy_of(sd::eval(part)) == std::vector<double>{7, 7, 5});
}

TEST_CASE("Ranges of rows and products with structures form no sparse matrix", "[structure]") {
  const auto A = test::make<sd::CsrMatrix<double>>(test::random_grid(6, 6, 1, 50));
  const sd::Vector<double> x(6);
  const sd::Vector<double> twice(12);
  const sd::Vector<double> square(36);
  const auto I = sd::identity(6);
  const auto forms_none = [](const auto& expression) {
    return test::count_steps(expression, "kernel") > 0 && count_sparse_results(expression) <= 0;
  };
  CHECK(test::count_steps(sd::slice(A, sd::range(1, 3), sd::all) * x, "kernel") == 1);
  CHECK(forms_none(sd::slice(A, sd::range(1, 3), sd::all) * x));
  CHECK(forms_none((sd::kron(I, A) + sd::kron(A, I)) * square));
  CHECK(forms_none(sd::vstack(sd::hstack(A, sd::transpose(A)), sd::hstack(A, sd::zeros(6, 6))) *
                   twice));
  CHECK(forms_none(twice * sd::block_diagonal(A, A)));
  CHECK(test::count_steps(sd::diagonal_matrix(x) * A * sd::diagonal_matrix(x)) == 1);
  CHECK(test::count_steps((A - 2.0 * I) * x) == 1);
  CHECK(test::count_steps(sd::col_variance(A)) == 1);
  CHECK(test::count_steps(sd::row_top_k(A * A, 2), "kernel") == 1);
}

TEST_CASE("A slice of a product, and its greatest entries, need no room for the product",
          "[structure]") {
  // The product has 10^10 entries, which its offsets could not even count.
  constexpr int n = 100'000;
  sd::Matrix<double> column(n, 1);
  std::iota(column.begin(), column.end(), 1.0);
  const sd::CsrMatrix<double> X = column;
  const sd::CsrMatrix<double> part =
      sd::slice(2.0 * (X * sd::transpose(X)) + sd::identity(n), {9, 4}, sd::range(4, 6));
  CHECK(test::entries_of(part) == test::sparse({{100, 120}, {51, 60}}));
  const sd::Matrix<double> corner = sd::slice(column * sd::transpose(column), sd::range(1, 2), {2});
  CHECK(corner(0, 0) == 6);
  CHECK(test::count_steps(sd::row_top_k(sd::sqrt(X * sd::transpose(X)), 3), "for each panel") == 1);
  CHECK(test::count_steps(sd::row_top_k(column * sd::transpose(column), 3), "for each panel") == 1);
}

TEST_CASE("Hypersparse matrices are sliced, joined and chosen from by their entries",
          "[structure]") {
  constexpr std::int64_t n = 1'000'000'000;
  const auto A = Listed::from_coo(n, n, {5, 5, n - 1}, {7, n - 2, 0}, {1, 2, 3});
  using Triples = std::vector<Triple>;
  CHECK(triples_of(sd::slice(A, sd::range(5, n), sd::range(1, n))) ==
        Triples{{0, 6, 1}, {0, n - 3, 2}});
  CHECK(triples_of(sd::slice(A, {n - 1, 5, 5}, {n - 2, 0})) ==
        Triples{{0, 1, 3}, {1, 0, 2}, {2, 0, 2}});
  CHECK(triples_of(sd::block_diagonal(sd::identity(1), A)) ==
        Triples{{0, 0, 1}, {6, 8, 1}, {6, n - 1, 2}, {n, 1, 3}});
  CHECK(triples_of(sd::hstack(sd::zeros(n, n), A)) ==
        Triples{{5, n + 7, 1}, {5, (2 * n) - 2, 2}, {n - 1, n, 3}});
  CHECK(triples_of(sd::kron(A, Listed::from_coo(n, n, {1}, {2}, {10}))) ==
        Triples{{(5 * n) + 1, (7 * n) + 2, 10},
                {(5 * n) + 1, ((n - 2) * n) + 2, 20},
                {((n - 1) * n) + 1, 2, 30}});
  CHECK(triples_of(sd::row_top_k(A, 1)) == Triples{{5, n - 2, 2}, {n - 1, 0, 3}});
  CHECK(triples_of(sd::row_top_k(A * sd::transpose(A), n)) ==
        Triples{{5, 5, 5}, {n - 1, n - 1, 9}});
  CHECK(triples_of(sd::symmetric(sd::tril(A))) == Triples{{0, n - 1, 3}, {n - 1, 0, 3}});
  CHECK(test::copy_of(sd::eval(sd::col_argmax(sd::slice(A, sd::all, sd::range(0, 2))))) ==
        std::vector<std::int64_t>{n - 1, -1});
}

TEST_CASE("row_top_k stores no product under diagonals, permutations or another top k",
          "[structure]") {
  // The product is full, and takes 48 MB.
  constexpr int n = 2000;
  const auto X = by_columns(n, 40, 8, [](int i, int k) { return k * (1 + (i % 5)); });
  const auto product = X * sd::transpose(X);
  const sd::CsrMatrix<double> stored = product;
  const sd::Vector<double> d = small_factors(n);
  const auto D = sd::diagonal_matrix(d);
  std::vector<int> p(n);
  std::iota(p.rbegin(), p.rend(), 0);
  const auto agrees = [](const auto& lazy, const sd::CsrMatrix<double>& whole) {
    sd::CsrMatrix<double> top;
    CHECK(peak_of_assigning(top, sd::row_top_k(lazy, 3)) < 30'000'000);
    return top == sd::row_top_k(whole, 3);
  };
  CHECK(agrees(D * product, sd::scale_rows(stored, d)));
  CHECK(agrees(2.0 * D * product * D, 2.0 * sd::scale_cols(sd::scale_rows(stored, d), d)));
  CHECK(agrees(sd::slice(product, p, sd::all), sd::slice(stored, p, sd::all)));
  CHECK(agrees(sd::slice(sd::abs(product), p, p), sd::slice(stored, p, p)));
  CHECK(agrees(sd::abs(sd::row_top_k(X, 5) * sd::transpose(X)),
               sd::eval(sd::row_top_k(X, 5)) * sd::transpose(X)));
  CHECK(agrees(sd::row_top_k(sd::abs(product), 2) + sd::abs(product),
               sd::eval(sd::row_top_k(stored, 2)) + stored));
}

TEST_CASE("A panel whose rows are suddenly long is lowered before it is stored", "[structure]") {
  // The last rows share a column, and their 9 million products fit into one panel's height.
  constexpr int n = 200'000;
  constexpr int hub = n - 3000;
  auto X = by_columns(n, n, 1, [](int i, int) { return std::min(i, int{hub}); });
  X.fill(1);
  sd::CsrMatrix<double> top;
  const auto others = sd::mask(sd::complement(sd::identity(n)), X * sd::transpose(X));
  CHECK(peak_of_assigning(top, sd::row_top_k(others, 1)) < 60'000'000);
  CHECK(top == sd::CsrMatrix<double>(
                   sd::vstack(sd::zeros(hub, n), sd::map([](auto) { return 1.0; },
                                                         by_columns(n - hub, n, 1, [](int i, int) {
                                                           return i == 0 ? hub + 1 : hub;
                                                         })))));
}

TEST_CASE("A few rows of a scaled matrix or of a product cost no pass over the operands",
          "[structure]") {
  constexpr int n = 100'000;
  const auto A = by_columns(n, n, 4, [](int i, int k) { return (i + (k * k)) % n; });
  const sd::Vector<double> d = small_factors(n);
  const auto D = sd::diagonal_matrix(d);
  const std::vector few{77, 5, 78, 5};
  const auto agrees = [&](const auto& whole, std::int64_t max_bytes, const auto&... selectors) {
    auto part = sd::eval(sd::slice(sd::eval(whole), selectors...));
    const auto expected = part;
    part = decltype(part)();
    CHECK(peak_of_assigning(part, sd::slice(whole, selectors...)) < max_bytes);
    return part == expected;
  };
  CHECK(agrees(D * A * d, n, few));
  CHECK(agrees(sd::transpose(2.0 * D) * d, n, few));
  CHECK(agrees(D * A, n, few, sd::all));
  CHECK(agrees(D * A * D, n, few, few));
  const sd::CscMatrix<double> C = A;
  CHECK(agrees(d * (C * D), n, few));

  // Only the small product is searched for the chosen columns, or rows.
  const auto ends_with_choice = [](const auto& expression) {
    const std::string inspection =
        std::to_string(test::count_steps(expression) - 1) + ": inspection";
    return test::count_steps(expression, inspection) == 1;
  };
  CHECK(ends_with_choice(sd::slice(A * A, few, few)));
  CHECK(ends_with_choice(sd::slice(C * C, few, few)));
  CHECK(sd::slice(A * A, few, few) == sd::slice(sd::eval(A * A), few, few));
  CHECK(sd::slice(C * C, few, few) == sd::slice(sd::eval(A * A), few, few));
}

TEST_CASE("A few rows and columns of a wide matrix need no table of its columns", "[structure]") {
  constexpr int n = 50'000;
  const auto A =
      sd::CsrMatrix<double>::from_coo(3, n, {0, 0, 1, 2, 2}, {4, n - 1, 4, 4, 9}, {1, 2, 3, 4, 5});
  const std::vector cols{n - 1, 4, 7, 4};
  const auto count_tables = [](const auto& part) {
    return test::count_steps(part, ": dense<i32>");
  };
  const auto listed = sd::slice(A, {2, 0, 2}, cols);
  CHECK(test::entries_of(sd::eval(listed)) ==
        test::sparse({{0, 4, 0, 4}, {2, 1, 0, 1}, {0, 4, 0, 4}}));
  const auto ranged = sd::slice(A, sd::range(0, 2), cols);
  CHECK(test::entries_of(sd::eval(ranged)) == test::sparse({{2, 1, 0, 1}, {0, 3, 0, 3}}));
  CHECK(count_tables(listed) + count_tables(ranged) == 0);
  CHECK(count_tables(sd::slice(A, {2, 0}, std::vector(1000, 4))) == 1);
}

TEST_CASE("A range of blocks is stacked", "[structure]") {
  std::vector<sd::CsrMatrix<double>> blocks;
  CHECK(sd::vstack(blocks).rows() == 0);
  for (const double value : {1, 2, 3}) {
    blocks.push_back({{value, 0}});
  }
  CHECK(test::entries_of(sd::vstack(blocks)) == test::sparse({{1, 0}, {2, 0}, {3, 0}}));
  CHECK(test::entries_of(sd::hstack(blocks)) == test::sparse({{1, 0, 2, 0, 3, 0}}));
  const std::array<sd::Vector<double>, 3> vectors{{{1, 2}, {3}, {4}}};
  CHECK(test::copy_of(sd::vstack(vectors)) == std::vector<double>{1, 2, 3, 4});
  CHECK(test::entries_of(sd::block_diagonal(vectors)) ==
        test::sparse({{1, 0, 0}, {2, 0, 0}, {0, 3, 0}, {0, 0, 4}}));
  blocks.emplace_back(1, 5);
  test::check_throws<sd::ShapeError>([&] { std::ignore = sd::vstack(blocks); },
                                     {"block 3 is 1 x 5, but block 0 is 1 x 2"});
}
