// Systems at the ends of their type's range, and matrices of the wrong kind.
#include "algorithms/samples.hpp"

#include <cmath>
#include <complex>
#include <limits>
#include <numeric>

namespace {

const auto copy_residual = [](const auto& r, auto& z) { z = r; };

enum class Method : std::uint8_t { cg, plain_cg, bicgstab, plain_bicgstab };

Method each_method() {
  return GENERATE(Method::cg, Method::plain_cg, Method::bicgstab, Method::plain_bicgstab);
}

template <class T>
sd::Report solve_by(Method method, const test::Entries<T>& entries, const sd::Vector<T>& b,
                    sd::Vector<T>& x, const sd::IterationOptions& options = {}) {
  const auto A = entries.matrix();
  switch (method) {
  case Method::cg:
    return sd::cg(A, b, x, options);
  case Method::plain_cg:
    return sd::cg(A, b, x, copy_residual, options);
  case Method::bicgstab:
    return sd::bicgstab(A, b, x, options);
  case Method::plain_bicgstab:
    break;
  }
  return sd::bicgstab(A, b, x, copy_residual, options);
}

template <class T> constexpr double usual_tolerance = std::same_as<T, float> ? 1e-5 : 1e-10;

} // namespace

TEST_CASE("a solution that its type cannot hold has not converged", "[solvers]") {
  const Method method = each_method();
  CAPTURE(method);
  sd::Vector<float> x;
  const sd::Report small = solve_by<float>(method, {1, {0}, {0}, {1e25F}}, {1e-25F}, x);
  CHECK(small.outcome == sd::Outcome::underflow);
  CHECK(small.residual == 1);
  CHECK(solve_by<float>(method, {1, {0}, {0}, {1e-25F}}, {1e25F}, x).outcome ==
        sd::Outcome::not_finite);
  // The solution is a subnormal number with three digits.
  CHECK(solve_by<float>(method, {1, {0}, {0}, {3e20F}}, {1e-22F}, x).outcome ==
        sd::Outcome::underflow);

  const test::Entries<float> mixed{2, {0, 1}, {0, 1}, {1e20F, 1}};
  x = sd::Vector<float>();
  CHECK_FALSE(solve_by<float>(method, mixed, {1e-30F, 1e-30F}, x).converged());
}

TEST_CASE("a right side that is wider than the solution keeps its range", "[solvers]") {
  sd::Vector<float> x;
  const test::Entries<float> one{1, {0}, {0}, {1}};
  CHECK(sd::cg(one.matrix(), sd::Vector<double>{1e-60}, x).outcome == sd::Outcome::underflow);
}

TEMPLATE_TEST_CASE("the scales of A, b and the guess do not matter to a solver", "[solvers]", float,
                   double, std::complex<double>) {
  using Real = decltype(std::abs(TestType{}));
  constexpr int top = std::numeric_limits<Real>::max_exponent;
  const Method method = each_method();
  const int size = GENERATE(2, 60);
  auto entries = test::dominant<TestType>(size, true, 1);
  const int exponent = GENERATE(-top - 4, -top + 8, -top * 5 / 9, -top / 2, top * 5 / 9, top - 5);
  const int solution_exponent = GENERATE_COPY(0, -exponent * 3 / 4);
  CAPTURE(method, size, exponent, solution_exponent);
  for (TestType& value : entries.values) {
    value *= std::ldexp(Real{1}, exponent);
  }
  sd::Vector<TestType> b = test::drawn_vector<TestType>(size, 2);
  for (TestType& element : b) {
    element *= std::ldexp(Real{1}, exponent + solution_exponent);
  }
  sd::Vector<TestType> x(size, TestType(GENERATE(0, 1)));

  const sd::Report report = solve_by(method, entries, b, x);

  CAPTURE(report.message());
  CHECK(report.converged());
  CHECK(entries.residual(b, x) <= 1.05 * usual_tolerance<TestType>);
}

TEST_CASE("a diagonal system of extreme entries is solved", "[solvers]") {
  const Method method = each_method();
  const double s = GENERATE(1e160, 1e-170);
  sd::Vector<double> x;
  CHECK(solve_by<double>(method, {2, {0, 1}, {0, 1}, {s, 2 * s}}, {s, 2 * s}, x).converged());
  CHECK(std::abs(x[0] - 1) + std::abs(x[1] - 1) < 1e-9);
}

TEST_CASE("neither rounding nor underflow hides a residual", "[solvers]") {
  const Method method = each_method();
  for (int k = 1; k <= 40; ++k) {
    const float near = 1 - (static_cast<float>(k) * 3e-5F);
    const test::Entries<float> A{2, {0, 0, 1, 1}, {0, 1, 0, 1}, {1, near, near, 1}};
    const sd::Vector<float> b{0.3F, -0.7F};
    sd::Vector<float> x;
    const bool has_converged = solve_by(method, A, b, x).converged();
    CHECK(has_converged == (A.residual(b, x) <= 1e-5));
  }

  test::Entries<> identity{40};
  for (int i = 0; i < 40; ++i) {
    identity.add(i, i, 1);
  }
  sd::Vector<double> b(40, 1e-200);
  sd::Vector<double> x(40);
  b[0] = x[0] = 1;
  CHECK(solve_by(method, identity, b, x, {.tolerance = 0}).outcome == sd::Outcome::stagnated);
}

