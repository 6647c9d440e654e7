#include "planner/growth_cases.hpp"

#include "peers/eigen.hpp"
#include "peers/plain_loops.hpp"
#include "support/inputs.hpp"
#include "support/random.hpp"
#include "support/sparse_answers.hpp"

#include <spardial/spardial.hpp>

#include <algorithm>
#include <array>
#include <iterator>
#include <memory>
#include <random>
#include <utility>

namespace bench {
namespace {

using EigenCsr = Eigen::SparseMatrix<double, Eigen::RowMajor>;

/// An entry of a result sums a few dozen terms at most, none larger than 1.
constexpr double tolerance = 1e-12;

template <class Matrix = Csr> Matrix random_matrix(int n, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<int> rows;
  std::vector<int> cols;
  for (int row = 0; row < n; ++row) {
    for (int taken = 0; taken < entries_per_row;) {
      const auto col = static_cast<int>(random() % static_cast<unsigned>(n));
      if (std::find(cols.end() - taken, cols.end(), col) == cols.end()) {
        rows.push_back(row);
        cols.push_back(col);
        ++taken;
      }
    }
  }
  std::vector<double> values(rows.size());
  fill_random(std::span(values), random());
  return Matrix::from_coo(n, n, rows, cols, values);
}

template <class Operands, class Ours, class Theirs>
GrowthProblem problem_of(Operands operands, Ours ours, Theirs theirs) {
  const auto shared = std::make_shared<const Operands>(std::move(operands));
  return {[shared, ours] { ours(*shared); }, [shared, theirs] { theirs(*shared); },
          [shared, ours, theirs] {
            compare_sparse(csr_arrays(ours(*shared)), csr_arrays(theirs(*shared)), "the peer",
                           [](std::size_t /*row*/) { return tolerance; });
          }};
}

GrowthProblem times_transpose(int n) {
  return problem_of(
      random_matrix(n, 1), [](const Csr& A) { return Csr(A * sd::transpose(A)); },
      [](const Csr& A) { return EigenCsr(sd::as_eigen(A) * sd::as_eigen(A).transpose()); });
}

GrowthProblem transpose_times(int n) {
  return problem_of(
      random_matrix(n, 1), [](const Csr& A) { return Csr(sd::transpose(A) * A); },
      [](const Csr& A) { return EigenCsr(sd::as_eigen(A).transpose() * sd::as_eigen(A)); });
}

GrowthProblem csr_times_csc(int n) {
  struct Operands {
    Csr A;
    sd::CscMatrix<double> B;
  };
  return problem_of(
      Operands{random_matrix(n, 1), random_matrix<sd::CscMatrix<double>>(n, 2)},
      [](const Operands& o) { return Csr(o.A * o.B); },
      [](const Operands& o) { return EigenCsr(sd::as_eigen(o.A) * sd::as_eigen(o.B)); });
}

template <std::size_t... term> GrowthProblem sum_of(int n, std::index_sequence<term...> /*terms*/) {
  using Operands = std::array<Csr, sizeof...(term)>;
  return problem_of(
      Operands{random_matrix(n, term + 1)...},
      [](const Operands& A) { return Csr((... + A[term])); },
      [](const Operands& A) { return EigenCsr((... + sd::as_eigen(A[term]))); });
}

GrowthProblem sum_of_12(int n) { return sum_of(n, std::make_index_sequence<12>{}); }

GrowthProblem masked(int n) {
  struct Operands {
    Csr M;
    Csr A;
    Csr B;
  };
  return problem_of(
      Operands{random_matrix(n, 3), random_matrix(n, 1), random_matrix(n, 2)},
      [](const Operands& o) { return Csr(sd::mask(o.M, o.A * o.B)); },
      [](const Operands& o) {
        return masked_product(csr_arrays(o.M), csr_arrays(o.A), csr_arrays(o.B));
      });
}

} // namespace

std::vector<GrowthCase> growth_cases() {
  std::vector<GrowthCase> cases{{"a_at", "A * transpose(A)", "eigen", times_transpose},
                                {"at_a", "transpose(A) * A", "eigen", transpose_times},
                                {"csr_csc", "CSR * CSC", "eigen", csr_times_csc},
                                {"sum_12", "A1 + ... + A12", "eigen", sum_of_12},
                                {"masked", "mask(M, A * B)", "loop", masked}};
  std::ranges::copy(hypersparse_cases(), std::back_inserter(cases));
  return cases;
}

} // namespace bench
