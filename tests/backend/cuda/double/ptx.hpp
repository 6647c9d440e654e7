// An interpreter of PTX, a warp at a time, after NVIDIA's "Parallel Thread Execution ISA".
//
// It has what compilers emit for scalar loops and warp reductions. It has no calls, textures or
// packed arithmetic; `.approx` is computed exactly, and `.ftz` keeps subnormal numbers.
#pragma once

#include <array>
#include <functional>
#include <span>

#include "machine.hpp"

namespace cuda_double::ptx {

inline constexpr int architecture = 90;
inline constexpr unsigned warp_size = 32;

/// A register's bits. Those above its width mean nothing: whoever reads it drops them.
using Word = std::uint64_t;
using Register = std::array<Word, warp_size>;
/// One bit for each lane.
using Mask = std::uint32_t;
using Extent = std::array<unsigned, 3>;

/// Where generic addresses show the memory that is not the device's global memory.
inline constexpr Address local_window = Address{1} << 62U;
inline constexpr Address shared_window = Address{1} << 61U;
inline constexpr Address table_window = Address{1} << 60U;

/// The first registers of every kernel. Each of the first four has an x, a y and a z.
enum Special { tid = 0, ntid = 3, ctaid = 6, nctaid = 9, laneid = 12, sink, special_count };

struct Warp {
  std::vector<Register> registers;
  /// Lane after lane.
  std::vector<std::byte> local;
  std::span<std::byte> shared;
  std::span<std::byte> parameters;
  std::span<std::byte> tables;
};

using Action = std::function<void(Warp&, Mask)>;

enum class Flow { next, branch, exit, barrier, meeting };

struct Instruction {
  std::string text;
  Flow flow = Flow::next;
  Action action;
  /// The register of the predicate, if any.
  int guard = -1;
  bool is_guard_negated = false;
  /// For a branch, where to. For a meeting, the register of the lanes to wait for.
  int argument = 0;
};

struct Parameter {
  std::size_t offset;
  std::size_t bytes;
};

struct Kernel {
  std::vector<Instruction> instructions;
  /// The first value of each register. Constants are registers that nothing writes.
  std::vector<Word> registers;
  std::vector<Parameter> parameters;
  std::size_t parameter_bytes = 0;
  std::size_t local_bytes = 0;
  std::size_t shared_bytes = 0;
  std::vector<std::byte> tables;
  unsigned max_threads = 1024;
  /// Zeros if any block will do.
  Extent required_block{};
};

using Module = std::map<std::string, Kernel>;

/// One register, those of `{a, b}` or `a|b`, or the base and offset of `[a+4]`.
struct Operand {
  std::vector<int> registers;
  Word offset = 0;
};

Module parse(std::string_view text);

/// Gives the instruction its flow and action. `words` is its name, split at the dots.
void decode(Instruction& instruction, const std::vector<std::string>& words,
            const std::vector<Operand>& operands);

void launch(const Kernel& kernel, Extent grid, Extent block, void* const* arguments);

} // namespace cuda_double::ptx
