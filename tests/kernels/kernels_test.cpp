// SpMV, SpMM and SDDMM, at the sizes and layouts where vector code has its edges.
#include "support/catch.hpp"
#include "support/own_site.hpp"
#include "support/reference.hpp"

#include <cstdint>

using test::dense_product;
using test::elements_of;
using test::entries_of;
using test::Grid;
using test::make;
using test::random_grid;

namespace {

using Csr = sd::CsrMatrix<double>;
using Dense = sd::Matrix<double>;

/// Row i has i entries up to 70, and the last has 1000.
Grid rows_of_every_length() {
  return test::filtered(random_grid(72, 1009, 1), [](auto i, auto j) {
    return ((j * 37) + i) % 1009 < (i == 71 ? 1000 : i);
  });
}

template <class Matrix, class Tag> void check_widths(std::initializer_list<int> widths) {
  using T = typename Matrix::value_type;
  const Grid a = rows_of_every_length();
  const auto A = test::own_site<Tag>(make<Matrix>(a));
  for (const int width : widths) {
    CAPTURE(width);
    const Grid u = random_grid(a.rows(), width, 2);
    const Grid v = random_grid(a.cols(), width, 3);
    const auto V = make<sd::Matrix<T>>(v);
    sd::Matrix<T> C(a.rows(), width, static_cast<T>(test::not_a_number));
    C = A * V;
    CHECK(elements_of(C) == dense_product(a, v));
    const Matrix P = sd::sddmm(A, make<sd::Matrix<T>>(u), V);
    CHECK(entries_of(P) == test::sampled_product(a, u, v));
  }
}

/// A matrix spread over a larger array, which holds NaN everywhere else.
class Spread {
public:
  Spread(const Grid& grid, std::int64_t row_stride, std::int64_t col_stride)
      : array_(2 * middle, test::not_a_number),
        view_(sd::matrix_view(&array_[middle], grid.rows(), grid.cols(), row_stride, col_stride)) {
    for (std::int64_t i = 0; i < grid.rows(); ++i) {
      for (std::int64_t j = 0; j < grid.cols(); ++j) {
        view_(i, j) = grid(i, j).value_or(0);
      }
    }
  }

  sd::MatrixView<double>& view() { return view_; }

  [[nodiscard]] bool is_untouched_between() const {
    return std::ranges::count_if(array_, [](double x) { return !std::isnan(x); }) == view_.size();
  }

private:
  static constexpr std::size_t middle = 2000;
  std::vector<double> array_;
  sd::MatrixView<double> view_;
};

} // namespace

TEST_CASE("A small CSR matrix times a vector gives the product worked by hand", "[kernels]") {
  const auto A = Csr::from_coo(4, 4, {0, 1, 2, 2}, {2, 0, 1, 3}, {1, 2, 3, 4});
  const sd::Vector<double> y = sd::spmv(A, sd::Vector<double>{1, 2, 3, 4});
  CHECK(test::copy_of(y) == std::vector<double>{3, 2, 22, 0});
}

TEMPLATE_TEST_CASE("SpMV is right on rows of every length", "[kernels]", Csr, sd::CsrMatrix<float>,
                   (sd::CsrMatrix<double, std::int64_t>), (sd::CsrMatrix<float, std::uint64_t>),
                   (sd::CsrMatrix<double, std::uint32_t>),
                   (sd::CsrMatrix<float, int, std::int64_t>), sd::CscMatrix<double>,
                   (sd::CscMatrix<float, std::uint64_t>)) {
  using Vector = sd::Vector<typename TestType::value_type>;
  const Grid a = rows_of_every_length();
  const Grid x = random_grid(a.cols(), 1, 2);
  const Grid ax = dense_product(a, x);
  const auto A = make<TestType>(a);

  Vector y = A * make<Vector>(x);
  CHECK(elements_of(y) == ax);
  y = 2.0 * A * make<Vector>(x) + -3.0 * y;
  CHECK(elements_of(y) == test::scaled(-1, ax));
  auto z = make<Vector>(x);
  z += sd::transpose(A) * y;
  CHECK(elements_of(z) == test::plus(x, dense_product(test::transposed(a), elements_of(y))));
}

TEMPLATE_TEST_CASE("SpMV on many even and uneven rows takes no term from the next row", "[kernels]",
                   Csr, (sd::CsrMatrix<float, std::uint64_t>)) {
  using Vector = sd::Vector<typename TestType::value_type>;
  const std::int64_t last_length = GENERATE(0, 3, 21);
  // Every other row has column 0, where x is NaN.
  const Grid a = test::filtered(random_grid(1100, 24, 1), [&](auto i, auto j) {
    const std::int64_t length = i == 1099 ? last_length : (i / 300 == 1 ? 5 : i * 7 % 23);
    return j >= i % 2 && j < length + (i % 2);
  });
  const Grid x = random_grid(a.cols(), 1, 2);
  const Grid ax = dense_product(a, x);
  auto poisoned = make<Vector>(x);
  const auto A = make<TestType>(a);

  Vector y = A * poisoned;
  CHECK(elements_of(y) == ax);
  poisoned[0] = static_cast<typename TestType::value_type>(test::not_a_number);
  y = A * poisoned;
  CHECK(elements_of(y) == Grid(a.rows(), 1, [&](auto i, auto) {
          return a(i, 0) ? test::not_a_number : ax(i, 0).value_or(0);
        }));
}

