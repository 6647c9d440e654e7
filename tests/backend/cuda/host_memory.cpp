#include "backend/cuda/host_memory.hpp"

#include "backend/cuda/double/ledger.hpp"
#include "backend/cuda/nvidia.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {

constinit thread_local test::HostMemory* watcher = nullptr;
constinit thread_local const cuda_double::Ledger* watched_double = nullptr;

bool is_watched() { return watcher != nullptr && !watched_double->is_serving; }

void* try_to_allocate(std::size_t size, std::size_t alignment, long count) noexcept {
  if (is_watched()) {
    if (--watcher->allocations_until_failure == 0) {
      return nullptr;
    }
    watcher->blocks += count;
  }
  void* block = nullptr;
  const int status = posix_memalign(&block, std::max(alignment, alignof(std::max_align_t)), size);
  return status == 0 ? block : nullptr;
}

void* or_throw(void* block) { return block == nullptr ? throw std::bad_alloc() : block; }

} // namespace

test::HostMemory::HostMemory() {
  watched_double =
      reinterpret_cast<cuda_double::Ledger* (*)()>(nvidia::symbol(cuda_double::ledger_symbol))();
  watcher = this;
}

test::HostMemory::~HostMemory() { watcher = nullptr; }

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return try_to_allocate(size, 1, 1);
}

void* operator new(std::size_t size, std::align_val_t alignment,
                   const std::nothrow_t& /*tag*/) noexcept {
  return try_to_allocate(size, static_cast<std::size_t>(alignment), 0);
}

void* operator new(std::size_t size) { return or_throw(operator new(size, std::nothrow)); }

void* operator new(std::size_t size, std::align_val_t alignment) {
  return or_throw(operator new(size, alignment, std::nothrow));
}

void operator delete(void* block) noexcept {
  if (block != nullptr && is_watched()) {
    --watcher->blocks;
  }
  std::free(block);
}

void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }

void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { std::free(block); }

void operator delete(void* block, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  std::free(block);
}
