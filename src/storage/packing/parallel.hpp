// Shares the passes of packing among threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

namespace spardial::detail {

/// Copying or comparing this many bytes takes about as long as one entry of an SpMV.
inline constexpr std::int64_t bytes_per_entry = 32;

using RangeBody = std::function<void(std::int64_t first, std::int64_t last)>;

/// Calls `body(first, last)` for ranges that cover [0, count) once, on as many threads as the
/// entries are worth. The ranges depend on the number of threads, so no result may depend on them.
/// If a call throws, no more are started, and the exception reaches the caller.
void for_each_range(std::int64_t count, std::int64_t entries, const RangeBody& body);

/// Calls `body(item)` for each item in [0, count), as for_each_range would.
template <class Body>
void for_each_item(std::int64_t count, std::int64_t entries, const Body& body) {
  for_each_range(count, entries, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t item = first; item < last; ++item) {
      body(item);
    }
  });
}

/// Whether `holds(item)` for each item in [0, count). The threads stop at the first that fails.
template <class Holds>
bool all_items(std::int64_t count, std::int64_t entries, const Holds& holds) {
  std::atomic<bool> held = true;
  for_each_item(count, entries, [&](std::int64_t item) {
    if (held.load(std::memory_order_relaxed) && !holds(item)) {
      held.store(false, std::memory_order_relaxed);
    }
  });
  return held.load();
}

/// Copies bytes into an array that the library itself has allocated.
void copy_on_threads(const void* to, const void* from, std::int64_t bytes);

/// Whether two arrays, which may overlap, have the same bytes.
bool equal_on_threads(const void* a, const void* b, std::int64_t bytes);

} // namespace spardial::detail
