#include "support/live_bytes.hpp"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::int64_t> live_bytes;
std::atomic<std::int64_t> peak_bytes;

std::int64_t bytes_of(void* block) { return static_cast<std::int64_t>(malloc_usable_size(block)); }

} // namespace

// The nothrow and sized forms are replaced too, since a sanitizer's own would not call these.

void* operator new(std::size_t size, std::align_val_t alignment,
                   const std::nothrow_t& /*tag*/) noexcept {
  void* block = nullptr;
  if (posix_memalign(&block, std::max(static_cast<std::size_t>(alignment), sizeof(void*)),
                     std::max<std::size_t>(size, 1)) != 0) {
    return nullptr;
  }
  const std::int64_t live = live_bytes += bytes_of(block);
  std::int64_t peak = peak_bytes;
  while (peak < live && !peak_bytes.compare_exchange_weak(peak, live)) {
  }
  return block;
}

void* operator new(std::size_t size, std::align_val_t alignment) {
  if (void* block = operator new(size, alignment, std::nothrow)) {
    return block;
  }
  throw std::bad_alloc();
}

void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  live_bytes -= bytes_of(block);
  std::free(block);
}

void operator delete(void* block, std::size_t /*size*/, std::align_val_t alignment) noexcept {
  operator delete(block, alignment);
}

std::int64_t bench::peak_extra_bytes(const std::function<void()>& call) {
  const std::int64_t before = live_bytes;
  peak_bytes = before;
  call();
  return peak_bytes - before;
}
