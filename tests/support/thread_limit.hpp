// A number of threads for the length of a scope.
#pragma once

#include <spardial/control.hpp>

namespace test {

class ThreadLimit {
public:
  explicit ThreadLimit(int count) { spardial::set_threads(count); }
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit() { spardial::set_threads(0); }
};

} // namespace test
