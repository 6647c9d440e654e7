#include "memory_count.hpp"

#include <spardial/tensor.hpp>

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace {

// LLVM also calls the aligned operators, for tables that it keeps, but with smaller alignments.
constexpr std::align_val_t array_alignment{64};

constinit std::atomic<std::int64_t> live_bytes{0};

std::int64_t counted_bytes(void* block, std::align_val_t alignment) {
  return alignment == array_alignment ? static_cast<std::int64_t>(malloc_usable_size(block)) : 0;
}

} // namespace

void* operator new(std::size_t size, std::align_val_t alignment,
                   const std::nothrow_t& /*tag*/) noexcept {
  void* block = nullptr;
  if (posix_memalign(&block, std::max(static_cast<std::size_t>(alignment), sizeof(void*)),
                     std::max<std::size_t>(size, 1)) != 0) {
    return nullptr;
  }
  live_bytes += counted_bytes(block, alignment);
  return block;
}

void* operator new(std::size_t size, std::align_val_t alignment) {
  void* block = operator new(size, alignment, std::nothrow);
  if (block == nullptr) {
    throw std::bad_alloc();
  }
  return block;
}

void operator delete(void* block, std::align_val_t alignment) noexcept {
  live_bytes -= counted_bytes(block, alignment);
  std::free(block);
}

void operator delete(void* block, std::size_t /*size*/, std::align_val_t alignment) noexcept {
  operator delete(block, alignment);
}

void operator delete(void* block, std::align_val_t alignment,
                     const std::nothrow_t& /*tag*/) noexcept {
  operator delete(block, alignment);
}

namespace random_test {

std::int64_t live_array_bytes() { return live_bytes; }

bool arrays_are_counted() {
  const std::int64_t before = live_bytes;
  const spardial::Vector<double> probe(100);
  return live_bytes > before;
}

} // namespace random_test
