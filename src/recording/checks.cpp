#include "recording/checks.hpp"

#include "ir/graph/operations.hpp"
#include "support/element_types.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>

namespace spardial::detail {
namespace {

/// The part of a graph or of a kernel that a message is about.
struct Subject {
  const char* kind;
  std::int64_t number;

  void require(bool holds, std::string_view fault) const {
    if (!holds) {
      throw ParseError(fmt::format("{} {} {}", kind, number, fault));
    }
  }
};

bool is_below(std::int64_t number, std::size_t count) {
  return number >= 0 && number < static_cast<std::int64_t>(count);
}

void check_type(const TensorType& type, Subject subject) {
  const auto is_index = [](ElementType integer) {
    return is_integer(integer) && size_of(integer) >= 4;
  };
  const auto is_sound = [](Level level) {
    return level.part != LevelPart::whole || level.block == 1;
  };
  subject.require(type.rank >= 0 && type.rank <= type.level_count && is_index(type.index) &&
                      is_index(type.offset) && std::ranges::all_of(type.levels, is_sound) &&
                      covers_each_dimension(type) && has_sound_level_kinds(type),
                  "has a type that no tensor can have");
}

void check_layout(const TensorType& type, Layout layout, Subject subject) {
  const bool is_csr = type.is_segmented() && type.level(0).dimension == 0;
  subject.require((layout.unit_dimension == -1 || is_below(layout.unit_dimension, type.rank)) &&
                      (!layout.windowed || type.is_segmented()) &&
                      (!layout.unordered || type.is_sparse()) &&
                      (layout.packing == Packing::none || (is_csr && !layout.windowed)),
                  "has a layout that does not suit its type");
}

std::size_t arity_of(Function function) {
  const bool is_unary =
      function == Function::negate || (function >= Function::sqrt && function <= Function::conj);
  return function == Function::select ? 3 : (is_unary ? 1 : 2);
}

/// What an operation expects of one of its inputs.
struct Role {
  enum class Kind : std::uint8_t { tensor, argument, text, formula };