TEMPLATE_TEST_CASE("SpMM and SDDMM are right at narrow and wide widths", "[kernels]", float,
                   double) {
  check_widths<sd::CsrMatrix<TestType>, struct Narrow>({0, 1, 3, 8, 19});
  check_widths<sd::CsrMatrix<TestType>, struct Wide>({64, 100, 300, 600});
}

TEMPLATE_TEST_CASE("SpMM and SDDMM are right with other indices, and by columns", "[kernels]",
                   (sd::CsrMatrix<double, std::int64_t>), (sd::CsrMatrix<float, std::uint32_t>),
                   sd::CscMatrix<double>, (sd::CscMatrix<float, std::uint64_t>)) {
  check_widths<TestType, struct OtherIndices>({19, 64});
}

TEST_CASE("One call site stays right over more widths than it compiles for", "[kernels]") {
  check_widths<sd::CsrMatrix<float>, struct ManyWidths>(
      {1, 3, 8, 19, 64, 100, 2, 4, 5, 7, 16, 17, 33, 0, 129, 300, 3, 64});
}

TEMPLATE_TEST_CASE("SpMM and SDDMM take dense matrices in either order", "[kernels]", Csr,
                   sd::CscMatrix<double>) {
  using ByCols = sd::ColMajorMatrix<double>;
  const Grid a = random_grid(23, 31, 1, 30);
  const Grid u = random_grid(23, 19, 2);
  const Grid v = random_grid(31, 19, 3);
  const auto A = make<TestType>(a);
  CHECK(elements_of(Dense(sd::spmm(A, make<ByCols>(v)))) == dense_product(a, v));
  CHECK(elements_of(ByCols(A * make<Dense>(v))) == dense_product(a, v));
  CHECK(elements_of(ByCols(A * make<ByCols>(v))) == dense_product(a, v));
  CHECK(test::evaluated(sd::transpose(make<Dense>(u)) * A) ==
        dense_product(test::transposed(u), a));
  CHECK(test::evaluated(sd::sddmm(A, make<Dense>(u), make<ByCols>(v))) ==
        test::sampled_product(a, u, v));
  CHECK(test::evaluated(sd::sddmm(A, make<ByCols>(u), make<ByCols>(v))) ==
        test::sampled_product(a, u, v));
}

TEST_CASE("SpMM and SDDMM follow strides, and touch nothing between", "[kernels]") {
  const auto [row_stride, col_stride] = GENERATE(
      std::pair{22, 1}, std::pair{-19, 1}, std::pair{1, 40}, std::pair{41, 2}, std::pair{19, -1});
  CAPTURE(row_stride, col_stride);
  const Grid a = random_grid(23, 31, 1, 30);
  const Grid u = random_grid(23, 19, 2);
  const Grid v = random_grid(31, 19, 3);
  const auto A = make<Csr>(a);
  Spread U(u, row_stride, col_stride);
  Spread V(v, row_stride, col_stride);

  CHECK(test::evaluated(sd::sddmm(A, U.view(), V.view())) == test::sampled_product(a, u, v));
  U.view() += A * V.view();
  CHECK(elements_of(U.view()) == test::plus(u, dense_product(a, v)));
  U.view() = A * V.view();
  CHECK(elements_of(U.view()) == dense_product(a, v));
  CHECK(U.is_untouched_between());
}

TEMPLATE_TEST_CASE("The three kernels are right in the other formats", "[kernels]",
                   sd::CooMatrix<double>, sd::DcsrMatrix<double>, (sd::BsrMatrix<double, 3, 2>),
                   (sd::BscMatrix<double, 2, 4>), sd::TwoOfFourMatrix<double>) {
  const auto A = make<TestType>(test::filtered(
      random_grid(18, 40, 1, 70), [](auto i, auto j) { return i != 5 && (i + j) % 2 == 0; }));
  const Grid a = entries_of(A);
  const Grid x = random_grid(40, 1, 2);
  const Grid u = random_grid(18, 19, 3);
  const Grid v = random_grid(40, 19, 4);
  CHECK(test::evaluated(A * make<sd::Vector<double>>(x)) == dense_product(a, x));
  CHECK(test::evaluated(A * make<Dense>(v)) == dense_product(a, v));
  CHECK(test::evaluated(sd::sddmm(A, make<Dense>(u), make<Dense>(v))) ==
        test::sampled_product(a, u, v));
}
