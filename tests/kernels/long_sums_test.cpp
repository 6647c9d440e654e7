#include "support/catch.hpp"
#include "support/thread_limit.hpp"

#include <spardial/one_pass.hpp>
#include <spardial/spardial.hpp>

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numeric>
#include <vector>

namespace {

// A running sum of so many tenths is a percent off.
constexpr int long_length = 1'000'000;
constexpr float tenth = 0.1F;
constexpr double tenths = double{tenth} * long_length;

double error_of(double found, double exact) { return std::abs(found - exact) / exact; }

template <class Tensor> double worst_error(const Tensor& found, double exact) {
  REQUIRE(!found.values().empty());
  double worst = 0;
  for (const auto value : found.values()) {
    worst = std::isnan(value) ? 1 : std::max(worst, error_of(value, exact));
  }
  return worst;
}

template <class Sparse> Sparse full_matrix(int rows, int cols, typename Sparse::value_type value) {
  return Sparse(sd::Matrix<typename Sparse::value_type>(rows, cols, value));
}

} // namespace

TEST_CASE("Twenty million ones sum to twenty million in single precision", "[sums][.slow]") {
  constexpr int count = 20'000'000;
  const sd::Vector<float> ones(count, 1);
  const auto A = full_matrix<sd::CsrMatrix<float>>(count / 4, 4, 1);
  std::vector<int> diagonal(count);
  std::iota(diagonal.begin(), diagonal.end(), 0);

  CHECK(sd::sum(sd::CooMatrix<float>(A)) == count);
  CHECK(sd::sum(sd::DcsrMatrix<float>(A)) == count);
  CHECK(sd::sum(sd::BsrMatrix<float, 2, 2>(A)) == count);
  CHECK(sd::sum(A * sd::Vector<float>(4, 1)) == count);
  CHECK(sd::sum(sd::vector_view(ones.data() + count - 1, count, -1)) == count);
  CHECK(sd::sum(sd::Vector<std::complex<float>>(ones)) == std::complex<float>(count));
  const auto I = sd::coo_view(count, count, diagonal, diagonal, ones.values());
  CHECK(static_cast<float>(sd::einsum("ii", I)) == count);
  CHECK(sd::sum(sd::diagonal(I)) == count);
}

TEST_CASE("A hundred million terms are summed to a millionth", "[sums][.slow]") {
  constexpr int count = 100'000'000;
  sd::Vector<float> x(count, tenth);

  CHECK(error_of(sd::sum(x), double{tenth} * count) < 1e-6);
  CHECK(error_of(sd::dot(x, x), double{tenth} * tenth * count) < 1e-6);
  CHECK(error_of(sd::norm(x), double{tenth} * 1e4) < 1e-6);
  x.fill(1);
  CHECK(sd::sum(sd::matrix_view(x.data(), count / 2, 2)) / count == 1);
}

TEMPLATE_TEST_CASE("Long rows and columns are summed to a millionth", "[sums][kernels]",
                   sd::Matrix<float>, sd::CsrMatrix<float>, sd::CscMatrix<float>,
                   sd::CooMatrix<float>, sd::DcsrMatrix<float>, (sd::BsrMatrix<float, 2, 2>)) {
  const auto wide = full_matrix<TestType>(2, long_length, tenth);
  const auto tall = full_matrix<TestType>(long_length, 2, tenth);
  const sd::Vector<float> x(long_length, 1);
  const sd::Matrix<float> X(long_length, 11, 1);

  CHECK(error_of(sd::sum(wide), 2 * tenths) < 1e-6);
  CHECK(error_of(sd::sum(tall), 2 * tenths) < 1e-6);
  CHECK(worst_error(sd::Vector<float>(sd::row_sum(wide)), tenths) < 1e-6);
  CHECK(worst_error(sd::Vector<float>(sd::col_sum(tall)), tenths) < 1e-6);
  CHECK(worst_error(sd::Vector<float>(wide * x), tenths) < 1e-6);
  CHECK(worst_error(sd::Vector<float>(2 * (x * tall)), 2 * tenths) < 1e-6);
  CHECK(worst_error(sd::Matrix<float>(sd::relu(wide * X)), tenths) < 1e-6);
  CHECK(worst_error(sd::Matrix<float>(sd::transpose(tall) * X), tenths) < 1e-6);
  const sd::Semiring plain{[](auto a, auto b) { return a + b; },
                           [](auto a, auto b) { return a * b; }, 0};
  CHECK(worst_error(sd::Vector<float>(sd::multiply(x, tall, plain)), tenths) < 1e-6);
}

TEST_CASE("Long sums of sparse and sampled products are right to a millionth", "[sums]") {
  using Sparse = sd::CsrMatrix<float>;
  const auto wide = full_matrix<Sparse>(2, long_length, tenth);
  const auto tall = full_matrix<Sparse>(long_length, 2, 1);
  const auto pattern = full_matrix<Sparse>(2, 2, 1);
  const sd::Matrix<float> U(2, long_length, tenth);
  const sd::Matrix<float> V(2, long_length, 1);
  const sd::SparseVector<float> f = sd::Vector<float>(long_length, tenth);
  const sd::SparseVector<float> g = sd::Vector<float>(long_length, 1);

  Sparse C = wide * tall;
  CHECK(worst_error(C, tenths) < 1e-6);
  sd::reuse_pattern(C) = wide * tall;
  CHECK(worst_error(C, tenths) < 1e-6);
  CHECK(worst_error(sd::CooMatrix<float>(wide * tall), tenths) < 1e-6);
  CHECK(worst_error(Sparse(sd::mask(pattern, wide * tall)), tenths) < 1e-6);
  CHECK(worst_error(Sparse(sd::sddmm(pattern, U, V)), tenths) < 1e-6);
  CHECK(worst_error(sd::SparseVector<float>(f * tall), tenths) < 1e-6);
  CHECK(error_of(sd::sum(sd::mask(pattern, wide * tall)), 4 * tenths) < 1e-6);
  CHECK(error_of(sd::dot(f, g), tenths) < 1e-6);
  CHECK(error_of(sd::sum(sd::row_softmax(wide)), 2) < 1e-6);
}

