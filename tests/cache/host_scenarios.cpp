// Scenarios of a demanding host: its threads, its forks, its exit and its long life.
#include "scenarios.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <latch>
#include <thread>

namespace test {
namespace {

// An exception in one ends the process, which fails the test.
template <class Action> void on_threads(int count, const Action& action) {
  std::latch start(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int thread = 0; thread < count; ++thread) {
    threads.emplace_back([&, thread] {
      start.arrive_and_wait();
      action(thread);
    });
  }
}

void same_expression() {
  on_threads(16, [](int) { checked_spmm(5); });
  require(kernels_fetched() == 1, "16 threads fetch one kernel once");
}

void different_expressions() {
  on_threads(16, [](int thread) { checked_spmm(1 + (thread % 4)); });
  require(kernels_fetched() == 4, "16 threads fetch four kernels once each");
}

// Two files of one kernel's dump are pipes, so its compilation lasts until both have been read.
void others_do_not_wait() {
  const auto drain = [](const char* variable) {
    std::ifstream(std::getenv(variable)).ignore(1 << 30);
  };
  const std::jthread held([] { checked_spmm(5); });
  drain("FIRST_PIPE");
  checked_spmm(3);
  const std::size_t meanwhile = kernels_fetched();
  drain("SECOND_PIPE");
  require(meanwhile == 1, "one kernel came while the other was held");
}

struct ThreadForEachPart : sd::Executor {
  std::atomic<int> max_parts{0};

  [[nodiscard]] int threads() const override { return 3; }

  void run(int parts, Task task) override {
    max_parts = std::max(max_parts.load(), parts);
    on_threads(parts, task);
  }
};

struct FailingHalfway : sd::Executor {
  [[nodiscard]] int threads() const override { return 3; }

  void run(int /*parts*/, Task task) override {
    task(1);
    throw std::bad_alloc();
  }
};

void hosts_executor() {
  constexpr int rows = 3000;
  sd::set_threads(1);
  const sd::Matrix<double> serial = checked_spmm(8, rows);
  ThreadForEachPart executor;
  require(sd::set_executor(&executor) == nullptr, "there was no executor");
  sd::set_threads(2);
  checked_spmm(8, rows);
  require(executor.max_parts == 2, "set_threads limits the executor");
  sd::set_threads(0);
  on_threads(2, [&](int) {
    require(std::ranges::equal(checked_spmm(8, rows).values(), serial.values()), "the bits agree");
  });
  require(executor.max_parts == 3, "the executor's threads were used");
  require(sd::set_executor(nullptr) == &executor, "the executor is handed back");
}

// Their threads share more than operands: counts, scratch and the rows still to do.
void sparse_results_on_executor() {
  sd::set_threads(1); // ThreadSanitizer cannot see into OpenMP.
  const auto A = sparse_matrix<sd::CsrMatrix<double>>(6000, 37);
  const auto B = sparse_matrix<sd::CsrMatrix<double>>(37, 37);
  const auto result = [&] {
    const sd::CsrMatrix<double> product = A * B;
    return sd::CsrMatrix<double>(product + A);
  };
  const sd::CsrMatrix<double> serial = result();
  ThreadForEachPart executor;
  sd::set_executor(&executor);
  sd::set_threads(0);
  const auto check = [&](int /*thread*/) {
    const sd::CsrMatrix<double> shared = result();
    require(std::ranges::equal(shared.indices(), serial.indices()) &&
                std::ranges::equal(shared.values(), serial.values()),
            "the sparse results agree");
  };
  on_threads(2, check);
  FailingHalfway failing;
  sd::set_executor(&failing);
  check(0);
  sd::set_executor(nullptr);
  require(executor.max_parts > 1, "the executor's threads were used");
}

void inside_openmp() {
  int threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : threads)
  {
    checked_spmm(8, 3000);
    threads += sd::threads();
  }
  require(threads == 3 && kernels_fetched() == 1, "an OpenMP team shares one serial kernel");
}

// A sanitizer's allocator may stay locked in the child of a process with other threads.
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
constexpr bool allocator_survives_fork = false;
#else
constexpr bool allocator_survives_fork = true;
#endif

void fork_while_compiling() {
  std::atomic<int> width{0};
  std::jthread compiling([&] {
    while (width < 3) {
      ++width;
      width.notify_one();
      checked_spmm(width);
    }
  });
  std::vector<pid_t> children;
  const auto start_child = [&](int seen) {
    children.push_back(::fork());
    if (children.back() == 0) {
      ::alarm(100);
      if (allocator_survives_fork || !compiling.joinable()) {
        // The kernel that the parent was making, and one of its own.
        checked_spmm(seen);
        checked_spmm(7);
      }
      // At _exit, ThreadSanitizer would report the parent's thread as never joined.
      ::syscall(SYS_exit_group, 0);
    }
  };
  for (int seen = 0; seen < 3;) {
    width.wait(seen);
    seen = width;
    ::usleep(3000);
    start_child(seen);
  }
  // ThreadSanitizer watches only the child of a process with one thread.
  compiling.join();
  start_child(3);
  for (const pid_t child : children) {
    int status = -1;
    require(::waitpid(child, &status, 0) == child && status == 0, "a child got its kernels");
  }
}

struct CompilesAtExit {
  int width;

