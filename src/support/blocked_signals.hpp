// A new thread or process inherits its creator's signal mask.
#pragma once

#include <pthread.h>

#include <csignal>
#include <initializer_list>

namespace spardial::detail {

/// Blocks all signals but the given ones on this thread. The destructor restores the mask.
class BlockedSignals {
public:
  explicit BlockedSignals(std::initializer_list<int> spared = {}) {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int signal : spared) {
      sigdelset(&blocked, signal);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }

  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
  sigset_t before_{};
};

} // namespace spardial::detail
