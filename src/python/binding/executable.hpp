// A compiled graph as a function of tensors. It runs without Python, on several threads at once.
#pragma once

#include "graph.hpp"

#include <spardial/detail/compiled_graph.hpp>

#include <optional>
#include <string>
#include <vector>

namespace spardial::python {

class Executable {
public:
  using Tensors = std::span<const Tensor* const>;

  /// Computes the nodes `results` from tensors for the nodes `arguments`. Each result has memory of
  /// its own. Throws ValueError if a result depends on an argument that is not listed.
  Executable(const Graph& graph, const std::vector<int>& arguments,
             const std::vector<int>& results);

  [[nodiscard]] std::span<const Type> argument_types() const { return argument_types_; }

  /// Throws TypeError unless the tensors have the types of the arguments.
  void check(Tensors tensors) const;

  /// From now on that result may keep the order of an operand's entries, and their repeats.
  void accept_any_order(std::size_t result) { results_.at(result).accepts_any_order = true; }

  /// From now on check() leaves the extents to the planner. Returns false, and changes nothing, if
  /// the graph has a constant range, which fits only the extents that it was built for.
  bool accept_any_extents() { return accepts_any_extents_ = !pins_extents_; }

  /// Takes tensors of the arguments' types and any extents, and needs no GIL.
  [[nodiscard]] std::vector<Tensor> run(Tensors tensors) const;

  /// Takes checked tensors, and needs no GIL.
  [[nodiscard]] std::string explain(Tensors tensors, detail::Stage stage) const;

private:
  struct Result {
    /// The node that is stored.
    int value = 0;
    Type type;
    /// If the result is a view of what is stored, its axes for Tensor::restrided.
    std::optional<std::vector<int>> axes;
    bool accepts_any_order = false;
  };

  class Call;

  static std::vector<Result> results_of(const Graph& graph, const std::vector<int>& nodes);
  static detail::CompiledGraph compile(const Graph& graph, std::span<const Result> results);

  std::vector<Type> argument_types_;
  /// The place of each argument among those of the graph. The results follow all of those.
  std::vector<int> places_;
  Graph::Constants constants_;
  std::vector<Result> results_;
  detail::CompiledGraph compiled_;
  bool pins_extents_ = false;
  bool accepts_any_extents_ = false;
};

} // namespace spardial::python
