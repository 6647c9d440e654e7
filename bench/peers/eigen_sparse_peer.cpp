// Apart from Eigen's other peers, since the demo does not run it.
#include "peers/eigen.hpp"
#include "peers/eigen_peers.hpp"

#include <memory>

namespace bench {

SparsePeer eigen_sparse_peer(SparseOperation operation, const Csr& A, const Csr& B) {
  const auto C = std::make_shared<Eigen::SparseMatrix<double, Eigen::RowMajor>>();
  const auto compute = [operation, C, left = sd::as_eigen(A), right = sd::as_eigen(B)] {
    if (operation == SparseOperation::multiply) {
      *C = left * right;
    } else {
      *C = left + right;
    }
  };
  return {contender("eigen", compute), [C] { return csr_arrays(*C); }};
}

} // namespace bench
