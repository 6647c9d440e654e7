// The operations of the grid in Eigen, or the closest thing that its users would write.
#pragma once

#include "grid/eigen_matrices.hpp"
#include "grid/side.hpp"

#include <utility>

namespace bench::grid {

template <class T, int order = Eigen::RowMajor, class Index = int> class EigenSide : public Side {
public:
  explicit EigenSide(const Problem& problem)
      : A_(eigen_from<T, Index>(problem.A)), B_(eigen_from<T, Index>(problem.B)) {
    eigen_shaped(per_row_, A_.rows(), 1);
    eigen_shaped(per_col_, A_.cols(), 1);
  }

  void run(Operation operation, Digest* digest) override {
    run_product(operation, digest);
    run_on_values(operation, digest);
    run_on_patterns(operation, digest);
    run_reduction(operation, digest);
    run_conversion(operation, digest);
  }

private:
  using enum Operation;
  using Sparse = Eigen::SparseMatrix<T, order, Index>;
  using Sum = std::conditional_t<std::is_same_v<T, bool>, int, T>;

  // Each expression gets a function of its own, as the compiler inlines less in a long one.
  template <class Result, class Expression>
  [[gnu::noinline]] static void assign(Result& result, const Expression& value, Digest* digest) {
    if constexpr (requires { result.noalias(); }) {
      result.noalias() = value;
    } else {
      result = value;
    }
    eigen_note(result, digest);
  }

  void run_product(Operation operation, Digest* digest) {
    if (operation == spmv) {
      assign(y_, A_ * per_col_, digest);
    } else if (operation == spmv_transposed) {
      assign(y_, A_.transpose() * per_row_, digest);
    } else if (operation == spgemm) {
      assign(C_, A_ * B_, digest);
    }
    if constexpr (applies<T>(spmm)) {
      if (operation == spmm) {
        assign(Y_, A_ * eigen_shaped(X_, A_.cols(), dense_width), digest);
      } else if (operation == spmm_colmajor) {
        assign(Y_by_cols_, A_ * eigen_shaped(X_by_cols_, A_.cols(), dense_width), digest);
      } else if (operation == dense_times) {
        assign(Y_, eigen_shaped(X_, dense_width, A_.rows()) * A_, digest);
      } else if (operation == dense_times_colmajor) {
        assign(Y_by_cols_, eigen_shaped(X_by_cols_, dense_width, A_.rows()) * A_, digest);
      }
    }
  }

  void run_on_values(Operation operation, Digest* digest) {
    if (operation == cast) {
      assign(cast_, A_.template cast<CastOf<T>>(), digest);
    }
    if constexpr (applies<T>(scale)) {
      if (operation == scale) {
        assign(C_, typename Sparse::RealScalar{2} * A_, digest);
      } else if (operation == scale_rows) {
        assign(C_, per_row_.asDiagonal() * A_, digest);
      } else if (operation == scale_cols) {
        assign(C_, A_ * per_col_.asDiagonal(), digest);
      } else if (operation == prune) {
        run_prune(digest);
      }
    }
    if constexpr (applies<T>(sqrt)) {
      // A copy whose values are then changed as an array gets Eigen's vector maths.
      if (operation == sqrt) {
        C_ = A_;
        C_.coeffs() = C_.coeffs().sqrt();
        eigen_note(C_, digest);
      } else if (operation == exp) {
        C_ = A_;
        C_.coeffs() = C_.coeffs().exp();
        eigen_note(C_, digest);
      }
    }
  }

  void run_prune(Digest* digest) {
    // Eigen's pruned() ignores the tolerance for integers.
    if constexpr (std::is_integral_v<T>) {
      C_ = A_;
      C_.prune([](auto /*row*/, auto /*col*/, T v) { return std::abs(v) > prune_tolerance<T>; });
      eigen_note(C_, digest);
    } else {
      assign(C_, A_.pruned(T{prune_tolerance<T>}, 1), digest);
    }
  }

  void run_on_patterns(Operation operation, Digest* digest) {
    if (operation == add) {
      assign(C_, A_ + B_, digest);
    } else if (operation == add_transpose) {
      // Eigen adds only matrices of one storage order.
      transposed_ = A_.transpose();
      assign(C_, A_ + transposed_, digest);
    } else if (operation == hadamard) {
      assign(C_, A_.cwiseProduct(B_), digest);
    } else if (operation == mask) {
      assign(C_, A_.cwiseProduct(B_.unaryExpr([](T /*value*/) { return T{1}; })), digest);
    } else if (operation == tril) {
      assign(C_, A_.template triangularView<Eigen::Lower>(), digest);
    }
  }

  void run_reduction(Operation operation, Digest* digest) {
    using Sums = Eigen::VectorX<Sum>;
    const auto& terms = A_.template cast<Sum>();
    if (operation == row_sum) {
      assign(sums_, terms * Sums::Ones(A_.cols()), digest);
    } else if (operation == col_sum) {
      assign(sums_, terms.transpose() * Sums::Ones(A_.rows()), digest);
    } else if (operation == sum) {
      sums_.resize(1);
      sums_[0] = A_.coeffs().template cast<Sum>().sum();
      eigen_note(sums_, digest);
    } else if (operation == diagonal) {
      assign(y_, std::as_const(A_).diagonal(), digest);
    }
    if constexpr (applies<T>(row_max)) {
      if (operation == row_max) {
        find_row_maxima();
        eigen_note(y_, digest);
      }
    }
  }

  // No value is negative, so 0 can start each maximum.
  void find_row_maxima() {
    y_.setZero(A_.rows());
    for (Eigen::Index outer = 0; outer < A_.outerSize(); ++outer) {
      T best = 0;
      for (typename Sparse::InnerIterator entry(A_, outer); entry; ++entry) {
        T& kept = Sparse::IsRowMajor ? best : y_[entry.row()];
        kept = std::max(kept, entry.value());
      }
      if constexpr (Sparse::IsRowMajor) {
        y_[outer] = best;
      }
    }
  }

  // Eigen has neither BSR nor DCSR. Its CSR only checks the answers of those conversions.
  void run_conversion(Operation operation, Digest* digest) {
    if (operation == to_csr || operation == to_bsr || operation == to_dcsr) {
      assign(csr_, A_, digest);
    } else if (operation == to_csc) {
      assign(csc_, A_, digest);
    } else if (operation == to_coo) {
      list_triplets(digest);
    }
  }

  // SparDial's COO is sorted by rows, so a column-major matrix is transposed first.
  void list_triplets(Digest* digest) {
    triplets_.resize(A_.nonZeros());
    const auto add_triplet = [next = triplets_.data()](auto row, auto col, T value) mutable {
      *next++ = {static_cast<Index>(row), static_cast<Index>(col), value};
    };
    if constexpr (Sparse::IsRowMajor) {
      for_each_entry(A_, add_triplet);
    } else {
      for_each_entry(csr_ = A_, add_triplet);
    }
    if (digest != nullptr) {
      digest->start(A_.rows(), A_.cols());
      for (const auto& triplet : triplets_) {
        digest->add(triplet.row(), triplet.col(), std::complex<double>(triplet.value()));
      }
    }
  }

  using RowMajorDense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  Sparse A_;
  Sparse B_;
  Eigen::VectorX<T> per_row_;
  Eigen::VectorX<T> per_col_;
  RowMajorDense X_;
  Eigen::MatrixX<T> X_by_cols_;

  Eigen::VectorX<T> y_;
  Eigen::VectorX<Sum> sums_;
  RowMajorDense Y_;
  Eigen::MatrixX<T> Y_by_cols_;
  Sparse C_;
  Sparse transposed_;
  Eigen::SparseMatrix<CastOf<T>, order, Index> cast_;
  Eigen::SparseMatrix<T, Eigen::RowMajor, Index> csr_;
  Eigen::SparseMatrix<T, Eigen::ColMajor, Index> csc_;
  std::vector<Eigen::Triplet<T, Index>> triplets_;
};

} // namespace bench::grid
