// The graph of operations that every front end hands to the runtime. It is plain data, and holds no
// arrays.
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

/// An operation takes tensors, unless its comment says otherwise. src/ir/graph/operations.cpp has
/// the rules of each.
enum class Operation : std::uint8_t {
  operand,     ///< Argument `parameter`: a tensor, a number, or the text of an einsum.
  range,       ///< Consecutive integers. Argument `parameter` is the first, and has their extent.
  store,       ///< Writes its input to argument `parameter`, and stands for what that then holds.
  materialize, ///< Its input in a temporary of the type `stored_types[parameter]`.
  view,        ///< A dense tensor, then for each dimension a placeholder that names one of the
               ///< tensor's, or a range along which the tensor repeats.
  slice,       ///< A tensor, then a selector for each of its dimensions.
  insert, ///< A dense tensor, a value that takes the place of a slice of it, and the selectors.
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
  sample, ///< A mask over a value that may be a vector, which then joins every row.
  scale_rows,
  scale_cols,
  sddmm,
  einsum,           ///< The text, then tensors, and perhaps a formula in place of their product.
  semiring_product, ///< Two tensors, the formulas of sum and product, then the sum's identity.
  reduce_rows,      ///< Reduces by the node's function: add, max or min.
  reduce_cols,
  reduce_all,
  dot,
  norm,
  diagonal,
  upper_triangle, ///< A matrix, then the number of the first diagonal kept.
  lower_triangle,
  prune, ///< A tensor, then the tolerance.
  row_softmax,
  map,    ///< Tensors, then a formula.
  filter, ///< A tensor, then a formula of its element. It keeps the entries where that is true.
  reduce, ///< A tensor, which keeps its first `parameter` dimensions. Unless it is summed, the
          ///< formula that combines two terms and the identity of that follow.
  sparse_reduce,         ///< A reduce of a sparse tensor that is absent where it has no term.
  forward_substitution,  ///< A matrix, an inverse diagonal and a vector, as in substitution.hpp.
  backward_substitution, ///< A substitution that starts from the last row.
  maximum,               ///< Element-wise, with absent entries as 0.
  minimum,
  hstack,
  vstack,
  block_diagonal,
  kron,
  identity, ///< A range as long as its side. Its elements are bool, as are those of zeros.
  zeros,    ///< A range for each dimension.
  diagonal_matrix,
  with_diagonal, ///< A matrix, then a vector or a number.
  symmetric,
  hermitian,
  column,
  row_count,
  col_count,
  row_mean,
  col_mean,
  row_variance,
  col_variance,
  row_argmax,
  col_argmax,
  row_top_k, ///< A matrix, then a range as long as k.

  // A selector is a range, a dense vector of coordinates, or one of these.
  all,
  mask_positions, ///< The coordinates at which a mask is true, then a range as long as the mask.
  panel,          ///< Some rows of its input, for which the plan repeats its steps.

  // A formula is made of numbers and of these.
  placeholder, ///< Input `parameter` of the formula.
  constant,    ///< The whole number `parameter`. The limits of an int stand for the infinities.
  coordinate,  ///< The element's coordinate along dimension `parameter` of the formula's tensor.
  convert,     ///< A formula, converted to the element type of `stored_types[parameter]`.
  apply,       ///< Formulas, then one whose placeholders stand for them.
  function,
};

/// What a store may do to its argument.
enum class Destination : std::uint8_t {
  view,  ///< Its extents and its pattern must fit the value.
  owner, ///< It may be given new arrays.
  fresh, ///< It is empty, and is given arrays on every call.
};

struct Node {
  Operation operation = Operation::operand;
  int arity = 0;
  Function function = Function::add;
  int parameter = 0;
  Destination destination = Destination::view;
  /// Where the node's inputs start in Graph::inputs.
  int first_input = 0;
};

/// Each node follows its inputs. The stores take effect in order, so an operand sees what earlier
/// stores wrote to its memory.
struct Graph {
  std::span<const Node> nodes;
  std::span<const int> inputs;
  /// The type of each argument.
  std::span<const TensorType> types;
  std::span<const TensorType> stored_types{};
  /// Whether integers keep their operands' type and wrap, also when they are stored. This is for a
  /// front end that follows NumPy's rules itself.
  bool wraps_integers = false;

  [[nodiscard]] constexpr std::span<const int> inputs_of(const Node& node) const {
    return inputs.subspan(static_cast<std::size_t>(node.first_input),
                          static_cast<std::size_t>(node.arity));
  }
};

/// The arguments that a graph stores to are written through these pointers.
using Arguments = const Descriptor* const*;

struct CompiledPlan;
class PlanCache;

/// A graph that is planned as a whole, and the plans made for it so far. Its stores write its first
/// arguments, in order, and its last node is a store. Plans live as long as the process, so a site
/// must too.
struct CallSite {
  Graph graph;
  /// The plans for the CPU, which a warm call reads without a lock.
  std::atomic<CompiledPlan*> plans{nullptr};
  std::atomic<PlanCache*> cache{nullptr};
};

/// Runs a site that has one store.
SPARDIAL_API void evaluate(CallSite& site, Arguments arguments);

/// As evaluate(), where every tensor but those of rank 0 is a DeviceDescriptor in CUDA's memory.
SPARDIAL_API void evaluate_in_cuda_memory(CallSite& site, Arguments arguments);

/// The extent of the value that a graph stores. Throws ShapeError as evaluating it would.
SPARDIAL_API std::int64_t result_extent(const Graph& graph, Arguments arguments, int dimension);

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

/// The plan of a graph that has one store, and the schedule and the IR of each of its kernels. A
/// null `arguments[0]` stands for a new tensor. With a rank of -1, the runtime chooses its format.
SPARDIAL_API std::string explain(const Graph& graph, Arguments arguments,
                                 const ExplainOptions& options = {});

} // namespace spardial::detail
