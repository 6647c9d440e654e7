// Scenarios of a host's process as a whole: its exit, its loader, its sandbox and its signals.
#include "scenarios.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <thread>
#include <vector>

namespace test {
namespace {

constexpr int cannot_run_here = 77;

void pause_as_told() { ::usleep(std::stoul(std::getenv("PAUSE_MICROSECONDS"))); }

// A new kernel for each of the first few widths, which calls libm.
void checked_sines(int width) {
  const sd::Matrix<double> sines =
      sd::sin(sparse_matrix<sd::CsrMatrix<double>>(4000, 37) * dense_matrix(37, width));
  require_near(sines(30, 0), std::sin(product_element(30, 0, 37)));
}

void exit_on_a_second_thread() {
  std::thread([] {
    pause_as_told();
    std::exit(42);
  }).detach();
  for (int width = 1;; width = (width % 8) + 1) {
    checked_spmm(width);
  }
}

std::atomic<bool> is_in_constructor{false};

// The loader's lock is held all through the constructor, and the other thread fetches first.
void constructor_needs_kernel() {
  const std::jthread fetching([] {
    // A thread's first use of the memory pool registers a destructor, which takes that lock.
    checked_spmm(2);
    const std::jthread loading([] {
      require(::dlopen(std::getenv("CONSTRUCTOR"), RTLD_NOW) != nullptr, "the library is loaded");
    });
    is_in_constructor.wait(false);
    checked_sines(5);
  });
}

/// From here on this process's call fails with EPERM, if its third argument has all these bits.
void forbid(unsigned call, unsigned bits = 0) {
  std::vector<sock_filter> filter{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, bits),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, bits, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0 ||
      ::prctl(PR_SET_SECCOMP, long{SECCOMP_MODE_FILTER}, &program) != 0) {
    std::exit(cannot_run_here);
  }
}

void require_no_written_code() {
  void* page = ::mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(::mprotect(page, 1, PROT_READ | PROT_EXEC) != 0, "written memory cannot become code");
}

void deny_write_execute() {
  // PR_SET_MDWE and PR_MDWE_REFUSE_EXEC_GAIN, which older headers lack.
  if (::prctl(65, 1L, 0L, 0L, 0L) != 0) {
    std::exit(cannot_run_here);
  }
  require_no_written_code();
}

// What systemd does on a kernel without PR_SET_MDWE.
void filter_write_execute() {
  forbid(SYS_mmap, PROT_WRITE | PROT_EXEC);
  forbid(SYS_mprotect, PROT_EXEC);
  forbid(SYS_pkey_mprotect, PROT_EXEC);
  require_no_written_code();
}

void no_files() {
  const rlimit none{0, 0};
  require(::setrlimit(RLIMIT_FSIZE, &none) == 0, "files can be limited");
}

std::atomic<int> alarms{0};
std::atomic<int> ended_children{0};

// The handlers do not restart calls, and the alarm goes to the whole process group.
void storm_of_signals() {
  require(::setpgid(0, 0) == 0, "the host has a group of its own");
  struct sigaction action{};
  action.sa_handler = [](int signal) { ++(signal == SIGCHLD ? ended_children : alarms); };
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGCHLD, &action, nullptr);
  action.sa_handler = [](int /*signal*/) { ::kill(0, SIGINT); };
  ::sigaction(SIGALRM, &action, nullptr);
  const itimerval often{{0, 500}, {0, 500}};
  ::setitimer(ITIMER_REAL, &often, nullptr);
  for (int width = 1; width <= 3; ++width) {
    checked_spmm(width, 3000);
  }
  const itimerval never{};
  ::setitimer(ITIMER_REAL, &never, nullptr);
  require(alarms > 0, "the host's handler ran");
  require(ended_children == 0 && ::waitpid(-1, nullptr, WNOHANG) < 0, "the host sees no child");
}

void waits_for_a_signal() {
  sd::set_threads(3);
  checked_spmm(8, 3000);
  sigset_t wanted;
  sigset_t before;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGTERM);
  ::pthread_sigmask(SIG_BLOCK, &wanted, &before);
  require(sigismember(&before, SIGTERM) == 0, "the caller's mask is as it was");
  ::kill(::getpid(), SIGTERM);
  int signal = 0;
  require(::sigwait(&wanted, &signal) == 0 && signal == SIGTERM, "no worker took the signal");
}

void closes_all_descriptors() {
  checked_spmm(2);
  ::closefrom(STDERR_FILENO + 1);
  std::vector<int> files(8);
  for (int& file : files) {
    file = ::open("own", O_WRONLY | O_CREAT, 0600);
  }
  checked_spmm(3);
  for (const int file : files) {
    require(::lseek(file, 0, SEEK_END) == 0, "the host's file is open and empty");
  }
}

void team_shrinks_and_cannot_regrow() {
  sd::set_threads(8);
  checked_spmm(8, 3000);
  std::atomic<int> members{0};
#pragma omp parallel num_threads(2)
  ++members;
  // LLVM's OpenMP, which may stand in for GCC's, keeps its spare threads.
  const bool ends_threads = ::dlsym(RTLD_DEFAULT, "kmp_get_stacksize_s") == nullptr;
  while (ends_threads &&
         std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}) > members) {
    std::this_thread::yield();
  }
  forbid(SYS_clone);
  forbid(SYS_clone3);
  checked_spmm(8, 3000);
}

} // namespace

Scenarios process_scenarios() {
  return {{"exit-on-a-second-thread", exit_on_a_second_thread},
          {"constructor-needs-kernel", constructor_needs_kernel},
          {"deny-write-execute", deny_write_execute},
          {"filter-write-execute", filter_write_execute},
          {"no-memfd", [] { forbid(SYS_memfd_create); }},
          {"no-programs", [] { forbid(SYS_execve); }},
          {"no-files", no_files},
          {"storm-of-signals", storm_of_signals},
          {"waits-for-a-signal", waits_for_a_signal},
          {"closes-all-descriptors", closes_all_descriptors},
          {"team-cannot-regrow", team_shrinks_and_cannot_regrow}};
}

} // namespace test

/// What the library of constructor.cpp runs as it is loaded.
extern "C" [[gnu::visibility("default")]] void run_in_constructor() {
  test::is_in_constructor = true;
  test::is_in_constructor.notify_one();
  test::pause_as_told();
  test::checked_sines(5);
}
