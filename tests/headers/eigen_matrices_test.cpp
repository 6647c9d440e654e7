// The three kernels against Eigen, on every real-valued matrix of the data folder.
#include "support/catch.hpp"
#include "support/data.hpp"

#include <spardial/eigen.hpp>
#include <spardial/io.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <random>

namespace {

constexpr Eigen::Index width = 64;

using Sparse = Eigen::SparseMatrix<double, Eigen::RowMajor>;
using Dense = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Numbers in [-1, 1) that a float holds exactly, so both precisions get the same operands.
Dense random_numbers(Eigen::Index rows, Eigen::Index cols, unsigned seed) {
  std::mt19937 random(seed);
  Dense numbers(rows, cols);
  for (Eigen::Index k = 0; k < numbers.size(); ++k) {
    numbers(k) = (static_cast<double>(random() >> 8) / (1 << 23)) - 1;
  }
  return numbers;
}

/// Eigen's answer in double precision, and what bounds the rounding of each of its sums.
struct Expected {
  Dense values;
  Dense sums_of_absolute_terms;
  Eigen::VectorXd terms_in_row;
};

Expected product_by_eigen(const Sparse& A, const Dense& B) {
  const Sparse absolute_A = A.cwiseAbs();
  const Dense absolute_B = B.cwiseAbs();
  Expected expected{A * B, absolute_A * absolute_B, Eigen::VectorXd(A.rows())};
  for (Eigen::Index i = 0; i < A.rows(); ++i) {
    expected.terms_in_row[i] = A.outerIndexPtr()[i + 1] - A.outerIndexPtr()[i];
  }
  return expected;
}

/// One row for each entry of S, in its order.
Expected sddmm_by_eigen(const Sparse& S, const Dense& U, const Dense& V) {
  Expected expected{Dense(S.nonZeros(), 1), Dense(S.nonZeros(), 1),
                    Eigen::VectorXd::Constant(S.nonZeros(), width)};
  Eigen::Index position = 0;
  for (Eigen::Index i = 0; i < S.rows(); ++i) {
    for (Sparse::InnerIterator entry(S, i); entry; ++entry, ++position) {
      const auto terms = entry.value() * U.row(i).cwiseProduct(V.row(entry.col()));
      expected.values(position) = terms.sum();
      expected.sums_of_absolute_terms(position) = terms.cwiseAbs().sum();
    }
  }
  return expected;
}

/// A sum of n products errs by at most n/2 epsilons of its absolute terms, in any order: so much
/// for us and so much for Eigen. The margin covers the rounding of the operands, and underflow.
template <class T> void check_agreement(const Dense& actual, const Expected& expected) {
  for (Eigen::Index i = 0; i < actual.rows(); ++i) {
    for (Eigen::Index k = 0; k < actual.cols(); ++k) {
      const double tolerance =
          (expected.terms_in_row[i] + 2) *
          ((std::numeric_limits<T>::epsilon() * expected.sums_of_absolute_terms(i, k)) +
           std::numeric_limits<T>::min());
      const bool agrees = std::abs(actual(i, k) - expected.values(i, k)) <= tolerance;
      if (!agrees) {
        CAPTURE(i, k, actual(i, k), expected.values(i, k), tolerance);
        FAIL_CHECK("the result differs from Eigen's");
        return;
      }
    }
  }
  SUCCEED();
}

struct Problem {
  explicit Problem(const Sparse& matrix)
      : A(matrix), x(random_numbers(A.cols(), 1, 1)), U(random_numbers(A.rows(), width, 2)),
        V(random_numbers(A.cols(), width, 3)), spmv(product_by_eigen(A, x)),
        spmm(product_by_eigen(A, V)), sddmm(sddmm_by_eigen(A, U, V)) {}

  Sparse A;
  Dense x, U, V;
  Expected spmv, spmm, sddmm;
};

template <class T, int order>
using DenseOf = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, order>;

template <class T, int order> void check_spmm(const auto& A, const Problem& problem) {
  INFO("SpMM, B by " << (order == Eigen::RowMajor ? "rows" : "columns"));
  const DenseOf<T, order> B = problem.V.cast<T>();
  DenseOf<T, order> C(A.rows(), width);
  C.fill(std::numeric_limits<T>::quiet_NaN());
  sd::view(C) = A * sd::view(B);
  check_agreement<T>(C.template cast<double>(), problem.spmm);
}

template <class T, int order> void check_kernels(const Problem& problem) {
  INFO("f" << 8 * sizeof(T) << (order == Eigen::RowMajor ? ", CSR" : ", CSC"));
  const Eigen::SparseMatrix<T, order> matrix = problem.A.cast<T>();
  const auto A = sd::view(matrix);
  {
    INFO("SpMV");
    const Eigen::VectorX<T> x = problem.x.cast<T>();
    const sd::Vector<T> y = A * sd::view(x);
    REQUIRE(y.size() == matrix.rows());
    check_agreement<T>(sd::as_eigen(y).template cast<double>(), problem.spmv);
  }
  check_spmm<T, Eigen::RowMajor>(A, problem);
  check_spmm<T, Eigen::ColMajor>(A, problem);
  {
    INFO("SDDMM");
    const DenseOf<T, Eigen::RowMajor> U = problem.U.cast<T>();
    const DenseOf<T, Eigen::RowMajor> V = problem.V.cast<T>();
    const auto P = sd::eval(sd::sddmm(A, sd::view(U), sd::view(V)));
    REQUIRE(
        std::equal(P.offsets().begin(), P.offsets().end(), A.offsets().begin(), A.offsets().end()));
    REQUIRE(std::equal(P.indices().begin(), P.indices().end(), A.indices().begin()));
    const Sparse by_rows = sd::as_eigen(P).template cast<double>();
    check_agreement<T>(by_rows.coeffs().matrix(), problem.sddmm);
  }
}

} // namespace

TEST_CASE("Every real-valued matrix agrees with Eigen on SpMV, SpMM and SDDMM", "[eigen][data]") {
  const auto folder = test::data_path("matrices");
  if (!folder) {
    return;
  }
  int checked = 0;
  for (const auto& file : std::filesystem::directory_iterator(*folder)) {
    const auto field = sd::read_matrix_market_header(file.path()).field;
    if (field == sd::MatrixMarketField::complex) {
      continue;
    }
    INFO(file.path().filename().string());
    auto matrix = sd::read_matrix_market<sd::CsrMatrix<double>>(file.path());
    if (field == sd::MatrixMarketField::pattern) {
      // Equal values would hide a kernel that takes the wrong one.
      sd::as_eigen(matrix).coeffs() = random_numbers(matrix.nnz(), 1, 4).col(0);
    }
    const Problem problem(sd::as_eigen(matrix));
    check_kernels<double, Eigen::RowMajor>(problem);
    check_kernels<double, Eigen::ColMajor>(problem);
    check_kernels<float, Eigen::RowMajor>(problem);
    check_kernels<float, Eigen::ColMajor>(problem);
    ++checked;
  }
  CHECK(checked > 0);
}
