// The caller's arrays, given as contiguous ranges or as pointers.
#pragma once

#include <spardial/detail/storage.hpp>

#include <cstdint>
#include <iterator>
#include <type_traits>

namespace spardial::detail {

/// The base of tensors and views in a device's memory.
struct DeviceOperand {};

template <class R>
concept Contiguous =
    !std::is_base_of_v<DeviceOperand, std::remove_cvref_t<R>> && requires(R& range) {
      { std::data(range) } -> std::convertible_to<const void*>;
      std::size(range);
    };

template <class R>
concept ArrayOrPointer = Contiguous<R> || std::is_pointer_v<std::remove_cvref_t<R>>;

template <ArrayOrPointer R> auto* first_item(R& array) {
  if constexpr (Contiguous<R>) {
    return std::data(array);
  } else {
    return array;
  }
}

/// The type of the items, const if they are read-only.
template <class R> using ItemOf = std::remove_pointer_t<decltype(first_item(std::declval<R&>()))>;

/// Throws StructureError.
[[noreturn]] SPARDIAL_API void refuse_strided_range(std::int64_t size);

/// Eigen's blocks and dense views have data() and size() whatever their strides.
template <class R> bool is_strided([[maybe_unused]] const R& range) {
  if constexpr (requires { range.innerStride() + range.outerStride(); }) {
    return (range.innerSize() > 1 && range.innerStride() != 1) ||
           (range.outerSize() > 1 && range.outerStride() != range.innerSize());
  } else if constexpr (requires { range.descriptor().head; }) {
    const Descriptor& view = range.descriptor().head;
    return view.layout.has_repeats ||
           view.begin != reinterpret_cast<std::uintptr_t>(range.data()) ||
           view.end != reinterpret_cast<std::uintptr_t>(range.data() + range.size());
  } else {
    return false;
  }
}

/// Throws StructureError unless the items are neighbours in memory.
template <Contiguous R> std::int64_t size_of_contiguous(R& range) {
  const auto size = static_cast<std::int64_t>(std::size(range));
  if (size > 1 && is_strided(range)) {
    refuse_strided_range(size);
  }
  return size;
}

template <ArrayOrPointer R> Array as_array(R& array) {
  std::int64_t size = Array::unknown_size;
  if constexpr (Contiguous<R>) {
    size = size_of_contiguous(array);
  }
  return {first_item(array), size, element_type_of<ItemOf<R>>()};
}

} // namespace spardial::detail
