// Assembling elements, Dirichlet conditions, taking over arrays, and narrowing a band.
#include "support/catch.hpp"
#include "support/reference.hpp"

#include <spardial/eigen.hpp>

#include <algorithm>
#include <numeric>
#include <random>

namespace {

struct RandomTriplets {
  RandomTriplets(int size, int count, unsigned seed) : side(size) {
    std::mt19937 random(seed);
    for (int k = 0; k < count; ++k) {
      rows.push_back(static_cast<int>(random() % size));
      cols.push_back(static_cast<std::int64_t>(random() % size));
      values.push_back(static_cast<double>(1 + (random() % 9)));
    }
  }

  [[nodiscard]] test::Grid sums() const {
    return {side, side, [&](auto i, auto j) {
              double sum = 0;
              for (std::size_t k = 0; k < values.size(); ++k) {
                sum += rows[k] == i && cols[k] == j ? values[k] : 0;
              }
              return sum;
            }};
  }

  int side;
  std::vector<int> rows;
  std::vector<std::int64_t> cols;
  std::vector<double> values;
};

std::int64_t bandwidth_of(const sd::CsrMatrix<double>& A) {
  std::int64_t width = 0;
  for (const auto [i, j, value] : A.entries()) {
    width = std::max(width, std::abs(i - j));
  }
  return width;
}

} // namespace

TEMPLATE_TEST_CASE("An Assembler sums triplets, and keeps the arrays from then on", "[assembly]",
                   sd::CsrMatrix<double>, (sd::CscMatrix<float, std::int64_t>),
                   sd::CooMatrix<double>, (sd::BsrMatrix<double, 2, 2>)) {
  const RandomTriplets triplets(12, GENERATE(0, 5, 300), 1);
  const sd::Assembler assembler(12, 12, triplets.rows, triplets.cols);
  TestType K;
  assembler.assemble(K, triplets.values);
  CHECK(test::elements_of(K) == triplets.sums());
  const auto* const values = K.values().data();
  assembler.assemble(K, 2.0 * sd::view(triplets.values));
  CHECK(test::elements_of(K) == test::scaled(2, triplets.sums()));
  CHECK(K.values().data() == values);

  // As many entries, in other places.
  K = sd::transpose(K);
  assembler.assemble(K, triplets.values);
  CHECK(test::elements_of(K) == triplets.sums());
}

