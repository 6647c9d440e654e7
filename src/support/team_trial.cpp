#include "support/team_trial.hpp"

#include "support/settings.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string_view>
#include <thread>

namespace spardial::detail {

// Only LLVM's and Intel's OpenMP have this function, and either may replace GCC's at run time.
extern "C" [[gnu::weak, gnu::visibility("default")]] std::size_t kmp_get_stacksize_s();

namespace {

bool is_llvms_openmp() { return kmp_get_stacksize_s != nullptr; }

// The stack size of OpenMP's workers, or 0 for the system's default.
std::size_t stack_bytes_of_team() {
  if (is_llvms_openmp()) {
    constexpr std::size_t max_added = std::size_t{256} << 10U; // LLVM staggers the stacks.
    return kmp_get_stacksize_s() + max_added;
  }
  const char* text = std::getenv("OMP_STACKSIZE");
  text = text != nullptr ? text : std::getenv("GOMP_STACKSIZE");
  if (text == nullptr) {
    return 0;
  }
  // The text is a number and a unit, which is KiB by default.
  char* rest = nullptr;
  const std::size_t count = std::strtoull(text, &rest, 10);
  const std::size_t unit = std::string_view("bBkKmMgG").find(rest[std::strspn(rest, " ")]);
  return count << (unit == std::string_view::npos ? 10 : unit / 2 * 10);
}

struct Trial {
  std::atomic<int> running{0};
  std::mutex all_started;
};

void* run_trial_worker(void* shared) {
  Trial& trial = *static_cast<Trial*>(shared);
  // LLVM's workers call malloc at once, and the arena that it maps may leave the next no stack.
  void* volatile const block = is_llvms_openmp() ? std::malloc(1) : nullptr;
  ++trial.running;
  const std::lock_guard pass(trial.all_started);
  std::free(block);
  return nullptr;
}

bool can_start_threads(int wanted) {
  std::array<pthread_t, max_threads> started;
  int count = 0;
  Trial trial;
  trial.all_started.lock();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes_of_team()); // A size of 0 changes nothing.
  while (count < wanted &&
         pthread_create(&started[count], &attributes, run_trial_worker, &trial) == 0) {
    ++count;
    while (is_llvms_openmp() && trial.running < count) {
      std::this_thread::yield();
    }
  }
  pthread_attr_destroy(&attributes);
  trial.all_started.unlock();
  for (int thread = 0; thread < count; ++thread) {
    pthread_join(started[thread], nullptr);
  }
  return count == wanted;
}

// GCC's OpenMP ends spare workers whenever a smaller team runs, as the host's own may.
constinit std::atomic<std::int64_t> ended_workers{0};
constinit pthread_key_t worker_key{};
constinit bool has_worker_key = false;

[[gnu::constructor]] void count_ended_workers() {
  has_worker_key = pthread_key_create(&worker_key, [](void* /*mark*/) { ++ended_workers; }) == 0;
}

/// The calling thread's team, as it was when `ended_workers` had that value.
struct KnownTeam {
  int size = 1;
  std::int64_t ended_workers = 0;
};

constinit thread_local KnownTeam known_team;

} // namespace

bool team_must_grow(int size) {
  // The team of an ended worker is not known, so each counts as one of this team's.
  const std::int64_t ended = ended_workers.load(std::memory_order_relaxed);
  const std::int64_t left = known_team.size - (ended - known_team.ended_workers);
  known_team = {static_cast<int>(std::clamp<std::int64_t>(left, 1, size)), ended};
  return size > known_team.size;
}

bool can_grow_team(int size) {
  if (!can_start_threads(size - known_team.size)) {
    return false;
  }
  known_team.size = size;
  return true;
}

void watch_worker() {
  if (has_worker_key && pthread_getspecific(worker_key) == nullptr) {
    pthread_setspecific(worker_key, &ended_workers);
  }
}

} // namespace spardial::detail
