#include "ir/lift/lift_function.hpp"

#include "ir/lift/lift.hpp"
#include "storage/levels.hpp"

#include <spardial/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace spardial::detail {
namespace {

template <class Fault, class... Others>
void relabel_errors(const std::string& place, const std::function<void()>& action) {
  if constexpr (sizeof...(Others) > 0) {
    relabel_errors<Others...>(place, [&] { relabel_errors<Fault>(place, action); });
  } else {
    try {
      action();
    } catch (const Fault& error) {
      throw Fault(place + error.what());
    }
  }
}

class FunctionLifter {
public:
  FunctionLifter(const ImportedFunction& function, const Descriptor* result, Arguments operands)
      : function_(function), result_(result), operands_(operands),
        graph_(function.statements.back().statement.result().type, true),
        uses_(function.arguments.size() + function.statements.size()) {
    for (const ImportedStatement& imported : function.statements) {
      for_each_node(imported.statement.formula, [&](const Formula& node) {
        if (node.reads_tensor()) {
          ++uses_[imported.statement.argument(node.id)];
        }
      });
    }
  }

  void add_argument(const ImportedArgument& argument) {
    const auto value = static_cast<int>(nodes_.size());
    nodes_.push_back(graph_.operand(argument.type, *operands_[value]));
    const auto allows = [](std::int64_t declared, std::int64_t extent) {
      return declared == dynamic_extent || declared == extent;
    };
    if (!std::ranges::equal(argument.extents, shape_of(value), allows)) {
      std::vector<std::string> declared;
      declared.reserve(argument.extents.size());
      for (const std::int64_t extent : argument.extents) {
        declared.push_back(extent == dynamic_extent ? "?" : std::to_string(extent));
      }
      throw ShapeError(fmt::format("{} has the shape {}, but its type says {}", name_of(value),
                                   describe_extents(shape_of(value)), fmt::join(declared, " x ")));
    }
  }

  // A value with one reader is left for the planner to fuse, if it already is as its type says.
  void add_statement(const ImportedStatement& imported) {
    Statement statement = imported.statement;
    const TensorType& type = statement.result().type;
    statement.formula = convert(std::move(statement.formula), type.element);
    const int node = lift_statement(statement, imported);
    const bool is_stored = uses_[nodes_.size()] > 1 || type.rank == 0 || type.is_blocked() ||
                           type.is_sparse() != graph_[node].type().is_sparse;
    nodes_.push_back(is_stored ? graph_.add_with_type(Operation::materialize, node, type) : node);
  }

  void add_result(const ImportedStatement& imported) {
    graph_.store(lift_statement(imported.statement, imported), result_, Destination::owner);
  }

  BoundGraph finish() && { return std::move(graph_); }

private:
  [[nodiscard]] const Shape& shape_of(int value) const { return graph_[nodes_[value]].shape(); }

  [[nodiscard]] std::string name_of(int value) const {
    const int statement = value - static_cast<int>(function_.arguments.size());
    return statement < 0
               ? fmt::format("argument {}", value + 1)
               : fmt::format("the value of line {}", function_.statements[statement].line);
  }

  [[nodiscard]] std::optional<std::int64_t> output_extent(const ImportedExtent& extent) const {
    std::int64_t base = extent.number;
    if (extent.value >= 0) {
      const Shape& shape = shape_of(extent.value);
      base = shape.empty() ? *static_cast<const std::int64_t*>(operands_[extent.value]->values)
                           : shape[extent.number];
    } else if (base == dynamic_extent) {
      return std::nullopt;
    }
    std::int64_t sum = 0;
    if (__builtin_add_overflow(base, extent.offset, &sum) || sum < 0) {
      throw ShapeError(fmt::format("an extent of the output would be {}{}", base,
                                   extent.offset == 0 ? "" : fmt::format("{:+}", extent.offset)));
    }
    return sum;
  }

  [[nodiscard]] Shape loop_extents(const ImportedStatement& imported) const {
    const Statement& statement = imported.statement;
    Shape extents(statement.loop_count(), dynamic_extent);
    std::vector<std::string> sources(extents.size());
    const auto bind = [&](int loop, std::int64_t extent, int dimension, const std::string& name) {
      std::string source = fmt::format("dimension {} of {}", dimension, name);
      if (extents[loop] != dynamic_extent && extents[loop] != extent) {
        throw ShapeError(fmt::format("{} is {} and {} is {}, but one loop indexes both",
                                     sources[loop], extents[loop], source, extent));
      }
      extents[loop] = extent;
      sources[loop] = std::move(source);
    };
    for (int id = 1; id < std::ssize(statement.tensors); ++id) {
      const Access& tensor = statement.tensors[id];
      const int value = statement.argument(id);
      for (int dimension = 0; dimension < tensor.type.rank && !tensor.is_gathered(); ++dimension) {
        bind(tensor.loops[dimension], shape_of(value)[dimension], dimension, name_of(value));
      }
    }
    for (int dimension = 0; dimension < statement.result().type.rank; ++dimension) {
      if (const std::optional<std::int64_t> extent = output_extent(imported.extents[dimension])) {
        bind(statement.result().loops[dimension], *extent, dimension, "the output");
      }
    }
    if (std::ranges::count(extents, dynamic_extent) > 0) {
      throw ShapeError("the extent of one of its loops is not known; give the output a constant "
                       "extent, or a tensor.dim plus or minus a constant");
    }
    return extents;
  }

  int lift_statement(const Statement& statement, const ImportedStatement& imported) {
    std::vector<int> tensors(statement.tensors.size());
    for (int id = 1; id < std::ssize(tensors); ++id) {
      const Access& tensor = statement.tensors[id];
      tensors[id] =
          tensor.is_result ? graph_.operand(tensor.type, *result_) : nodes_[statement.argument(id)];
    }
    return lift(statement, tensors, loop_extents(imported), graph_);
  }

  const ImportedFunction& function_;
  const Descriptor* result_;
  Arguments operands_;
  BoundGraph graph_;
  /// How often each of the function's values is read, and the node of each so far.
  std::vector<int> uses_;
  std::vector<int> nodes_;
};

} // namespace

void at_line(std::string_view label, int line, const std::function<void()>& action) {
  relabel_errors<ShapeError, StructureError, ParseError, LimitError, CompileError, DeviceError>(
      fmt::format("{}:{}: ", label, std::max(line, 1)), action);
}

BoundGraph lift_function(const ImportedFunction& function, std::string_view label,
                         const Descriptor* result, Arguments operands) {
  FunctionLifter lifter(function, result, operands);
  for (const ImportedArgument& argument : function.arguments) {
    at_line(label, argument.line, [&] { lifter.add_argument(argument); });
  }
  for (const ImportedStatement& statement : function.statements) {
    at_line(label, statement.line, [&] {
      &statement == &function.statements.back() ? lifter.add_result(statement)
                                                : lifter.add_statement(statement);
    });
  }
  return std::move(lifter).finish();
}

} // namespace spardial::detail
