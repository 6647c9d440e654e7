// Arrays of indices or offsets whose type is known only at run time.
#pragma once

#include <spardial/element.hpp>

#include <cstdint>
#include <limits>

namespace spardial::detail {

constexpr std::int64_t largest_value(ElementType type) {
  switch (type) {
  case ElementType::i32:
    return std::numeric_limits<std::int32_t>::max();
  case ElementType::u32:
    return std::numeric_limits<std::uint32_t>::max();
  default:
    return std::numeric_limits<std::int64_t>::max();
  }
}

/// Reads integers as 64-bit. An unsigned value of 2^63 or more reads as negative, which no check
/// accepts.
class IntegerReader {
public:
  IntegerReader() = default;
  IntegerReader(const void* data, ElementType type) : data_(data), type_(type) {}

  std::int64_t operator[](std::int64_t position) const {
    switch (type_) {
    case ElementType::i32:
      return static_cast<const std::int32_t*>(data_)[position];
    case ElementType::u32:
      return static_cast<const std::uint32_t*>(data_)[position];
    default:
      return static_cast<const std::int64_t*>(data_)[position];
    }
  }

  [[nodiscard]] const void* data() const { return data_; }
  [[nodiscard]] ElementType type() const { return type_; }
  [[nodiscard]] bool is_narrow() const { return type_ <= ElementType::u32; }

  [[nodiscard]] const void* address_of(std::int64_t position) const {
    return static_cast<const char*>(data_) + (position * (is_narrow() ? 4 : 8));
  }

  /// The part of the array that starts at a position.
  [[nodiscard]] IntegerReader from(std::int64_t position) const {
    return {address_of(position), type_};
  }

  /// Calls `function` with a pointer to std::uint32_t or std::int64_t. Two types serve for all,
  /// since no valid index or offset is negative.
  template <class Function> decltype(auto) visit(const Function& function) const {
    return is_narrow() ? function(static_cast<const std::uint32_t*>(data_))
                       : function(static_cast<const std::int64_t*>(data_));
  }

private:
  const void* data_ = nullptr;
  ElementType type_ = ElementType::i64;
};

/// Writes integers into an array that the library itself has allocated.
class IntegerWriter : public IntegerReader {
public:
  using IntegerReader::IntegerReader;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the part stays writable.
  [[nodiscard]] IntegerWriter from(std::int64_t position) const {
    return {address_of(position), type()};
  }

  template <class Function> decltype(auto) visit(const Function& function) const {
    void* array = const_cast<void*>(data());
    return is_narrow() ? function(static_cast<std::uint32_t*>(array))
                       : function(static_cast<std::int64_t*>(array));
  }

  void set(std::int64_t position, std::int64_t value) const {
    void* array = const_cast<void*>(data());
    if (is_narrow()) {
      static_cast<std::uint32_t*>(array)[position] = static_cast<std::uint32_t>(value);
    } else {
      static_cast<std::int64_t*>(array)[position] = value;
    }
  }
};

} // namespace spardial::detail
