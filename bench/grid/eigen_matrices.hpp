// Eigen's matrices from a problem's arrays, and their digests.
#pragma once

#include "grid/digest.hpp"
#include "grid/problem.hpp"
#include "peers/eigen_core.hpp"

#include <Eigen/SparseCore>

#include <algorithm>

namespace bench::grid {

template <class T, class Index = int>
Eigen::SparseMatrix<T, Eigen::RowMajor, Index> eigen_from(const PlainMatrix& matrix) {
  Eigen::SparseMatrix<T, Eigen::RowMajor, Index> A(matrix.rows, matrix.cols);
  A.resizeNonZeros(std::ssize(matrix.values));
  std::ranges::copy(matrix.offsets, A.outerIndexPtr());
  std::ranges::copy(matrix.indices, A.innerIndexPtr());
  std::ranges::transform(matrix.values, A.valuePtr(), element_from<T>);
  return A;
}

/// Fills a dense operand, unless it has this shape already.
template <class Dense> const Dense& eigen_shaped(Dense& X, Eigen::Index rows, Eigen::Index cols) {
  if (X.rows() != rows || X.cols() != cols) {
    X.resize(rows, cols);
    for (Eigen::Index i = 0; i < rows; ++i) {
      for (Eigen::Index j = 0; j < cols; ++j) {
        X(i, j) = element_from<typename Dense::Scalar>(dense_value(i, j));
      }
    }
  }
  return X;
}

/// Calls `visit(row, col, value)` for each stored entry.
template <class Sparse, class Visit> void for_each_entry(const Sparse& A, Visit visit) {
  for (Eigen::Index outer = 0; outer < A.outerSize(); ++outer) {
    for (typename Sparse::InnerIterator entry(A, outer); entry; ++entry) {
      visit(entry.row(), entry.col(), entry.value());
    }
  }
}

/// Gives a result to the digest, if there is one.
template <class Matrix> [[gnu::noinline]] void eigen_note(const Matrix& result, Digest* digest) {
  if (digest == nullptr) {
    return;
  }
  digest->start(result.rows(), result.cols());
  const auto add = [&](Eigen::Index row, Eigen::Index col, typename Matrix::Scalar value) {
    digest->add(row, col, static_cast<std::complex<double>>(value));
  };
  if constexpr (requires { result.outerIndexPtr(); }) {
    for_each_entry(result, add);
  } else {
    for (Eigen::Index row = 0; row < result.rows(); ++row) {
      for (Eigen::Index col = 0; col < result.cols(); ++col) {
        add(row, col, result(row, col));
      }
    }
  }
}

} // namespace bench::grid
