#include "planner/push_slices.hpp"

#include "ir/graph/operations.hpp"
#include "planner/lowering/structured_products.hpp"

#include <algorithm>

namespace spardial::detail {
namespace {

template <class Test> bool has_node(Value value, const Test& test) {
  return test(value) ||
         (!value.is(Operation::materialize) &&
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
    return value.type().is_sparse || !is_structured_product(value);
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

  int sliced(Value value, std::vector<int> selectors) {
    std::vector<int> pushed(selectors.size(), all_);
    for (int dimension = 0; dimension < value.rank(); ++dimension) {
      if (can_push(value, dimension, graph_[selectors[dimension]])) {
        std::swap(pushed[dimension], selectors[dimension]);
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
    // A factor of 0 drops the NaNs of the destination only where it meets that itself.
    if (value.is(Operation::scale) && value.input(0).is(Operation::operand) &&
        shapes_.overlap(0, value.input(0).node().parameter) == Overlap::same) {
      return false;
    }
    // A list that is no shorter than the dimension would save nothing.
    return selector.is(Operation::range) || form_of(selector) == Form::selector ||
           value.is(Operation::column) ||
           !shapes_.is_at_most(extent_of(value, dimension), extent_of(selector, 0));
  }

  int with_sliced_inputs(Value value, const std::vector<int>& selectors) {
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
};

bool has_operation(const TypedGraph& graph, Operation operation) {
  const std::span<const Node> nodes = graph.graph().nodes;
  return std::ranges::find(nodes, operation, &Node::operation) != nodes.end();
}

bool needs_panels(Value matrix, ShapeEnvironment& shapes) {
  const bool is_fused = (matrix.is(Operation::product) || matrix.is(Operation::semiring_product)) &&
                        matrix.type().is_sparse && !is_structured_product(matrix) &&
                        !has_node(matrix.input(0), is_product);
  // Loops over panels do not nest.
  return !is_fused && has_node(matrix, is_product) &&
         !has_node(matrix, [](Value part) { return part.is(Operation::row_top_k); }) &&
         !shapes.is_hypersparse(extent_of(matrix, 0));
}

} // namespace

TypedGraph push_slices(const TypedGraph& graph, ShapeEnvironment& shapes) {
  if (!has_operation(graph, Operation::slice)) {
    return graph;
  }
  SlicePusher pusher(graph, shapes);
  TypedGraph& pushed = pusher.graph();
  return pusher.copy(graph, [&](Value value, std::vector<int> in) {
    if (value.is(Operation::slice)) {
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
