#include "crash_note.hpp"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>

namespace random_test {
namespace {

std::array<char, 64> note{};
std::array<struct sigaction, NSIG> earlier_actions{};

// On return the fault happens again, or abort() carries on, under the earlier action.
void write_note(int signal) {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, note.data(), std::strlen(note.data()));
  sigaction(signal, &earlier_actions[signal], nullptr);
}

} // namespace

void install_crash_note() {
  struct sigaction action{};
  action.sa_handler = write_note;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) {
    sigaction(signal, &action, &earlier_actions[signal]);
  }
}

void note_running_seed(std::uint64_t seed) {
  std::snprintf(note.data(), note.size(), "CRASHED in seed %llu\n",
                static_cast<unsigned long long>(seed));
}

} // namespace random_test
