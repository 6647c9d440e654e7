// The operations around the products, in each common format, at sizes that threads share.
#include "support/catch.hpp"
#include "support/plan.hpp"
#include "support/sparse_entries.hpp"
#include "support/thread_limit.hpp"

#include <limits>
#include <numeric>
#include <string>

namespace {

using Rows = sd::CsrMatrix<double>;

sd::Vector<double> counting(std::int64_t size) {
  sd::Vector<double> x(size);
  for (std::int64_t k = 0; k < size; ++k) {
    x[k] = static_cast<double>((k % 5) + 1);
  }
  return x;
}

std::vector<double> elements(const sd::Vector<double>& x) {
  return {x.data(), x.data() + x.size()};
}

test::Entries kept(test::Entries entries, const auto& keeps) {
  std::erase_if(entries,
                [&](const auto& entry) { return !keeps(entry.first.first, entry.first.second); });
  return entries;
}

std::vector<double> times(const test::Entries& entries, const sd::Vector<double>& x,
                          std::int64_t rows) {
  std::vector<double> y(rows);
  for (const auto& [position, value] : entries) {
    y[position.first] += value * x[position.second];
  }
  return y;
}

test::Entries nonzeros(const Rows& matrix) {
  test::Entries entries = test::entries_in(matrix);
  std::erase_if(entries, [](const auto& entry) { return entry.second == 0; });
  return entries;
}

} // namespace

TEMPLATE_TEST_CASE("A triangle is stored or multiplied alike in every format", "[kernels]", Rows,
                   sd::CscMatrix<double>, sd::CooMatrix<double>, sd::DcsrMatrix<double>,
                   (sd::BsrMatrix<double, 2, 3>), (sd::CsrMatrix<double, std::int64_t>)) {
  using Limits = std::numeric_limits<std::int64_t>;
  const auto [rows, cols, longest] = GENERATE(std::tuple{600, 540, 150}, std::tuple{6, 9, 4});
  const std::int64_t k = GENERATE(std::int64_t{0}, -3, 40, Limits::min(), Limits::max());
  CAPTURE(rows, k);
  const test::ThreadLimit threads(3);
  const TestType A = test::banded<Rows>(rows, cols, longest, cols, 1);
  const test::Entries all = test::entries_in(Rows(A));
  const test::Entries lower = kept(all, [k](auto i, auto j) { return j - i <= k; });
  const test::Entries upper = kept(all, [k](auto i, auto j) { return j - i >= k; });
  const sd::Vector<double> x = counting(cols);

  CHECK(elements(sd::tril(A, k) * x) == times(lower, x, rows));
  CHECK(elements(sd::triu(A, k) * x) == times(upper, x, rows));
  CHECK(test::stores(Rows(sd::tril(A, k)), lower));
  CHECK(nonzeros(Rows(TestType(sd::triu(A, k)))) ==
        kept(upper, [&](auto i, auto j) { return all.at({i, j}) != 0; }));
  CHECK(elements(sd::diagonal(A)) ==
        times(kept(all, std::equal_to<>()), sd::Vector<double>(cols, 1.0), std::min(rows, cols)));
}

TEMPLATE_TEST_CASE("Masks keep just the entries that they should", "[kernels]", Rows,
                   sd::CooMatrix<double>, (sd::BsrMatrix<double, 3, 3>)) {
  const auto [longest, span] = GENERATE(std::pair{5, 9}, std::pair{90, 70}, std::pair{60, 900});
  CAPTURE(longest, span);
  const test::ThreadLimit threads(3);
  const TestType A = test::banded<Rows>(900, 900, longest, span, 2);
  const TestType M =
      GENERATE(false, true) ? A : TestType(test::banded<Rows>(900, 900, longest, 900, 3));
  const test::Entries values = test::entries_in(Rows(A));
  const test::Entries mask = test::entries_in(Rows(M));

  CHECK(test::stores(Rows(sd::mask(M, A)),
                     kept(values, [&](auto i, auto j) { return mask.contains({i, j}); })));
  CHECK(test::stores(Rows(sd::mask(sd::complement(M), A)),
                     kept(values, [&](auto i, auto j) { return !mask.contains({i, j}); })));
}

