// Running a graph with any number of stores and temporaries.
#pragma once

#include <spardial/detail/graph.hpp>

#include <atomic>
#include <memory>
#include <string>

namespace spardial::detail {

class TypedGraph;

/// A graph as a sequence of call sites, each of which is planned when its operands first exist. It
/// serves arguments of any extents, and several threads at once.
class SPARDIAL_API CompiledGraph {
public:
  /// Computes a value that is used twice once, and leaves out what no store needs.
  explicit CompiledGraph(const TypedGraph& graph);

  /// For a graph of plain assignments, all of which should share one pass where they can.
  explicit CompiledGraph(const Graph& assignments);

  /// After an exception, the stores before the one that failed have taken effect.
  void run(Arguments arguments) const;

  /// Plans depend on the data, so the temporaries and fresh results that later plans read are also
  /// computed. No other argument is written.
  [[nodiscard]] std::string explain(Arguments arguments, const ExplainOptions& options = {}) const;

private:
  class Sequence;

  std::shared_ptr<const Sequence> sequence_;
};

/// The assignments of one call of in_one_pass in a program.
struct OnePassSite {
  Graph graph;
  std::atomic<const CompiledGraph*> compiled{nullptr};
};

SPARDIAL_API const CompiledGraph& compiled_graph(OnePassSite& site);

} // namespace spardial::detail
