#include "ir/graph/shape_rules.hpp"
#include "ir/lift/idioms.hpp"
#include "ir/lift/lifter.hpp"
#include "support/element_types.hpp"

#include <spardial/error.hpp>

#include <cmath>

namespace spardial::detail {
namespace {

std::string letters_of(const Loops& loops) {
  constexpr std::string_view letters = "ijklmnopqrstuvwxyzabcdefghABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::string text;
  for (const int loop : loops) {
    shape_rules::check_limit("the operation's number of loops", loop + 1, letters.size());
    text += letters[loop];
  }
  return text;
}

} // namespace

std::optional<LoopOffset> as_offset(const Formula& coordinate) {
  if (coordinate.is(Kind::index)) {
    return LoopOffset{coordinate.id, 0};
  }
  if (coordinate.is(Kind::constant) && std::abs(coordinate.constant) < 0x1p48) {
    return LoopOffset{no_loop, static_cast<std::int64_t>(coordinate.constant)};
  }
  if (!coordinate.is(Function::add) && !coordinate.is(Function::subtract)) {
    return std::nullopt;
  }
  const std::optional<LoopOffset> left = as_offset(coordinate.operands[0]);
  const std::optional<LoopOffset> right = as_offset(coordinate.operands[1]);
  const bool adds = coordinate.is(Function::add);
  if (!left || !right || (right->loop != no_loop && (!adds || left->loop != no_loop))) {
    return std::nullopt;
  }
  return LoopOffset{std::max(left->loop, right->loop),
                    left->distance + (adds ? right->distance : -right->distance)};
}

Lifter::Lifter(const Statement& statement, std::span<const int> tensors, Shape extents,
               BoundGraph& graph, SumSpelling spelling)
    : statement_(statement), tensors_(tensors), extents_(std::move(extents)), graph_(graph),
      spelling_(spelling), order_(statement.result().loops) {
  for (int loop = 0; loop < statement.loop_count(); ++loop) {
    add_missing(order_, {loop});
  }
}

Loops Lifter::free_loops(const Formula& value) const {
  Loops loops = restricted(order_, loops_of(value));
  for_each_node(value, [&](const Formula& node) {
    std::erase_if(loops,
                  [&](int loop) { return node.is(Kind::reduce) && contains(node.loops, loop); });
  });
  return loops;
}

int Lifter::einsum(const std::vector<Lifted>& inputs, const Loops& axes,
                   std::optional<int> formula) {
  std::string text;
  std::vector<int> nodes(1);
  for (const Lifted& input : inputs) {
    text.append(nodes.size() > 1 ? "," : "").append(letters_of(input.axes));
    // A number that is computed here would be computed again for each element.
    const Value value = graph_[input.node];
    const bool is_in_memory = value.is(Operation::operand) || value.is(Operation::materialize);
    nodes.push_back(input.axes.empty() && !is_in_memory ? dense_copy(input) : input.node);
  }
  nodes[0] = graph_.text(text + "->" + letters_of(axes));
  if (formula) {
    nodes.push_back(*formula);
  }
  return graph_.add({Operation::einsum}, nodes);
}

// The formula's placeholders stand for the inputs. A range gives the extent of each further axis.
int Lifter::mapped(std::vector<Lifted> inputs, const Loops& axes, int formula, ElementType type) {
  for (const int loop : axes) {
    const auto has_loop = [loop](const Lifted& input) { return contains(input.axes, loop); };
    if (std::ranges::none_of(inputs, has_loop)) {
      inputs.push_back({graph_.range(0, extents_[loop]), {loop}, ElementType::i64});
    }
  }
  if (inputs.empty()) {
    inputs.push_back({graph_.number(type, 0), {}, type});
  }
  const auto suits_map = [&](const Lifted& input) {
    return axes.size() > 2 ? input.axes == axes : are_same_loops(input.axes, axes);
  };
  if (!std::ranges::all_of(inputs, suits_map)) {
    // An einsum would take a bare number for one more tensor.
    const bool is_bare = form_of(graph_[formula]) != Form::scalar;
    return einsum(inputs, axes,
                  is_bare ? graph_.add_with_type(Operation::convert, formula, {type}) : formula);
  }
  std::vector<int> nodes;
  std::ranges::transform(inputs, std::back_inserter(nodes),
                         [&](const Lifted& input) { return aligned(input, axes); });
  nodes.push_back(formula);
  return graph_.add({Operation::map}, nodes);
}

int Lifter::aligned(const Lifted& value, const Loops& axes) {
  if (value.axes == axes) {
    return value.node;
  }
  if (!covers(axes, value.axes)) {
    throw StructureError("a value varies along a loop that neither the result nor a reduction has");
  }
  if (axes.size() == 2 && value.axes.size() == 2) {
    return graph_.add({Operation::transpose}, {value.node});
  }
  const int element = graph_.add({Operation::placeholder});
  return mapped({value}, axes, graph_.add_with_type(Operation::convert, element, {value.type}),
                value.type);
}

int Lifter::dense_copy(const Lifted& value) {
  std::vector<Level> levels(value.axes.size());
  for (int dimension = 0; dimension < std::ssize(levels); ++dimension) {
    levels[dimension] = level::dense(dimension);
  }
  return graph_.add_with_type(Operation::materialize, value.node,
                              make_tensor_type(value.type, levels));
}

Lifted Lifter::converted(const Lifted& value, ElementType type) {
  const int element = graph_.add({Operation::placeholder});
  const int formula = graph_.add_with_type(Operation::convert, element, {type});
  return {graph_.add({Operation::map}, {value.node, formula}), value.axes, type};
}

// Takes the diagonal along each loop that the value repeats, and drops its axes of extent 1.
Lifted Lifter::restricted_to(const Lifted& value, const Loops& axes) {
  if (value.axes.size() == axes.size()) {
    return value;
  }
  const Lifted kept{einsum({value}, axes), axes, value.type};
  return arithmetic_type(value.type) == value.type ? kept : converted(kept, value.type);
}

Lifted Lifter::load(const Formula& value) {
  return restricted_to({tensors_[value.id], value.loops, value.type}, free_loops(value));
}

Lifted Lifter::gather(const Formula& value) {
  std::vector<int> inputs{tensors_[value.id]};
  Loops axes;
  for (const Formula& coordinate : value.operands) {
    const Loops loops = free_loops(coordinate);
    if (loops.size() > 1) {
      throw StructureError("an index expression of several loops cannot be run");
    }
    // A fixed coordinate gets a loop of its own, of extent 1.
    axes.push_back(loops.empty() ? static_cast<int>(extents_.size()) : loops[0]);
    extents_.resize(extents_.size() + (loops.empty() ? 1 : 0), 1);
    const std::optional<LoopOffset> offset = as_offset(coordinate);
    inputs.push_back(offset ? graph_.range(offset->distance, extents_[axes.back()])
                            : at(densify(coordinate), {axes.back()}));
  }
  return restricted_to({graph_.add({Operation::slice}, inputs), axes, value.type},
                       free_loops(value));
}

Lifted Lifter::dispatch(const Formula& value) {
  switch (value.kind) {
  case Kind::load:
    return load(value);
  case Kind::gather:
    return gather(value);
  case Kind::densify:
    return lift(value.operands[0]);
  case Kind::constant:
    return {graph_.number(value.type, value.constant), {}, value.type};
  case Kind::function:
  case Kind::unite:
    return function(value);
  case Kind::apply:
    return application(value);
  case Kind::without:
    return complement(value);
  case Kind::filter:
    return filtered(value);
  case Kind::reduce:
    return reduction(value);
  default:
    return elementwise(value);
  }
}

Lifted Lifter::lift(const Formula& value) {
  if (const Formula* tensor = operand_of_norm(value);
      tensor != nullptr && free_loops(value).empty()) {
    return {graph_.add({Operation::norm}, {lift(*tensor).node}), {}, value.type};
  }
  Lifted lifted = dispatch(value);
  if (graph_[lifted.node].type().is_sparse && !value.sparse) {
    lifted.node = dense_copy(lifted);
  }
  return lifted;
}

int lift(const Statement& statement, std::span<const int> tensors, const Shape& extents,
         BoundGraph& graph, SumSpelling spelling) {
  // Loads of one node get one number, so that equal values are equal formulas.
  Formula formula = statement.formula;
  for_each_node(formula, [&](Formula& node) {
    if (node.reads_tensor()) {
      node.id = static_cast<int>(std::find(tensors.begin() + 1, tensors.end(), tensors[node.id]) -
                                 tensors.begin());
    }
  });
  Lifter lifter(statement, tensors, extents, graph, spelling);
  return lifter.aligned(lifter.lift(formula), statement.result().loops);
}

} // namespace spardial::detail
