#include "peers/eigen_peers.hpp"

#include "peers/eigen.hpp"

namespace bench {
namespace {

template <int sparse_order, class Dense, class T>
Contender product_as(const ProductArrays<T>& product) {
  const int segments = product.is_csr ? product.rows : product.cols;
  const Eigen::Map<const Eigen::SparseMatrix<T, sparse_order>> A(
      product.result_rows(), product.operand_rows(), product.offsets[segments], product.offsets,
      product.indices, product.values);
  return contender("eigen", [A, product] {
    const Eigen::Map<const Dense, Eigen::Aligned64> B(product.B, A.cols(), product.width);
    Eigen::Map<Dense, Eigen::Aligned64>(product.C, A.rows(), product.width).noalias() = A * B;
  });
}

template <int sparse_order, class T> Contender product_in(const ProductArrays<T>& product) {
  using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  if (product.width == 1) {
    return product_as<sparse_order, Eigen::VectorX<T>>(product);
  }
  return product.is_row_major ? product_as<sparse_order, RowMajor>(product)
                              : product_as<sparse_order, Eigen::MatrixX<T>>(product);
}

} // namespace

std::string eigen_version() {
#ifdef EIGEN_VERSION_STRING
  return EIGEN_VERSION_STRING;
#else
  return std::to_string(EIGEN_WORLD_VERSION) + "." + std::to_string(EIGEN_MAJOR_VERSION);
#endif
}

template <class T> Contender eigen_product(const ProductArrays<T>& product, int threads) {
  Eigen::setNbThreads(threads);
  // The transpose of CSR is CSC on the same arrays.
  return product.is_csr != product.is_transposed ? product_in<Eigen::RowMajor>(product)
                                                 : product_in<Eigen::ColMajor>(product);
}

template <class T> Contender eigen_sddmm(Sddmm<T>& problem) {
  return contender("eigen", [&problem] {
    const auto sample = sd::as_eigen(problem.S);
    const auto left = sd::as_eigen(problem.U);
    const auto right = sd::as_eigen(problem.V);
    T* next = problem.P.values().data();
    for (Eigen::Index i = 0; i < sample.rows(); ++i) {
      for (typename decltype(sample)::InnerIterator entry(sample, i); entry; ++entry) {
        *next++ = entry.value() * left.row(i).dot(right.row(entry.col()));
      }
    }
  });
}

template Contender eigen_product(const ProductArrays<float>&, int);
template Contender eigen_product(const ProductArrays<double>&, int);
template Contender eigen_sddmm(Sddmm<float>&);
template Contender eigen_sddmm(Sddmm<double>&);

} // namespace bench
