// Eigen's matrices as views, and tensors as Eigen's maps. No entry is copied either way.
#pragma once

#include <spardial/detail/eigen_map.hpp>
#include <spardial/detail/eigen_sparse_view.hpp>
#include <spardial/detail/eigen_traits.hpp>
#include <spardial/spardial.hpp>

#include <concepts>
#include <type_traits>

namespace spardial {
namespace detail {

template <class T, class E> auto view_of_dense(E& dense) {
  // Some of Eigen's expressions find their data by way of their first element.
  T* const data = dense.size() == 0 ? nullptr : dense.data();
  if constexpr (E::IsVectorAtCompileTime != 0) {
    return vector_view(data, dense.size(), dense.innerStride());
  } else {
    using F = std::conditional_t<E::IsRowMajor != 0, RowMajor, ColMajor>;
    return dense_view<T, F>(data, {dense.rows(), dense.cols()},
                            {dense.rowStride(), dense.colStride()});
  }
}

} // namespace detail

/// A view of the memory of an Eigen matrix, array, Map or Ref, dense or sparse, or of a block or
/// transpose of one. Its values are writable unless Eigen's are const. It is valid until the matrix
/// is destroyed, is resized or changes its pattern.
///
/// The arrays of a sparse Map or Ref are checked here, and bad ones throw StructureError. So does
/// a sparse block whose entries, being unsorted, lie among others. A last argument `unchecked`
/// promises that the indices are sorted, unique and in range.
template <detail::EigenObject E, std::same_as<Unchecked>... Skip>
[[nodiscard]] auto view(E&& object, Skip... /*unchecked*/) {
  using Plain = detail::EigenType<E>;
  static_assert(std::is_lvalue_reference_v<E> || !detail::may_own_entries<Plain>,
                "spardial: a view of a temporary Eigen matrix or const Ref would dangle; name it");
  static_assert(detail::SparseStorage<Plain>::exists || detail::DenseStorage<Plain>,
                "spardial: this Eigen expression has no arrays to view; assign it to a matrix");
  if constexpr (detail::SparseStorage<Plain>::exists) {
    return detail::view_of_sparse<detail::ViewedValue<E>, Plain>(object, sizeof...(Skip) != 0);
  } else if constexpr (detail::DenseStorage<Plain>) {
    return detail::view_of_dense<detail::ViewedValue<E>>(object);
  }
}

/// An Eigen::Map of the memory of a tensor or view, const if that is. CSR becomes a row-major
/// SparseMatrix and CSC a column-major one. The map is valid while the memory is: an assignment to
/// an owning tensor may move it.
///
/// Throws StructureError for a view that Eigen would misread: one with a stride of 0, with unsorted
/// or repeated indices, or of a sparse block whose indices do not count from its own edge.
template <Operand E> [[nodiscard]] auto as_eigen(E&& tensor) {
  using Plain = std::remove_cvref_t<E>;
  static_assert(detail::Stored<Plain>,
                "spardial: as_eigen takes a tensor or a view; assign the expression to one first");
  static_assert(std::is_lvalue_reference_v<E> || !detail::owns_arrays<Plain>,
                "spardial: a map of a temporary tensor or sparse block would dangle; name it");
  static_assert(detail::is_eigen_format<detail::FormatOf<E>>,
                "spardial: Eigen maps dense vectors and matrices, CSR and CSC; convert the tensor");
  constexpr bool has_map = detail::Stored<Plain> && detail::is_eigen_format<detail::FormatOf<E>>;
  if constexpr (has_map && Plain::is_sparse) {
    return detail::sparse_map(tensor);
  } else if constexpr (has_map) {
    return detail::dense_map(tensor);
  }
}

} // namespace spardial
