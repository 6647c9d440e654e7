// The dense operations that stand between sparse ones, on one thread, against Eigen.
#include "cases.hpp"
#include "problems.hpp"

#include <memory>

namespace bench {
namespace {

constexpr int vector_size = 100'000;

sd::Vector<double> random_vector(unsigned seed) {
  return random_dense<double, sd::DenseVector>(vector_size, 1, seed);
}

struct Reduction {
  [[nodiscard]] std::span<double> result() { return {&number, 1}; }
  [[nodiscard]] static Terms terms(std::size_t /*position*/) { return {vector_size, vector_size}; }

  const sd::Vector<double> x = random_vector(2);
  double number = 0;
};

struct Dot : Reduction {
  void with_spardial() { number = sd::dot(x, y); }
  void with_eigen() { number = sd::as_eigen(x).dot(sd::as_eigen(y)); }

  const sd::Vector<double> y = random_vector(3);
};

struct Norm : Reduction {
  void with_spardial() { number = sd::norm(x); }
  void with_eigen() { number = sd::as_eigen(x).norm(); }
};

/// y += alpha * x, in place as in a solver.
struct Axpy {
  void with_spardial() { y += alpha * x; }
  void with_eigen() { sd::as_eigen(y) += alpha * sd::as_eigen(x); }

  [[nodiscard]] std::span<double> result() { return y.values(); }
  [[nodiscard]] static Terms terms(std::size_t /*position*/) { return {2, 2}; }

  double alpha = 0.3;
  const sd::Vector<double> x = random_vector(2);
  sd::Vector<double> y = random_vector(3);
};

Contest axpy_contest() {
  const auto problem = std::make_shared<Axpy>();
  Contest contest = against_eigen(problem);
  // The result is an operand too, so the check gives each contender the same y to start from.
  contest.check = [problem](std::vector<Contender> contenders) {
    for (Contender& each : contenders) {
      each.run = [&y = problem->y, run = each.run](std::int64_t calls) {
        fill_random(y.values(), 3);
        run(calls);
      };
    }
    compare_answers(*problem, contenders);
  };
  return contest;
}

/// Y = X * W, for a tall X and a small square W.
struct TallProduct {
  static constexpr int rows = 10'000;
  static constexpr int width = 64;

  void with_spardial() { Y = X * W; }
  void with_eigen() { sd::as_eigen(Y).noalias() = sd::as_eigen(X) * sd::as_eigen(W); }

  [[nodiscard]] std::span<float> result() { return Y.values(); }
  [[nodiscard]] static Terms terms(std::size_t /*position*/) { return {width, width}; }

  const sd::Matrix<float> X = random_dense<float, sd::RowMajor>(rows, width, 2);
  const sd::Matrix<float> W = random_dense<float, sd::RowMajor>(width, width, 3);
  sd::Matrix<float> Y = sd::Matrix<float>(rows, width);
};

template <class Problem> Contest eigen_contest() {
  return against_eigen(std::make_shared<Problem>());
}

} // namespace

std::vector<Case> dense_cases() {
  return {{"dot_f64/100000", eigen_contest<Dot>},
          {"norm_f64/100000", eigen_contest<Norm>},
          {"axpy_f64/100000", axpy_contest},
          {"dense_f32/10000x64x64", eigen_contest<TallProduct>}};
}

} // namespace bench
