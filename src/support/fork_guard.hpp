// A fork copies no thread but its own, so a lock that another holds would stay locked in the child.
#pragma once

namespace spardial::detail {

/// A fork waits until no other thread holds a guard. The library takes every lock, initialises
/// every static, and runs the compiler under a guard. Guards nest, and do not exclude each other.
class ForkGuard {
public:
  ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();
};

} // namespace spardial::detail
