#include <spardial/detail/compiled_graph.hpp>

#include "ir/graph/operations.hpp"
#include "planner/passes.hpp"
#include "runtime/explain.hpp"
#include "runtime/fused_statements.hpp"
#include "storage/memory.hpp"
#include "support/settings.hpp"

#include <spardial/detail/foreign.hpp>

#include <algorithm>
#include <map>

namespace spardial::detail {
namespace {

/// A call site, and the slot of each of its arguments.
struct BoundSite {
  CallSite* site = nullptr;
  std::vector<int> slots;
};

struct BoundPart {
  std::optional<ViewStep> view;
  std::vector<BoundSite> statements;
  BoundSite fused;
  std::vector<int> released;
};

/// The tensors of one run: the arguments, and the temporaries and views while they are needed.
class Slots {
public:
  Slots(std::span<const TensorType> types, std::size_t argument_count, std::size_t widest,
        Arguments arguments)
      : types_(types), argument_count_(static_cast<int>(argument_count)), arguments_(arguments),
        list_(widest <= short_list_.size()
                  ? short_list_.data()
                  : (long_list_ = List(static_cast<std::int64_t>(widest))).data()) {
    if (const std::size_t count = types.size() - argument_count; count > 0) {
      temporaries_ = WorkArray<Temporary>(static_cast<std::int64_t>(count));
      std::uninitialized_value_construct_n(temporaries_.data(), count);
    }
  }
  Slots(const Slots&) = delete;
  Slots& operator=(const Slots&) = delete;

  ~Slots() {
    for (int slot = argument_count_; slot < std::ssize(types_); ++slot) {
      release(slot);
    }
  }

  /// Valid until the next call.
  Arguments arguments_of(const BoundSite& call) const {
    std::ranges::transform(call.slots, list_, [this](int slot) { return &(*this)[slot]; });
    return list_;
  }

  void release(int slot) const noexcept {
    if (Temporary& temporary = temporaries_[slot - argument_count_]; !temporary.is_borrowed) {
      recycle(types_[slot], temporary.tensor.head);
      temporary.is_borrowed = true;
    }
  }

  void make_view(const ViewStep& view) const {
    const Descriptor& source = (*this)[view.source];
    Temporary& made = temporaries_[view.slot - argument_count_];
    made.is_borrowed = true;
    if (view.axes.empty()) {
      made.tensor.head = source;
      made.tensor.head.layout = {};
      return;
    }
    made.tensor.head.values = source.values;
    std::ranges::transform(view.axes, made.tensor.axes.begin(), [&](const ViewStep::Axis& axis) {
      return axis.range < 0 ? source.axis(axis.dimension)
                            : Axis{.extent = (*this)[axis.range].axis(0).extent, .stride = 0};
    });
    // Any stride serves a new extent of 1, and the schedules want the last stride to be 1.
    if (Axis& last = made.tensor.axes[view.axes.size() - 1];
        view.axes.back().range >= 0 && last.extent == 1) {
      last.stride = 1;
    }
    complete_dense_view(types_[view.slot], made.tensor.head);
  }

private:
  using List = WorkArray<const Descriptor*>;

  struct Temporary {
    RankedDescriptor<max_rank> tensor;
    /// Whether it has no arrays of its own to give back.
    bool is_borrowed = false;
  };

  const Descriptor& operator[](int slot) const {
    return slot < argument_count_ ? *arguments_[slot]
                                  : temporaries_[slot - argument_count_].tensor.head;
  }

