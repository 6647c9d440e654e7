// Operations that keep part of a tensor: masks, triangles, the diagonal, and pruning.
#pragma once

#include <spardial/tensor.hpp>

#include <cstdint>
#include <utility>

namespace spardial {

/// The positions that a sparse tensor does not store. See complement().
template <class Mask> struct Complement {
  detail::Held<Mask> mask;
};

/// As the first argument of mask(), keeps what M would drop.
template <SparseOperand Mask> [[nodiscard]] Complement<Mask> complement(Mask&& M) {
  return {detail::Held<Mask>(std::forward<Mask>(M))};
}

/// The entries of `tensor` at the positions that M stores, whatever M's values. Of a product, only
/// those entries are computed.
template <Operand Mask, Operand E> [[nodiscard]] auto mask(Mask&& M, E&& tensor) {
  static_assert(SparseOperand<Mask> || detail::rank_of<Mask> == AnyFormat::rank,
                "spardial: a mask is a sparse tensor");
  return detail::make_expression<detail::Operation::mask, detail::ValueOf<E>,
                                 detail::IntersectionFormat<Mask, E>>(std::forward<Mask>(M),
                                                                      std::forward<E>(tensor));
}

/// The entries of `tensor` at the positions that M does not store. A dense one gets 0 at the rest.
template <class Mask, Operand E> [[nodiscard]] auto mask(Complement<Mask> outside, E&& tensor) {
  return detail::make_expression<detail::Operation::mask_complement, detail::ValueOf<E>,
                                 detail::ExactFormat<detail::FormatOf<E>>>(std::move(outside.mask),
                                                                           std::forward<E>(tensor));
}

namespace detail {

template <Operation operation, class E> auto triangle(E&& matrix, std::int64_t diagonal) {
  static_assert(may_have_rank<E>(2), "spardial: only a matrix has triangles");
  return make_expression<operation, ValueOf<E>, ExactFormat<FormatOf<E>>>(
      std::forward<E>(matrix), Scalar<std::int64_t>{diagonal});
}

} // namespace detail

/// The entries A(i,j) with j - i >= diagonal. A dense matrix gets 0 at the rest.
template <Operand E> [[nodiscard]] auto triu(E&& A, detail::Whole diagonal = 0) {
  return detail::triangle<detail::Operation::upper_triangle>(std::forward<E>(A), diagonal);
}

/// The entries A(i,j) with j - i <= diagonal. A dense matrix gets 0 at the rest.
template <Operand E> [[nodiscard]] auto tril(E&& A, detail::Whole diagonal = 0) {
  return detail::triangle<detail::Operation::lower_triangle>(std::forward<E>(A), diagonal);
}

/// The dense vector of A(i,i), as long as A's shorter side, with 0 where A stores nothing.
template <Operand E> [[nodiscard]] auto diagonal(E&& A) {
  static_assert(detail::may_have_rank<E>(2), "spardial: diagonal takes a matrix");
  return detail::make_expression<detail::Operation::diagonal, detail::ValueOf<E>, DenseVector>(
      std::forward<E>(A));
}

/// A sparse tensor without the entries whose magnitude is at most `tolerance`. NaNs stay.
template <SparseOperand E> [[nodiscard]] auto pruned(E&& tensor, double tolerance = 0) {
  return detail::make_expression<detail::Operation::prune, detail::ValueOf<E>,
                                 detail::ExactFormat<detail::FormatOf<E>>>(
      std::forward<E>(tensor), detail::Scalar<double>{tolerance});
}

/// Removes those entries from a tensor in place. A blocked one loses the blocks that keep none.
template <class T, class F>
  requires F::is_sparse
Tensor<T, F>& prune(Tensor<T, F>& tensor, double tolerance = 0) {
  return tensor = pruned(tensor, tolerance);
}

/// A temporary or a const tensor cannot be changed, so this returns pruned() of it.
template <SparseOperand E>
  requires(!std::is_lvalue_reference_v<E> || std::is_const_v<std::remove_reference_t<E>>)
[[nodiscard]] auto prune(E&& tensor, double tolerance = 0) {
  return pruned(std::forward<E>(tensor), tolerance);
}

} // namespace spardial
