#include "cache/compiler_process.hpp"

#include "cache/channel.hpp"
#include "cache/plugin.hpp"
#include "ir/serialise.hpp"
#include "support/detached_process.hpp"
#include "support/file_descriptor.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>

namespace spardial::detail {
namespace {

[[noreturn]] void refuse_start(const std::string& runner, int cause) {
  throw NoCompiler("the compiler cannot be started: " + runner + ": " +
                   std::generic_category().message(cause));
}

/// The socket to one compiler process. It has no destructor, so it serves during the host's exit.
class RunnerConnection {
public:
  std::mutex in_use;

  /// Returns the compiler's answer, or nothing if there is no process or it has ended.
  std::optional<std::string> ask(const std::string& question) {
    // A forked child leaves the process to its parent.
    if (!is_ready_ || owner_ != ::getpid() || !holds_socket()) {
      return std::nullopt;
    }
    // An exception would leave part of a message unread.
    is_ready_ = false;
    auto answer = send_message(socket_, question) ? receive_message(socket_) : std::nullopt;
    is_ready_ = answer.has_value();
    return answer;
  }

  void restart(const std::string& runner, const std::string& plugin) {
    disconnect();
    connect(runner, plugin);
    const std::optional<std::string> fault = receive_message(socket_);
    if (!fault || !fault->empty()) {
      disconnect();
      throw NoCompiler("the compiler cannot be opened: " +
                       fault.value_or(runner + " ended; it may have run out of memory"));
    }
    is_ready_ = true;
  }

private:
  // A daemon closes all descriptors, and the number may since have gone to one of its files.
  [[nodiscard]] bool holds_socket() const {
    struct stat status{};
    return socket_ >= 0 && ::fstat(socket_, &status) == 0 && S_ISSOCK(status.st_mode) &&
           status.st_ino == inode_;
  }

  void disconnect() {
    if (holds_socket()) {
      ::close(socket_);
    }
    socket_ = -1;
    is_ready_ = false;
  }

  void connect(const std::string& runner, const std::string& plugin) {
    std::array<int, 2> ends{};
    io::FileDescriptor ours;
    io::FileDescriptor theirs;
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0 ||
        !ours.adopt(ends[0]) || !theirs.adopt(ends[1])) {
      refuse_start(runner, errno);
    }
    if (const int fault = start_detached(runner, plugin, theirs.get()); fault != 0) {
      refuse_start(runner, fault);
    }
    theirs.close();
    // A host that has closed its standard output must not print into the socket.
    socket_ = ::fcntl(ours.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    struct stat status{};
    if (socket_ < 0 || ::fstat(socket_, &status) != 0) {
      refuse_start(runner, errno);
    }
    inode_ = status.st_ino;
    owner_ = ::getpid();
  }

  int socket_ = -1;
  ino_t inode_ = 0;
  pid_t owner_ = 0;
  bool is_ready_ = false;
};

// So many threads can compile at once. Each process holds an LLVM, so further threads wait.
constinit std::array<RunnerConnection, 16> runner_connections;

RunnerConnection& lock_a_connection() {
  for (RunnerConnection& connection : runner_connections) {
    if (connection.in_use.try_lock()) {
      return connection;
    }
  }
  RunnerConnection& shared =
      runner_connections[static_cast<std::size_t>(::gettid()) % runner_connections.size()];
  shared.in_use.lock();
  return shared;
}

} // namespace

PluginReply compile_in_another_process(const std::string& runner, const std::string& plugin,
                                       const CompileRequest& request) {
  const std::string question =
      serialise(RemoteRequest{request.program == nullptr ? Program() : *request.program, request});
  RunnerConnection& connection = lock_a_connection();
  const std::lock_guard lock(connection.in_use, std::adopt_lock);
  std::optional<std::string> answer = connection.ask(question);
  if (!answer) {
    connection.restart(runner, plugin);
    answer = connection.ask(question);
  }
  if (!answer) {
    throw CompileError("the compiler's process, " + runner +
                       ", ended without an answer; it may have run out of memory");
  }
  return deserialise<PluginReply>(*answer);
}

} // namespace spardial::detail