TEST_CASE("An Assembler fills Eigen's matrix, and refuses what does not fit", "[assembly]") {
  const sd::Assembler assembler(2, 2, {0, 1, 0}, {1, 1, 1});
  Eigen::SparseMatrix<double> M = Eigen::Matrix2d::Ones().sparseView();
  assembler.assemble(sd::view(M), {1, 2, 3});
  CHECK(Eigen::Matrix2d(M) == Eigen::Matrix2d{{0, 4}, {0, 2}});

  sd::CsrMatrix<int> K;
  assembler.assemble(K, {1, 2, 3});
  test::check_throws<sd::ShapeError>([&] { assembler.assemble(K, {1, 2}); },
                                     {"2 values, but the assembler has 3"});
  test::check_throws<sd::LimitError>(
      [&] { assembler.assemble(K, {2'000'000'000, 0, 2'000'000'000}); }, {"4000000000"});
  CHECK(K(0, 1) == 4);
  test::check_throws<sd::StructureError>([] { sd::Assembler(2, 2, {0, 2}, {0, 0}); }, {"is 2"});

  sd::DcsrMatrix<double, std::int64_t> huge;
  sd::Assembler(1'000'000'000'000, 9, {999'999'999'999, 999'999'999'999}, {3, 3})
      .assemble(huge, {1, 2});
  CHECK(huge(999'999'999'999, 3) == 3);
}

TEMPLATE_TEST_CASE("add() puts an element into the pattern, or changes nothing", "[assembly]",
                   sd::CsrMatrix<double>, sd::CscMatrix<double>, sd::CooMatrix<double>) {
  TestType K{{1, 0, 1}, {0, 1, 0}, {1, 0, 1}};
  const std::array nodes{2, 0};
  K.add(nodes, nodes, sd::Matrix<double>{{1, 2}, {3, 4}});
  K.add(nodes, nodes, 10 * Eigen::Matrix2d{{1, 2}, {3, 4}});
  K.add({1, 1}, {1}, {{100}, {200}});
  K.add(nodes, {0}, std::vector{1000.0, 2000.0});
  K.add(2, 2, 0.5);
  const test::Grid expected = test::sparse({{2045, 0, 34}, {0, 301, 0}, {1023, 0, 12.5}});
  CHECK(test::entries_of(K) == expected);

  test::check_throws<sd::StructureError>([&] { K.add({0}, {0, 1}, {{1, 1}}); },
                                         {"(0, 1), where the matrix stores no"});
  test::check_throws<sd::ShapeError>([&] { K.add({0, 3}, {0}, {{1}, {1}}); },
                                     {"(3, 0), but the matrix is 3 x 3"});
  test::check_throws<sd::ShapeError>([&] { K.add(nodes, nodes, {{1, 1}}); },
                                     {"2 x 2 values, but the element has 1 x 2"});
  CHECK(test::entries_of(K) == expected);
}

TEMPLATE_TEST_CASE("apply_dirichlet fixes nodes and keeps symmetry", "[assembly]",
                   sd::CsrMatrix<double>, sd::CscMatrix<double>, sd::CooMatrix<double>) {
  TestType K{{2, -1, 0}, {-1, 2, -1}, {0, -1, 0}};
  sd::Vector<double> b{1, 1, 1};
  test::check_throws<sd::ShapeError>([&] { sd::apply_dirichlet(K, b, {0, 3}, 0.0); },
                                     {"node 1 of the list is 3"});
  test::check_throws<sd::ShapeError>([&] { sd::apply_dirichlet(K, b, {0}, {1, 2}); },
                                     {"1 nodes, but 2 values"});
  test::check_throws<sd::StructureError>(
      [&] { sd::apply_dirichlet(sd::reuse_pattern(K), b, {2}, 5); }, {"(2, 2)"});

  const double* const values = K.values().data();
  sd::apply_dirichlet(K, b, {0}, {10});
  CHECK(test::elements_of(K) == test::filled(test::sparse({{1, 0, 0}, {0, 2, -1}, {0, -1, 0}})));
  CHECK(test::copy_of(b) == std::vector<double>{10, 11, 1});
  CHECK(K.values().data() == values);
  CHECK(K.nnz() == 6);

  sd::apply_dirichlet(K, b, std::array{false, false, true}, 5);
  CHECK(test::elements_of(K) == test::filled(test::sparse({{1, 0, 0}, {0, 2, 0}, {0, 0, 1}})));
  CHECK(test::copy_of(b) == std::vector<double>{10, 16, 5});
}

TEST_CASE("add() takes ranges and expressions, and an element that views the matrix",
          "[assembly]") {
  sd::CsrMatrix<double> K{{1, 2}, {3, 4}};
  K.add({1, 0}, {1, 0}, sd::matrix_view(K.values().data(), 2, 2));
  CHECK(test::copy_of(K.values()) == std::vector<double>{5, 5, 5, 5});
  K.add(sd::range(1, 2), sd::range(0, 2), {{10, 20}});
  const sd::Vector<int> corners{1, 0};
  K.add(sd::slice(corners, {1}), corners, {{100, 200}});
  CHECK(test::copy_of(K.values()) == std::vector<double>{205, 105, 15, 25});
}

TEST_CASE("apply_dirichlet takes any selector, and a range of a vector", "[assembly]") {
  const auto fixed = [](const auto& fix) {
    sd::CsrMatrix<double> K{{2, -1, 0}, {-1, 2, -1}, {0, -1, 2}};
    sd::Vector<double> b{7, 1, 1, 1};
    fix(K, sd::slice(b, sd::range(1, 4)));
    return test::copy_of(b);
  };
  const std::vector<double> expected{7, 1, 10, 9};
  const sd::Vector<double> place{0, 0.5, 1};
  CHECK(fixed([](auto& K, auto b) { sd::apply_dirichlet(K, b, {false, false, true}, 9); }) ==
        expected);
  CHECK(fixed([](auto& K, auto b) { sd::apply_dirichlet(K, b, sd::range(2, 3), {9}); }) ==
        expected);
  CHECK(fixed([&](auto& K, auto b) {
          sd::apply_dirichlet(K, b, sd::map([](auto v) { return v > 0.9; }, place), 9);
        }) == expected);
}

TEMPLATE_TEST_CASE("apply_dirichlet leaves an infinity between free nodes out of b", "[assembly]",
                   double, std::complex<double>) {
  sd::CsrMatrix<TestType> K{{1, test::infinity, 2}, {0, 1, 0}, {0, 0, 1}};
  sd::Vector<TestType> b{1, 2, 3};
  sd::apply_dirichlet(K, b, {2}, 9.0);
  CHECK(b == sd::Vector<TestType>{-17, 2, 9});
}

TEST_CASE("adopt_csr takes vectors over, unless they are bad", "[assembly]") {
  std::vector offsets{0, 2, 3};
  std::vector indices{1, 0, 2};
  std::vector values{1.0, 2.0, 3.0};
  const double* const data = values.data();
  // NOLINTBEGIN(bugprone-use-after-move): a refusal moves nothing.
  const auto adopt = [&](int cols) {
    return sd::adopt_csr(2, cols, std::move(offsets), std::move(indices), std::move(values));
  };
  test::check_throws<sd::StructureError>([&] { std::ignore = adopt(2); }, {"is 2"});
  const test::Grid expected = test::sparse({{2, 1, 0}, {0, 0, 3}});
  CHECK(test::entries_of(sd::CscMatrix<double>::from_csr(2, 3, offsets, indices, values)) ==
        expected);
  const auto A = adopt(3);
  CHECK(values.empty());
  // NOLINTEND(bugprone-use-after-move)
  CHECK(A.values().data() == data);
  CHECK(test::evaluated(A) == expected);
}

TEST_CASE("reverse_cuthill_mckee finds the band of shuffled grids", "[assembly]") {
  const unsigned seed = GENERATE(1U, 2U);
  const auto path = [](int n) {
    return test::make<sd::CsrMatrix<double>>(
        {n, n, [](auto i, auto j) { return j == i + 1 ? test::Cell(1) : test::Cell(); }});
  };
  // Only one triangle is stored, and there are several components.
  const sd::CsrMatrix<double> A =
      sd::block_diagonal(sd::kron(path(40), sd::identity(6)) + sd::kron(sd::identity(40), path(6)),
                         sd::zeros(3, 3), path(9));
  std::vector<int> order(A.rows());
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(seed));
  const sd::CsrMatrix<double> shuffled = sd::slice(A, order, order);
  const auto p = sd::reverse_cuthill_mckee(shuffled);
  CHECK(std::ranges::is_permutation(p, order));
  CHECK(bandwidth_of(shuffled) > 100);
  CHECK(bandwidth_of(sd::slice(shuffled, p, p)) <= 7);
  CHECK(sd::reverse_cuthill_mckee(sd::zeros(0, 0)).size() == 0);
  test::check_throws<sd::ShapeError>(
      [] { std::ignore = sd::reverse_cuthill_mckee(sd::zeros(2, 3)); }, {"2 x 3"});
}
