// Replaces the global operator new. Each form is given, since a sanitizer's would not call ours.
#include "allocation_counter.hpp"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

constinit std::atomic<std::int64_t> count{0};
constinit std::atomic<std::int64_t> live{0};
constinit std::atomic<std::int64_t> peak{0};

constexpr std::align_val_t ordinary{alignof(std::max_align_t)};

void* try_allocate(std::size_t size, std::align_val_t alignment = ordinary) noexcept {
  void* block = nullptr;
  if (::posix_memalign(&block, static_cast<std::size_t>(std::max(alignment, ordinary)),
                       std::max<std::size_t>(size, 1)) != 0) {
    return nullptr;
  }
  ++count;
  const std::int64_t now = live += static_cast<std::int64_t>(::malloc_usable_size(block));
  std::int64_t highest = peak;
  while (highest < now && !peak.compare_exchange_weak(highest, now)) {
  }
  return block;
}

void* allocate(std::size_t size, std::align_val_t alignment = ordinary) {
  void* const block = try_allocate(size, alignment);
  if (block == nullptr) {
    throw std::bad_alloc();
  }
  return block;
}

void release(void* block) noexcept {
  live -= static_cast<std::int64_t>(::malloc_usable_size(block));
  std::free(block);
}

} // namespace

std::int64_t test::allocation_count() { return count; }
std::int64_t test::live_bytes() { return live; }
std::int64_t test::take_peak_bytes() { return peak.exchange(live); }

void* operator new(std::size_t size) { return allocate(size); }
void* operator new(std::size_t size, std::align_val_t to) { return allocate(size, to); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return try_allocate(size); }
void* operator new(std::size_t size, std::align_val_t to, const std::nothrow_t&) noexcept {
  return try_allocate(size, to);
}
void operator delete(void* block) noexcept { release(block); }
void operator delete(void* block, std::size_t) noexcept { release(block); }
void operator delete(void* block, std::align_val_t) noexcept { release(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept { release(block); }
void operator delete(void* block, const std::nothrow_t&) noexcept { release(block); }
void operator delete(void* block, std::align_val_t, const std::nothrow_t&) noexcept {
  release(block);
}

void* operator new[](std::size_t size) { return allocate(size); }
void* operator new[](std::size_t size, std::align_val_t to) { return allocate(size, to); }
void* operator new[](std::size_t size, const std::nothrow_t&) noexcept {
  return try_allocate(size);
}
void* operator new[](std::size_t size, std::align_val_t to, const std::nothrow_t&) noexcept {
  return try_allocate(size, to);
}
void operator delete[](void* block) noexcept { release(block); }
void operator delete[](void* block, std::size_t) noexcept { release(block); }
void operator delete[](void* block, std::align_val_t) noexcept { release(block); }
void operator delete[](void* block, std::size_t, std::align_val_t) noexcept { release(block); }
void operator delete[](void* block, const std::nothrow_t&) noexcept { release(block); }
void operator delete[](void* block, std::align_val_t, const std::nothrow_t&) noexcept {
  release(block);
}
