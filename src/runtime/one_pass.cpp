// Runs each statement's kernel on one block of the vectors before any goes on to the next. The
// blocks do not depend on the threads, so neither do the sums.
#include "runtime/compiled_plan.hpp"
#include "storage/memory.hpp"
#include "support/element_types.hpp"
#include "support/threads.hpp"

#include <spardial/one_pass.hpp>

#include <algorithm>
#include <memory>

namespace spardial::detail {
namespace {

// A block of each of several vectors fits a first-level cache, and dwarfs the call of a kernel.
constexpr std::int64_t block_length = 512;

using Statements = std::span<const PassStatement>;
using VectorDescriptor = RankedDescriptor<1>;

std::span<const TensorType> types_of(const PassStatement& statement) {
  return statement.site->assignment.types;
}

bool works_on_each_element(const Node& node) {
  using enum Operation;
  constexpr std::array operations{operand, add,      subtract, negate,      scale,
                                  divide,  hadamard, map,      placeholder, function};
  return std::ranges::find(operations, node.operation) != operations.end();
}

bool splits_into_blocks(const PassStatement& statement) {
  const std::span<const Node> nodes = statement.site->assignment.nodes;
  const Node& root = nodes.back();
  const bool is_sum = root.operation == Operation::dot ||
                      (root.operation == Operation::reduce_all && root.function == Function::add);
  return std::ranges::all_of(nodes.first(nodes.size() - (is_sum ? 1 : 0)), works_on_each_element) &&
         std::ranges::none_of(types_of(statement), [](const TensorType& type) {
           return type.rank > 1 || type.is_sparse();
         });
}

template <class Visit> void for_each_vector(Statements statements, const Visit& visit) {
  for (const PassStatement& statement : statements) {
    for (std::size_t argument = 0; argument < types_of(statement).size(); ++argument) {
      if (const TensorType& type = types_of(statement)[argument]; type.rank == 1) {
        visit(type, *statement.arguments[argument]);
      }
    }
  }
}

// The length of all vectors, or 0 if they differ or one block could disturb another.
std::int64_t common_length(Statements statements) {
  std::int64_t length = -1;
  for_each_vector(statements, [&](const TensorType& type, const Descriptor& vector) {
    length = length < 0 || length == vector.axis(0).extent ? vector.axis(0).extent : 0;
    for (const PassStatement& writer : statements) {
      const TensorType& written = types_of(writer)[0];
      const Descriptor& destination = *writer.arguments[0];
      const int alike_rank = written.rank == 1 && written.element == type.element ? 1 : -1;
      if (destination.layout.has_repeats ||
          overlap_of(destination, vector, alike_rank) == Overlap::partial) {
        length = 0;
      }
    }
  });
  return length;
}

// These sites have a plan for each mixture of strides and overlaps, which are few.
const CompiledPlan& plan_at(CallSite& site, Arguments arguments) {
  CompiledPlan* newest = site.plans.load(std::memory_order_acquire);
  for (const CompiledPlan* known = newest; known != nullptr;
       known = known->next.load(std::memory_order_acquire)) {
    if (known->plan.guards.hold(arguments)) {
      return *known;
    }
  }
  auto made = std::make_unique<CompiledPlan>(make_plan(site.assignment,
                                                       check_expression(site.assignment, arguments),
                                                       arguments, {.specialises_widths = false}),
                                             site);
  do {
    made->next.store(newest, std::memory_order_relaxed);
  } while (!site.plans.compare_exchange_weak(newest, made.get(), std::memory_order_acq_rel));
  return *made.release();
}

// Null unless one kernel does it all, which then allocates nothing.
KernelEntry kernel_at(CallSite& site, Arguments arguments) {
  const CompiledPlan& plan = plan_at(site, arguments);
  return plan.is_direct && plan.launchers[0].kernel().scratch.bytes == 0
             ? plan.launchers[0].kernel().run
             : nullptr;
}

class BlockPass {
public:
  BlockPass(Statements statements, std::int64_t length)
      : statements_(statements), length_(length), blocks_(((length - 1) / block_length) + 1),
        kernels_(std::ssize(statements)),
        parts_(checked_product(blocks_, widest_number * std::ssize(statements))) {
    for (const PassStatement& statement : statements) {
      argument_count_ += std::ssize(types_of(statement));
    }
  }

