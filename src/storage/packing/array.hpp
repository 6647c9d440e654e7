// An aligned array that knows its length.
#pragma once

#include "storage/memory.hpp"

#include <algorithm>
#include <cstdint>
#include <span>

namespace spardial::detail {

template <class T> class SizedArray : public WorkArray<T> {
public:
  SizedArray() = default;
  explicit SizedArray(std::int64_t size) : WorkArray<T>(size, Source::heap), size_(size) {}
  explicit SizedArray(std::span<const T> items) : SizedArray(std::ssize(items)) {
    std::ranges::copy(items, this->data());
  }

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t bytes() const { return size_ * std::int64_t{sizeof(T)}; }

private:
  std::int64_t size_ = 0;
};

} // namespace spardial::detail
