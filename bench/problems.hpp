// The kernels as SparDial and Eigen spell them, on the same operands and into the same result.
#pragma once

#include "inputs.hpp"

// GCC 12 warns of its own AVX-512 intrinsics, wherever Eigen uses them.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <Eigen/Core>
#pragma GCC diagnostic pop

#include <spardial/eigen.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace bench {

/// What bounds the rounding of one element of a result. Dense operands are at most 1 in size.
struct Terms {
  double count = 0;
  double absolute_sum = 0;
};

template <class T, class F>
sd::Tensor<T, F> random_dense(std::int64_t rows, int cols, unsigned seed) {
  sd::Tensor<T, F> dense;
  if constexpr (F::rank == 1) {
    dense = sd::Tensor<T, F>(rows);
  } else {
    dense = sd::Tensor<T, F>(rows, cols);
  }
  fill_random(dense.values(), seed);
  return dense;
}

/// C = A * B or transpose(A) * B, where B and C are vectors, or matrices of one order.
template <class T, class Dense, class Sparse = sd::Csr<>, bool transposed = false> class Product {
public:
  static constexpr bool is_transposed = transposed;

  explicit Product(const sd::CsrMatrix<double>& matrix, int width = 1)
      : A(stored_as<T, Sparse>(matrix)),
        B(random_dense<T, Dense>(transposed ? A.rows() : A.cols(), width, 2)),
        C(random_dense<T, Dense>(transposed ? A.cols() : A.rows(), width, 3)),
        row_terms_(static_cast<std::size_t>(C.rows())) {
    const auto offsets = matrix.offsets();
    for (std::size_t row = 0, entry = 0; row + 1 < offsets.size(); ++row) {
      for (; entry < static_cast<std::size_t>(offsets[row + 1]); ++entry) {
        const auto col = static_cast<std::size_t>(matrix.indices()[entry]);
        Terms& terms = row_terms_[transposed ? col : row];
        terms.count += 1;
        terms.absolute_sum += std::abs(matrix.values()[entry]);
      }
    }
  }

  void with_spardial() {
    if constexpr (transposed) {
      C = sd::transpose(A) * B;
    } else {
      C = A * B;
    }
  }

  void with_eigen() {
    if constexpr (transposed) {
      sd::as_eigen(C).noalias() = sd::as_eigen(A).transpose() * sd::as_eigen(B);
    } else {
      sd::as_eigen(C).noalias() = sd::as_eigen(A) * sd::as_eigen(B);
    }
  }

  [[nodiscard]] std::span<T> result() { return C.values(); }

  [[nodiscard]] Terms terms(std::size_t position) const {
    return row_terms_[position / static_cast<std::size_t>(C.stride(0)) % row_terms_.size()];
  }

  const sd::Tensor<T, Sparse> A;
  const sd::Tensor<T, Dense> B;
  sd::Tensor<T, Dense> C;

private:
  std::vector<Terms> row_terms_;
};

template <class T> using Spmv = Product<T, sd::DenseVector>;
template <class T> using Spmm = Product<T, sd::RowMajor>;

/// P(i,j) = S(i,j) * sum_k U(i,k) * V(j,k), on the pattern of S.
template <class T> class Sddmm {
public:
  Sddmm(const sd::CsrMatrix<double>& matrix, int width)
      : S(stored_as<T, sd::Csr<>>(matrix)), U(random_dense<T, sd::RowMajor>(S.rows(), width, 2)),
        V(random_dense<T, sd::RowMajor>(S.cols(), width, 3)), P(S) {}

  void with_spardial() { P = sd::sddmm(S, U, V); }

  /// Eigen has no such operation. This loop writes only values, where SparDial makes all of P.
  void with_eigen() {
    const auto sample = sd::as_eigen(S);
    const auto left = sd::as_eigen(U);
    const auto right = sd::as_eigen(V);
    T* next = P.values().data();
    for (Eigen::Index i = 0; i < sample.rows(); ++i) {
      for (typename decltype(sample)::InnerIterator entry(sample, i); entry; ++entry) {
        *next++ = entry.value() * left.row(i).dot(right.row(entry.col()));
      }
    }
  }

  [[nodiscard]] std::span<T> result() { return P.values(); }

  [[nodiscard]] Terms terms(std::size_t position) const {
    const auto width = static_cast<double>(U.cols());
    return {width, width * std::abs(S.values()[position])};
  }

  const sd::CsrMatrix<T> S;
  const sd::Matrix<T> U;
  const sd::Matrix<T> V;
  sd::CsrMatrix<T> P;
};

} // namespace bench
