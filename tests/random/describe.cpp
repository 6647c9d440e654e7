#include "describe.hpp"

#include "subscripts.hpp"

#include <array>
#include <iomanip>
#include <sstream>
#include <utility>

namespace random_test {
namespace {

constexpr std::size_t max_printed_cells = 200;

constexpr std::array element_names{"bool", "i8",  "u8",   "i16", "u16", "i32", "u32", "i64",
                                   "u64",  "f16", "bf16", "f32", "f64", "c64", "c128"};
constexpr std::array level_names{"dense", "compressed", "repeated", "singleton", "two_of_four"};
constexpr std::array operation_names{"operand",
                                     "range",
                                     "store",
                                     "materialize",
                                     "view",
                                     "slice",
                                     "insert",
                                     "product",
                                     "transpose",
                                     "add",
                                     "subtract",
                                     "negate",
                                     "scale",
                                     "divide",
                                     "hadamard",
                                     "mask",
                                     "mask_complement",
                                     "sample",
                                     "scale_rows",
                                     "scale_cols",
                                     "sddmm",
                                     "einsum",
                                     "semiring_product",
                                     "reduce_rows",
                                     "reduce_cols",
                                     "reduce_all",
                                     "dot",
                                     "norm",
                                     "diagonal",
                                     "triu",
                                     "tril",
                                     "prune",
                                     "row_softmax",
                                     "map",
                                     "filter",
                                     "reduce",
                                     "sparse_reduce",
                                     "forward_substitution",
                                     "backward_substitution",
                                     "maximum",
                                     "minimum",
                                     "hstack",
                                     "vstack",
                                     "block_diagonal",
                                     "kron",
                                     "identity",
                                     "zeros",
                                     "diagonal_matrix",
                                     "with_diagonal",
                                     "symmetric",
                                     "hermitian",
                                     "column",
                                     "row_count",
                                     "col_count",
                                     "row_mean",
                                     "col_mean",
                                     "row_variance",
                                     "col_variance",
                                     "row_argmax",
                                     "col_argmax",
                                     "row_top_k",
                                     "all",
                                     "mask_positions",
                                     "panel"};
constexpr std::array function_names{
    "add",       "subtract", "multiply", "divide", "negate",        "min",        "max",
    "pow",       "sqrt",     "exp",      "log",    "tanh",          "sin",        "cos",
    "abs",       "real",     "imag",     "conj",   "less",          "less_equal", "equal",
    "not_equal", "and",      "or",       "select", "saturating_add"};
constexpr std::array alias_names{"", ", is ", ", has the arrays of ", ", may overlap "};

static_assert(operation_names.size() == static_cast<std::size_t>(Operation::placeholder));
static_assert(function_names.size() == static_cast<std::size_t>(Function::saturating_add) + 1);

const char* name_in(const auto& names, auto value) {
  return names[static_cast<std::size_t>(value)];
}

void print(std::ostream& out, const Expression& node, const Round& round) {
  if (node.leaf == Leaf::tensor) {
    out << operand_name(round.originals[node.index]);
  } else if (node.leaf == Leaf::number) {
    out << describe(Cell(node.number)) << ':' << name_in(element_names, node.element);
  } else if (node.leaf == Leaf::text) {
    out << std::quoted(text_of(node.subscripts));
  } else if (node.leaf != Leaf::none) {
    out << (node.leaf == Leaf::range ? "range" : "list")
        << (node.indices.size() > max_printed_cells ? "(...)" : describe(node.indices));
  } else if (node.operation == Operation::all) {
    out << "all";
  } else if (node.operation == Operation::placeholder) {
    out << '$' << node.index;
  } else {
    out << (node.operation == Operation::function ? name_in(function_names, node.function)
                                                  : name_in(operation_names, node.operation));
    if (node.operation >= Operation::reduce_rows && node.operation <= Operation::reduce_all) {
      out << '<' << name_in(function_names, node.function) << '>';
    }
    const char* separator = "(";
    for (const Expression& child : node.children) {
      out << std::exchange(separator, ", ");
      print(out, child, round);
    }
    out << ')';
  }
}

void print(std::ostream& out, const TensorType& type) {
  out << name_in(element_names, type.element) << " [";
  for (int position = 0; position < type.level_count; ++position) {
    const spardial::Level level = type.level(position);
    out << (position > 0 ? ", " : "") << name_in(level_names, level.kind) << ' ' << level.dimension;
    if (level.part != spardial::LevelPart::whole) {
      out << (level.part == spardial::LevelPart::blocks ? '/' : '%') << level.block;
    }
  }
  out << ']';
  if (type.index != ElementType::i32 || type.offset != ElementType::i32) {
    out << " indices " << name_in(element_names, type.index) << " offsets "
        << name_in(element_names, type.offset);
  }
}

void print(std::ostream& out, const TensorType& type, const Operand& operand) {
  const Placement& placement = operand.placement;
  print(out, type);
  out << ' ' << describe(operand.values.extents) << (placement.is_view ? ", view" : "")
      << (placement.column_major ? ", column-major" : "")
      << (placement.unordered ? ", unordered" : "") << (placement.windowed ? ", windowed" : "");
  if (placement.optimized) {
    out << ", optimized" << (placement.misleading_hint ? " for another rank" : "")
        << (placement.tiled ? ", tiled" : "") << (placement.coded ? ", coded" : "");
  }
  if (placement.step != 1) {
    out << ", step " << placement.step;
  }
  if (placement.line_step != 1 && type.rank == 2) {
    out << ", line step " << placement.line_step;
  }
  if (placement.padding != 0) {
    out << ", padding " << placement.padding;
  }
}

} // namespace

std::string operand_name(std::size_t operand) {
  return operand < 26 ? std::string{static_cast<char>('A' + operand)}
                      : "T" + std::to_string(operand);
}

std::string describe(const Point& point) {
  std::string text = "(";
  for (const std::int64_t coordinate : point) {
    text += (text.size() > 1 ? ", " : "") + std::to_string(coordinate);
  }
  return text + ")";
}

std::string describe(const Cell& cell) {
  if (!cell) {
    return "absent";
  }
  std::ostringstream out;
  out << std::setprecision(cell->error > 0 ? 12 : 20) << cell->value.real();
  if (cell->value.imag() != 0) {
    out << std::showpos << cell->value.imag() << 'i' << std::noshowpos;
  }
  if (cell->error > 0) {
    out << "~" << std::setprecision(1) << cell->error;
  }
  return out.str();
}

std::string describe(const Values& values) {
  if (values.cells.size() > max_printed_cells) {
    return " (too large to print)";
  }
  std::ostringstream out;
  for_each_point(values.extents, [&](const Point& point) {
    out << (point.empty() || point.back() == 0 ? "\n    " : "") << ' ' << std::setw(3)
        << (values[point] ? describe(values[point]) : ".");
  });
  return out.str();
}

std::string describe(const Case& test, std::size_t round_number, bool with_values) {
  const Round& round = test.rounds[round_number];
  const auto data = [&](const Values& values) { return with_values ? describe(values) : ""; };
  std::ostringstream out;
  out << "seed " << test.seed << ", round " << round_number + 1 << ": out = ";
  print(out, round.expression, round);
  for (std::size_t operand = 0; operand < round.operands.size(); ++operand) {
    if (round.originals[operand] == operand) {
      out << "\n  " << operand_name(operand) << ": ";
      print(out, test.operand_types[operand], round.operands[operand]);
      out << data(round.operands[operand].values);
    }
  }
  out << "\n  out, before: ";
  print(out, test.destination_type, round.destination);
  out << (test.owns_destination ? ", owning" : ", must fit") << name_in(alias_names, round.alias);
  if (round.alias != Alias::none) {
    out << operand_name(round.partner);
  }
  if (with_values && round.expected.outcome == Outcome::result) {
    out << "\n  expected:" << describe(round.expected.values);
  }
  out << '\n';
  return out.str();
}

} // namespace random_test