TEST_CASE("Blocks are summed and multiplied as blocks", "[kernels]") {
  using Wide = sd::BsrMatrix<double, 2, 5>;
  using Tall = sd::BsrMatrix<double, 5, 3>;
  const test::ThreadLimit threads(3);
  const Wide A = test::banded<Rows>(400, 300, 9, 40, 4);
  const Wide B = test::banded<Rows>(400, 300, 7, 300, 5);
  // Its columns of blocks need more than one word at the top of their tree.
  const Tall C = test::banded<Rows>(300, 900'000, 4, 900'000, 6);

  test::Entries product;
  const Rows right = C;
  for (const auto& [position, value] : test::entries_in(Rows(A))) {
    test::for_row(right, position.second, [&, i = position.first, a = value](auto k, double b) {
      product[{i, k}] += a * b;
    });
  }
  test::Entries difference = test::entries_in(Rows(A));
  for (const auto& [position, value] : test::entries_in(Rows(B))) {
    difference[position] -= 2 * value;
  }
  CHECK(test::stores(Rows(sd::BsrMatrix<double, 2, 3>(A * C)), product));
  CHECK(test::stores(Rows(Wide(A - 2 * B)), difference));
  CHECK((sd::explain(A * C).find("block_spgemm") != std::string::npos) == test::has_schedules());
}

TEST_CASE("A sum is written into a pattern that fits it in any way, and into no other",
          "[kernels]") {
  const test::ThreadLimit threads(GENERATE(1, 3));
  const auto M = test::banded<Rows>(2000, 700, 40, 90, 7);
  const Rows K = GENERATE(false, true) ? Rows(3 * M) : test::banded<Rows>(2000, 700, 30, 700, 8);
  const auto corner = Rows::from_coo(2000, 700, {0, 1960}, {0, 699}, {1.0, 1.0});
  Rows S = GENERATE(false, true) ? Rows(M + K) : Rows(M + K + corner);
  test::Entries expected = test::entries_in(S);
  for (auto& [position, value] : expected) {
    value = 0;
  }
  for (const auto& [factor, term] : {std::pair{1, &M}, std::pair{4, &K}}) {
    for (const auto& [position, value] : test::entries_in(*term)) {
      expected.at(position) += factor * value;
    }
  }

  sd::reuse_pattern(S) = M + 4.0 * K;
  CHECK(test::stores(S, expected));

  const Rows outside = K + Rows::from_coo(2000, 700, {1920, 1880}, {3, 5}, {1.0, 1.0});
  test::check_throws<sd::StructureError>([&] { sd::reuse_pattern(S) = M + 4.0 * outside; },
                                         {"(1880, 5)"});
  CHECK(test::stores(S, expected));
}

TEST_CASE("A pattern with the union's columns in other rows does not fit", "[kernels]") {
  const auto A = Rows::from_coo(2, 3, {0}, {1}, {1.0});
  const auto B = Rows::from_coo(2, 3, {0}, {2}, {1.0});
  auto S = Rows::from_coo(2, 3, {0, 1}, {1, 2}, {7.0, 8.0});
  CHECK_THROWS_AS(sd::reuse_pattern(S) = A + B, sd::StructureError);
}

TEST_CASE("Threads share one very long row, and change no bit of its sum", "[kernels]") {
  constexpr int length = 400'000;
  std::vector<int> is(length, 2);
  std::vector<int> js(length);
  std::iota(js.begin(), js.end(), 0);
  is[0] = 0;
  is[length - 1] = 4;
  const auto A = Rows::from_coo(6, length, is, js, std::vector(length, 0.1));
  const sd::Vector<double> x = counting(length);
  const auto product_on = [&](int count) {
    const test::ThreadLimit threads(count);
    return elements(A * x);
  };

  const std::vector<double> y = product_on(1);
  CHECK(y == product_on(5));
  CHECK(std::abs(y[2] - (0.1 * ((3.0 * length) - 6))) < 1e-9);
  CHECK(std::vector{y[0], y[1], y[4], y[5]} == std::vector{0.1, 0.0, 0.5, 0.0});
  CHECK((sd::explain(A * x).find("scattered_spmv") != std::string::npos) == test::has_schedules());
}

TEST_CASE("A product scatters into a result beyond the cache, in either order", "[kernels]") {
  constexpr int size = 150'000;
  const test::ThreadLimit threads(GENERATE(1, 3));
  const auto A = test::banded<Rows>(4000, size, 30, size, 10);
  const sd::Matrix<double> X(4000, 8, 2.0);
  std::vector<double> expected(size);
  for (const auto& [position, value] : test::entries_in(A)) {
    expected[position.second] += 16 * value;
  }
  CHECK(elements(sd::row_sum(sd::Matrix<double>(sd::transpose(A) * X))) == expected);
  CHECK(elements(sd::row_sum(sd::ColMajorMatrix<double>(sd::transpose(A) * X))) == expected);
}

