// A module that a Python host loads, beside other users of LLVM.
#include "scenarios.hpp"

#include <cstdio>

/// How many kernels have been compiled after a product of this width, or -1 if it is wrong.
extern "C" int compile_spmm(int width) try {
  test::checked_spmm(width);
  return static_cast<int>(sd::stats().compiled);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return -1;
}