  std::span<const TensorType> types_;
  int argument_count_;
  Arguments arguments_;
  WorkArray<Temporary> temporaries_;
  std::array<const Descriptor*, 32> short_list_;
  List long_list_;
  const Descriptor** list_;
};

void run_part(const BoundPart& part, const Slots& slots) {
  if (part.view) {
    slots.make_view(*part.view);
  } else if (part.fused.site == nullptr ||
             !evaluate_fused(*part.fused.site, slots.arguments_of(part.fused))) {
    for (const BoundSite& statement : part.statements) {
      evaluate(*statement.site, slots.arguments_of(statement));
    }
  }
  for (const int slot : part.released) {
    slots.release(slot);
  }
}

bool is_fresh(const BoundSite& statement) {
  return statement.site->graph.nodes.back().destination == Destination::fresh;
}

} // namespace

class CompiledGraph::Sequence {
public:
  /// `operands` gives the data of those arguments that are known already.
  Sequence(Partition partition, std::size_t argument_count,
           const std::map<int, const Descriptor*>& operands)
      : types_(std::move(partition.types)), argument_count_(argument_count) {
    const auto bind = [&](const Subgraph& subgraph, std::string tags) {
      // Each text has a site of its own, and so its own widths.
      for (const int text : subgraph.texts) {
        tags.append(";").append(operands.contains(text) ? text_of(*operands.at(text)) : "");
      }
      widest_ = std::max(widest_, subgraph.slots.size());
      return BoundSite{&call_site(subgraph.builder.graph(), tags), subgraph.slots};
    };
    for (Part& part : partition.parts) {
      BoundPart& bound = parts_.emplace_back();
      bound.view = std::move(part.view);
      bound.released = std::move(part.released);
      bound.fused = part.fused ? bind(*part.fused, "fused") : BoundSite{};
      for (const Subgraph& statement : part.statements) {
        bound.statements.push_back(bind(statement, ""));
      }
    }
  }

  void run(Arguments arguments) const {
    const Slots slots(types_, argument_count_, widest_, arguments);
    for (const BoundPart& part : parts_) {
      run_part(part, slots);
    }
  }

  [[nodiscard]] std::string explain(Arguments arguments, const ExplainOptions& options) const {
    const Slots slots(types_, argument_count_, widest_, arguments);
    const bool is_on_cpu =
        options.target.empty() ? settings().device == Device::cpu : options.target == "cpu";
    std::string text;
    for (const BoundPart& part : parts_) {
      if (part.view) {
        slots.make_view(*part.view);
      }
      const std::optional<Plan> fused =
          is_on_cpu && part.fused.site != nullptr
              ? plan_fused(part.fused.site->graph, slots.arguments_of(part.fused))
              : std::nullopt;
      text += fused ? explain_on_cpu(*fused, options) : "";
      for (const BoundSite& statement : part.statements) {
        if (!fused) {
          text += detail::explain(statement.site->graph, slots.arguments_of(statement), options);
        }
        const bool is_last =
            &part == &parts_.back() && (fused || &statement == &part.statements.back());
        if (is_fresh(statement) && !is_last) {
          evaluate(*statement.site, slots.arguments_of(statement));
        }
      }
      for (const int slot : part.released) {
        slots.release(slot);
      }
    }
    return text;
  }

private:
  std::vector<TensorType> types_;
  std::size_t argument_count_;
  /// The most arguments that a site has.
  std::size_t widest_ = 0;
  std::vector<BoundPart> parts_;
};

CompiledGraph::CompiledGraph(const TypedGraph& graph) {
  std::map<int, const Descriptor*> operands;
  for (int id = 0; id < graph.size(); ++id) {
    if (graph[id].is(Operation::operand)) {
      operands[graph[id].node().parameter] = graph.type(id).data;
    }
  }
  sequence_ = std::make_shared<Sequence>(plan_parts(graph), graph.graph().types.size(), operands);
}

CompiledGraph::CompiledGraph(const Graph& assignments)
    : sequence_(std::make_shared<Sequence>(partition(assignments, true), assignments.types.size(),
                                           std::map<int, const Descriptor*>{})) {}

void CompiledGraph::run(Arguments arguments) const { sequence_->run(arguments); }

std::string CompiledGraph::explain(Arguments arguments, const ExplainOptions& options) const {
  return sequence_->explain(arguments, options);
}

const CompiledGraph& compiled_graph(OnePassSite& site) {
  const CompiledGraph* known = site.compiled.load(std::memory_order_acquire);
  if (known == nullptr) {
    auto made = std::make_unique<const CompiledGraph>(site.graph);
    if (site.compiled.compare_exchange_strong(known, made.get(), std::memory_order_acq_rel)) {
      known = made.release();
    }
  }
  return *known;
}

} // namespace spardial::detail
