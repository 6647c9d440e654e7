// The caller's arrays, given as contiguous ranges or as pointers.
#pragma once

#include <spardial/detail/storage.hpp>

#include <cstdint>
#include <iterator>
#include <type_traits>

namespace spardial::detail {

template <class R>
concept Contiguous = requires(R& range) {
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

template <ArrayOrPointer R> Array as_array(R& array) {
  std::int64_t size = Array::unknown_size;
  if constexpr (Contiguous<R>) {
    size = static_cast<std::int64_t>(std::size(array));
  }
  return {first_item(array), size, element_type_of<ItemOf<R>>()};
}

} // namespace spardial::detail
