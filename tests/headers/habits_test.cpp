// What users of Eigen and of the standard library expect of tensors and views.
#include "support/catch.hpp"
#include "support/reference.hpp"

#include <spardial/eigen.hpp>

#include <algorithm>
#include <array>
#include <iomanip>
#include <numeric>
#include <sstream>

namespace {

std::string printed(const auto& tensor) { return (std::ostringstream() << tensor).str(); }

test::Grid grid_of_entries(const auto& matrix) {
  std::vector<test::Cell> cells(matrix.rows() * matrix.cols());
  for (const auto [i, j, value] : matrix.entries()) {
    cells[(i * matrix.cols()) + j] = value;
  }
  return {matrix.rows(), matrix.cols(),
          [&](auto i, auto j) { return cells[(i * matrix.cols()) + j]; }};
}

/// The interface of std::mdspan, which GCC 12 lacks.
struct StridedSpan {
  static constexpr std::size_t rank() { return 3; }
  [[nodiscard]] const float* data_handle() const { return data; }
  [[nodiscard]] std::size_t extent(std::size_t k) const { return std::array{2U, 3U, 2U}.at(k); }
  [[nodiscard]] std::size_t stride(std::size_t k) const { return std::array{1U, 2U, 12U}.at(k); }

  const float* data;
};

} // namespace

TEMPLATE_TEST_CASE("entries() and (i, j) read what a matrix stores", "[habits]",
                   sd::CsrMatrix<double>, sd::CscMatrix<double>, sd::CooMatrix<double>,
                   sd::DcsrMatrix<double>, (sd::BsrMatrix<double, 2, 3>),
                   sd::ColMajorMatrix<double>) {
  const test::Grid grid = test::random_grid(8, 9, 1, GENERATE(0U, 10U, 60U));
  const auto A = test::make<TestType>(grid);
  CHECK(grid_of_entries(A) == test::entries_of(A));
  CHECK(test::Grid(8, 9, [&](auto i, auto j) { return A(i, j); }) == test::filled(grid));
  CHECK(std::ranges::distance(TestType().entries()) == 0);
}

TEST_CASE("entries() serves views, other ranks, 2:4 and temporaries", "[habits]") {
  const test::Grid grid = test::random_grid(8, 8, 2, 40);
  const auto A = test::make<sd::CsrMatrix<double>>(grid);
  const Eigen::SparseMatrix<double, Eigen::RowMajor> M = sd::as_eigen(A);
  CHECK(grid_of_entries(sd::view(M.block(2, 3, 4, 5))) ==
        test::Grid(4, 5, [&](auto i, auto j) { return grid(i + 2, j + 3); }));
  CHECK(grid_of_entries(sd::optimize(A)) == grid);
  const test::Grid pairs = test::sparse({{0, 1, 0, 2}, {3, 4, 0, 0}});
  CHECK(grid_of_entries(test::make<sd::TwoOfFourMatrix<double>>(pairs)) == pairs);

  double sum = 0;
  for (const auto entry : sd::eval(2.0 * A).entries()) {
    sum += entry.value;
  }
  CHECK(sum == 2 * test::total(grid));
  const auto [index, value] = *sd::SparseVector<int>::from_coo(9, {7}, {3}).entries().begin();
  CHECK(std::pair(index, value) == std::pair<std::int64_t, int>(7, 3));
  const auto T = sd::CsfTensor<int, 3>::from_coo({4, 5, 6}, {std::array{3}, {4}, {1}}, {8});
  CHECK((*T.entries().begin()).coordinates == std::array<std::int64_t, 3>{3, 4, 1});
  test::check_throws<sd::ShapeError>([&] { std::ignore = A(8, 0); }, {"(8, 0)"});
}

TEST_CASE("A small tensor is printed whole, and a large one in a few lines", "[habits]") {
  const sd::CsrMatrix<double> A{{1, 0}, {-2.5, 30}};
  CHECK(printed(A) == "   1    0\n-2.5   30");
  CHECK(printed(sd::transpose(A) * sd::Vector<double>{0, 2}) == "-5\n60");
  CHECK(printed(sd::Vector<std::int8_t>{65}) == "65");
  CHECK((std::ostringstream() << std::setprecision(2) << sd::Vector<float>{3.14159F}).str() ==
        "3.1");
  CHECK(printed(sd::Matrix<float>(0, 3)) == "0 x 3 dense<f32>");
  CHECK(printed(sd::Vector<int>(1000, 7)) == "1000 dense<i32>\n  7\n  7\n  7\n...\n  7\n  7\n  7");
  CHECK(printed(sd::CsrMatrix<double>(sd::identity(1000))) ==
        "1000 x 1000 csr<f64, i32, i32>, 1000 entries\n(0, 0) 1\n(1, 1) 1\n(2, 2) 1\n...\n"
        "(997, 997) 1\n(998, 998) 1\n(999, 999) 1");
  CHECK(printed(sd::Matrix<double>(500, 500)).size() < 250);
}

