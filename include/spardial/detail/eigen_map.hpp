// Eigen's maps of tensors and views.
#pragma once

#include <spardial/detail/eigen_sparse_view.hpp>
#include <spardial/error.hpp>
#include <spardial/tensor.hpp>
#include <spardial/view.hpp>

#include <Eigen/Core>
#include <Eigen/SparseCore>

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

namespace spardial::detail {

template <class T, class F> void derived_from_tensor(const Tensor<T, F>&);

template <class E>
inline constexpr bool owns_arrays = requires(const E& tensor) { derived_from_tensor(tensor); };
template <class T, class F> inline constexpr bool owns_arrays<BlockView<T, F>> = true;

/// A dense vector or matrix, CSR or CSC.
template <class F>
inline constexpr bool is_eigen_format =
    F::levels.size() <= 2 && F::levels.front().kind == LevelKind::dense &&
    (!F::is_sparse || (F::rank == 2 && F::levels.back().kind == LevelKind::compressed));

template <class E>
inline constexpr int eigen_order =
    E::rank == 2 && FormatOf<E>::levels[0].dimension == 0 ? Eigen::RowMajor : Eigen::ColMajor;

template <class Value, class Matrix>
using ConstLike = std::conditional_t<std::is_const_v<Value>, const Matrix, Matrix>;

template <class E> auto dense_map(E& tensor) {
  constexpr int columns = E::rank == 1 ? 1 : Eigen::Dynamic;
  using Plain = ConstLike<std::remove_pointer_t<decltype(tensor.data())>,
                          Eigen::Matrix<ValueOf<E>, Eigen::Dynamic, columns, eigen_order<E>>>;
  if constexpr (owns_arrays<std::remove_const_t<E>>) {
    return Eigen::Map<Plain>(tensor.data(), tensor.rows(), tensor.cols());
  } else {
    for (int dimension = 0; dimension < E::rank; ++dimension) {
      // A Ref made from the map would take a stride of 0 to mean contiguous.
      if (tensor.stride(dimension) == 0 && tensor.extent(dimension) > 1 && tensor.size() > 0) {
        throw StructureError("as_eigen: dimension " + std::to_string(dimension) +
                             " has stride 0, which Eigen misreads; copy the view with eval");
      }
    }
    constexpr auto levels = FormatOf<E>::levels;
    const std::int64_t inner = tensor.stride(levels.back().dimension);
    if constexpr (E::rank == 1) {
      return Eigen::Map<Plain, Eigen::Unaligned, Eigen::InnerStride<>>(tensor.data(), tensor.size(),
                                                                       Eigen::InnerStride<>(inner));
    } else {
      using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
      return Eigen::Map<Plain, Eigen::Unaligned, Strides>(
          tensor.data(), tensor.rows(), tensor.cols(),
          Strides(tensor.stride(levels.front().dimension), inner));
    }
  }
}

/// Eigen's sums and look-ups give wrong answers unless the indices of each segment ascend.
template <class SparseMap> void check_ascending(const SparseMap& map) {
  for (Eigen::Index segment = 0; segment < map.outerSize(); ++segment) {
    Eigen::Index previous = -1;
    for (typename SparseMap::InnerIterator entry(map, segment); entry; ++entry) {
      if (entry.index() <= std::exchange(previous, entry.index())) {
        throw StructureError(std::string("as_eigen: the indices of ") +
                             (SparseMap::IsRowMajor ? "row " : "column ") +
                             std::to_string(segment) +
                             " are unsorted or repeated; copy the view with eval");
      }
    }
  }
}

template <class E> auto sparse_map(E& tensor) {
  using Index = typename E::index_type;
  using Offset = typename E::offset_type;
  constexpr bool has_eigen_indices =
      std::is_signed_v<Index> && std::is_signed_v<Offset> && sizeof(Index) == sizeof(Offset);
  static_assert(has_eigen_indices,
                "spardial: Eigen needs indices and offsets of one signed type; convert the matrix");
  if constexpr (has_eigen_indices) {
    using Plain = ConstLike<typename decltype(tensor.values())::element_type,
                            Eigen::SparseMatrix<ValueOf<E>, eigen_order<E>, Index>>;
    const Layout layout = tensor.descriptor().head.layout;
    const Axis& level = tensor.descriptor().axes[1];
    if (layout.windowed && level.origin != 0) {
      throw StructureError("as_eigen: the block's indices count from " +
                           std::to_string(level.origin) +
                           ", and a Map's from 0; copy the view with eval");
    }
    // A Map with writable values asks for writable indices too, though it keeps its pattern.
    const auto array = [](const void* data) {
      return const_cast<Index*>(static_cast<const Index*>(data));
    };
    Eigen::Map<Plain> map(tensor.rows(), tensor.cols(), tensor.nnz(), array(level.offsets),
                          array(level.indices), tensor.values().data(),
                          layout.windowed ? array(level.counts) : nullptr);
    if (layout.unordered) {
      check_ascending(map);
    }
    return map;
  }
}

} // namespace spardial::detail
