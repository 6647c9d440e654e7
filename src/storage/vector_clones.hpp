// Loops that are compiled twice, for the baseline and for AVX2, and chosen at run time. AVX-512
// would move data no faster, and slows the clock for the kernel that follows.
#pragma once

namespace spardial::detail {

#ifdef __x86_64__
template <auto Function, class... Arguments>
[[gnu::target("avx2"), gnu::flatten]] auto call_with_avx2(Arguments... arguments) {
  return Function(arguments...);
}
#endif

/// Calls `Function`, compiled for the widest vectors that pay. `Wide` may take its place where they
/// have 32 bytes. Arguments go by value, so that no store in a loop can seem to change them.
template <auto Function, auto Wide = Function, class... Arguments>
auto call_vectorised(Arguments... arguments) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    return call_with_avx2<Wide>(arguments...);
  }
#endif
  return Function(arguments...);
}

} // namespace spardial::detail