  /// Compiles all that the pass needs, so that nothing fails halfway. False unless each statement
  /// is one kernel.
  bool prepare() {
    for (std::int64_t position = 0; position < std::ssize(statements_); ++position) {
      const PassStatement& statement = statements_[position];
      kernels_[position] = kernel_at(*statement.site, statement.arguments);
      if (kernels_[position] == nullptr) {
        return false;
      }
    }
    bool has_totals = true;
    for_each_total([&](KernelEntry total, Arguments) { has_totals &= total != nullptr; });
    return has_totals;
  }

  void run() const {
    const int tasks =
        task_count(static_cast<double>(length_) * static_cast<double>(statements_.size()), blocks_);
    // With room to spare, so that no two tasks write to one cache line.
    const std::int64_t share = argument_count_ + (alignment / std::int64_t{sizeof(void*)});
    const WorkArray<VectorDescriptor> windows(tasks * share);
    const WorkArray<const Descriptor*> lists(tasks * share);
    run_tasks(tasks, [&](int task) {
      open_windows(&windows[task * share], &lists[task * share]);
      for (std::int64_t block = blocks_ * task / tasks; block < blocks_ * (task + 1) / tasks;
           ++block) {
        run_block(block, &windows[task * share], &lists[task * share]);
      }
    });
    for_each_total(
        [](KernelEntry total, Arguments arguments) { total(arguments, 0, 1, nullptr, nullptr); });
  }

private:
  static constexpr std::int64_t widest_number = sizeof(std::complex<double>);

  /// Of a statement that gives a number: one for each block.
  [[nodiscard]] std::byte* parts(std::int64_t position) const {
    return parts_.data() + (position * blocks_ * widest_number);
  }

  template <class Visit> void for_each_total(const Visit& visit) const {
    for (std::int64_t position = 0; position < std::ssize(statements_); ++position) {
      if (const PassStatement& statement = statements_[position]; statement.total != nullptr) {
        const VectorDescriptor vector{{.values = parts(position), .size = blocks_, .layout = {0}},
                                      {Axis{blocks_, 1}}};
        const std::array<const Descriptor*, 2> arguments{statement.arguments[0], &vector.head};
        visit(kernel_at(*statement.total, arguments.data()), arguments.data());
      }
    }
  }

  void open_windows(VectorDescriptor* window, const Descriptor** list) const {
    for (const PassStatement& statement : statements_) {
      for (std::size_t argument = 0; argument < types_of(statement).size(); ++argument) {
        const Descriptor& whole = *statement.arguments[argument];
        const Axis axis = types_of(statement)[argument].rank == 1 ? whole.axis(0) : Axis{};
        *list++ = &std::construct_at(window++, VectorDescriptor{whole, {axis}})->head;
      }
    }
  }

  void run_block(std::int64_t block, VectorDescriptor* window, Arguments list) const {
    const std::int64_t first = block * block_length;
    const std::int64_t count = std::min(block_length, length_ - first);
    for (std::int64_t position = 0; position < std::ssize(statements_); ++position) {
      const PassStatement& statement = statements_[position];
      const std::span<const TensorType> types = types_of(statement);
      for (std::size_t argument = 0; argument < types.size(); ++argument, ++window) {
        const std::int64_t bytes = size_of(types[argument].element);
        if (types[argument].rank == 1) {
          window->head.values = static_cast<std::byte*>(statement.arguments[argument]->values) +
                                (first * window->axes[0].stride * bytes);
          window->axes[0].extent = count;
        } else if (argument == 0) {
          window->head.values = parts(position) + (block * bytes);
        }
      }
      kernels_[position](list, 0, count, nullptr, nullptr);
      list += types.size();
    }
  }

  Statements statements_;
  std::int64_t length_;
  std::int64_t blocks_;
  std::int64_t argument_count_ = 0;
  WorkArray<KernelEntry> kernels_;
  WorkArray<std::byte> parts_;
};

} // namespace

bool run_in_blocks(std::span<const PassStatement> statements) {
  const std::int64_t length =
      std::ranges::all_of(statements, splits_into_blocks) ? common_length(statements) : 0;
  if (length <= block_length) {
    return false;
  }
  BlockPass pass(statements, length);
  if (!pass.prepare()) {
    return false;
  }
  pass.run();
  return true;
}

} // namespace spardial::detail
