// Facts about element types, and arithmetic on values whose type is known only at run time.
#pragma once

#include <spardial/element.hpp>

#include <array>
#include <cstring>
#include <string_view>

namespace spardial::detail {

constexpr std::int64_t size_of(ElementType type) {
  constexpr std::array sizes{1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 8, 16};
  return sizes[static_cast<std::size_t>(type)];
}

constexpr std::string_view name_of(ElementType type) {
  constexpr std::array names{"bool", "i8",  "u8",   "i16", "u16", "i32", "u32", "i64",
                             "u64",  "f16", "bf16", "f32", "f64", "c64", "c128"};
  return names[static_cast<std::size_t>(type)];
}

constexpr bool is_unsigned(ElementType type) {
  using enum ElementType;
  return type == boolean || type == u8 || type == u16 || type == u32 || type == u64;
}

/// The type in which a kernel computes `a * b`. Halves are only stored.
constexpr ElementType arithmetic_type(ElementType a, ElementType b = ElementType::i32) {
  const ElementType type = promote(a, b);
  return is_half(type) ? ElementType::f32 : type;
}

/// An array of values of any one type.
class ValueArray {
public:
  ValueArray(const void* data, ElementType type)
      : data_(static_cast<std::byte*>(const_cast<void*>(data))), type_(type),
        bytes_(size_of(type)) {}

  [[nodiscard]] void* operator[](std::int64_t position) const {
    return data_ + (position * bytes_);
  }

  void set(std::int64_t position, const void* value) const {
    // Constant sizes become single moves.
    if (bytes_ == 8) {
      std::memcpy((*this)[position], value, 8);
    } else if (bytes_ == 4) {
      std::memcpy((*this)[position], value, 4);
    } else {
      std::memcpy((*this)[position], value, static_cast<std::size_t>(bytes_));
    }
  }

  [[nodiscard]] bool is_zero(std::int64_t position) const {
    return with_element_type(
        type_, [&]<class T>(T zero) { return *static_cast<const T*>((*this)[position]) == zero; });
  }

private:
  std::byte* data_;
  ElementType type_;
  std::int64_t bytes_;
};

} // namespace spardial::detail
