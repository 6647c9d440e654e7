#include "planner/push_slices.hpp"

#include "ir/graph/operations.hpp"
#include "planner/guard_shapes.hpp"
#include "planner/lowering/structured_products.hpp"

#include <algorithm>
#include <optional>

namespace spardial::detail {
namespace {

// So few rows of a product cost little memory, however long they are.
constexpr std::int64_t max_few_rows = 64;

// In entries that a slice passes over: a term of a sparse product.
constexpr std::int64_t term_cost = 8;

// It does not look into values that are stored anyway.
template <class Test> bool has_node(Value value, const Test& test) {
  return test(value) ||
         (!value.is(Operation::materialize) && !value.is(Operation::row_top_k) &&
          std::ranges::any_of(value.inputs(), [&](Value input) { return has_node(input, test); }));
}

bool is_product(Value value) {
  const Form form = form_of(value);
  return form == Form::contraction || form == Form::semiring || form == Form::einsum;
}

// Whether each part of a value along a dimension needs only the same part of its inputs.
bool commutes_with_slice(Value value, int dimension) {
  const Subscripts& subscripts = value.type().subscripts;
  switch (form_of(value)) {
  case Form::softmax:
  case Form::top_k:
    return dimension == 0;
  case Form::structure:
    return value.is(Operation::column) && dimension == 0;
  case Form::contraction:
    // A slice of a structured matrix would form it.
    return value.type().is_sparse || !is_structured_product(value) ||
           slices_without_forming(value, dimension);
  case Form::map:
  case Form::einsum:
    return !has_node(value.inputs().back(), [](Value part) {
      return part.is(Operation::coordinate);
    }) && std::ranges::all_of(subscripts.inputs, [&](const std::string& labels) {
      return std::ranges::count(labels, subscripts.output[dimension]) <= 1;
    });
  case Form::permutation:
  case Form::intersection:
  case Form::union_of:
  case Form::extremum:
  case Form::mask:
  case Form::complement:
  case Form::semiring:
  case Form::reduction:
  case Form::statistic:
  case Form::prune:
    return true;
  default:
    return false;
  }
}

// The operand whose pattern a matrix has, if that is stored along `dimension` of the matrix.
std::optional<Value> operand_stored_along(Value matrix, int dimension) {
  if (matrix.is(Operation::operand)) {
    const TensorType type = matrix.stored_type();
    return type.is_sparse() && type.level(0).dimension == dimension ? std::optional(matrix)
                                                                    : std::nullopt;
  }
  if (matrix.is(Operation::transpose)) {
    return operand_stored_along(matrix.input(0), 1 - dimension);
  }
  return form_of(matrix) == Form::intersection && !matrix.is(Operation::hadamard)
             ? operand_stored_along(matrix.input(0), dimension)
             : std::nullopt;
}

class SlicePusher {
public:
  SlicePusher(const TypedGraph& graph, ShapeEnvironment& shapes)
      : graph_(graph.without_nodes()), shapes_(shapes), all_(graph_.add({Operation::all})) {}

  /// `rewrite` gives the image of a node from those of its inputs.
  template <class Rewrite> TypedGraph copy(const TypedGraph& original, const Rewrite& rewrite) {
    std::vector<int> images;
    images.reserve(original.size());
    for (int id = 0; id < original.size(); ++id) {
      images.push_back(rewrite(original[id], images_of_inputs(original[id], images)));
    }
    return std::move(graph_);
  }

  TypedGraph& graph() { return graph_; }
  [[nodiscard]] int all() const { return all_; }

  /// Under a top k even a permutation moves into a product, which would else be stored whole.
  void set_under_top_k(bool is_under) { is_under_top_k_ = is_under; }

