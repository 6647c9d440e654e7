// Threads, counters, and a look at what an expression compiles to.
#pragma once

#include <spardial/detail/export.hpp>
#include <spardial/tensor.hpp>

#include <cstddef>
#include <string>

namespace spardial {

/// Sets the most threads that a call may use, for the whole process. 0 restores the default:
/// SPARDIAL_THREADS, or else OpenMP's. Results do not depend on it. Throws LimitError unless
/// 0 <= count <= 1024.
SPARDIAL_API void set_threads(int count);

/// The most threads that a call from this thread would use.
[[nodiscard]] SPARDIAL_API int threads();

/// Where this process has got its kernels from, since it started.
struct Stats {
  std::size_t compiled = 0;
  std::size_t disk_hits = 0;
  std::size_t precompiled_hits = 0;
  /// Spent loading the compiler and compiling, summed over threads.
  double compile_seconds = 0;
};

[[nodiscard]] SPARDIAL_API Stats stats();

/// How `eval(expression)` would run: the plan, and the schedule and Linalg IR of each kernel.
/// It loads the compiler and runs nothing. The wording is for people, and may change.
template <Operand E> [[nodiscard]] std::string explain(const E& expression) {
  const detail::Call<detail::ValueOf<E>, detail::FormatOf<E>, true, E> call(nullptr, expression);
  return detail::explain(call.assignment, call.arguments());
}

template <Number S> std::string explain(S /*number*/) {
  static_assert(!Number<S>, "spardial: sum, dot, norm, max and min have been evaluated by now; "
                            "explain lazy::sum and its kin");
  return {};
}

} // namespace spardial
