// Aligned allocation. Each thread keeps the blocks that its last calls were done with, so that a
// repeated call neither allocates nor touches fresh pages.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace spardial::detail {

inline constexpr std::int64_t alignment = 64;

enum class Source : std::uint8_t {
  heap,
  pool, ///< The thread's spare blocks, or else the heap.
};

/// Multiplies two sizes. Throws LimitError if the product outgrows 63 bits.
std::int64_t checked_product(std::int64_t a, std::int64_t b);

/// Adds two sizes. Throws LimitError if the sum outgrows 63 bits.
std::int64_t checked_sum(std::int64_t a, std::int64_t b);

/// Allocates `count` uninitialised items. Throws LimitError or MemoryError.
void* allocate(std::int64_t count, std::int64_t item_bytes, Source source);

/// Allocates an array that will be written in full. It is refused even if the system would grant
/// it, but kill the process for touching it.
void* allocate_backed(std::int64_t count, std::int64_t item_bytes, Source source);

/// A size for a message, such as "80000000000 bytes (74.5 GiB)".
std::string describe_bytes(std::int64_t bytes);

/// Gives a block, from either source, to `sink`. Null is ignored.
void deallocate(const void* block, Source sink) noexcept;

/// Whether a block has room for this many bytes, and little to spare. Null has none.
bool is_snug(const void* block, std::int64_t bytes);

/// Whether an address lies in a block, or at its end.
bool holds(const void* block, const void* address);

/// An uninitialised array that lasts for part of one call.
template <class T> class WorkArray {
public:
  WorkArray() = default;
  explicit WorkArray(std::int64_t count, Source source = Source::pool)
      : items_(static_cast<T*>(allocate(count, sizeof(T), source)), Return{source}) {}

  [[nodiscard]] T* data() const { return items_.get(); }
  T& operator[](std::int64_t position) const { return items_.get()[position]; }

private:
  struct Return {
    Source sink;
    void operator()(T* items) const noexcept { deallocate(static_cast<const void*>(items), sink); }
  };

  std::unique_ptr<T, Return> items_{nullptr, Return{Source::heap}};
};

} // namespace spardial::detail