  int sliced(Value value, std::vector<int> selectors) {
    std::vector<int> pushed(selectors.size(), all_);
    for (int dimension = 0; dimension < value.rank(); ++dimension) {
      if (can_push(value, dimension, graph_[selectors[dimension]])) {
        std::swap(pushed[dimension], selectors[dimension]);
      }
    }
    for (const int side : {1, 0}) {
      if (is_cheaper_afterwards(value, side, pushed)) {
        std::swap(pushed[side], selectors[side]);
      }
    }
    const int part = chooses_all(pushed) ? value.id() : with_sliced_inputs(value, pushed);
    return chooses_all(selectors) ? part : slice(part, std::move(selectors));
  }

  int slice(int whole, std::vector<int> selectors) {
    selectors.insert(selectors.begin(), whole);
    return graph_.add({Operation::slice}, selectors);
  }

private:
  [[nodiscard]] bool chooses_all(const std::vector<int>& selectors) const {
    return std::ranges::all_of(selectors, [this](int id) { return graph_[id].is(Operation::all); });
  }

  bool can_push(Value value, int dimension, Value selector) {
    if (selector.is(Operation::all) || !commutes_with_slice(value, dimension)) {
      return false;
    }
    // An inner top k is computed once, since loops over panels do not nest.
    if (value.is(Operation::row_top_k) && selector.is(Operation::panel)) {
      return false;
    }
    // A factor of 0 drops the NaNs of the destination only where it meets that itself.
    if (value.is(Operation::scale) && value.input(0).is(Operation::operand) &&
        shapes_.overlap(0, value.input(0).node().parameter) == Overlap::same) {
      return false;
    }
    // A list that is no shorter than the dimension would save nothing.
    return selector.is(Operation::range) || form_of(selector) == Form::selector ||
           value.is(Operation::column) || (is_under_top_k_ && has_node(value, is_product)) ||
           !shapes_.is_at_most(extent_of(value, dimension), extent_of(selector, 0));
  }

  // Choosing columns of CSR reads all of it, of which a few rows of the product need only a little.
  // The same goes for the rows of CSC.
  bool is_cheaper_afterwards(Value product, int side, const std::vector<int>& selectors) {
    if (!(product.is(Operation::product) || product.is(Operation::semiring_product)) ||
        product.rank() != 2 || !product.type().is_sparse || is_structured_product(product) ||
        chooses_all({selectors[0]}) || chooses_all({selectors[1]})) {
      return false;
    }
    const std::optional<Value> operand = operand_stored_along(product.input(side), 1 - side);
    const Value other = product.input(1 - side);
    const Extent chosen = extent_of(graph_[selectors[1 - side]], 0);
    if (!operand || !shapes_.is_at_most(chosen, max_few_rows) ||
        !shapes_.is_at_most(chosen * entries_of(other) * term_cost,
                            extent_of(other, 0) * extent_of(other, 1))) {
      return false;
    }
    // A hub may be a part of each of the rows.
    const int argument = operand->node().parameter;
    return operand->stored_type().is_segmented() &&
           shapes_.layout(argument).packing == Packing::none && !shapes_.has_long_row(argument);
  }

  // The square part of a diagonal matrix whose rows and columns one selector chooses.
  int shorter_diagonal(Value matrix, int selector) {
    std::vector<int> inputs;
    for (const Value input : matrix.inputs()) {
      inputs.push_back(input.id());
    }
    inputs[0] = matrix.is(Operation::diagonal_matrix) ? sliced(matrix.input(0), {selector})
                                                      : shorter_diagonal(matrix.input(0), selector);
    return graph_.add_like(matrix, inputs);
  }

  // A diagonal factor joins its two dimensions, so the other factor takes the whole slice.
  std::optional<int> through_diagonal(Value product, const std::vector<int>& selectors) {
    for (const int side : {0, 1}) {
      if (is_diagonal_of_vector(product.input(side))) {
        std::vector<int> factors(2);
        factors[side] =
            shorter_diagonal(product.input(side), side == 0 ? selectors.front() : selectors.back());
        factors[1 - side] = sliced(product.input(1 - side), selectors);
        return graph_.add_like(product, factors);
      }
    }
    return std::nullopt;
  }

