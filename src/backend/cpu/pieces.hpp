// Sharing pieces of work among threads.
#pragma once

#include "storage/memory.hpp"
#include "support/threads.hpp"

#include <algorithm>
#include <atomic>
#include <memory>

namespace spardial::detail {

/// Calls `run(task, piece)` once for each piece. Each thread starts on its own pieces, which its
/// cache may hold from the last call, and then helps with the others': equal entries are not equal
/// time, nor are all cores equally free. It throws only before any piece has run.
template <class Run> void share_pieces(int tasks, int pieces, const Run& run) {
  if (tasks == 1) {
    for (int piece = 0; piece < pieces; ++piece) {
      run(0, piece);
    }
    return;
  }
  constexpr int max_helped = 3;
  struct alignas(alignment) Progress {
    std::atomic<int> taken;
  };
  const WorkArray<Progress> progress(tasks);
  std::uninitialized_value_construct_n(progress.data(), tasks);
  run_tasks(tasks, [&](int task) {
    for (int turn = 0; turn < (pieces > tasks ? std::min(tasks, 1 + max_helped) : 1); ++turn) {
      const int owner = (task + turn) % tasks;
      const int first = pieces * owner / tasks;
      const int end = pieces * (owner + 1) / tasks;
      for (int piece = 0;
           (piece = first + progress[owner].taken.fetch_add(1, std::memory_order_relaxed)) < end;) {
        run(task, piece);
      }
    }
  });
}

} // namespace spardial::detail
