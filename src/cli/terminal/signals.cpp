#include "signals.hpp"

#include <spardial/detail/files.hpp>

#include <pthread.h>
#include <unistd.h>

#include <csignal>

namespace spardial::cli {
namespace {

detail::UnfinishedFile unfinished_file;
pthread_t writing_thread;

void remove_and_end(int number) {
  // On another thread, the removal could come just before the file is made.
  if (pthread_equal(pthread_self(), writing_thread) == 0) {
    pthread_kill(writing_thread, number);
    return;
  }
  if (unfinished_file.exists) {
    ::unlink(unfinished_file.path.data());
  }
  std::signal(number, SIG_DFL);
  std::raise(number);
}

} // namespace

void clean_up_on_signals() {
  writing_thread = pthread_self();
  detail::serve_command(unfinished_file);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU}) {
    // A signal that nohup or the shell has turned off stays off.
    if (struct sigaction action{};
        ::sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
      action.sa_handler = remove_and_end;
      action.sa_flags = SA_RESTART;
      ::sigaction(number, &action, nullptr);
    }
  }
}

} // namespace spardial::cli