TEST_CASE("An optimized matrix sums long rows to a millionth", "[sums]") {
  const auto wide = full_matrix<sd::CsrMatrix<float>>(9, long_length, tenth);

  const sd::Vector<float> y = sd::optimize(wide) * sd::Vector<float>(long_length, 1);
  const sd::Matrix<float> Y =
      sd::optimize(wide, {.dense_width = 8}) * sd::Matrix<float>(long_length, 8, 1);

  CHECK(worst_error(y, tenths) < 1e-6);
  CHECK(worst_error(Y, tenths) < 1e-6);
}

TEST_CASE("A hub's sum is accurate, and has the same bits on any number of threads", "[sums]") {
  // Every third row links to the last node, and each row to itself.
  std::vector<int> rows(long_length);
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<int> cols = rows;
  for (int row = 0; row < long_length - 1; row += 3) {
    rows.push_back(row);
    cols.push_back(long_length - 1);
  }
  const auto A = sd::CsrMatrix<float>::from_coo(long_length, long_length, rows, cols,
                                                std::vector(rows.size(), tenth));
  const sd::Matrix<float> X(long_length, 8, 1);
  const auto product = [&](int threads) {
    const test::ThreadLimit limit(threads);
    return sd::Matrix<float>(sd::transpose(A) * X);
  };

  const sd::Matrix<float> Y = product(1);

  CHECK(error_of(Y(long_length - 1, 7), double{tenth} * 333'334) < 1e-6);
  CHECK(Y(long_length - 2, 7) == tenth);
  CHECK(std::ranges::equal(Y, product(3)));
}

TEST_CASE("Sums in double precision are as accurate as pairwise ones", "[sums]") {
  // A running sum is off by 1e-11.
  const sd::Vector<double> x(long_length, 0.1);
  const auto A = full_matrix<sd::CooMatrix<double>>(long_length / 4, 4, 0.1);
  double total = 0;
  sd::in_one_pass(sd::assign(total, sd::lazy::sum(x)));

  CHECK(error_of(sd::sum(x), 1e5) < 1e-15);
  CHECK(error_of(total, 1e5) < 1e-15);
  CHECK(error_of(sd::sum(sd::vector_view(x.data() + 1, long_length / 2, 2)), 5e4) < 1e-15);
  CHECK(error_of(sd::sum(sd::Vector<std::complex<double>>(x)).real(), 1e5) < 1e-15);
  CHECK(error_of(sd::sum(A), 1e5) < 1e-15);
}

TEST_CASE("An infinite term leaves a long sum infinite", "[sums]") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  sd::Matrix<float> M(10'000, 1, 1);
  M(5, 0) = infinity;

  CHECK(sd::sum(M) == infinity);
  CHECK(sd::sum(sd::CooMatrix<float>(M)) == infinity);
  CHECK(sd::eval(sd::col_sum(sd::CsrMatrix<float>(M)))[0] == infinity);
  M.fill(1e36F);
  CHECK(sd::sum(M) == infinity);
}

TEST_CASE("Many repeats of one entry are summed to a millionth", "[sums]") {
  const std::vector<int> zeros(long_length);
  const std::vector values(long_length, tenth);

  CHECK(worst_error(sd::CsrMatrix<float>::from_coo(1, 1, zeros, zeros, values), tenths) < 1e-6);
  CHECK(worst_error(sd::CooMatrix<float>::from_coo(1, 1, zeros, zeros, values), tenths) < 1e-6);
}

TEST_CASE("A norm neither overflows nor vanishes", "[sums][arithmetic]") {
  const double unit = GENERATE(1e200, 1e-200, 1e-155, 3e307, 1e-310, 1.0);
  CAPTURE(unit);
  const sd::Vector<double> x{3 * unit, 4 * unit};
  const auto A = sd::CsrMatrix<double>::from_coo(2, 2, {0, 1}, {1, 0}, x.values());
  const sd::Vector<std::complex<double>> z{std::complex(3 * unit, -4 * unit)};

  CHECK(error_of(sd::norm(x), 5 * unit) < 1e-13);
  CHECK(error_of(sd::norm(z), 5 * unit) < 1e-13);
  CHECK(error_of(sd::norm(A), 5 * unit) < 1e-13);
  CHECK(error_of(sd::norm(sd::CooMatrix<double>(A)), 5 * unit) < 1e-13);
  CHECK(error_of(sd::norm(A * sd::Vector<double>(2, 1)), 5 * unit) < 1e-13);
  CHECK(error_of(sd::eval(sd::lazy::norm(x) / 5), unit) < 1e-13);
}

TEST_CASE("The norm of zeros, infinities and NaNs is what they imply", "[sums][arithmetic]") {
  constexpr double infinity = std::numeric_limits<double>::infinity();

  CHECK(sd::norm(sd::Vector<double>(3)) == 0);
  CHECK(sd::norm(sd::Vector<double>{1, -infinity}) == infinity);
  CHECK(sd::norm(sd::Vector<double>(4, 1e308)) == infinity);
  CHECK(std::isnan(sd::norm(sd::Vector<double>{1e200, std::nan("")})));
}
