// Divides arrays and segments among tasks. Work is counted in entries of an SpMV.
#pragma once

#include "storage/levels.hpp"
#include "support/threads.hpp"

#include <cstdint>

namespace spardial::detail {

inline int tasks_for(std::int64_t items, double work_per_item) {
  return task_count(work_per_item * static_cast<double>(items), items);
}

/// A task's part of `count` items.
inline PositionRange share_of(std::int64_t count, int task, int tasks) {
  return {count / tasks * task, task + 1 == tasks ? count : count / tasks * (task + 1)};
}

/// A task's segments. An empty segment counts for as much as an entry.
inline PositionRange share_of_segments(IntegerReader offsets, std::int64_t segments, int task,
                                       int tasks) {
  const auto work_before = [&](std::int64_t segment) {
    return offsets[segment] - offsets[0] + segment;
  };
  const auto segment_at = [&](std::int64_t work) {
    PositionRange range{0, segments};
    while (range.begin < range.end) {
      const std::int64_t middle = range.begin + (range.size() / 2);
      range = work_before(middle) < work ? PositionRange{middle + 1, range.end}
                                         : PositionRange{range.begin, middle};
    }
    return range.begin;
  };
  if (tasks == 1) {
    return {0, segments};
  }
  const PositionRange work = share_of(work_before(segments), task, tasks);
  return {segment_at(work.begin), segment_at(work.end)};
}

inline int tasks_for_segments(IntegerReader offsets, std::int64_t segments, double work_per_entry) {
  return task_count(work_per_entry * static_cast<double>(offsets[segments] - offsets[0] + segments),
                    segments);
}

/// Calls `body(range)` for parts of `count` items, on as many threads as they are worth.
template <class Body>
void for_each_share(std::int64_t count, double work_per_item, const Body& body) {
  const int tasks = tasks_for(count, work_per_item);
  run_tasks(tasks, [&](int task) { body(share_of(count, task, tasks)); });
}

/// Calls `body(range of segments)` on as many threads as their entries are worth.
template <class Body>
void for_each_share_of_segments(IntegerReader offsets, std::int64_t segments, double work_per_entry,
                                const Body& body) {
  const int tasks = tasks_for_segments(offsets, segments, work_per_entry);
  run_tasks(tasks, [&](int task) { body(share_of_segments(offsets, segments, task, tasks)); });
}

} // namespace spardial::detail
