// Products and sums of two sparse matrices on one thread, against Eigen and MKL. Every contender
// builds its whole result anew, with sorted rows.
#include "cases.hpp"
#include "mkl_peers.hpp"
#include "problems.hpp"
#include "sparse_answers.hpp"

#include <algorithm>
#include <limits>
#include <memory>
#include <utility>

namespace bench {
namespace {

using Csr = sd::CsrMatrix<double>;
using EigenCsr = Eigen::SparseMatrix<double, Eigen::RowMajor>;

/// C = A * A or A + B. Eigen gets its own types, since it cannot build a result in a map.
struct SparsePair {
  SparsePair(Csr left, Csr right) : A(std::move(left)), B(std::move(right)) {}

  const Csr A;
  const Csr B;
  Csr C;
  const EigenCsr eigen_A = sd::as_eigen(A);
  const EigenCsr eigen_B = sd::as_eigen(B);
  EigenCsr eigen_C;
};

/// For each row of A * B, how far two orders of summation may differ.
std::vector<double> product_tolerances(const EigenCsr& A, const EigenCsr& B) {
  using Limits = std::numeric_limits<double>;
  std::vector<double> tolerances;
  for (Eigen::Index row = 0; row < A.rows(); ++row) {
    Terms terms;
    for (EigenCsr::InnerIterator left(A, row); left; ++left) {
      double largest = 0;
      for (EigenCsr::InnerIterator right(B, left.col()); right; ++right) {
        largest = std::max(largest, std::abs(right.value()));
      }
      terms.count += 1;
      terms.absolute_sum += std::abs(left.value()) * largest;
    }
    tolerances.push_back((terms.count + 2) *
                         ((Limits::epsilon() * terms.absolute_sum) + Limits::min()));
  }
  return tolerances;
}

Contest sparse_contest(const std::shared_ptr<SparsePair>& pair, SparseOperation operation,
                       Contender spardial, Contender eigen, std::vector<double> tolerances) {
  std::vector<Contender> contenders{on_threads(1, std::move(spardial)), std::move(eigen)};
  // Where each peer leaves its result.
  std::vector<std::function<CsrArrays()>> answers{[pair] { return csr_arrays(pair->eigen_C); }};
  if constexpr (has_mkl) {
    const Csr& right = operation == SparseOperation::multiply ? pair->A : pair->B;
    if (const auto mkl = mkl_sparse_peer(operation, csr_arrays(pair->A), csr_arrays(right),
                                         static_cast<int>(pair->A.cols()))) {
      contenders.push_back(mkl->contender);
      answers.push_back(mkl->answer);
    }
  }
  return {std::move(contenders),
          [pair, answers, tolerances = std::move(tolerances)](const std::vector<Contender>& all) {
            all.front().run(1);
            for (std::size_t peer = 1; peer < all.size(); ++peer) {
              all[peer].run(1);
              compare_sparse(csr_arrays(pair->C), answers[peer - 1](), all[peer].name,
                             [&](std::size_t row) { return tolerances[row]; });
            }
          }};
}

Contest square(const Csr& matrix) {
  const auto pair = std::make_shared<SparsePair>(matrix, Csr());
  SparsePair& p = *pair;
  return sparse_contest(pair, SparseOperation::multiply,
                        contender("spardial", [&p] { p.C = p.A * p.A; }),
                        contender("eigen", [&p] { p.eigen_C = p.eigen_A * p.eigen_A; }),
                        product_tolerances(p.eigen_A, p.eigen_A));
}

/// Another pattern even for a symmetric matrix, whose transpose would make the merge trivial.
Csr with_shifted_columns(const Csr& matrix) {
  std::vector<std::int64_t> cols(matrix.indices().begin(), matrix.indices().end());
  for (std::int64_t& col : cols) {
    col = (col + 1) % matrix.cols();
  }
  return Csr::from_coo(matrix.rows(), matrix.cols(), row_indices(matrix), cols, matrix.values());
}

Contest sum_with_shifted(const Csr& matrix) {
  const auto pair = std::make_shared<SparsePair>(matrix, with_shifted_columns(matrix));
  SparsePair& p = *pair;
  // A sum of two numbers rounds in only one way.
  const std::vector<double> exact(static_cast<std::size_t>(matrix.rows()), 0);
  return sparse_contest(pair, SparseOperation::add,
                        contender("spardial", [&p] { p.C = p.A + p.B; }),
                        contender("eigen", [&p] { p.eigen_C = p.eigen_A + p.eigen_B; }), exact);
}

} // namespace

std::vector<Case> sparse_result_cases(const std::vector<Input>& inputs) {
  std::vector<Case> cases;
  for (const Input& input : inputs) {
    if (input.is_square()) {
      cases.push_back({"spgemm_f64/" + input.name, [&input] { return square(input.matrix); }});
    }
  }
  for (const Input& input : inputs) {
    cases.push_back({"add_f64/" + input.name, [&input] { return sum_with_shifted(input.matrix); }});
  }
  return cases;
}

} // namespace bench
