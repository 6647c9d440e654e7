// Arrays in pages of their own.
#pragma once

#include "support/catch.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <span>

namespace test {

/// Zeros that end where an inaccessible page starts. Only the pages touched take memory.
template <class T> class MappedArray {
public:
  explicit MappedArray(std::size_t size) {
    const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
    usable_ = ((size * sizeof(T) / page) + 1) * page;
    mapped_ = usable_ + page;
    void* const pages = ::mmap(nullptr, mapped_, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(pages != MAP_FAILED);
    pages_ = static_cast<std::byte*>(pages);
    REQUIRE(::mprotect(pages_ + usable_, page, PROT_NONE) == 0);
    items_ = {reinterpret_cast<T*>(pages_ + usable_) - size, size};
  }

  /// A copy that cannot be written.
  explicit MappedArray(std::span<const T> items) : MappedArray(items.size()) {
    std::ranges::copy(items, items_.begin());
    REQUIRE(::mprotect(pages_, usable_, PROT_READ) == 0);
  }

  MappedArray(const MappedArray&) = delete;
  MappedArray& operator=(const MappedArray&) = delete;
  ~MappedArray() { ::munmap(pages_, mapped_); }

  [[nodiscard]] T* data() { return items_.data(); }
  [[nodiscard]] const T* data() const { return items_.data(); }
  [[nodiscard]] std::size_t size() const { return items_.size(); }

private:
  std::byte* pages_ = nullptr;
  std::size_t usable_ = 0;
  std::size_t mapped_ = 0;
  std::span<T> items_;
};

} // namespace test
