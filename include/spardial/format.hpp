// Storage formats, each a list of levels as in MLIR's sparse tensor encoding.
#pragma once

#include <spardial/element.hpp>

#include <array>
#include <cstdint>

namespace spardial {

enum class LevelKind : std::uint8_t {
  dense,      ///< Every coordinate is stored, so none is written down.
  compressed, ///< Offsets delimit, for each entry of the level above, a list of coordinates.
};

/// One level of storage, and the dimension of the tensor that it enumerates.
struct Level {
  LevelKind kind = LevelKind::dense;
  int dimension = 0;

  friend constexpr bool operator==(const Level&, const Level&) = default;
};

namespace level {
constexpr Level dense(int dimension) { return {LevelKind::dense, dimension}; }
constexpr Level compressed(int dimension) { return {LevelKind::compressed, dimension}; }
} // namespace level

/// Levels, outermost first.
template <Level... levels> struct Levels {
  static constexpr std::array<Level, sizeof...(levels)> list{levels...};
  static constexpr bool is_sparse = ((levels.kind != LevelKind::dense) || ...);
};

/// How a tensor is stored: its levels, and the types of its indices and offsets.
template <class LevelList, class Index = std::int32_t, class Offset = Index> struct Format {
  static_assert(IndexInteger<Index> && IndexInteger<Offset>,
                "spardial: indices and offsets are integers of 32 or 64 bits");

  using index_type = Index;
  using offset_type = Offset;
  static constexpr auto levels = LevelList::list;
  static constexpr int rank = static_cast<int>(levels.size());
  static constexpr bool is_sparse = LevelList::is_sparse;
};

using DenseVector = Format<Levels<level::dense(0)>>;
using RowMajor = Format<Levels<level::dense(0), level::dense(1)>>;
using ColMajor = Format<Levels<level::dense(1), level::dense(0)>>;

template <class Index = std::int32_t, class Offset = Index>
using Csr = Format<Levels<level::dense(0), level::compressed(1)>, Index, Offset>;

template <class Index = std::int32_t, class Offset = Index>
using Csc = Format<Levels<level::dense(1), level::compressed(0)>, Index, Offset>;

namespace detail {

inline constexpr int max_rank = 8;

/// An element type and a format as plain data. Rank 0 is a scalar.
struct TensorType {
  ElementType element = ElementType::f64;
  ElementType index = ElementType::i32;
  ElementType offset = ElementType::i32;
  int rank = 0;
  std::array<Level, max_rank> levels{};

  [[nodiscard]] constexpr bool is_sparse() const {
    return rank > 0 && level(rank - 1).kind != LevelKind::dense;
  }
  [[nodiscard]] constexpr Level level(int position) const {
    return levels[static_cast<std::size_t>(position)];
  }
  friend constexpr bool operator==(const TensorType&, const TensorType&) = default;
};

template <class F> constexpr bool is_supported_format() {
  if constexpr (F::rank == 1) {
    return F::levels == DenseVector::levels;
  } else if constexpr (F::rank == 2) {
    return F::levels == RowMajor::levels || F::levels == ColMajor::levels ||
           F::levels == Csr<>::levels || F::levels == Csc<>::levels;
  } else {
    return false;
  }
}

template <class T, class F> constexpr TensorType make_tensor_type() {
  TensorType type{element_type_of<T>(), element_type_of<typename F::index_type>(),
                  element_type_of<typename F::offset_type>(), F::rank};
  for (std::size_t position = 0; position < F::levels.size(); ++position) {
    type.levels[position] = F::levels[position];
  }
  return type;
}

template <class T, class F> inline constexpr TensorType tensor_type = make_tensor_type<T, F>();

} // namespace detail
} // namespace spardial