  Kind kind = Kind::tensor;
  /// How many placeholders a formula may have, or -1 for those of the formula around it.
  int placeholders = -1;
  bool has_coordinates = false;
};

Role role_of(const Graph& graph, const Node& node, int position) {
  using enum Role::Kind;
  const bool is_last = position + 1 == node.arity;
  const Node& input = graph.nodes[graph.inputs_of(node)[position]];
  switch (rules_of(node.operation).form) {
  case Form::map:
  case Form::filter:
    return is_last ? Role{formula, position, true} : Role{};
  case Form::einsum:
    if (position > 0 && is_last && rules_of(input.operation).form == Form::scalar) {
      return {formula, position - 1, true};
    }
    return {position == 0 ? text : tensor};
  case Form::fold:
    return position == 0 ? Role{} : Role{formula, position == 1 ? 2 : 0};
  case Form::semiring:
    return position < 2 ? Role{} : Role{is_last ? argument : formula, 2};
  case Form::triangle:
  case Form::prune:
    return {is_last ? argument : tensor};
  case Form::scalar:
    return {formula, node.operation == Operation::apply && is_last ? position : -1, true};
  default:
    return {};
  }
}

void check_parameter(const Graph& graph, const Node& node, int results, int earlier_stores,
                     Subject subject) {
  const int number = node.parameter;
  bool is_valid = true;
  switch (node.operation) {
  case Operation::operand:
  case Operation::range:
    is_valid = number >= results && is_below(number, graph.types.size()) &&
               (node.operation == Operation::operand ||
                graph.types[number] == TensorType{ElementType::i64});
    break;
  case Operation::store:
    is_valid = number == earlier_stores && is_below(number, graph.types.size());
    break;
  case Operation::materialize:
  case Operation::convert:
    is_valid = is_below(number, graph.stored_types.size());
    break;
  case Operation::placeholder:
  case Operation::coordinate:
    is_valid = is_below(number, graph.nodes.size() + max_rank);
    break;
  default:
    break;
  }
  subject.require(is_valid, "has a parameter that is out of range");
}

void check_function(const Node& node, Subject subject) {
  const Function function = node.function;
  if (node.operation == Operation::function) {
    subject.require(arity_of(function) == static_cast<std::size_t>(node.arity),
                    "has the wrong number of inputs for its function");
  } else {
    const bool is_extremum = function == Function::min || function == Function::max;
    subject.require(function == Function::add ||
                        (is_extremum && rules_of(node.operation).form == Form::reduction),
                    "has a function that its operation does not take");
  }
}

void check_input(const Graph& graph, const Node& input, Role role, Subject subject) {
  const bool is_number =
      input.operation == Operation::operand && graph.types[input.parameter].rank == 0;
  if (role.kind == Role::Kind::tensor) {
    subject.require(rules_of(input.operation).form != Form::scalar,
                    "has a formula in the place of a tensor");
  } else if (role.kind != Role::Kind::formula) {
    subject.require(is_number && (role.kind == Role::Kind::argument ||
                                  graph.types[input.parameter].element == element_type_of<char>()),
                    "needs an argument that is a number or a text");
  }
}

std::size_t operand_count_of(const Formula& node) {
  switch (node.kind) {
  case Kind::function:
    return arity_of(node.function);
  case Kind::densify:
    return 1;
  case Kind::unite:
  case Kind::without:
  case Kind::filter:
    return 2;
  case Kind::apply:
    return std::max<std::size_t>(node.operands.size(), 2);
  case Kind::reduce:
    return std::clamp<std::size_t>(node.operands.size(), 1, 3);
  case Kind::gather:
    return node.operands.size();
  default:
    return 0;
  }
}

} // namespace

int check_structure(const Graph& graph) {
  const auto is_store = [](const Node& node) { return node.operation == Operation::store; };
  const auto results = static_cast<int>(std::ranges::count_if(graph.nodes, is_store));
  if (graph.nodes.empty() || !is_store(graph.nodes.back())) {
    throw ParseError("a graph must end with a store");
  }
  // The planner visits a value once for each use, unless the value lies in memory.
  const std::size_t max_visits = 4096 + (16 * graph.inputs.size());
  std::vector<std::size_t> visits;
  std::vector<int> placeholders;
  int stores = 0;
  for (const Node& node : graph.nodes) {
    const Subject subject{"node", std::ssize(visits)};
    const OperationRules& rules = rules_of(node.operation);
    subject.require(rules.form != Form::view && node.operation != Operation::panel &&
                        (rules.form != Form::materialize || results == 1),
                    "has an operation that no plan holds");
    subject.require(node.arity >= rules.min_arity && node.arity <= rules.max_arity,
                    "has the wrong number of inputs");
    check_parameter(graph, node, results, stores, subject);
    check_function(node, subject);
    std::size_t own_visits = 1;
    int own_placeholders = node.operation == Operation::placeholder ? node.parameter + 1 : 0;
    for (int position = 0; position < node.arity; ++position) {
      const int input = graph.inputs_of(node)[position];
      subject.require(is_below(input, visits.size()), "has an input that does not come before it");
      const Role role = role_of(graph, node, position);
      check_input(graph, graph.nodes[input], role, subject);
      subject.require(role.placeholders < 0 || placeholders[input] <= role.placeholders,
                      "has a formula with a placeholder that stands for nothing");
      own_placeholders =
          std::max(own_placeholders, role.placeholders < 0 ? placeholders[input] : 0);
      own_visits += visits[input];
    }
    subject.require(own_visits <= max_visits, "uses its inputs too often");
    visits.push_back(is_store(node) || rules.form == Form::materialize ? 1 : own_visits);
    placeholders.push_back(own_placeholders);
    stores += is_store(node) ? 1 : 0;
  }
  return results;
}

void check_arguments(const RecordedGraph& graph, int result_count) {
  if (graph.sizes.size() != graph.arguments.size()) {
    throw ParseError(fmt::format("the graph has {} arguments, but the sizes of {}",
                                 graph.arguments.size(), graph.sizes.size()));
  }
  for (int number = 0; number < std::ssize(graph.stored_types); ++number) {
    check_type(graph.stored_types[number], {"stored type", number});
  }
  for (int number = 0; number < std::ssize(graph.arguments); ++number) {
    const Subject subject{"argument", number};
    const auto& [type, layout, text, overlaps] = graph.arguments[number];
    const bool is_result = number < result_count;
    // The planner chooses the format of a lone result of rank -1.
    if (!is_result || result_count > 1 || type != TensorType{.element = type.element, .rank = -1} ||
        graph.nodes.back().destination != Destination::fresh) {
      check_type(type, subject);
    }
    check_layout(type, layout, subject);
    subject.require(!is_result || layout.packing == Packing::none, "is a result, but is packed");
    subject.require(!is_result || result_count == 1 || !type.is_sparse(),
                    "is sparse, but is one of several results");
    subject.require(overlaps.empty() || std::ssize(overlaps) == result_count,
                    "needs one overlap for each result");
    for (std::size_t result = 0; result < overlaps.size(); ++result) {
      const TensorType& written = graph.arguments[result].type;
      subject.require(
          overlaps[result] != Overlap::same ||
              (!type.is_sparse() && type.rank == written.rank && type.element == written.element),
          "is the same as a result of another type");
    }
    const RecordedSizes& sizes = graph.sizes[number];
    const auto rank = std::ssize(sizes.extents);
    subject.require(is_result ? rank == 0 : (rank == type.rank || (rank == 1 && type.rank == 0)),
                    "has the wrong number of extents");
    subject.require(sizes.entries >= 0 &&
                        std::ranges::all_of(sizes.extents, [](auto extent) { return extent >= 0; }),
                    "has a negative size");
  }
}

void check_values(const TypedGraph& graph) {
  // How many dimensions a formula needs its tensor to have.
  std::vector<int> dimensions(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    const Value value = graph[id];
    const Subject subject{"node", id};
    dimensions[id] = value.is(Operation::coordinate) ? value.node().parameter + 1 : 0;
    for (int position = 0; position < value.node().arity; ++position) {
      const Role role = role_of(graph.graph(), value.node(), position);
      const Value input = value.input(position);
      subject.require(role.kind == Role::Kind::tensor || input.rank() == 0,
                      "has a tensor in the place of a number");
      const bool selects =
          value.is(Operation::slice) ? position > 0 : value.is(Operation::insert) && position > 1;
      subject.require(selects || form_of(input) != Form::selector,
                      "has a selector in the place of a tensor");
      if (form_of(value) == Form::scalar) {
        dimensions[id] = std::max(dimensions[id], dimensions[input.id()]);
      } else {
        subject.require(dimensions[input.id()] <= (role.has_coordinates ? value.rank() : 0),
                        "has a formula with a coordinate that its tensor lacks");
      }
    }
    subject.require(!value.is(Operation::prune) || value.type().is_sparse, "prunes a dense tensor");
  }
}

void check_statement(const Statement& statement) {
  const auto are_loops = [&](const Loops& loops) {
    return std::ranges::all_of(loops,
                               [&](int loop) { return is_below(loop, statement.extents.size()); });
  };
  Subject{"tensor", 0}.require(!statement.tensors.empty(), "is missing");
  for (int id = 0; id < std::ssize(statement.tensors); ++id) {
    const Access& tensor = statement.tensors[id];
    const Subject subject{"tensor", id};
    check_type(tensor.type, subject);
    check_layout(tensor.type, tensor.layout, subject);
    subject.require(tensor.layout.packing != Packing::listed_rows,
                    "has a packing that no kernel reads");
    const bool is_gathered = id > 0 && tensor.loops == Loops(tensor.type.rank, no_loop);
    subject.require(std::ssize(tensor.loops) == tensor.type.rank &&
                        (is_gathered || are_loops(tensor.loops)) &&
                        (id > 0 || tensor.loops == tensor.distinct_loops()),
                    "needs one of the kernel's loops for each dimension");
  }
  for (int loop = 0; loop < statement.loop_count(); ++loop) {
    Subject{"loop", loop}.require(statement.extents[loop] >= dynamic_extent,
                                  "has a negative extent");
  }
  std::int64_t position = 0;
  for_each_node(statement.formula, [&](const Formula& node) {
    const Subject subject{"the formula's node", position++};
    subject.require(!node.is_structural(), "has an operation that no kernel of its release had");
    subject.require(node.operands.size() == operand_count_of(node),
                    "has the wrong number of operands");
    subject.require(are_loops(node.loops) && (!node.is(Kind::index) || are_loops({node.id})) &&
                        (node.is(Kind::load) || node.is(Kind::reduce) != node.loops.empty()),
                    "names a loop that the kernel lacks");
    subject.require(!node.is(Kind::unite) || node.function == Function::add ||
                        node.function == Function::subtract,
                    "is a union, but neither adds nor subtracts");
    subject.require(
        !node.reads_tensor() ||
            (node.id > 0 && is_below(node.id, statement.tensors.size()) &&
             statement.tensors[node.id].loops ==
                 (node.is(Kind::load) ? node.loops : Loops(node.operands.size(), no_loop))),
        "reads a tensor that the kernel lacks");
  });
}

} // namespace spardial::detail
