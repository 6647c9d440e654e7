#include "storage/packing/parallel.hpp"

#include "support/threads.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <exception>

namespace spardial::detail {
namespace {

// Panels differ in their cost, so each thread takes several ranges as it becomes free. The ranges
// are long all the same, since threads that first touch one huge page wait for each other.
constexpr std::int64_t ranges_per_task = 8;

constexpr std::int64_t compared_block_bytes = std::int64_t{1} << 16U;

} // namespace

void for_each_range(std::int64_t count, std::int64_t entries, const RangeBody& body) {
  const int tasks = task_count(static_cast<double>(entries), count);
  if (tasks == 1) {
    if (count > 0) {
      body(0, count);
    }
    return;
  }
  const std::int64_t length = ((count - 1) / (ranges_per_task * tasks)) + 1;
  std::atomic<std::int64_t> next = 0;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  run_tasks(tasks, [&](int /*task*/) {
    try {
      for (std::int64_t first = next.fetch_add(length); first < count && !has_failed;
           first = next.fetch_add(length)) {
        body(first, std::min(first + length, count));
      }
    } catch (...) {
      if (!has_failed.exchange(true)) {
        failure = std::current_exception();
      }
    }
  });
  if (failure) {
    std::rethrow_exception(failure);
  }
}

void copy_on_threads(const void* to, const void* from, std::int64_t bytes) {
  for_each_range(bytes, bytes / bytes_per_entry, [=](std::int64_t first, std::int64_t last) {
    std::memcpy(static_cast<std::byte*>(const_cast<void*>(to)) + first,
                static_cast<const std::byte*>(from) + first,
                static_cast<std::size_t>(last - first));
  });
}

bool equal_on_threads(const void* a, const void* b, std::int64_t bytes) {
  const auto block_is_equal = [=](std::int64_t block) {
    const std::int64_t first = block * compared_block_bytes;
    return std::memcmp(
               static_cast<const std::byte*>(a) + first, static_cast<const std::byte*>(b) + first,
               static_cast<std::size_t>(std::min(compared_block_bytes, bytes - first))) == 0;
  };
  const std::int64_t blocks = (bytes + compared_block_bytes - 1) / compared_block_bytes;
  // Most arrays that differ do so at once, and then no thread is woken.
  return blocks == 0 ||
         (block_is_equal(0) && all_items(blocks - 1, bytes / bytes_per_entry,
                                         [&](auto block) { return block_is_equal(block + 1); }));
}

} // namespace spardial::detail
