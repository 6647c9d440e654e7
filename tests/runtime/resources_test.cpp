// What a call costs in kernels and in memory.
#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "support/own_site.hpp"
#include "support/plan.hpp"
#include "support/reference.hpp"
#include "support/thread_limit.hpp"

#include <future>
#include <string>

using test::count_new_kernels;
using test::count_steps;
using test::Grid;
using test::make;
using test::random_grid;

namespace {

using Csr = sd::CsrMatrix<double>;
using Dense = sd::Matrix<double>;
using Vector = sd::Vector<double>;

template <class Action> std::int64_t warm_allocations(Action action) {
  // Threads may share out the work differently from call to call.
  for (int round = 0; round < 5; ++round) {
    action();
  }
  const std::int64_t before = test::allocation_count();
  action();
  return test::allocation_count() - before;
}

/// Measured on a new thread, which has no spare blocks to hide a temporary in.
template <class Action> std::int64_t peak_working_bytes(Action action) {
  const test::ThreadLimit limit(2);
  action();
  const std::int64_t before = test::live_bytes();
  test::take_peak_bytes();
  std::async(std::launch::async, action).get();
  return test::take_peak_bytes() - before;
}

struct MillionEntries {
  static constexpr std::int64_t size = 20'000;
  static constexpr std::int64_t half_of_the_values = 4'000'000;
  Csr A = test::scattered_matrix(size, 50);
  Dense X = test::with_fractions(Dense(size, 64));
  Dense result;
};

} // namespace

TEST_CASE("alpha * A * x + beta * y is one kernel, for any size and any numbers", "[cache]") {
  // No other test has these types.
  using Matrix = sd::CsrMatrix<double, std::uint64_t, std::uint32_t>;
  const auto new_kernels = [](int rows, int cols, double alpha, double beta) {
    const Grid a = random_grid(rows, cols, 1, 30);
    const Grid u = random_grid(cols, 1, 2);
    const Grid v = random_grid(rows, 1, 3);
    const auto A = make<Matrix>(a);
    const auto x = make<Vector>(u);
    auto y = make<Vector>(v);
    const std::size_t kernels = count_new_kernels([&] { y = alpha * A * x + beta * y; });
    CHECK(test::elements_of(y) ==
          test::plus(test::scaled(alpha, test::dense_product(a, u)), test::scaled(beta, v)));
    CHECK(count_steps(alpha * A * x + beta * y) == 1);
    return kernels;
  };
  CHECK(new_kernels(5, 7, 2, 3) == 1);
  CHECK(new_kernels(301, 97, -0.5, 0) == 0);
  CHECK(new_kernels(2, 2, 1, 1) == 0);
  CHECK((sd::stats().compile_seconds > 0) == (sd::stats().compiled > 0));
}

TEST_CASE("Another size, captured number or call site compiles nothing", "[cache]") {
  const auto new_kernels = [](const auto& A, double shift) {
    return count_new_kernels([&] {
      (void)sd::eval(A * Dense(A.cols(), 19));
      (void)sd::eval(A * A + A);
      (void)sd::eval(sd::map([shift](auto value) { return value + shift; }, A));
    });
  };
  new_kernels(test::own_site<struct First>(test::scattered_matrix(10, 2)), 1);
  CHECK(new_kernels(test::own_site<struct First>(test::scattered_matrix(500, 7)), 2) == 0);
  CHECK(new_kernels(test::own_site<struct Second>(test::scattered_matrix(30, 3)), 3) == 0);
}

