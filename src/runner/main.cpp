// Runs the compiler plugin for a library in another process. Standard input is a socket. The first
// message on it says why the plugin cannot be opened, or is empty; then each request gets a reply.
#include "cache/channel.hpp"
#include "ir/plugin_call.hpp"
#include "ir/serialise.hpp"

#include <poll.h>
#include <unistd.h>

#include <cstdio>
#include <exception>
#include <new>

namespace {

using namespace spardial::detail;

// Kernels are compiled in bursts, and LLVM's memory is given back between them.
bool request_arrives() {
  constexpr int idle_milliseconds = 5000;
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return ::poll(&input, 1, idle_milliseconds) > 0;
}

PluginReply answer(const Plugin& plugin, const std::string& question) try {
  auto remote = deserialise<RemoteRequest>(question);
  remote.request.program = remote.program.statements.empty() ? nullptr : &remote.program;
  return plugin.call(remote.request);
} catch (const std::bad_alloc&) {
  throw;
} catch (const std::exception& error) {
  PluginReply reply;
  reply.result.error = error.what();
  return reply;
}

} // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("This program is started by the SparDial library.\n", stderr);
    return 2;
  }
  // A pipe or a lock of the host's must not stay open here after the host has closed it.
  ::closefrom(STDERR_FILENO + 1);
  Plugin plugin;
  const bool is_open = plugin.open(argv[1]);
  if (!send_message(STDIN_FILENO, is_open ? "" : dlerror()) || !is_open) {
    return 1;
  }
  // The first request is certain, even if the host is stopped before it sends it.
  std::optional<std::string> question = receive_message(STDIN_FILENO);
  while (question && send_message(STDIN_FILENO, serialise(answer(plugin, *question))) &&
         request_arrives()) {
    question = receive_message(STDIN_FILENO);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
