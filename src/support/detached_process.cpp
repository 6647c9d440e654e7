#include "support/detached_process.hpp"

#include "support/blocked_signals.hpp"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string_view>
#include <vector>

namespace spardial::detail {

// The C library's other name for clone. Sanitizers take a call by the usual name for a fork, and
// would reset their state in the memory that the two processes share.
extern "C" [[gnu::visibility("default")]] int
clone_process(int (*start)(void*), void* stack, int flags, void* argument, ...) asm("__clone");

namespace {

struct SpawnCall {
  std::array<const char*, 3> arguments{};
  std::vector<char*> environment;
  posix_spawn_file_actions_t files{};
};

int spawn_and_end(void* address) {
  const SpawnCall& call = *static_cast<const SpawnCall*>(address);
  pid_t child = 0;
  return posix_spawn(&child, call.arguments[0], &call.files, nullptr,
                     const_cast<char* const*>(call.arguments.data()), call.environment.data());
}

// A process that runs a new program always signals its parent when it ends. So its parent is a
// go-between, which runs no program, signals nobody, and ends at once.
int spawn_through_go_between(SpawnCall& call, std::vector<char>& stack) {
  // The go-between shares the host's memory, so it must not run the host's handlers.
  const BlockedSignals blocked;
  const pid_t go_between =
      clone_process(spawn_and_end, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &call);
  if (go_between < 0) {
    return errno;
  }
  int status = 0;
  while (::waitpid(go_between, &status, __WALL) < 0 && errno == EINTR) {
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

} // namespace

int start_detached(const std::string& program, const std::string& argument, int input) {
  SpawnCall call;
  call.arguments = {program.c_str(), argument.c_str(), nullptr};
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    // A preloaded library may bring in another LLVM.
    if (!std::string_view(*variable).starts_with("LD_PRELOAD=")) {
      call.environment.push_back(*variable);
    }
  }
  call.environment.push_back(nullptr);
  std::vector<char> stack(std::size_t{64} << 10U);

  posix_spawn_file_actions_init(&call.files);
  int fault = posix_spawn_file_actions_adddup2(&call.files, input, STDIN_FILENO);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO}) {
    if (fault == 0) {
      fault = posix_spawn_file_actions_addopen(&call.files, output, "/dev/null", O_WRONLY, 0);
    }
  }
  if (fault == 0) {
    fault = spawn_through_go_between(call, stack);
  }
  posix_spawn_file_actions_destroy(&call.files);
  return fault;
}

} // namespace spardial::detail
