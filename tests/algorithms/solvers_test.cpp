#include "algorithms/samples.hpp"
#include "support/thread_limit.hpp"

#include <cmath>
#include <limits>
#include <stdexcept>

namespace {

using sd::Outcome;
using Doubles = sd::Vector<double>;

void unchanged(const Doubles& r, Doubles& z) { z = r; }
void negated(const Doubles& r, Doubles& z) { z = -r; }

sd::CsrMatrix<double> two_by_two(double a, double b, double c, double d) {
  return sd::CsrMatrix<double>::from_coo(2, 2, {0, 0, 1, 1}, {0, 1, 0, 1}, {a, b, c, d});
}

// Either solver, so that one test serves both.
sd::Report solve(bool by_cg, const sd::CsrMatrix<double>& A, const Doubles& b, Doubles& x,
                 const sd::IterationOptions& options = {}) {
  return by_cg ? sd::cg(A, b, x, options) : sd::bicgstab(A, b, x, options);
}

} // namespace

TEMPLATE_TEST_CASE("the solvers reach the residual that they report", "[solvers]", float, double,
                   std::complex<double>) {
  const int size = GENERATE(1, 40, 1500);
  const bool by_cg = GENERATE(true, false);
  CAPTURE(size, by_cg);
  const double tolerance = std::same_as<TestType, float> ? 1e-5 : 1e-10;
  const auto entries = test::dominant<TestType>(size, by_cg, size);
  const auto b = test::drawn_vector<TestType>(size, 7);
  sd::Vector<TestType> x;

  const sd::Report report =
      by_cg ? sd::cg(entries.matrix(), b, x) : sd::bicgstab(entries.matrix(), b, x);

  CAPTURE(report.message());
  CHECK(report.converged());
  CHECK(report.residual <= tolerance);
  CHECK(std::abs(entries.residual(b, x) - report.residual) < tolerance / 20);
}

TEST_CASE("Jacobi CG solves bcsstk16 in about 232 iterations", "[solvers][data]") {
  if (const auto A = test::public_matrix("bcsstk16")) {
    const Doubles b = *A * Doubles(A->rows(), 1.0);
    Doubles x;
    const sd::Report report = sd::cg(*A, b, x, {.tolerance = 1e-10});
    CHECK(report.converged());
    CHECK(std::abs(report.iterations - 232) <= 3);
  }
}

