// Intel MKL as a peer for products and sums, where the build found it.
#pragma once

#include "sparse_answers.hpp"
#include "timer.hpp"

#include <cstdint>
#include <functional>
#include <optional>
#include <type_traits>
#include <vector>

namespace bench {

#ifdef SPARDIAL_BENCH_MKL
inline constexpr bool has_mkl = true;
#else
inline constexpr bool has_mkl = false;
#endif

/// C = A * B or transpose(A) * B. B and C are contiguous, and vectors if their width is 1.
template <class T> struct ProductArrays {
  int rows = 0;
  int cols = 0;
  bool is_csr = true;
  bool is_transposed = false;
  const std::int32_t* offsets = nullptr;
  const std::int32_t* indices = nullptr;
  const T* values = nullptr;
  int width = 1;
  bool is_row_major = true;
  const T* B = nullptr;
  T* C = nullptr;
};

template <class Product> auto arrays_of(Product& product) {
  using Sparse = std::remove_const_t<decltype(product.A)>;
  using Dense = decltype(product.C);
  return ProductArrays<typename Dense::value_type>{
      .rows = static_cast<int>(product.A.rows()),
      .cols = static_cast<int>(product.A.cols()),
      .is_csr = Sparse::format_type::levels[0].dimension == 0,
      .is_transposed = Product::is_transposed,
      .offsets = product.A.offsets().data(),
      .indices = product.A.indices().data(),
      .values = product.A.values().data(),
      .width = static_cast<int>(product.C.cols()),
      .is_row_major = Dense::format_type::levels[0].dimension == 0,
      .B = product.B.data(),
      .C = product.C.data()};
}

/// Adds "mkl", and "mkl_optimized": the same after a hint and mkl_sparse_optimize, which may repack
/// the matrix. Both run on one thread. One that MKL does not support is left out.
template <class T>
void add_mkl_peers(const ProductArrays<T>& product, std::vector<Contender>& contenders);

enum class SparseOperation { multiply, add };

struct SparsePeer {
  Contender contender;
  /// The result of the contender's latest call, valid until its next.
  std::function<CsrArrays()> answer;
};

/// "mkl" for A * B or A + B with sorted rows, on one thread. It borrows A and B, which both have
/// `cols` columns. Empty if MKL refuses them.
std::optional<SparsePeer> mkl_sparse_peer(SparseOperation operation, const CsrArrays& A,
                                          const CsrArrays& B, int cols);

} // namespace bench
