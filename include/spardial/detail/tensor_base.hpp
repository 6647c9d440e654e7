// What owning tensors and views have in common: a descriptor, and the ways to read through it.
#pragma once

#include <spardial/detail/descriptor.hpp>
#include <spardial/detail/storage.hpp>
#include <spardial/format.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace spardial::detail {

template <class T, class F> class TensorBase {
public:
  using value_type = T;
  using format_type = F;
  using index_type = typename F::index_type;
  using offset_type = typename F::offset_type;
  static constexpr int rank = F::rank;
  static constexpr bool is_sparse = F::is_sparse;

  [[nodiscard]] std::int64_t extent(int dimension) const { return axis(dimension).extent; }

  /// A vector counts as one column.
  [[nodiscard]] std::int64_t rows() const { return extent(0); }
  [[nodiscard]] std::int64_t cols() const { return rank == 1 ? 1 : extent(rank - 1); }

  /// The number of elements of a dense tensor, or the length of a sparse vector.
  [[nodiscard]] std::int64_t size() const
    requires(!is_sparse || rank == 1)
  {
    return is_sparse ? extent(0) : descriptor_.head.size;
  }

  /// The distance between neighbours along a dimension, in elements.
  [[nodiscard]] std::int64_t stride(int dimension) const
    requires(!is_sparse)
  {
    return axis(dimension).stride;
  }

  /// The number of stored entries, zeros included.
  [[nodiscard]] std::int64_t nnz() const
    requires is_sparse
  {
    return descriptor_.head.size;
  }

  /// Where each segment of a compressed level starts among the level's entries, then where the
  /// last ends. By default the outermost sparse level: the rows of CSR, or the columns of CSC.
  [[nodiscard]] std::span<const offset_type> offsets(int level = first_sparse_level()) const
    requires is_sparse
  {
    if (!type.has_offsets(level)) {
      return {};
    }
    return {static_cast<const offset_type*>(axis(level).offsets), length_of(level - 1) + 1};
  }

  /// The coordinate of each entry of a sparse level. In COO, level k is dimension k.
  [[nodiscard]] std::span<const index_type> indices(int level = first_sparse_level()) const
    requires is_sparse
  {
    if (type.level(level).kind == LevelKind::dense) {
      return {};
    }
    return {static_cast<const index_type*>(axis(level).indices), length_of(level)};
  }

  /// The element at a position, 0 where a sparse matrix stores none. Throws ShapeError outside.
  template <std::integral... Coordinate>
    requires(sizeof...(Coordinate) == rank)
  [[nodiscard]] T at(Coordinate... coordinate) const {
    const std::array position{static_cast<std::int64_t>(coordinate)...};
    check_coordinates(descriptor_.head, position);
    if constexpr (is_sparse) {
      T value{};
      read_sparse_element(type, descriptor_.head, position, &value);
      return value;
    } else {
      return element(coordinate...);
    }
  }

  /// As at(). It only reads: add() changes an entry that a sparse matrix has.
  template <std::integral... Coordinate>
    requires(is_sparse || sizeof...(Coordinate) != rank)
  // NOLINTNEXTLINE(readability-const-return-type): `A(i, j) = z` must not compile for complex z.
  [[nodiscard]] std::conditional_t<std::is_class_v<T>, const T, T>
  operator()(Coordinate... coordinate) const {
    static_assert(sizeof...(Coordinate) == rank, "spardial: give an index for each dimension");
    if constexpr (sizeof...(Coordinate) == rank) {
      return at(coordinate...);
    } else {
      return {};
    }
  }

  /// For the library and its adaptors; not part of the stable interface.
  [[nodiscard]] const RankedDescriptor<F::level_count>& descriptor() const { return descriptor_; }

protected:
  static constexpr TensorType type = tensor_type<T, F>;

  TensorBase() = default;
  explicit TensorBase(const RankedDescriptor<F::level_count>& descriptor)
      : descriptor_(descriptor) {}

  [[nodiscard]] RankedDescriptor<F::level_count>& mutable_descriptor() { return descriptor_; }
  [[nodiscard]] T* first_value() const { return static_cast<T*>(descriptor_.head.values); }

  [[nodiscard]] std::size_t array_length() const { return length_of(F::level_count - 1); }

  template <class... Coordinate> [[nodiscard]] T& element(Coordinate... coordinate) const {
    std::int64_t position = 0;
    int dimension = 0;
    ((position += static_cast<std::int64_t>(coordinate) * stride(dimension++)), ...);
    return first_value()[position];
  }

private:
  static constexpr int first_sparse_level() {
    int level = 0;
    while (is_sparse && type.level(level).kind == LevelKind::dense) {
      ++level;
    }
    return level;
  }

  [[nodiscard]] const Axis& axis(int k) const {
    return descriptor_.axes[static_cast<std::size_t>(k)];
  }

  // Inline for CSR and CSC, since loops over a matrix's own arrays call it for every entry.
  [[nodiscard]] std::size_t length_of(int level) const {
    std::int64_t length = descriptor_.head.size;
    if constexpr (type.is_segmented()) {
      length = extent(type.level(0).dimension);
      if (level == 1) {
        length =
            static_cast<std::int64_t>(static_cast<const offset_type*>(axis(1).offsets)[length]);
      }
    } else if (level + 1 < F::level_count) {
      length = level_size(type, descriptor_.head, level);
    }
    return static_cast<std::size_t>(length);
  }

  RankedDescriptor<F::level_count> descriptor_;
};

} // namespace spardial::detail
