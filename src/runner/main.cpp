// Runs the compiler plugin once, for a library whose own process cannot. Standard input is a file
// that holds the request. The reply, or why there is none, is appended to it.
#include "io/whole_file.hpp"
#include "runtime/program/plugin_call.hpp"
#include "runtime/program/serialise.hpp"

#include <cstdio>
#include <exception>

int main(int argc, char** argv) try {
  using namespace spardial::detail;
  if (argc != 2) {
    std::fputs("This program is started by the SparDial library.\n", stderr);
    return 2;
  }
  auto remote = deserialise<RemoteRequest>(spardial::io::read_rest(STDIN_FILENO).value_or(""));
  remote.request.program = &remote.program;
  Plugin plugin;
  const std::string answer =
      plugin.open(argv[1]) ? serialise(plugin.call(remote.request)) : dlerror();
  return spardial::io::append_all(STDIN_FILENO, answer) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