TEST_CASE("== compares shapes and elements, whatever the formats", "[habits]") {
  const sd::CsrMatrix<double> A{{1, 0}, {test::infinity, 3}};
  const auto with_zero = sd::CooMatrix<float>::from_coo(2, 2, {0, 0, 1, 1}, {0, 1, 0, 1},
                                                        std::array{1.0, 0.0, test::infinity, 3.0});
  CHECK(A == with_zero);
  CHECK(A == sd::Matrix<double>(A));
  CHECK(sd::transpose(sd::transpose(A)) == A);
  CHECK(A != sd::CsrMatrix<double>{{1, 2}, {test::infinity, 3}});
  CHECK(sd::CsrMatrix<double>{{1, 2}, {test::infinity, 3}} != A);
  CHECK(sd::CsrMatrix<double>{{1, 0}} != sd::CsrMatrix<double>{{0, 1}});
  CHECK(sd::Matrix<double>{{1, 5}} != sd::CsrMatrix<double>{{1, 0}});
  CHECK(sd::Matrix<double>(2, 3) != sd::Matrix<double>(3, 2));
  const sd::Vector<double> x{test::not_a_number};
  CHECK(x != x);
}

TEST_CASE("An expression knows its shape without being computed", "[habits]") {
  const sd::CsrMatrix<double> A(3, 4);
  const sd::Vector<double> x(4);
  CHECK(std::array{(A * x).rows(), (A * x).cols(), (A * x).size()} ==
        std::array<std::int64_t, 3>{3, 1, 3});
  CHECK(sd::kron(A, sd::identity(1'000'000'000)).cols() == 4'000'000'000);
  CHECK(sd::einsum("ij,kj->ik", A, A).cols() == 3);
  CHECK(sd::slice(A, std::array{true, false, true}, sd::all).rows() == 2);
  test::check_throws<sd::ShapeError>([&] { std::ignore = (A * A).rows(); }, {"4 and 3 differ"});
}

TEST_CASE("Matrices are made from nested lists, and resized", "[habits]") {
  sd::ColMajorMatrix<double> X{{1, 2, 3}, {4, 5, 6}};
  X.resize(3, 2);
  CHECK(test::elements_of(X) == test::filled(test::sparse({{1, 2}, {4, 5}, {0, 0}})));
  CHECK(sd::Matrix<double>{{2, 3}}.rows() == 1);
  test::check_throws<sd::ShapeError>([] { sd::Matrix<double>{{1, 2}, {3}}; }, {"row 1 has 1"});
  test::check_throws<sd::ShapeError>([&] { X.resize(-1, 2); }, {"negative"});
  CHECK(X(1, 1) == 5);

  sd::Vector<int> x{1, 2};
  x.resize(3);
  CHECK(test::copy_of(x) == std::vector{1, 2, 0});
  sd::CsrMatrix<double> A{{1, 0}, {0, 2}};
  CHECK(A.nnz() == 2);
  A.resize(5, 6);
  CHECK(std::array{A.rows(), A.cols(), A.nnz()} == std::array<std::int64_t, 3>{5, 6, 0});
}

TEST_CASE("Dense tensors divide, compare and meet numbers element by element", "[habits]") {
  sd::Vector<double> x{1, -2, 8};
  const sd::Vector<double> y{4, 4, 2};
  const auto list = [](const auto& expression) { return test::copy_of(sd::eval(expression)); };
  CHECK(list(x / y) == std::vector{0.25, -0.5, 4.0});
  CHECK(list(1.0 / x) == std::vector{1.0, -0.5, 0.125});
  CHECK(list(sd::min(x, y)) == std::vector{1.0, -2.0, 2.0});
  CHECK(list(sd::max(0.0, x)) == std::vector{1.0, 0.0, 8.0});
  CHECK(list(sd::map([](auto a, auto b, auto c, auto d) { return (a * b) + (c * d); }, x, y, y,
                     y)) == std::vector{20.0, 8.0, 20.0});
  x += 1.0;
  x /= y;
  x -= 0.5;
  CHECK(test::copy_of(x) == std::vector{0.0, -0.75, 4.0});
  const sd::CsrMatrix<double> A{{-1, 0, 3}};
  CHECK(test::elements_of(sd::eval(sd::max(A, -A * 0.5 + sd::CsrMatrix<double>{{0, -2, 0}}))) ==
        test::filled(test::sparse({{0.5, 0, 3}})));
}

TEST_CASE("Dense views have iterators, and are made of ranges, mdspans and tensors", "[habits]") {
  std::vector<double> data{5, 0, 3, 0, 4, 0};
  const auto every_other = sd::vector_view(data.data() + 4, 3, -2);
  std::ranges::sort(every_other);
  sd::vector_view(data.data() + 1, 3, 2).fill(9);
  CHECK(data == std::vector<double>{5, 9, 4, 9, 3, 9});
  CHECK(test::copy_of(sd::matrix_view(data.data(), 2, 3, 1, 2)) ==
        std::vector<double>{5, 4, 3, 9, 9, 9});
  CHECK(sd::sum(sd::view(data)) == 39);
  CHECK(sd::matrix_view(data, 3, 2)(2, 0) == 3);
  test::check_throws<sd::ShapeError>([&] { std::ignore = sd::matrix_view(data, 2, 2); }, {"has 6"});

  std::array<float, 24> cube{};
  std::iota(cube.begin(), cube.end(), 0.0F);
  CHECK(sd::view(StridedSpan{cube.data()})(1, 2, 1) == 17);

  sd::ColMajorMatrix<double> X(2, 3);
  [](sd::MatrixView<double> view) { view(0, 2) = 7; }(X);
  [](sd::MatrixView<double> view) { view.fill(1); }(sd::slice(X, sd::all, sd::range(0, 1)));
  CHECK(test::elements_of(X) == test::filled(test::sparse({{1, 0, 7}, {1, 0, 0}})));
  CHECK([](const sd::CsrView<const double>& view) {
    return view.nnz();
  }(sd::CsrMatrix<double>(X)) == 3);
}

TEST_CASE("An identity takes the element type of what it meets", "[habits]") {
  const sd::CscMatrix<float> A{{1, 2}, {3, 4}};
  const auto shifted = sd::eval(A - 0.5 * sd::identity(2));
  STATIC_REQUIRE(std::same_as<decltype(shifted), const sd::CscMatrix<float>>);
  STATIC_REQUIRE(
      std::same_as<decltype(sd::eval(sd::kron(sd::identity(2), A))), sd::CscMatrix<float>>);
  STATIC_REQUIRE(
      std::same_as<decltype(sd::eval(sd::hstack(sd::zeros(2, 1), A))), sd::CscMatrix<float>>);
  CHECK(shifted(1, 1) == 3.5F);
  CHECK(sd::CsrMatrix<double>(sd::identity(2) / 2)(1, 1) == 0.5);
}

TEST_CASE("Braces around bools are a mask", "[habits]") {
  sd::Vector<double> x{5, 6, 7};
  CHECK(test::copy_of(sd::eval(sd::slice(x, {true, false, true}))) == std::vector<double>{5, 7});
  sd::slice(x, {false, false, true}) = 9;
  CHECK(test::copy_of(x) == std::vector<double>{5, 6, 9});
  test::check_throws<sd::ShapeError>([&] { x = sd::slice(x, {true, false}); }, {"mask has 2"});

  const sd::CsrMatrix<double> A{{1, 2, 3}, {4, 5, 6}};
  using Dense = sd::Matrix<double>;
  CHECK(sd::slice(A, {false, true}, sd::all) == Dense{{4, 5, 6}});
  CHECK(sd::slice(A, {false, true}, {1, 0}) == Dense{{5, 4}});
  CHECK(sd::slice(A, {1, 0}, {true, false, true}) == Dense{{4, 6}, {1, 3}});
  CHECK(sd::slice(A, {true, false}, {false, true, true}) == Dense{{2, 3}});
  CHECK(sd::slice(sd::DenseTensor<double, 3>(2, 2, 2), sd::all, {true, false}, sd::all).extent(1) ==
        1);
}

TEST_CASE("Slices behave as views do", "[habits]") {
  sd::Vector<double> x{1, 2, 3, 4};
  auto head = sd::slice(x, sd::range(0, 2));
  STATIC_REQUIRE(!std::is_swappable_v<decltype(head)>);
  STATIC_REQUIRE(!std::is_swappable_v<decltype(sd::slice(x, {0}))>);
  head.assign(sd::slice(x, sd::range(2, 4)));
  CHECK(test::copy_of(x) == std::vector<double>{3, 4, 3, 4});

  const auto middle = sd::slice(std::as_const(x), sd::range(1, 3));
  const sd::VectorView<const double> view = middle;
  CHECK(std::pair(view.data(), view.size()) == std::pair<const double*, std::int64_t>(&x[1], 2));
  STATIC_REQUIRE(!std::is_convertible_v<decltype(middle), sd::VectorView<double>>);
  STATIC_REQUIRE(!std::is_convertible_v<decltype(sd::slice(x + x, sd::range(0, 1))),
                                        sd::VectorView<const double>>);
}