TEST_CASE("explain shows the schedule, the IR, and each conversion and temporary", "[explain]") {
  const bool is_general = !test::has_schedules();
  const auto check_schedule = [&](const auto& expression, const std::string& name) {
    const std::string text = sd::explain(expression);
    CAPTURE(text);
    CHECK(text.find("schedule: " + (is_general ? "general" : name)) != std::string::npos);
    CHECK(text.find("linalg.generic") != std::string::npos);
    CHECK(count_steps(expression) == 1);
  };
  const Csr A = test::scattered_matrix(20, 3);
  const Dense X(20, 19);
  check_schedule(A * Vector(20), "spmv");
  check_schedule(A * X, "spmm");
  check_schedule(sd::sddmm(A, X, X), "sddmm");
  CHECK(count_steps(A * sd::transpose(A), "conversion") == 1);
  CHECK(count_steps(A * (A * Vector(20)), "to temporary") == 1);
}

TEST_CASE("A warm call with a dense result allocates nothing", "[memory]") {
  const std::int64_t size = GENERATE(20, 20'000);
  CAPTURE(size);
  const test::ThreadLimit limit(2);
  const Csr A = test::scattered_matrix(size, 10);
  const Vector x(size, 1);
  const Dense X(size, 19, 1);
  const Dense W(19, 8, 1);
  Vector y(size);
  Dense H;
  CHECK(warm_allocations([&] { y = A * x; }) == 0);
  CHECK(warm_allocations([&] { y = 2.0 * A * x + 0.5 * y; }) == 0);
  CHECK(warm_allocations([&] { y += sd::transpose(A) * x; }) == 0);
  CHECK(warm_allocations([&] { y = A * y; }) == 0);
  CHECK(warm_allocations([&] { y[0] = sd::norm(x - A * x); }) == 0);
  CHECK(warm_allocations([&] { y = sd::einsum("ij,j->i", A, x); }) == 0);
  CHECK(warm_allocations([&] { H = A * X; }) == 0);
  CHECK(warm_allocations([&] { H = A * (X * W); }) == 0);
}

TEST_CASE("Sparse results, temporaries and failed calls leak nothing", "[memory]") {
  const Csr A = test::scattered_matrix(8, 2);
  const auto multiply = [&](int rounds) {
    Csr C;
    for (int round = 0; round < rounds; ++round) {
      C = A * A;
      if (round % 100 == 0) {
        const sd::CooMatrix<double> mixed = (A + sd::transpose(C)) * A;
        Csr too_sparse = A;
        try {
          sd::reuse_pattern(too_sparse) = A * A;
        } catch (const sd::StructureError&) {
          C = Csr();
        }
      }
    }
    return test::live_bytes();
  };
  // Long enough to fill the thread's pool of spare blocks.
  const std::int64_t before = multiply(10'000);
  CHECK(multiply(100'000) - before < std::int64_t{16} * 1024);
}

TEST_CASE_METHOD(MillionEntries, "relu(A * X + b) stores no product", "[fusion]") {
  const Vector b(X.cols(), 1);
  CHECK(count_steps(sd::relu(A * X + b)) == 1);
  CHECK(peak_working_bytes([&] { result = sd::relu(A * X + b); }) < half_of_the_values);
}

TEST_CASE_METHOD(MillionEntries, "norm(b - A * x) stores nothing of the matrix's size",
                 "[fusion]") {
  const Vector x(size, 1);
  CHECK(count_steps(sd::lazy::norm(x - A * x), "conversion") == 0);
  CHECK(peak_working_bytes([&] { (void)sd::norm(x - A * x); }) < half_of_the_values);
}

TEST_CASE_METHOD(MillionEntries, "sum(mask(L, L * L)) stores no product", "[fusion]") {
  CHECK(count_steps(sd::lazy::sum(sd::mask(A, A * A)), "conversion") == 0);
  CHECK(peak_working_bytes([&] { (void)sd::sum(sd::mask(A, A * A)); }) < half_of_the_values);
}

TEST_CASE_METHOD(MillionEntries, "Sparse attention stores no scores", "[fusion]") {
  const auto attention = sd::row_softmax(sd::sddmm(A, X, X)) * X;
  CHECK(count_steps(attention, "conversion") == 0);
  CHECK(peak_working_bytes([&] { result = attention; }) < half_of_the_values);
}
