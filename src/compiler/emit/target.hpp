// What the compiler knows of a machine. Schedules take every choice that depends on one from here.
#pragma once

#include <string>

namespace spardial::compiler {

/// In bytes, on every CPU that is supported.
inline constexpr int cache_line = 64;

struct Target {
  std::string name;
  /// LLVM's names.
  std::string cpu;
  std::string features;

  int vector_bytes = 16;
  int vector_registers = 16;
  bool has_fma = false;
  /// Masked loads and stores cost no more than whole ones.
  bool has_masks = false;
  /// A gather instruction beats loading the elements one by one.
  bool has_fast_gather = false;
  bool converts_halves = false;
  /// On a device, the threads that can exchange values: a warp, or its like. 0 on a CPU.
  int team = 0;
};

/// `name` is host, avx512, avx2 or portable. Throws std::runtime_error for another.
Target find_target(const std::string& name);

} // namespace spardial::compiler
