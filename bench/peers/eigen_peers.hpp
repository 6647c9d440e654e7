// Eigen as a peer. Each contender borrows its operands.
#pragma once

#include "peers/sparse_peer.hpp"
#include "support/problems.hpp"

#include <string>

namespace bench {

std::string eigen_version();

/// Sets Eigen's number of threads for the whole process. It uses them only on the rows of CSR.
template <class T> Contender eigen_product(const ProductArrays<T>& product, int threads);

/// Eigen has no such operation, so this is a serial loop of its `dot`. It writes only values, where
/// SparDial makes all of P.
template <class T> Contender eigen_sddmm(Sddmm<T>& problem);

/// A * B or A + B, which Eigen computes on one thread.
SparsePeer eigen_sparse_peer(SparseOperation operation, const Csr& A, const Csr& B);

} // namespace bench
