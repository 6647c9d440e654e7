// A fork copies no thread but its own, so a lock that another holds would stay locked in the child.
#pragma once

namespace spardial::detail {

/// A fork waits until no other thread has one of these. The library takes every lock, first uses
/// every static, and runs the compiler under one. They nest, and do not exclude each other.
class ForkGuard {
public:
  ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();
};

} // namespace spardial::detail
