// The growing lists in which a reader gathers entries for make_from_entries.
#pragma once

#include "storage/memory.hpp"

#include <spardial/detail/arrays.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

namespace spardial::io {

template <class T> class ValueList {
public:
  /// The capacity grows by factors of eight towards the length that a file promises. So the list is
  /// rarely copied, and a false promise costs little.
  explicit ValueList(std::int64_t promised = 0) : promised_(promised) {}

  void add(T value) {
    make_room(1);
    items_[size_++] = value;
  }

  /// Appends uninitialised items, and returns the first for the caller to fill.
  T* extend(std::int64_t more) {
    make_room(more);
    return items_.data() + std::exchange(size_, size_ + more);
  }

  [[nodiscard]] std::int64_t size() const { return size_; }
  T operator[](std::int64_t k) const { return items_[k]; }

  [[nodiscard]] detail::Array as_array() const {
    return {items_.data(), size_, detail::element_type_of<T>()};
  }

private:
  void make_room(std::int64_t more) {
    if (size_ + more > capacity_) {
      grow(size_ + more);
    }
  }

  [[gnu::noinline]] void grow(std::int64_t needed) {
    std::int64_t capacity = needed > promised_ ? std::max(needed, 2 * capacity_) : promised_;
    while (capacity / 8 >= needed) {
      capacity /= 8;
    }
    detail::WorkArray<T> larger(capacity, detail::Source::heap);
    std::copy_n(items_.data(), size_, larger.data());
    items_ = std::move(larger);
    capacity_ = capacity;
  }

  std::int64_t promised_;
  detail::WorkArray<T> items_;
  std::int64_t size_ = 0;
  std::int64_t capacity_ = 0;
};

/// Coordinates below an extent, in 32 bits where that is enough.
class CoordinateList {
public:
  explicit CoordinateList(std::int64_t extent, std::int64_t promised = 0)
      : is_narrow_(extent <= std::numeric_limits<std::int32_t>::max()), narrow_(promised),
        wide_(promised) {}

  [[nodiscard]] bool is_narrow() const { return is_narrow_; }

  void add(std::int64_t coordinate) {
    is_narrow_ ? narrow_.add(static_cast<std::int32_t>(coordinate)) : wide_.add(coordinate);
  }

  /// Appends uninitialised coordinates. The list must be narrow.
  std::int32_t* extend(std::int64_t more) { return narrow_.extend(more); }

  [[nodiscard]] std::int64_t size() const { return is_narrow_ ? narrow_.size() : wide_.size(); }
  std::int64_t operator[](std::int64_t k) const { return is_narrow_ ? narrow_[k] : wide_[k]; }

  [[nodiscard]] detail::Array as_array() const {
    return is_narrow_ ? narrow_.as_array() : wide_.as_array();
  }

private:
  bool is_narrow_;
  ValueList<std::int32_t> narrow_;
  ValueList<std::int64_t> wide_;
};

} // namespace spardial::io
