// An assignment as plain data: what every front end hands to the runtime.
#pragma once

#include <spardial/detail/descriptor.hpp>
#include <spardial/detail/export.hpp>
#include <spardial/detail/function.hpp>
#include <spardial/detail/tensor_type.hpp>

#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace spardial::detail {

/// Each takes tensors, unless it says otherwise.
enum class Operation : std::uint8_t {
  operand, ///< The next argument: a tensor, a number, or the text of an einsum.
  product,
  transpose,
  add,
  subtract,
  negate,
  scale,  ///< A tensor, then a number.
  divide, ///< A tensor, then a number.
  hadamard,
  mask,
  mask_complement,
  scale_rows,
  scale_cols,
  sddmm,
  einsum,           ///< The text, then tensors.
  semiring_product, ///< Two tensors, the formulas of sum and product, then the sum's identity.
  reduce_rows,      ///< By the node's function: add, max or min.
  reduce_cols,
  reduce_all,
  dot,
  norm,
  diagonal,
  upper_triangle, ///< A matrix, then the number of the first diagonal kept.
  lower_triangle,
  prune, ///< A tensor, then the tolerance.
  row_softmax,
  map, ///< Tensors, then a formula.

  // A formula is a tree of these two, and of numbers.
  placeholder,
  function,
};

struct Node {
  Operation operation = Operation::operand;
  /// How many of the values before this node it takes.
  int arity = 0;
  Function function = Function::add;
  /// Which of its formula's inputs a placeholder stands for.
  int input = 0;
};

/// `destination = expression`, without the data. Argument 0 is the destination; the operands
/// follow in the order in which they are written.
struct Assignment {
  /// In postfix order.
  std::span<const Node> nodes;
  std::span<const TensorType> types;
  /// Whether the destination may be given new arrays. A view must fit.
  bool owns_destination = false;
  /// Whether integers keep their operands' type and wrap, also when they are stored. This is for a
  /// front end that follows NumPy's rules itself.
  bool wraps_integers = false;
};

using Arguments = const Descriptor* const*;

struct CompiledPlan;
class DevicePlans;

/// One assignment in a program, and the plans made for it so far. Those live as long as the
/// process, so a site may too.
struct CallSite {
  Assignment assignment;
  std::atomic<CompiledPlan*> plans{nullptr};
  std::atomic<DevicePlans*> device_plans{nullptr};
};

/// Carries out the assignment. `arguments[0]` is the address of `destination`.
SPARDIAL_API void evaluate(CallSite& site, Descriptor& destination, Arguments arguments);

/// The same where every tensor but those of rank 0 is a DeviceDescriptor in CUDA's memory.
SPARDIAL_API void evaluate_in_cuda_memory(CallSite& site, Descriptor& destination,
                                          Arguments arguments);

enum class Stage : std::uint8_t { linalg, loops, llvm, assembly };

struct ExplainOptions {
  Stage stage = Stage::linalg;
  /// A value of SPARDIAL_CPU; empty for the one in force.
  std::string_view cpu{};
  /// One of target_names(); empty for that of SPARDIAL_DEVICE.
  std::string_view target{};
  /// One of gpu_names(); empty for the target's usual one.
  std::string_view gpu{};
};

/// The plan of the assignment, and the schedule and the IR of each of its kernels. The destination
/// counts as a new tensor and its argument is not read. With a rank of -1, the runtime chooses its
/// format.
SPARDIAL_API std::string explain(const Assignment& assignment, Arguments arguments,
                                 const ExplainOptions& options = {});

} // namespace spardial::detail