TEST_CASE("a solve has the same bits on any number of threads", "[solvers]") {
  const bool by_cg = GENERATE(true, false);
  const auto A = test::chain(30'000).matrix();
  const auto b = test::drawn_vector(30'000, 1);
  const auto solve_on = [&](int threads) {
    const test::ThreadLimit limit(threads);
    Doubles x;
    CHECK(solve(by_cg, A, b, x, {.max_iterations = 9}).outcome == Outcome::iteration_limit);
    return test::elements(x);
  };
  CHECK((solve_on(1) == solve_on(3)));
}

TEST_CASE("symmetric Gauss-Seidel, as the user's preconditioner, saves iterations", "[solvers]") {
  const auto entries = test::dominant(900, true, 3);
  const auto A = entries.matrix();
  const auto b = test::drawn_vector(900, 4);
  const sd::TriangularSolver lower(A, sd::Triangle::lower);
  const sd::TriangularSolver upper(A, sd::Triangle::upper);
  const Doubles diagonal = sd::diagonal(A);
  const auto sweeps = [&](const Doubles& r, Doubles& z) {
    lower.solve(r, z);
    z = sd::hadamard(diagonal, z);
    upper.solve(z, z);
  };
  const bool by_cg = GENERATE(true, false);
  const auto F = sd::optimize(A);
  Doubles x;
  Doubles y;

  const sd::Report report = by_cg ? sd::cg(F, b, x, sweeps) : sd::bicgstab(F, b, x, sweeps);

  CHECK(entries.residual(b, x) <= 1e-10);
  CHECK(3 * report.iterations < 2 * solve(by_cg, A, b, y).iterations);
}

TEST_CASE("a solver starts from the guess, which may be a view or b itself", "[solvers]") {
  const auto entries = test::chain(30);
  const auto b = test::drawn_vector(30, 5);
  Doubles x = b;
  const double* place = x.data();
  REQUIRE(sd::cg(entries.matrix(), x, x).converged());
  CHECK(x.data() == place);
  CHECK(entries.residual(b, x) <= 1e-10);

  Doubles memory(60);
  auto every_other = sd::vector_view(memory.data(), 30, 2);
  every_other = x;
  const sd::Report report = sd::cg(entries.matrix(), b, every_other);
  CHECK(report.converged());
  CHECK(report.iterations == 0);
  CHECK(memory[58] == x[29]);
}

TEST_CASE("the size of b does not matter to a solver", "[solvers]") {
  const bool by_cg = GENERATE(true, false);
  const double size = GENERATE(1e-290, 1e290);
  const auto entries = test::chain(20);
  const Doubles b = size * test::drawn_vector(20, 6);
  Doubles x;
  CHECK(solve(by_cg, entries.matrix(), b, x).converged());
  CHECK(entries.residual(b, x) <= 1e-10);

  CHECK(solve(by_cg, entries.matrix(), Doubles(20), x).converged());
  CHECK(test::elements(x) == std::vector<double>(20));
  Doubles nothing;
  CHECK(solve(by_cg, {}, {}, nothing).converged());
}

TEST_CASE("a solver reports each iteration, and stops where it is told to", "[solvers]") {
  const bool by_cg = GENERATE(true, false);
  const auto entries = test::chain(200);
  const auto A = entries.matrix();
  const auto b = test::drawn_vector(200, 8);
  Doubles x;

  std::vector<std::int64_t> seen;
  const auto note = [&](const sd::Progress& now) {
    seen.push_back(now.iterations);
    return true;
  };
  const sd::Report limited = solve(by_cg, A, b, x, {.max_iterations = 3, .progress = note});
  CHECK(limited.message() == "reached the limit after 3 iterations");
  CHECK(seen == std::vector<std::int64_t>{1, 2, 3});
  CHECK(std::abs(entries.residual(b, x) - limited.residual) < 1e-12);

  const sd::Report cancelled = solve(by_cg, A, b, x, test::cancel_after(2));
  CHECK(cancelled.outcome == Outcome::cancelled);
  CHECK(cancelled.iterations == 2);

  const std::vector<double> before = test::elements(x);
  const auto fail = [](const sd::Progress&) -> bool { throw std::domain_error("the user's"); };
  CHECK_THROWS_AS(solve(by_cg, A, b, x, {.progress = fail}), std::domain_error);
  CHECK(test::elements(x) == before);

  const sd::Report too_fine = solve(by_cg, A, b, x, {.tolerance = 1e-19});
  CHECK(too_fine.outcome == Outcome::stagnated);
  CHECK(entries.residual(b, x) < 1e-11);
}

TEST_CASE("a solver names its breakdown", "[solvers]") {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const Doubles b{1.0, -1.0};
  Doubles x(2);
  CHECK(sd::cg(two_by_two(1, 2, 2, 1), b, x).outcome == Outcome::indefinite_matrix);
  CHECK(sd::cg(two_by_two(-2, 1, 1, -2), b, x).outcome == Outcome::indefinite_matrix);
  CHECK(sd::cg(two_by_two(2, 1, 1, 2), b, x, negated).outcome ==
        Outcome::indefinite_preconditioner);
  CHECK(sd::bicgstab(two_by_two(1, 1, 1, 1), b, x, unchanged).outcome ==
        Outcome::orthogonal_direction);

  const auto saddle = two_by_two(1, 1, 1, 0);
  CHECK(sd::cg(saddle, b, x).message() ==
        "breakdown: the diagonal is zero, or too small to invert, in row 1");
  CHECK(sd::bicgstab(saddle, b, x, sd::Jacobi(saddle)).outcome == Outcome::zero_diagonal);

  const bool by_cg = GENERATE(true, false);
  CHECK(solve(by_cg, two_by_two(2, nan, nan, 2), b, x).outcome == Outcome::not_finite);
  CHECK(solve(by_cg, two_by_two(nan, 1, 1, 2), b, x).outcome == Outcome::not_finite);
  CHECK(solve(by_cg, two_by_two(2, 1, 1, 2), {1.0, nan}, x).outcome == Outcome::not_finite);
  CHECK(test::elements(x) == std::vector<double>(2));
}

TEST_CASE("a solver refuses arguments that do not fit", "[solvers]") {
  const bool by_cg = GENERATE(true, false);
  const char* name = by_cg ? "cg: " : "bicgstab: ";
  const auto A = two_by_two(2, 1, 1, 2);
  const Doubles b(2);
  Doubles x;
  Doubles longer(3);
  test::check_throws<sd::ShapeError>([&] { solve(by_cg, sd::CsrMatrix<double>(2, 3), b, x); },
                                     {name, "2 x 3"});
  test::check_throws<sd::ShapeError>([&] { solve(by_cg, A, longer, x); }, {name, "b has 3"});
  test::check_throws<sd::ShapeError>([&] { solve(by_cg, A, b, longer); }, {name, "x has 3"});
  test::check_throws<sd::LimitError>([&] { solve(by_cg, A, b, x, {.tolerance = -1}); }, {name});
  test::check_throws<sd::LimitError>([&] { solve(by_cg, A, b, x, {.max_iterations = -1}); },
                                     {name, "max_iterations is -1"});
}

TEMPLATE_TEST_CASE("a triangular solve uses just its triangle", "[triangular]", float, double,
                   std::complex<double>) {
  using enum sd::Triangle;
  const sd::Triangle triangle = GENERATE(lower, upper, unit_lower, unit_upper);
  // The rows of the second have every length up to about 30.
  const int size = GENERATE(1, 41);
  CAPTURE(triangle, size);
  auto all = test::dominant<TestType>(size, false, 9, 20);
  const bool is_unit = triangle == unit_lower || triangle == unit_upper;
  const int side = triangle == lower || triangle == unit_lower ? 1 : -1;
  test::Entries<TestType> part{size};
  for (std::size_t k = 0; k < all.values.size(); ++k) {
    all.values[k] *= TestType(0.125);
    if (const int below = (all.rows[k] - all.cols[k]) * side; below >= 0) {
      part.add(all.rows[k], all.cols[k], below == 0 && is_unit ? 1 : all.values[k]);
    }
  }
  const auto b = test::drawn_vector<TestType>(size, 10);
  sd::Vector<TestType> x;

  CHECK(sd::TriangularSolver(all.matrix(), triangle).solve(b, x).converged());

  CHECK(part.residual(b, x) < (std::same_as<TestType, float> ? 1e-6 : 1e-14));
}

TEST_CASE("a long triangular solve carries on from one report to the next", "[triangular]") {
  constexpr int size = 70'000;
  const sd::CscMatrix<double, std::int64_t> A = test::chain(size).matrix();
  const bool is_upper = GENERATE(false, true);
  const sd::TriangularSolver sums(A,
                                  is_upper ? sd::Triangle::unit_upper : sd::Triangle::unit_lower);
  const Doubles ones(size, 1.0);
  Doubles x(size);

  auto view = sd::vector_view(is_upper ? &x[size - 1] : &x[0], size, is_upper ? -1 : 1);
  CHECK(sums.solve(ones, view).iterations == 2);
  CHECK(x[0] == 1);
  CHECK(x[size - 1] == size);

  const sd::Report cancelled = sums.solve(ones, x, test::cancel_after(1));
  CHECK(cancelled.outcome == Outcome::cancelled);
  CHECK(cancelled.residual == size - 65'536);
}

TEST_CASE("a triangular solve names a zero pivot, an overflow and a wrong shape", "[triangular]") {
  const Doubles b{1e300, 1.0};
  Doubles x{5.0, 6.0};
  const auto lacking = sd::CsrMatrix<double>::from_coo(2, 2, {0, 1}, {0, 0}, {1.0, 1.0});
  const sd::TriangularSolver singular(lacking, sd::Triangle::lower);
  CHECK(singular.report().outcome == Outcome::zero_diagonal);
  CHECK(singular.report().row == 1);
  test::check_throws<sd::SingularError>([&] { singular.solve(b, x); }, {"row 1 is zero"});
  const sd::TriangularSolver unknown(two_by_two(std::nan(""), 0, 1, 1), sd::Triangle::lower);
  test::check_throws<sd::SingularError>([&] { unknown.solve(b, x); }, {"row 0 is NaN"});
  CHECK(test::elements(x) == std::vector{5.0, 6.0});

  CHECK(sd::TriangularSolver(two_by_two(1, 0, 1e300, 1), sd::Triangle::lower).solve(b, x).outcome ==
        Outcome::not_finite);
  const sd::TriangularSolver steep(two_by_two(1e200, 0, 0, 1), sd::Triangle::lower);
  CHECK(steep.solve(Doubles{1e-200, 1e-200}, x).outcome == Outcome::underflow);
  CHECK(steep.solve(Doubles{0.0, 1e-200}, x).converged());
  CHECK(steep.solve(Doubles(2), x).converged());
  test::check_throws<sd::ShapeError>([&] { singular.solve(Doubles(3), x); }, {"b has 3"});
  test::check_throws<sd::ShapeError>(
      [] { return sd::TriangularSolver(sd::CsrMatrix<double>(2, 3), sd::Triangle::upper); },
      {"2 x 3"});
}

TEST_CASE("the solvers take expressions, and a range of a vector as x", "[solvers]") {
  const sd::CsrMatrix<double> U{{1, 1}, {0, 2}};
  const auto A = sd::symmetric(U) + sd::identity(2);
  const Doubles b{0, 4, 7};
  const auto right_side = sd::slice(b, {1, 2});
  Doubles x(6);
  CHECK(sd::cg(A, right_side, sd::slice(x, sd::range(0, 2))).converged());
  CHECK(sd::bicgstab(A, right_side, sd::slice(x, sd::range(2, 4)), sd::Jacobi(A)).converged());
  sd::TriangularSolver<double>(A, sd::Triangle::lower)
      .solve(2.0 * right_side, sd::slice(x, sd::range(4, 6)));
  CHECK(sd::norm(x - Doubles{1, 2, 1, 2, 4, 10.0 / 3}) < 1e-9);
}
