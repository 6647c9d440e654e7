// Cuts a whole graph at the values that lie in memory. Each part is planned as a call site of its
// own, once the parts before it have run, and so knows the sizes of the temporaries that it reads.
#pragma once

#include <spardial/detail/graph_builder.hpp>

#include <optional>
#include <vector>

namespace spardial::detail {

/// A graph as a call site takes it.
struct Subgraph {
  GraphBuilder builder;
  /// The slot of each of its arguments.
  std::vector<int> slots;
  /// The slots of the texts of its einsums.
  std::vector<int> texts;
};

/// A dense tensor with other strides.
struct ViewStep {
  struct Axis {
    /// The source's dimension, or -1 where the source repeats.
    int dimension = -1;
    /// The slot of the range along which it repeats.
    int range = -1;
  };

  int slot = 0;
  int source = 0;
  std::vector<Axis> axes;
};

/// A view, or some statements.
struct Part {
  std::optional<ViewStep> view;
  std::vector<Subgraph> statements;
  /// All the statements as one graph, if they might share a kernel.
  std::optional<Subgraph> fused;
  /// The temporaries that no later part needs.
  std::vector<int> released;
};

/// The slots are the whole graph's arguments, and then the temporaries and the views.
struct Partition {
  std::vector<TensorType> types;
  std::vector<Part> parts;
};

/// Neighbouring statements are offered for fusion where they share a vector. With `fuses_all` they
/// always are, and so is a lone sum.
Partition partition(const Graph& graph, bool fuses_all);

} // namespace spardial::detail
