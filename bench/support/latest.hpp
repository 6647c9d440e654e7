// Makes inputs on demand, and keeps only the one in use.
#pragma once

#include <functional>
#include <memory>
#include <utility>

namespace bench {

/// A function that gives what `make` made. The result is kept until another such function is
/// called.
template <class T> std::function<const T&()> kept_while_latest(std::function<T()> make) {
  static std::shared_ptr<const T> latest;
  return [make = std::move(make), made = std::make_shared<std::weak_ptr<const T>>()]() -> const T& {
    if (made->expired()) {
      latest.reset(); // First, or two large inputs would be in memory at once.
      latest = std::make_shared<const T>(make());
      *made = latest;
    }
    return *latest;
  };
}

} // namespace bench
