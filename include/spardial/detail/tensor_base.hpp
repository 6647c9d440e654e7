// What owning tensors and views have in common: a descriptor, and the ways to read through it.
#pragma once

#include <spardial/detail/descriptor.hpp>
#include <spardial/detail/storage.hpp>
#include <spardial/format.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace spardial::detail {

template <class T, class F> class TensorBase {
  static_assert(Element<T>, "spardial: elements are float, double, std::complex, or signed "
                            "integers of 32 or 64 bits");
  static_assert(is_supported_format<F>(),
                "spardial: the formats are DenseVector, RowMajor, ColMajor, Csr and Csc");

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

  /// The number of elements of a dense tensor.
  [[nodiscard]] std::int64_t size() const
    requires(!is_sparse)
  {
    return descriptor_.head.size;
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

  /// Where each row (CSR) or column (CSC) starts in indices() and values(), then where they end.
  [[nodiscard]] std::span<const offset_type> offsets() const
    requires is_sparse
  {
    return {static_cast<const offset_type*>(axis(1).offsets),
            static_cast<std::size_t>(extent(F::levels[0].dimension)) + 1};
  }

  /// The column (CSR) or row (CSC) of each stored entry.
  [[nodiscard]] std::span<const index_type> indices() const
    requires is_sparse
  {
    return {static_cast<const index_type*>(axis(1).indices), array_length()};
  }

  /// The element at a position, 0 where a sparse matrix stores none. Throws ShapeError outside.
  template <std::integral... Coordinate>
    requires(sizeof...(Coordinate) == rank)
  [[nodiscard]] T at(Coordinate... coordinate) const {
    const std::array position{static_cast<std::int64_t>(coordinate)...};
    check_coordinates(descriptor_.head, position);
    if constexpr (is_sparse) {
      return find(position[F::levels[0].dimension], position[F::levels[1].dimension]);
    } else {
      return element(coordinate...);
    }
  }

  /// For the library and its adaptors; not part of the stable interface.
  [[nodiscard]] const RankedDescriptor<rank>& descriptor() const { return descriptor_; }

protected:
  TensorBase() = default;
  explicit TensorBase(const RankedDescriptor<rank>& descriptor) : descriptor_(descriptor) {}

  [[nodiscard]] RankedDescriptor<rank>& mutable_descriptor() { return descriptor_; }
  [[nodiscard]] T* first_value() const { return static_cast<T*>(descriptor_.head.values); }

  [[nodiscard]] std::size_t array_length() const {
    if constexpr (is_sparse) {
      return static_cast<std::size_t>(offsets().back());
    } else {
      return static_cast<std::size_t>(size());
    }
  }

  template <class Row> [[nodiscard]] T& element(Row i) const {
    return first_value()[static_cast<std::int64_t>(i) * stride(0)];
  }

  template <class Row, class Col> [[nodiscard]] T& element(Row i, Col j) const {
    return first_value()[(static_cast<std::int64_t>(i) * stride(0)) +
                         (static_cast<std::int64_t>(j) * stride(1))];
  }

private:
  [[nodiscard]] const Axis& axis(int k) const {
    return descriptor_.axes[static_cast<std::size_t>(k)];
  }

  [[nodiscard]] T find(std::int64_t segment, std::int64_t coordinate) const {
    const Layout layout = descriptor_.head.layout;
    const auto* starts = static_cast<const offset_type*>(axis(1).offsets);
    const auto* stored = static_cast<const index_type*>(axis(1).indices);
    const std::int64_t wanted = coordinate + axis(1).origin;
    offset_type first = starts[segment];
    offset_type last = layout.windowed
                           ? first + static_cast<const offset_type*>(axis(1).counts)[segment]
                           : starts[segment + 1];
    while (!layout.unordered && last - first > 1) {
      const offset_type middle = first + ((last - first) / 2);
      (static_cast<std::int64_t>(stored[middle]) <= wanted ? first : last) = middle;
    }
    T sum{};
    bool found = false; // The first match is taken as it is, which keeps the sign of a zero.
    for (; first != last; ++first) {
      if (static_cast<std::int64_t>(stored[first]) == wanted) {
        sum = found ? sum + first_value()[first] : first_value()[first];
        found = true;
      }
    }
    return sum;
  }

  RankedDescriptor<rank> descriptor_;
};

} // namespace spardial::detail
