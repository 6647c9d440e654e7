// Arguments that a graph's builder makes up: tensors with a shape and no data, numbers, ranges and
// the texts of einsums.
#pragma once

#include <spardial/detail/descriptor.hpp>
#include <spardial/detail/tensor_type.hpp>

#include <deque>
#include <string>

namespace spardial::detail {

/// The layout that a tensor of this type has when the library allocates it.
Layout owned_layout(const TensorType& type);

/// Owns descriptors, which keep their addresses also when the store is moved.
class ArgumentStore {
public:
  /// A tensor that can be planned for, but not read. It overlaps nothing.
  Descriptor& tensor(std::span<const std::int64_t> extents, Layout layout, std::int64_t entries);

  /// An infinite value stands for the limit of an integer type.
  Descriptor& number(ElementType type, double value);

  Descriptor& range(std::int64_t first, std::int64_t extent);
  Descriptor& text(std::string characters);

private:
  struct Item {
    RankedDescriptor<max_rank> descriptor{};
    alignas(std::complex<double>) std::array<std::byte, sizeof(std::complex<double>)> number{};
    std::string text;
  };

  template <class T> Descriptor& hold(T value);

  std::deque<Item> items_;
};

} // namespace spardial::detail
