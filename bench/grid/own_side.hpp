// The operations of the grid in SparDial, as its users write them.
#pragma once

#include "grid/own_tensors.hpp"
#include "grid/side.hpp"

#include <utility>

namespace bench::grid {

/// `Stored` is the type of the sparse operands. A sparse result has their format, except that a
/// filter has the one that `eval` would give it.
template <class Stored> class OwnSide : public Side {
public:
  explicit OwnSide(const Problem& problem)
      : OwnSide(stored_from<Stored>(problem.A), stored_from<Stored>(problem.B)) {}

  OwnSide(Stored&& A, Stored&& B) : A_(std::move(A)), B_(std::move(B)) {}

  void run(Operation operation, Digest* digest) override {
    run_product(operation, digest);
    run_on_values(operation, digest);
    run_on_patterns(operation, digest);
    run_reduction(operation, digest);
    run_conversion(operation, digest);
  }

private:
  using T = std::remove_const_t<typename Stored::value_type>;
  using Format = typename Stored::format_type;
  using Index = typename Stored::index_type;
  using enum Operation;

  /// A dense operand is filled when its shape is first asked for.
  template <class Dense> static const Dense& shaped(Dense& X, std::int64_t m, std::int64_t n) {
    if (X.rows() != m || X.cols() != n) {
      X = Dense(m, n);
      for (std::int64_t i = 0; i < m; ++i) {
        for (std::int64_t j = 0; j < n; ++j) {
          X(i, j) = element_from<T>(dense_value(i, j));
        }
      }
    }
    return X;
  }

  void run_product(Operation operation, Digest* digest) {
    if (operation == spmv) {
      note(y_ = A_ * per_col_, digest);
    } else if (operation == spmv_transposed) {
      note(y_ = sd::transpose(A_) * per_row_, digest);
    } else if (operation == spgemm) {
      note(C_ = A_ * B_, digest);
    }
    if constexpr (applies<T>(spmm)) {
      if (operation == spmm) {
        note(Y_ = A_ * shaped(X_, A_.cols(), dense_width), digest);
      } else if (operation == spmm_colmajor) {
        note(Y_by_cols_ = A_ * shaped(X_by_cols_, A_.cols(), dense_width), digest);
      } else if (operation == dense_times) {
        note(Y_ = shaped(X_, dense_width, A_.rows()) * A_, digest);
      } else if (operation == dense_times_colmajor) {
        note(Y_by_cols_ = shaped(X_by_cols_, dense_width, A_.rows()) * A_, digest);
      }
    }
  }

  void run_on_values(Operation operation, Digest* digest) {
    if (operation == cast) {
      note(cast_ = A_, digest);
    }
    if constexpr (applies<T>(scale)) {
      if (operation == scale) {
        note(C_ = 2 * A_, digest);
      } else if (operation == scale_rows) {
        note(C_ = sd::scale_rows(A_, per_row_), digest);
      } else if (operation == scale_cols) {
        note(C_ = sd::scale_cols(A_, per_col_), digest);
      } else if (operation == prune) {
        note(filtered_ = sd::pruned(A_, prune_tolerance<T>), digest);
      }
    }
    if constexpr (applies<T>(sqrt)) {
      if (operation == sqrt) {
        note(C_ = sd::sqrt(A_), digest);
      } else if (operation == exp) {
        note(C_ = sd::exp(A_), digest);
      }
    }
  }

  void run_on_patterns(Operation operation, Digest* digest) {
    if (operation == add) {
      note(C_ = A_ + B_, digest);
    } else if (operation == add_transpose) {
      note(C_ = A_ + sd::transpose(A_), digest);
    } else if (operation == hadamard) {
      note(C_ = sd::hadamard(A_, B_), digest);
    } else if (operation == mask) {
      note(C_ = sd::mask(B_, A_), digest);
    } else if (operation == tril) {
      note(filtered_ = sd::tril(A_), digest);
    }
  }

  void run_reduction(Operation operation, Digest* digest) {
    if (operation == row_sum) {
      note(sums_ = sd::row_sum(A_), digest);
    } else if (operation == col_sum) {
      note(sums_ = sd::col_sum(A_), digest);
    } else if (operation == sum) {
      total_[0] = sd::sum(A_);
      note(total_, digest);
    } else if (operation == diagonal) {
      note(y_ = sd::diagonal(A_), digest);
    }
    if constexpr (applies<T>(row_max)) {
      if (operation == row_max) {
        note(y_ = sd::row_max(A_), digest);
      }
    }
  }

  void run_conversion(Operation operation, Digest* digest) {
    if (operation == to_csr) {
      note(csr_ = A_, digest);
    } else if (operation == to_csc) {
      note(csc_ = A_, digest);
    } else if (operation == to_coo) {
      note(coo_ = A_, digest);
    } else if (operation == to_bsr) {
      note(bsr_ = A_, digest);
    } else if (operation == to_dcsr) {
      note(dcsr_ = A_, digest);
    }
  }

  using Sum = decltype(sd::sum(std::declval<const Stored&>()));

  Stored A_;
  Stored B_;
  sd::Vector<T> per_row_ = dense_vector<T>(A_.rows());
  sd::Vector<T> per_col_ = dense_vector<T>(A_.cols());
  sd::Matrix<T> X_;
  sd::ColMajorMatrix<T> X_by_cols_;

  sd::Vector<T> y_;
  sd::Vector<Sum> sums_;
  sd::Vector<Sum> total_ = sd::Vector<Sum>(1);
  sd::Matrix<T> Y_;
  sd::ColMajorMatrix<T> Y_by_cols_;
  sd::Tensor<T, Format> C_;
  sd::Tensor<CastOf<T>, Format> cast_;
  decltype(sd::eval(sd::tril(std::declval<const Stored&>()))) filtered_;
  sd::CsrMatrix<T, Index> csr_;
  sd::CscMatrix<T, Index> csc_;
  sd::CooMatrix<T, Index> coo_;
  sd::BsrMatrix<T, block_size, block_size, Index> bsr_;
  sd::DcsrMatrix<T, Index> dcsr_;
};

} // namespace bench::grid