  // NOLINTNEXTLINE(bugprone-exception-escape): an exception fails the test.
  ~CompilesAtExit() {
    checked_spmm(width);
    std::printf("at_exit_%d=%zu\n", width, kernels_fetched());
  }
};

void static_destructors() {
  static const CompilesAtExit before_the_compiler{1};
  checked_spmm(2);
  static const CompilesAtExit after_the_compiler{3};
  checked_spmm(4);
}

void exit_from_a_thread() {
  static const CompilesAtExit before_the_compiler{1};
  checked_spmm(2);
  std::thread([] { std::exit(0); }).join();
}

void exit_while_compiling() {
  static std::latch started(1);
  std::thread([] {
    for (int width = 1; width <= 8; ++width) {
      checked_spmm(width);
      if (width == 1) {
        started.count_down();
      }
    }
  }).detach();
  started.wait();
  ::usleep(3000);
}

// One call site, whose plan depends on the letters and whose kernel on their order.
void permute(const std::string& letters, const std::string& order) {
  sd::DenseTensor<int, 5> tensor({2, 2, 2, 2, 2});
  for (int k = 0; k < 32; ++k) {
    tensor.values()[k] = k;
  }
  const sd::DenseTensor<int, 5> permuted = sd::einsum(letters + "->" + order, tensor);
  for (int place = 0; place < 5; ++place) {
    require(permuted.values()[16 >> place] == 16 >> letters.find(order[place]), "it is permuted");
  }
}

void new_plans(int first, int count) {
  for (int plan = first; plan < first + count; ++plan) {
    const std::string letters{static_cast<char>('a' + (plan % 10)),
                              static_cast<char>('k' + (plan / 10 % 10)),
                              static_cast<char>('A' + (plan / 100)), 'y', 'z'};
    permute(letters, letters);
  }
}

std::size_t generated_code_bytes() {
  std::size_t bytes = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("r-xp") != line.npos && line.find("spardial-kernel") != line.npos) {
      bytes += std::stoull(line.substr(line.find('-') + 1), nullptr, 16) -
               std::stoull(line, nullptr, 16);
    }
  }
  return bytes;
}

void long_life() {
  new_plans(0, 200);
  const std::size_t heap = ::mallinfo2().uordblks;
  new_plans(200, 2000);
  require(::mallinfo2().uordblks <= heap + 20'000, "2000 more plans take no more memory");

  const std::size_t code = generated_code_bytes();
  for (std::string order = "abcde"; kernels_fetched() < 12; std::ranges::next_permutation(order)) {
    permute("abcde", order);
  }
  require(generated_code_bytes() > code, "new kernels take memory");
  new_plans(200, 64);
  require(generated_code_bytes() == code, "kernels are freed with their plans");
  permute("abcde", "abced");
  require(kernels_fetched() == 13, "a freed kernel comes back");
}

void plans_freed_under_threads() {
  on_threads(4, [](int thread) {
    for (int round = 0; round < 3; ++round) {
      new_plans(40 * thread, 100);
      permute("abcde", round % 2 == 0 ? "edcba" : "badce");
    }
  });
}

// SPARE_MIB is how much more address space the process may take from here on.
void short_of_memory() {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t most = (pages * ::getpagesize()) + (std::stoul(std::getenv("SPARE_MIB")) << 20U);
  const rlimit limit{most, most};
  require(::setrlimit(RLIMIT_AS, &limit) == 0, "memory can be limited");
  sd::set_threads(64);
  checked_spmm(5, 3000);
}

} // namespace

Scenarios host_scenarios() {
  return {{"same-expression", same_expression},
          {"different-expressions", different_expressions},
          {"others-do-not-wait", others_do_not_wait},
          {"executor", hosts_executor},
          {"executor-sparse", sparse_results_on_executor},
          {"openmp", inside_openmp},
          {"fork", fork_while_compiling},
          {"static-destructors", static_destructors},
          {"exit-from-a-thread", exit_from_a_thread},
          {"exit-while-compiling", exit_while_compiling},
          {"short-of-memory", short_of_memory},
          {"long-life", long_life},
          {"plans-freed", plans_freed_under_threads}};
}

} // namespace test
