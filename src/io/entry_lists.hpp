// The growing lists in which a reader gathers entries for make_from_entries.
#pragma once

#include <spardial/detail/arrays.hpp>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

namespace spardial::io {

/// Coordinates below an extent, in 32 bits where that is enough.
class CoordinateList {
public:
  CoordinateList(std::int64_t extent, std::size_t capacity)
      : is_narrow_(extent <= std::numeric_limits<std::int32_t>::max()) {
    is_narrow_ ? narrow_.reserve(capacity) : wide_.reserve(capacity);
  }

  void add(std::int64_t coordinate) {
    is_narrow_ ? narrow_.push_back(static_cast<std::int32_t>(coordinate))
               : wide_.push_back(coordinate);
  }

  [[nodiscard]] std::size_t size() const { return is_narrow_ ? narrow_.size() : wide_.size(); }
  std::int64_t operator[](std::size_t k) const { return is_narrow_ ? narrow_[k] : wide_[k]; }

  [[nodiscard]] detail::Array as_array() const {
    return is_narrow_ ? detail::as_array(narrow_) : detail::as_array(wide_);
  }

private:
  bool is_narrow_;
  std::vector<std::int32_t> narrow_;
  std::vector<std::int64_t> wide_;
};

template <class T> class ValueList {
public:
  explicit ValueList(std::size_t capacity) { items_.reserve(capacity); }

  void add(T value) { items_.push_back({value}); }

  [[nodiscard]] std::size_t size() const { return items_.size(); }
  T operator[](std::size_t k) const { return items_[k].value; }

  [[nodiscard]] detail::Array as_array() const {
    return {items_.data(), std::ssize(items_), detail::element_type_of<T>()};
  }

private:
  /// A std::vector<bool> has no array to give.
  struct Item {
    T value;
  };

  std::vector<Item> items_;
};

} // namespace spardial::io
