#include "storage/memory.hpp"

#include "storage/machine_memory.hpp"

#include <spardial/detail/foreign.hpp>
#include <spardial/error.hpp>

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace spardial::detail {
namespace {

constexpr std::int64_t max_pooled_bytes = std::int64_t{256} << 20U;
constexpr std::size_t max_pooled_blocks = 64;
constexpr std::int64_t max_untrimmed_bytes = std::int64_t{64} << 10U;

// No address space holds more, so such a request is a wrong size and not a want of memory.
constexpr std::int64_t max_block_bytes = std::int64_t{1} << 56U;

struct alignas(alignment) Header {
  std::int64_t capacity;
  /// Where the allocation starts, if it was not asked to be aligned.
  void* unaligned = nullptr;
};

// A result keeps its block, so a loose fit would waste memory for long.
bool fits_snugly(std::int64_t capacity, std::int64_t wanted) {
  return capacity >= wanted && capacity <= wanted + (wanted / 4);
}

Header* header_of(const void* block) { return static_cast<Header*>(const_cast<void*>(block)) - 1; }

std::int64_t whole_lines(std::int64_t bytes) {
  return (bytes + alignment - 1) / alignment * alignment;
}

// Without huge pages, a large array is bound by page faults when it is new, and by the TLB
// afterwards.
void prefer_huge_pages(void* memory, std::int64_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  auto room = static_cast<std::size_t>(bytes);
  if (room >= 2 * huge_page && std::align(huge_page, huge_page, memory, room) != nullptr) {
    madvise(memory, room / huge_page * huge_page, MADV_HUGEPAGE);
  }
}

// glibc serves no aligned request from a free chunk of just that size, so its heap would grow.
Header* new_block(std::int64_t capacity, bool aligns_itself) {
  const std::size_t bytes = sizeof(Header) + static_cast<std::size_t>(capacity);
  if (!aligns_itself) {
    return new (::operator new(bytes, std::align_val_t{alignment})) Header{capacity};
  }
  std::size_t room = bytes + alignment;
  void* const start = ::operator new(room);
  void* aligned = start;
  return new (std::align(alignment, bytes, aligned, room)) Header{capacity, start};
}

void free_block(Header* block) {
  if (block->unaligned != nullptr) {
    ::operator delete(block->unaligned);
  } else {
    ::operator delete(block, std::align_val_t{alignment});
  }
}

[[noreturn]] void refuse_array(std::int64_t count, std::int64_t item_bytes) {
  throw MemoryError(fmt::format("memory: an array of {} items needs {}, which is not available",
                                count, describe_bytes(count * item_bytes)));
}

// The pool is trivially destructible, since a host's static destructors may still call the library.
struct Pool {
  /// A copy of the header spares a search the blocks' own cache lines.
  struct Spare {
    Header* block;
    std::int64_t capacity;
  };

  std::array<Spare, max_pooled_blocks> spares; // The longest idle block comes first.
  std::size_t count;
  std::int64_t bytes;
  bool is_open;
  bool closed;
  bool is_lean;

  Header* remove(std::size_t position) {
    Spare removed = spares[--count];
    for (std::size_t later = count; later-- > position;) {
      std::swap(removed, spares[later]);
    }
    bytes -= removed.capacity;
    return removed.block;
  }

  Header* take(std::int64_t wanted) {
    std::size_t best = count;
    for (std::size_t position = count; position-- > 0;) {
      const std::int64_t capacity = spares[position].capacity;
      if (capacity == wanted) {
        return remove(position);
      }
      if (fits_snugly(capacity, wanted) && (best == count || capacity < spares[best].capacity)) {
        best = position;
      }
    }
    return best == count ? nullptr : remove(best);
  }

  void keep(Header* block) {
    while (count == max_pooled_blocks || bytes + block->capacity > max_pooled_bytes) {
      free_block(remove(0));
    }
    spares[count++] = {block, block->capacity};
    bytes += block->capacity;
  }
};

constinit thread_local Pool pool{};

// In a shared library, the compiler would ask the loader for the address again at each use.
[[gnu::noinline]] Pool& own_pool() { return pool; }

struct PoolCloser {
  ~PoolCloser() {
    while (pool.count > 0) {
      free_block(pool.remove(0));
    }
    pool.closed = true;
  }
};

} // namespace

void trim_pool() noexcept {
  Pool& own = own_pool();
  for (std::size_t position = own.count; own.bytes > max_untrimmed_bytes && position-- > 0;) {
    if (own.spares[position].capacity > max_untrimmed_bytes) {
      free_block(own.remove(position));
    }
  }
}

LeanPool::LeanPool() noexcept : was_lean_(std::exchange(own_pool().is_lean, true)) {}

LeanPool::~LeanPool() { own_pool().is_lean = was_lean_; }

std::int64_t checked_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    throw LimitError(fmt::format("a size of {} x {} outgrows 64 bits", a, b));
  }
  return product;
}

std::int64_t checked_sum(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    throw LimitError(fmt::format("a size of {} + {} outgrows 64 bits", a, b));
  }
  return sum;
}

void* allocate(std::int64_t count, std::int64_t item_bytes, Source source) {
  std::int64_t wanted = 0;
  if (count < 0 || __builtin_mul_overflow(count, item_bytes, &wanted) || wanted > max_block_bytes) {
    throw LimitError(fmt::format("an array of {} items of {} bytes outgrows the address space; "
                                 "use a format with no dense level of that extent",
                                 static_cast<std::uint64_t>(count), item_bytes));
  }
  const std::int64_t bytes = whole_lines(wanted);
  Header* block = source == Source::pool ? own_pool().take(bytes) : nullptr;
  if (block == nullptr) {
    const bool is_lean = own_pool().is_lean;
    if (is_lean && bytes > max_untrimmed_bytes) {
      trim_pool();
    }
    try {
      block = new_block(bytes, is_lean);
    } catch (const std::bad_alloc&) {
      refuse_array(count, item_bytes);
    }
    prefer_huge_pages(block, bytes);
  }
  return block + 1;
}

void* allocate_backed(std::int64_t count, std::int64_t item_bytes, Source source) {
  // Beside the page faults of an array that no pool keeps, asking the system costs nothing.
  std::int64_t bytes = 0;
  if (!__builtin_mul_overflow(count, item_bytes, &bytes) && bytes > max_pooled_bytes &&
      bytes <= max_block_bytes && bytes > touchable_bytes()) {
    refuse_array(count, item_bytes);
  }
  return allocate(count, item_bytes, source);
}

std::string describe_bytes(std::int64_t bytes) {
  constexpr double gibibyte = 1U << 30U;
  const double gibibytes = static_cast<double>(bytes) / gibibyte;
  return gibibytes < 1 ? fmt::format("{} bytes", bytes)
                       : fmt::format("{} bytes ({:.1f} GiB)", bytes, gibibytes);
}

void deallocate(const void* block, Source sink) noexcept {
  if (block == nullptr) {
    return;
  }
  Header* header = header_of(block);
  Pool& own = own_pool();
  if (sink == Source::heap || own.closed || header->capacity > max_pooled_bytes) {
    free_block(header);
    return;
  }
  if (!std::exchange(own.is_open, true)) {
    static thread_local const PoolCloser closer;
  }
  own.keep(header);
}

bool is_snug(const void* block, std::int64_t bytes) {
  return block != nullptr && fits_snugly(header_of(block)->capacity, whole_lines(bytes));
}

bool holds(const void* block, const void* address) {
  return block != nullptr &&
         reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(block) <=
             static_cast<std::uintptr_t>(header_of(block)->capacity);
}

} // namespace spardial::detail