  int with_sliced_inputs(Value value, const std::vector<int>& selectors) {
    if (const std::optional<int> part =
            value.is(Operation::product) ? through_diagonal(value, selectors) : std::nullopt) {
      return *part;
    }
    // A copy, since the graph grows.
    const auto [labels, output] = Subscripts(value.type().subscripts);
    std::vector<int> inputs;
    for (const Value input : value.inputs()) {
      std::vector<int> own(input.rank(), all_);
      const std::string indices = inputs.size() < labels.size() ? labels[inputs.size()] : "";
      for (std::size_t dimension = 0; dimension < indices.size(); ++dimension) {
        const std::size_t place = output.find(indices[dimension]);
        own[dimension] = place == std::string::npos ? all_ : selectors[place];
      }
      inputs.push_back(sliced(input, std::move(own)));
    }
    return graph_.add_like(value, inputs);
  }

  TypedGraph graph_;
  ShapeEnvironment& shapes_;
  int all_;
  bool is_under_top_k_ = false;
};

bool has_operation(const TypedGraph& graph, Operation operation) {
  const std::span<const Node> nodes = graph.graph().nodes;
  return std::ranges::find(nodes, operation, &Node::operation) != nodes.end();
}

std::vector<bool> find_values_under_top_k(const TypedGraph& graph) {
  std::vector<bool> is_under(graph.size());
  for (int id = graph.size() - 1; id >= 0; --id) {
    const Value value = graph[id];
    if (value.is(Operation::row_top_k) || (is_under[id] && !value.is(Operation::materialize))) {
      for (const Value input : value.inputs()) {
        is_under[input.id()] = true;
      }
    }
  }
  return is_under;
}

bool needs_panels(Value matrix, ShapeEnvironment& shapes) {
  const bool is_fused = (matrix.is(Operation::product) || matrix.is(Operation::semiring_product)) &&
                        matrix.type().is_sparse && !is_structured_product(matrix) &&
                        !has_node(matrix.input(0), is_product);
  return !is_fused && has_node(matrix, is_product) && !shapes.is_hypersparse(extent_of(matrix, 0));
}

} // namespace

TypedGraph push_slices(const TypedGraph& graph, ShapeEnvironment& shapes) {
  if (!has_operation(graph, Operation::slice)) {
    return graph;
  }
  SlicePusher pusher(graph, shapes);
  TypedGraph& pushed = pusher.graph();
  const std::vector<bool> is_under_top_k = find_values_under_top_k(graph);
  return pusher.copy(graph, [&](Value value, std::vector<int> in) {
    if (value.is(Operation::slice)) {
      pusher.set_under_top_k(is_under_top_k[value.id()]);
      const int part = pusher.sliced(pushed[in[0]], {in.begin() + 1, in.end()});
      // A column would start to join every column, and a root depends on its destination.
      const bool must_stay_slice =
          pushed[part].is(Operation::column) ||
          (value.id() == graph.stored_value().id() && !pushed[part].is(Operation::slice));
      return must_stay_slice ? pusher.slice(part, std::vector(value.rank(), pusher.all())) : part;
    }
    return pushed.add_like(value, in);
  });
}

TypedGraph slice_into_panels(const TypedGraph& graph, ShapeEnvironment& shapes) {
  if (!has_operation(graph, Operation::row_top_k)) {
    return graph;
  }
  SlicePusher pusher(graph, shapes);
  TypedGraph& pushed = pusher.graph();
  return pusher.copy(graph, [&](Value value, std::vector<int> in) {
    if (value.is(Operation::row_top_k) && needs_panels(value.input(0), shapes)) {
      const int panel = pushed.add({Operation::panel}, {in[0]});
      in[0] = pusher.sliced(pushed[in[0]], {panel, pusher.all()});
    }
    return pushed.add_like(value, in);
  });
}

} // namespace spardial::detail
