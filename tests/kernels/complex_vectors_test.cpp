// Schedules on vectors of complex numbers.
#include "support/catch.hpp"
#include "support/reference.hpp"

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

namespace {

// Small whole parts keep every sum exact, in any order.
template <class Complex> std::vector<Complex> gaussian_integers(std::int64_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Complex> numbers(count);
  for (Complex& number : numbers) {
    number.real(static_cast<float>(random() % 7) - 3);
    number.imag(static_cast<float>(random() % 7) - 3);
  }
  return numbers;
}

template <class T> bool has_same_parts(std::complex<T> a, std::complex<T> b) {
  const auto is_same = [](T x, T y) { return std::isnan(x) ? std::isnan(y) : x == y; };
  return is_same(a.real(), b.real()) && is_same(a.imag(), b.imag());
}

} // namespace

TEMPLATE_TEST_CASE("complex products are right in every format and at every width", "[kernels]",
                   sd::CsrMatrix<std::complex<float>>, sd::CsrMatrix<std::complex<double>>,
                   sd::CscMatrix<std::complex<float>>, sd::CooMatrix<std::complex<double>>,
                   (sd::BsrMatrix<std::complex<float>, 3, 3>)) {
  using Complex = sd::detail::ValueOf<TestType>;
  constexpr int n = 36;
  const int width = GENERATE(1, 19);
  CAPTURE(width);
  const auto x = gaussian_integers<Complex>(n * width, 1);
  const auto values = gaussian_integers<Complex>(n * (n - 1) / 2, 2);
  std::vector<std::int32_t> rows;
  std::vector<std::int32_t> columns;
  std::vector<Complex> expected(x.size());
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < i; ++j) { // Rows and columns of every length.
      for (int k = 0; k < width; ++k) {
        expected[(i * width) + k] += values[rows.size()] * x[(j * width) + k];
      }
      rows.push_back(i);
      columns.push_back(j);
    }
  }
  const TestType A(sd::CsrMatrix<Complex>::from_coo(n, n, rows, columns, values));

  std::vector<Complex> y(x.size());
  if (width == 1) {
    sd::vector_view(y.data(), n) = A * sd::vector_view(x.data(), n);
  } else {
    sd::matrix_view(y.data(), n, width) = A * sd::matrix_view(x.data(), n, width);
  }

  CHECK(y == expected);
}

TEMPLATE_TEST_CASE("each lane of a complex vector gets what a scalar does, also beside infinities",
                   "[kernels]", float, double) {
  using Complex = std::complex<TestType>;
  using Limits = std::numeric_limits<TestType>;
  const std::vector<TestType> parts{
      0, 1, -0.3F, Limits::max(), -Limits::infinity(), Limits::quiet_NaN()};
  std::vector<Complex> numbers;
  for (const TestType real : parts) {
    for (const TestType imag : parts) {
      numbers.emplace_back(real, imag);
    }
  }
  const std::int64_t n = std::ssize(numbers) - 1; // It leaves a masked tail.
  const auto check = [&](auto function) {
    for (const Complex& other : numbers) {
      const std::vector<Complex> others(n, other);
      const sd::Vector<Complex> all =
          sd::map(function, sd::vector_view(numbers.data(), n), sd::vector_view(others.data(), n));
      // With a stride, the elements after the last whole step are scalars.
      const auto wrong = [&](std::int64_t k) {
        const sd::Vector<Complex> two =
            sd::map(function, sd::vector_view(&numbers[k], 2, 0), sd::vector_view(&other, 2, 0));
        return has_same_parts(all[k], two[0]) ? 0 : 1;
      };
      int differences = 0;
      for (std::int64_t k = 0; k < n; ++k) {
        differences += wrong(k);
      }
      CAPTURE(other);
      CHECK(differences == 0);
    }
  };
  check([](auto a, auto b) { return (a * conj(b)) - a; });
  check([](auto a, auto b) { return sd::select(a * b == b, -a, abs(a) * b); });
}

TEMPLATE_TEST_CASE("a complex product may end in a quotient", "[kernels]", float, double) {
  using Complex = std::complex<TestType>;
  constexpr int width = 19;
  const auto x = gaussian_integers<Complex>(width, 3);
  const auto A = sd::CsrMatrix<Complex>::from_coo(1, 1, {0}, {0}, std::vector{Complex(0, 4)});
  const std::vector<Complex> divisors(width, Complex(0, 4));

  const sd::Matrix<Complex> y =
      sd::map([](auto a, auto b) { return a / b; }, A * sd::matrix_view(x.data(), 1, width),
              sd::matrix_view(divisors.data(), 1, width));

  CHECK(std::vector(y.data(), y.data() + width) == x);
}

TEST_CASE("a long transposed sum of complex floats keeps its digits", "[kernels]") {
  using Complex = std::complex<float>;
  constexpr int n = 200'000;
  std::vector<std::int32_t> rows(n);
  std::iota(rows.begin(), rows.end(), 0);
  const Complex value(0.1F, -0.3F);
  const auto A = sd::CsrMatrix<Complex>::from_coo(n, 1, rows, std::vector<std::int32_t>(n),
                                                  std::vector(n, value));

  const sd::Vector<Complex> y = sd::transpose(A) * sd::Vector<Complex>(n, Complex(1));

  CHECK(std::abs((y[0] / float{n}) - value) < 1e-5);
}
