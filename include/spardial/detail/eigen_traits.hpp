// What the type of an Eigen object says about its memory.
#pragma once

#include <Eigen/Core>
#include <Eigen/SparseCore>

#include <type_traits>
#include <utility>

namespace spardial::detail {

template <class Derived> std::type_identity<Derived> eigen_type(const Eigen::EigenBase<Derived>&);

template <class E>
concept EigenObject = requires(E& object) { eigen_type(object); };

/// The class of Eigen's that E is, or derives from.
template <class E> using EigenType = typename decltype(eigen_type(std::declval<E&>()))::type;

/// The type of the values, const if they are read-only.
template <class E>
using ViewedValue =
    std::conditional_t<std::is_const_v<std::remove_reference_t<E>> ||
                           (EigenType<E>::Flags & Eigen::LvalueBit) == 0,
                       const typename EigenType<E>::Scalar, typename EigenType<E>::Scalar>;

template <class E>
inline constexpr bool may_own_entries = std::is_base_of_v<Eigen::PlainObjectBase<E>, E>;
template <class T, int options, class Index>
inline constexpr bool may_own_entries<Eigen::SparseMatrix<T, options, Index>> = true;
/// A const Ref evaluates into itself whatever it cannot point to.
template <class Matrix, int options, class Stride>
inline constexpr bool may_own_entries<Eigen::Ref<const Matrix, options, Stride>> = true;

template <class E>
concept DenseStorage =
    std::is_base_of_v<Eigen::DenseBase<E>, E> && (E::Flags & Eigen::DirectAccessBit) != 0;

/// The compressed arrays beneath a sparse expression, where there are any.
template <class E> struct SparseStorage {
  static constexpr bool exists = false;
  /// Whether its segments are rows. Eigen's flag differs: it calls any single row row-major.
  static constexpr bool by_rows = false;
  /// Whether the arrays may have been filled by someone other than Eigen.
  static constexpr bool is_foreign = false;
  /// Whether it may show only a part of each segment.
  static constexpr bool cuts_segments = false;
};

template <class T, int options, class Index>
struct SparseStorage<Eigen::SparseMatrix<T, options, Index>> : SparseStorage<void> {
  static constexpr bool exists = true;
  static constexpr bool by_rows = (options & Eigen::RowMajorBit) != 0;
};

template <class E> struct SparseStorage<const E> : SparseStorage<E> {};

template <class Matrix, int options, class Stride>
struct SparseStorage<Eigen::Map<Matrix, options, Stride>> : SparseStorage<Matrix> {
  static constexpr bool is_foreign = true;
};

template <class Matrix, int options, class Stride>
struct SparseStorage<Eigen::Ref<Matrix, options, Stride>> : SparseStorage<Matrix> {
  static constexpr bool is_foreign = true;
};

template <class E> struct SparseStorage<Eigen::Transpose<E>> : SparseStorage<E> {
  static constexpr bool by_rows = !SparseStorage<E>::by_rows;
};

template <class E, int rows, int cols, bool inner_panel>
struct SparseStorage<Eigen::Block<E, rows, cols, inner_panel>> : SparseStorage<E> {
  static constexpr bool cuts_segments = SparseStorage<E>::cuts_segments || !inner_panel;
};

} // namespace spardial::detail
