// Read access to a matrix or vector of any format, for the writers.
#pragma once

#include "storage/levels.hpp"
#include "storage/pack.hpp"

#include <complex>
#include <cstdint>
#include <optional>
#include <type_traits>

namespace spardial::io {

/// A type that holds every value of T, and that std::to_chars prints.
template <class T>
using Printable =
    std::conditional_t<std::is_integral_v<T>,
                       std::conditional_t<std::is_same_v<T, std::uint64_t>, T, std::int64_t>,
                       std::conditional_t<sizeof(T) == 2, float, T>>;

/// The stored elements, sorted and unique, converted to Value. A vector is one column. Only a view
/// with unsorted or repeated indices is copied.
template <class Value> class StoredMatrix {
public:
  /// The last argument gives the tensor's element type.
  template <class T>
  StoredMatrix(const char* operation, const detail::TensorType& type,
               const detail::Descriptor& tensor, T /*zero*/)
      : type_(type), tensor_(&tensor), is_sparse_(type.is_sparse()), rows_(tensor.axis(0)),
        cols_(type.rank == 1 ? detail::Axis{.extent = 1} : tensor.axis(1)),
        load_([](const void* values, std::int64_t position) {
          return static_cast<Value>(static_cast<const T*>(values)[position]);
        }) {
    if (tensor.layout.unordered) {
      tensor_ = &sorted_.emplace(detail::repack(operation, type, tensor, type)).descriptor();
    }
  }
  StoredMatrix(const StoredMatrix&) = delete;
  StoredMatrix& operator=(const StoredMatrix&) = delete;

  [[nodiscard]] std::int64_t rows() const { return rows_.extent; }
  [[nodiscard]] std::int64_t cols() const { return cols_.extent; }
  [[nodiscard]] bool is_sparse() const { return is_sparse_; }

  /// Calls `visit(row, col, value)`: in storage order if sparse, column by column if dense.
  template <class Visit> void for_each(Visit visit) const {
    if (is_sparse_) {
      detail::for_each_stored(type_, *tensor_, [&](const detail::Point& at, std::int64_t position) {
        visit(at[0], at[1], load_(tensor_->values, position));
      });
      return;
    }
    for (std::int64_t col = 0; col < cols() && rows() > 0; ++col) {
      for (std::int64_t row = 0; row < rows(); ++row) {
        visit(row, col, dense_element(row, col));
      }
    }
  }

  [[nodiscard]] std::optional<Value> find(std::int64_t row, std::int64_t col) const {
    if (!is_sparse_) {
      return dense_element(row, col);
    }
    const std::int64_t position = detail::find_stored(type_, *tensor_, {row, col});
    return position < 0 ? std::nullopt : std::optional(load_(tensor_->values, position));
  }

private:
  [[nodiscard]] Value dense_element(std::int64_t row, std::int64_t col) const {
    return load_(tensor_->values, (row * rows_.stride) + (col * cols_.stride));
  }

  const detail::TensorType& type_;
  const detail::Descriptor* tensor_;
  bool is_sparse_;
  detail::Axis rows_;
  detail::Axis cols_;
  Value (*load_)(const void* values, std::int64_t position);
  std::optional<detail::OwnedTensor> sorted_;
};

} // namespace spardial::io
