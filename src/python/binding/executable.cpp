#include "executable.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>

namespace spardial::python {
namespace {

using detail::Operation;

// Whether a view only reorders, adds or drops dimensions of a value that the graph computes.
bool restrides_computed_value(detail::Value value) {
  const auto repeats = [](detail::Value axis) {
    return axis.is(Operation::range) && axis.shape()[0] != 1;
  };
  return value.is(Operation::view) && !value.input(0).is(Operation::operand) &&
         std::ranges::none_of(value.inputs(), repeats);
}

} // namespace

// A result that is a view gets its strides after the run, which saves copying it.
std::vector<Executable::Result> Executable::results_of(const Graph& graph,
                                                       const std::vector<int>& nodes) {
  std::vector<Result> results;
  results.reserve(nodes.size());
  for (const int node : nodes) {
    detail::Value value = graph.typed()[node];
    std::vector<int> axes(value.rank());
    std::iota(axes.begin(), axes.end(), 0);
    for (; restrides_computed_value(value); value = value.input(0)) {
      for (int& axis : axes) {
        const bool is_kept = axis >= 0 && value.input(1 + axis).is(Operation::placeholder);
        axis = is_kept ? value.input(1 + axis).node().parameter : -1;
      }
    }
    results.push_back(
        {value.id(), type_of(value), value.id() == node ? std::nullopt : std::optional(axes)});
  }
  return results;
}

detail::CompiledGraph Executable::compile(const Graph& graph, std::span<const Result> results) {
  detail::TypedGraph whole = graph.typed();
  for (const Result& result : results) {
    whole.add({.operation = Operation::store,
               .parameter = whole.add_argument(result.type.stored),
               .destination = detail::Destination::fresh},
              {result.value});
  }
  return detail::CompiledGraph(whole);
}

Executable::Executable(const Graph& graph, const std::vector<int>& arguments,
                       const std::vector<int>& results)
    : constants_(graph.constants()), results_(results_of(graph, results)),
      compiled_(compile(graph, results_)) {
  const auto is_argument = [&](detail::Value value) {
    return (value.is(Operation::operand) || value.is(Operation::range)) &&
           !constants_[value.node().parameter];
  };
  std::vector<bool> is_listed(graph.typed().size());
  for (const int node : arguments) {
    const detail::Value value = graph.typed()[node];
    if (!is_argument(value)) {
      throw std::invalid_argument("executable: a node in the list of arguments is no argument");
    }
    is_listed[node] = true;
    argument_types_.push_back(value.is(Operation::range) ? Tensor::range(0, 0).type()
                                                         : type_of(value));
    places_.push_back(value.node().parameter);
  }
  for (int node = 0; node < graph.typed().size(); ++node) {
    const detail::Value value = graph.typed()[node];
    pins_extents_ |= value.is(Operation::range) && !is_argument(value) && value.shape()[0] != 1;
  }
  for (const int node : graph.ancestors(results)) {
    if (is_argument(graph.typed()[node]) && !is_listed[node]) {
      throw std::invalid_argument("executable: a result needs an argument that is not in the list");
    }
  }
}

void Executable::check(Tensors tensors) const {
  if (tensors.size() != argument_types_.size()) {
    throw nanobind::type_error(fmt::format("executable: it takes {} tensors, not {}",
                                           argument_types_.size(), tensors.size())
                                   .c_str());
  }
  for (std::size_t k = 0; k < tensors.size(); ++k) {
    const Type& given = tensors[k]->type();
    if (accepts_any_extents_ ? given.stored != argument_types_[k].stored
                             : given != argument_types_[k]) {
      throw nanobind::type_error(fmt::format("executable: argument {} is {}, but must be {}", k,
                                             given.describe(), argument_types_[k].describe())
                                     .c_str());
    }
  }
}

// The descriptors of one call, among them those of its results.
class Executable::Call {
public:
  Call(const Executable& executable, Tensors tensors) {
    const std::size_t count = executable.constants_.size() + executable.results_.size();
    if (count > short_list_.size()) {
      long_list_.resize(count);
      list_ = long_list_.data();
    }
    const detail::Descriptor** next = list_;
    for (const std::shared_ptr<const Tensor>& constant : executable.constants_) {
      *next++ = constant ? &constant->descriptor() : nullptr;
    }
    for (std::size_t k = 0; k < tensors.size(); ++k) {
      list_[executable.places_[k]] = &tensors[k]->descriptor();
    }
    results_.reserve(executable.results_.size());
    for (const Result& result : executable.results_) {
      results_.push_back(std::make_shared<OwnedArrays>(result.type.stored));
      detail::Descriptor& fresh = results_.back()->ranked.head;
      fresh.layout.unordered = result.accepts_any_order && result.type.stored.is_sparse();
      *next++ = &fresh;
    }
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  [[nodiscard]] detail::Arguments arguments() const { return list_; }

  [[nodiscard]] const std::shared_ptr<OwnedArrays>& result(std::size_t position) const {
    return results_[position];
  }

private:
  std::array<const detail::Descriptor*, 32> short_list_;
  std::vector<const detail::Descriptor*> long_list_;
  const detail::Descriptor** list_ = short_list_.data();
  std::vector<std::shared_ptr<OwnedArrays>> results_;
};

std::vector<Tensor> Executable::run(Tensors tensors) const {
  const Call call(*this, tensors);
  compiled_.run(call.arguments());
  std::vector<Tensor> made;
  made.reserve(results_.size());
  for (const Result& result : results_) {
    made.push_back(Tensor::result(call.result(made.size())));
    if (result.axes) {
      made.back() = made.back().restrided(*result.axes);
    }
  }
  return made;
}

std::string Executable::explain(Tensors tensors, detail::Stage stage) const {
  const Call call(*this, tensors);
  return compiled_.explain(call.arguments(), {stage});
}

} // namespace spardial::python