TEST_CASE("A sparse vector steps through a matrix, whether it is short or long", "[kernels]") {
  constexpr int size = 300'000;
  const auto A = test::banded<Rows>(size, size, 4, size, 9);
  auto f = sd::SparseVector<double>::from_coo(size, {3, 7, 299'999}, {1.0, 2.0, 3.0});
  std::map<std::int64_t, double> expected{{3, 1}, {7, 2}, {299'999, 3}};
  for (int step = 0; step < 11; ++step) {
    for (const auto& [row, weight] : std::map(expected)) {
      test::for_row(A, row, [&, w = weight](std::int64_t k, double a) { expected[k] += w * a; });
    }
    f = f + f * A;
    std::map<std::int64_t, double> found;
    for (std::size_t entry = 0; entry < f.values().size(); ++entry) {
      found[f.indices()[entry]] = f.values()[entry];
    }
    REQUIRE(found == expected);
    REQUIRE(std::ranges::is_sorted(f.indices()));
  }
}

TEST_CASE("A chain of products forms no matrix that it does not need", "[kernels]") {
  constexpr int size = 10'000;
  std::vector<int> js(size);
  std::iota(js.begin(), js.end(), 0);
  const auto A = Rows::from_coo(size, size, std::vector(size, 3), js, std::vector(size, 2.0));
  const sd::Vector<double> x(size, 1.0);
  const sd::Matrix<double> X(size, 8, 1.0);

  REQUIRE(test::count_steps(sd::transpose(A) * A * x, "csr<") == 0);
  for (const int width : {8, 64, 300}) {
    const sd::Matrix<double> wide(size, width);
    REQUIRE(test::count_steps(sd::transpose(A) * A * wide, "csr<") == 0);
  }
  // A few rows are picked first, as for a mini-batch.
  const auto picks = Rows::from_coo(2, size, {0, 1}, {3, 4}, {1.0, 1.0});
  CHECK(test::count_steps(picks * A * X, "csr<") == 1);
  CHECK(elements(sd::transpose(A) * A * x) == std::vector(size, 4.0 * size));
  CHECK(sd::Matrix<double>(sd::transpose(A) * A * X)(size - 1, 7) == 4.0 * size);
}

TEST_CASE("A chain is not reordered into a sparse product that a hub would fill", "[kernels]") {
  constexpr int size = 20'000;
  std::vector<int> all(size);
  std::iota(all.begin(), all.end(), 0);
  const std::vector<int> few(all.begin(), all.begin() + 1000);
  const auto A = test::banded<Rows>(100, size, 2000, size, 1);
  const auto to_hub = Rows::from_coo(size, size, all, std::vector(size, 0), std::vector(size, 1.0));
  const Rows B = test::banded<Rows>(size, size, 10, size, 2) + to_hub;
  const auto C = Rows::from_coo(size, 1000, std::vector(1000, 0), few, std::vector(1000, 1.0));
  const auto first_step = [](const auto& expression) {
    const std::string text = sd::explain(expression);
    return text.substr(0, text.find(" to "));
  };
  CHECK(first_step(A * B * C) == first_step(A * B));

  const auto column = Rows::from_coo(size, 1, {5}, {0}, {1.0});
  const auto square = test::banded<Rows>(size, size, 10, size, 3);
  CHECK(first_step(square * B * column) != first_step(square * B));
}

TEST_CASE("No step on DCSR, or of a triangle or a mask, is serial", "[explain]") {
  if (!test::has_schedules()) {
    test::skip("the schedules are off");
    return;
  }
  const auto B = test::banded<Rows>(900, 900, 20, 900, 2);
  const sd::DcsrMatrix<double> A = B;
  const sd::Vector<double> x = counting(900);
  const auto check = [](const auto& expression, const char* cliff) {
    const std::string text = sd::explain(expression);
    CHECK(text.find("schedule: general") == std::string::npos);
    CHECK(text.find(cliff) == std::string::npos);
  };
  // A new matrix is CSR, and a scatter is scalar.
  for (const char* const cliff : {"serial", "scalar"}) {
    check(A * x, cliff);
    check(2 * A, cliff);
    check(sd::scale_rows(A, x), cliff);
    check(A + A, cliff);
    check(A * A, cliff);
    check(sd::mask(A, A), cliff);
    check(sd::prune(A), cliff);
    check(sd::row_sum(A), cliff);
  }
  check(sd::col_sum(A), "serial");
  for (const char* const cliff : {"serial", "scalar", "conversion"}) {
    check(sd::tril(B), cliff);
    check(sd::tril(B) * x, cliff);
    check(sd::mask(sd::complement(B), B), cliff);
  }
}
