#include "support/fork_guard.hpp"

#include <pthread.h>

namespace spardial::detail {
namespace {

// A waiting fork holds new guards back, or busy threads would starve it.
constexpr pthread_rwlock_t unlocked = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

constinit pthread_rwlock_t forking = unlocked;
constinit thread_local int depth = 0;

// The forking thread counts as guarded, so the host's own fork handlers may call the library.
void before_fork() {
  if (depth++ == 0) {
    pthread_rwlock_wrlock(&forking);
  }
}

void leave() {
  if (--depth == 0) {
    pthread_rwlock_unlock(&forking);
  }
}

// The lock is reset, since the child's thread has a new id and the lock's waiters are gone.
void after_fork_in_child() {
  pthread_rwlock_unlock(&forking); // A host's ThreadSanitizer does not see the reset.
  forking = unlocked;
  if (--depth > 0) {
    pthread_rwlock_rdlock(&forking);
  }
}

[[gnu::constructor]] void guard_forks() { pthread_atfork(before_fork, leave, after_fork_in_child); }

} // namespace

ForkGuard::ForkGuard() {
  if (depth++ == 0) {
    pthread_rwlock_rdlock(&forking);
  }
}

ForkGuard::~ForkGuard() { leave(); }

} // namespace spardial::detail
