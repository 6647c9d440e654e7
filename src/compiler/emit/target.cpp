#include "compiler/emit/target.hpp"

#include <stdexcept>

namespace spardial::compiler {
namespace {

Target portable() {
#ifdef __x86_64__
  return {"portable", "x86-64", ""};
#else
  Target target{"portable", "generic", ""};
#ifdef __aarch64__
  target.has_fma = true;
#endif
  return target;
#endif
}

Target avx2() {
  Target target{"avx2", "x86-64-v3", "", 32, 16};
  target.has_fma = target.converts_halves = true;
  return target;
}

Target avx512(bool has_fast_gather) {
  Target target{has_fast_gather ? "avx512" : "avx512-no-gather", "x86-64-v4",
                has_fast_gather ? "" : "-fast-gather", 64, 32};
  target.has_fma = target.converts_halves = target.has_masks = true;
  target.has_fast_gather = has_fast_gather;
  return target;
}

} // namespace

// Nothing here may depend on the machine that compiles: stored kernels are keyed by the name alone.
Target find_target(const std::string& name) {
  for (const Target& target : {portable(), avx2(), avx512(false), avx512(true)}) {
    if (target.name == name) {
      return target;
    }
  }
  throw std::runtime_error("the CPU target \"" + name + "\" is unknown");
}

} // namespace spardial::compiler