TEST_CASE("BiCGSTAB takes zeros on the diagonal", "[solvers]") {
  const double scale = GENERATE(1.0, 1e200, 1e-200);
  auto entries =
      GENERATE(test::Entries<>{3, {0, 0, 1, 1, 2, 2}, {0, 2, 1, 2, 0, 1}, {2, 1, 3, 1, 1, 1}},
               test::Entries<>{2, {0, 1}, {1, 0}, {1, -1}},
               test::Entries<>{4, {0, 1, 2, 3}, {1, 2, 3, 0}, {1, 2, 3, 4}},
               test::Entries<>{2, {0, 0, 1, 1}, {0, 1, 0, 1}, {1e-30, 1, 2, 1}});
  CAPTURE(scale, entries.values);
  sd::Vector<double> b(entries.size);
  for (std::size_t k = 0; k < entries.values.size(); ++k) {
    b[entries.rows[k]] += entries.values[k] *= scale;
  }
  sd::Vector<double> x;
  CHECK(sd::bicgstab(entries.matrix(), b, x).converged());
  CHECK(std::ranges::all_of(x, [](double element) { return std::abs(element - 1) < 1e-9; }));
}

TEMPLATE_TEST_CASE("CG says at once that its matrix is not symmetric", "[solvers]", float, double,
                   std::complex<double>) {
  const Method method = GENERATE(Method::cg, Method::plain_cg);
  const int size = GENERATE(3, 2000);
  const bool is_triangle = GENERATE(false, true);
  CAPTURE(method, size, is_triangle);
  auto entries = test::dominant<TestType>(size, true, 1);
  for (std::size_t k = 0; k < entries.values.size(); ++k) {
    if (entries.rows[k] < entries.cols[k] && is_triangle) {
      entries.values[k] = 0;
    }
  }
  entries.add(1, 2, TestType(0.5));
  sd::Vector<TestType> x;

  const sd::Report report = solve_by(method, entries, test::drawn_vector<TestType>(size, 2), x);

  CHECK(report.outcome == sd::Outcome::not_symmetric);
  CHECK(report.iterations <= 1);
  CHECK(report.message().find("not symmetric") != std::string::npos);
}

TEST_CASE("CG finds a fault that a penalty or the distance hides", "[solvers]") {
  auto entries = test::chain(500);
  entries.add(0, 0, 1e30);
  entries.add(60, 61, 0.5);
  sd::Vector<double> b(500);
  b[10] = 1;
  sd::Vector<double> x;
  const sd::Report report = sd::cg(entries.matrix(), b, x);
  CHECK(report.outcome == sd::Outcome::not_symmetric);
  CHECK(report.iterations < 300);
}

TEST_CASE("CG tells a complex symmetric matrix from a Hermitian one", "[solvers]") {
  using Complex = std::complex<double>;
  const test::Entries<Complex> A{2, {0, 0, 1, 1}, {0, 1, 0, 1}, {3, {0, 1}, {0, 1}, 3}};
  sd::Vector<Complex> x;
  CHECK(solve_by<Complex>(Method::cg, A, {1, 2}, x).outcome == sd::Outcome::not_symmetric);
}

TEMPLATE_TEST_CASE("CG takes a matrix that is symmetric up to single precision", "[solvers]", float,
                   double) {
  const Method method = GENERATE(Method::cg, Method::plain_cg);
  const int size = GENERATE(2, 5, 3000);
  auto entries = test::dominant<TestType>(size, true, 1);
  std::mt19937 random(size);
  for (TestType& value : entries.values) {
    value *= 1 + (test::draw<TestType>(random) * TestType(1.2e-7));
  }
  const auto b = test::drawn_vector<TestType>(size, 2);
  sd::Vector<TestType> x;
  CHECK(solve_by(method, entries, b, x).converged());
  CHECK(entries.residual(b, x) <= 1.05 * usual_tolerance<TestType>);
}

TEST_CASE("a residual that rounds to zero does not meet a tolerance below rounding", "[solvers]") {
  constexpr int rows = 100;
  std::vector<int> diagonal(rows);
  std::iota(diagonal.begin(), diagonal.end(), 0);
  const auto A =
      sd::CsrMatrix<float>::from_coo(rows, rows, diagonal, diagonal, std::vector(rows, 3.0F));
  sd::Vector<float> x;

  const sd::Report report = sd::cg(A, sd::Vector<float>(rows, 1), x, {.tolerance = 1e-12});

  CHECK(!report.converged());
  CHECK(std::abs(report.residual - std::abs(1 - (3.0 * x[0]))) < 1e-12);
}
