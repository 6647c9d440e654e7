#include "runtime/execute/threads.hpp"

#include "runtime/settings.hpp"

#include <spardial/control.hpp>
#include <spardial/error.hpp>

#include <fmt/core.h>
#include <omp.h>
#include <pthread.h>

#include <atomic>

namespace spardial {
namespace {

constinit std::atomic<int> chosen_threads{0};

// OpenMP's threads do not survive a fork, and a child that waits for them waits for ever.
constinit std::atomic<bool> is_forked_child{false};

[[gnu::constructor]] void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] { is_forked_child.store(true, std::memory_order_relaxed); });
}

} // namespace

void set_threads(int count) {
  if (count < 0 || count > detail::most_threads) {
    throw LimitError(fmt::format("set_threads: the count is {}, but must be from 1 to {}, or 0 for "
                                 "the default",
                                 count, detail::most_threads));
  }
  chosen_threads.store(count, std::memory_order_relaxed);
}

int threads() {
  if (is_forked_child.load(std::memory_order_relaxed) || omp_in_parallel() != 0) {
    return 1;
  }
  int count = chosen_threads.load(std::memory_order_relaxed);
  count = count > 0 ? count : detail::settings().threads;
  return count > 0 ? count : omp_get_max_threads();
}

void detail::run_tasks(int count, void (*run)(const void* context, int task), const void* context) {
  // The team keeps its size when there are fewer tasks, as OpenMP would end the spare threads.
#pragma omp parallel num_threads(threads())
  for (int task = omp_get_thread_num(); task < count; task += omp_get_num_threads()) {
    run(context, task);
  }
}

} // namespace spardial
