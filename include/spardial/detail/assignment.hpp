// An assignment as plain data: what every front end hands to the runtime.
#pragma once

#include <spardial/detail/descriptor.hpp>
#include <spardial/detail/export.hpp>
#include <spardial/format.hpp>

#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace spardial::detail {

enum class Operation : std::uint8_t {
  operand, ///< The next argument.
  product,
  transpose,
  add,
  subtract,
  negate,
  scale,  ///< A tensor, then the scalar that multiplies it.
  divide, ///< A tensor, then the scalar that divides it.
  sddmm,
  einsum,
};

struct Node {
  Operation operation = Operation::operand;
  /// How many of the values before this node it takes.
  int arity = 0;
  /// Of an einsum, in NumPy's notation.
  std::string_view subscripts{};
};

/// `destination = expression`, without the data. Argument 0 is the destination; the operands
/// follow in the order in which they are written.
struct Assignment {
  /// In postfix order.
  std::span<const Node> nodes;
  std::span<const TensorType> types;
  /// Whether the destination may be given new arrays. A view must fit.
  bool owns_destination = false;
};

using Arguments = const Descriptor* const*;

struct CompiledPlan;

/// One assignment in a program, and the plans made for it so far. Those live as long as the
/// process, so a site may too.
struct CallSite {
  Assignment assignment;
  std::atomic<CompiledPlan*> plans{nullptr};
};

/// Carries out the assignment. `arguments[0]` is the address of `destination`.
SPARDIAL_API void evaluate(CallSite& site, Descriptor& destination, Arguments arguments);

enum class Stage : std::uint8_t { linalg, loops, llvm, assembly };

struct ExplainOptions {
  Stage stage = Stage::linalg;
  /// A value of SPARDIAL_CPU; empty for the one in force.
  std::string_view cpu{};
};

/// The plan of the assignment, and the schedule and the IR of each of its kernels. The destination
/// counts as a new tensor, so only its layout is read.
SPARDIAL_API std::string explain(const Assignment& assignment, Arguments arguments,
                                 const ExplainOptions& options = {});

} // namespace spardial::detail
