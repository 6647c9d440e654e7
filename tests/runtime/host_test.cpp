// The library as a guest: among the host's threads, and across its forks.
#include "support/catch.hpp"
#include "support/plan.hpp"
#include "support/reference.hpp"
#include "support/thread_limit.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <latch>
#include <thread>

using test::copy_of;
using test::make;

namespace {

using Csr = sd::CsrMatrix<double>;
using Dense = sd::Matrix<double>;
using Vector = sd::Vector<double>;

/// Enough entries for a product to use threads.
struct LargeProblem {
  static constexpr std::int64_t size = 20'000;
  Csr A = test::scattered_matrix(size, 10);
  Vector x = test::with_fractions(Vector(size));
};

template <class Check> bool holds_in_child(Check check) {
  const pid_t child = ::fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    ::alarm(120); // A deadlock must not hang the suite.
    try {
      ::_exit(check() ? 0 : 1);
    } catch (...) {
      ::_exit(2);
    }
  }
  int status = -1;
  return ::waitpid(child, &status, 0) == child && status == 0;
}

template <class Tensor> std::size_t hash_of_bits(const Tensor& tensor) {
  const auto bytes = std::as_bytes(tensor.values());
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

} // namespace

TEST_CASE("Sixteen threads that meet a new expression compile it once", "[host]") {
  const test::Grid a = test::random_grid(9, 9, 1, 40);
  const test::Grid v = test::random_grid(9, 1, 2);
  // No other test has these types.
  const auto A = make<sd::CsrMatrix<float, std::uint32_t, std::uint64_t>>(a);
  const auto x = make<sd::Vector<std::int16_t>>(v);
  std::vector<Vector> results(16);
  const std::size_t kernels = test::count_new_kernels([&] {
    std::latch start(std::ssize(results));
    std::vector<std::thread> threads;
    threads.reserve(results.size());
    for (Vector& y : results) {
      threads.emplace_back([&] {
        start.arrive_and_wait();
        y = A * x;
      });
    }
    std::ranges::for_each(threads, &std::thread::join);
  });
  CHECK(kernels == 1);
  for (const Vector& y : results) {
    CHECK(test::elements_of(y) == test::dense_product(a, v));
  }
}

TEST_CASE_METHOD(LargeProblem, "A product returns in a child forked after threads ran", "[host]") {
  const test::ThreadLimit limit(2);
  const Vector y = A * x;
  CHECK(holds_in_child([&] { return copy_of(sd::eval(A * x)) == copy_of(y); }));
}

TEST_CASE("A new kernel needs neither PATH nor HOME", "[host]") {
  CHECK(holds_in_child([] {
    ::setenv("PATH", "", 1);
    ::unsetenv("HOME");
    return sd::dot(sd::Vector<std::int8_t>{1, 2}, sd::Vector<std::uint16_t>{3, 4}) == 11;
  }));
}

TEST_CASE_METHOD(LargeProblem, "Inside the host's OpenMP loop a product starts no threads",
                 "[host]") {
#ifdef _OPENMP
  const auto count_threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  const test::ThreadLimit limit(2);
  const auto expected = copy_of(sd::eval(A * x));
  const auto threads_before = count_threads();
  int wrong = 0;
  std::ptrdiff_t max_threads = 0;
#pragma omp parallel for num_threads(2) reduction(+ : wrong) reduction(max : max_threads)
  for (int round = 0; round < 8; ++round) {
    wrong += copy_of(sd::eval(A * x)) == expected ? 0 : 1;
    max_threads = std::max(max_threads, count_threads());
  }
  CHECK(wrong == 0);
  // The loop itself may add one.
  CHECK(max_threads <= threads_before + 1);
#else
  test::skip("the tests were built without OpenMP");
#endif
}

TEST_CASE_METHOD(LargeProblem, "A threaded product equals a plain loop", "[host]") {
  std::vector<double> ax(size);
  std::vector<double> xa(size);
  for (std::int64_t i = 0; i < size; ++i) {
    for (int entry = A.offsets()[i]; entry < A.offsets()[i + 1]; ++entry) {
      ax[i] += A.values()[entry] * x[A.indices()[entry]];
      xa[A.indices()[entry]] += A.values()[entry] * x[i];
    }
  }
  const test::ThreadLimit limit(7);
  CHECK(test::evaluated(A * x).is_near(test::column(ax)));
  CHECK(test::evaluated(x * A).is_near(test::column(xa)));
}

TEST_CASE_METHOD(LargeProblem, "The number of threads does not change a bit", "[host]") {
  const Dense X = test::with_fractions(Dense(size, 19));
  const auto fingerprint = [&](int threads) {
    const test::ThreadLimit limit(threads);
    return std::vector{hash_of_bits(sd::eval(A * x)),
                       hash_of_bits(sd::eval(sd::transpose(A) * x)),
                       hash_of_bits(sd::eval(A * X)),
                       hash_of_bits(sd::eval(sd::sddmm(A, X, X))),
                       hash_of_bits(sd::eval(A * A)),
                       hash_of_bits(sd::eval(A + sd::transpose(A))),
                       hash_of_bits(sd::eval(sd::row_softmax(sd::sddmm(A, X, X)) * X)),
                       hash_of_bits(Vector{sd::sum(A), sd::norm(x - A * x), sd::dot(X, X)})};
  };
  const auto expected = fingerprint(1);
  for (const int threads : {1, 2, 2, 7, 7}) {
    CAPTURE(threads);
    CHECK(fingerprint(threads) == expected);
  }
}
