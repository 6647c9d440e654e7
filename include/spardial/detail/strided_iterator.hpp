// Walking the elements of a dense view, whatever its strides.
#pragma once

#include <spardial/detail/descriptor.hpp>

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>

namespace spardial::detail {

/// It goes in the order of the levels of F: row by row for a row-major matrix.
template <class T, class F> class StridedIterator {
public:
  using value_type = std::remove_const_t<T>;
  using reference = T&;
  using pointer = T*;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::random_access_iterator_tag;

  StridedIterator() = default;
  StridedIterator(const Descriptor& view, std::int64_t position)
      : data_(static_cast<T*>(view.values)), position_(position) {
    for (std::size_t level = 0; level < F::levels.size(); ++level) {
      extents_[level] = view.axis(F::levels[level].dimension).extent;
      strides_[level] = view.axis(F::levels[level].dimension).stride;
    }
  }

  T& operator[](difference_type distance) const {
    std::int64_t rest = position_ + distance;
    std::int64_t place = 0;
    for (std::size_t level = F::levels.size() - 1; level > 0; --level) {
      place += rest % extents_[level] * strides_[level];
      rest /= extents_[level];
    }
    return data_[place + (rest * strides_[0])];
  }
  T& operator*() const { return (*this)[0]; }
  T* operator->() const { return &(*this)[0]; }

  StridedIterator& operator+=(difference_type distance) {
    position_ += distance;
    return *this;
  }
  StridedIterator& operator-=(difference_type distance) { return *this += -distance; }
  StridedIterator& operator++() { return *this += 1; }
  StridedIterator& operator--() { return *this -= 1; }
  StridedIterator operator++(int) { return (*this += 1) - 1; }
  StridedIterator operator--(int) { return (*this -= 1) + 1; }

  friend StridedIterator operator+(StridedIterator a, difference_type b) { return a += b; }
  friend StridedIterator operator+(difference_type a, StridedIterator b) { return b += a; }
  friend StridedIterator operator-(StridedIterator a, difference_type b) { return a -= b; }
  friend difference_type operator-(const StridedIterator& a, const StridedIterator& b) {
    return a.position_ - b.position_;
  }
  friend bool operator==(const StridedIterator& a, const StridedIterator& b) { return a - b == 0; }
  friend auto operator<=>(const StridedIterator& a, const StridedIterator& b) {
    return a.position_ <=> b.position_;
  }

private:
  T* data_ = nullptr;
  std::int64_t position_ = 0;
  std::array<std::int64_t, F::levels.size()> extents_{};
  std::array<std::int64_t, F::levels.size()> strides_{};
};

} // namespace spardial::detail
