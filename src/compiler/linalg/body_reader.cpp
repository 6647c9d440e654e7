#include "compiler/linalg/body_reader.hpp"

#include "compiler/dialect/types.hpp"
#include "compiler/linalg/arithmetic_reader.hpp"
#include "compiler/linalg/unsupported.hpp"
#include "support/element_types.hpp"

#include <mlir/Dialect/Affine/IR/AffineOps.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Dialect/SparseTensor/IR/SparseTensor.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

#include <map>

namespace spardial::compiler {
namespace {

namespace sparse = mlir::sparse_tensor;

using detail::placeholder;

bool is_leaf(const Formula& value) { return value.operands.empty() && !value.sparse; }

// A shared value is a placeholder with a negative number, until an apply binds it.
bool mentions(const Formula& node, int variable) {
  return (node.is(Kind::placeholder) && node.id == variable) ||
         llvm::any_of(node.operands, [&](const Formula& part) { return mentions(part, variable); });
}

// Turns a formula into a body, whose first input is the variable and whose others are its largest
// parts without that.
void abstract(Formula& node, int variable, std::vector<Formula>& inputs) {
  if (node.is(Kind::placeholder) && node.id == variable) {
    node = placeholder(0, node.type);
  } else if (mentions(node, variable)) {
    node.sparse = false;
    for (Formula& part : llvm::drop_end(node.operands, node.is(Kind::apply) ? 1 : 0)) {
      abstract(part, variable, inputs);
    }
  } else if (!node.is(Kind::constant) && !node.is_number()) {
    const Formula input = placeholder(static_cast<int>(inputs.size()), node.type);
    inputs.push_back(std::exchange(node, input));
  }
}

// Whether the result of plain arithmetic is 0, or counts as that, wherever operand k is.
bool keeps_zero(mlir::Operation* op, std::size_t k) {
  using enum Function;
  constexpr std::array functions{multiply, negate, sqrt, tanh, sin,
                                 abs,      real,   imag, conj, logical_and};
  const std::optional<Function> function = function_of(op);
  return function ? llvm::is_contained(functions, *function) || (function == divide && k == 0)
                  : mlir::isa<mlir::CastOpInterface>(op);
}

// Which placeholder a formula passes on, through conversions that narrow nothing. Otherwise -1.
int input_passed_by(const Formula& arm) {
  const auto widens = [](ElementType from, ElementType to) {
    return with_sign(promote(from, to), true) == with_sign(to, true) ||
           with_sign(from, true) == with_sign(to, true);
  };
  if (arm.is_conversion() && widens(arm.operands[0].type, arm.type)) {
    return input_passed_by(arm.operands[0]);
  }
  return arm.is(Kind::placeholder) ? arm.id : -1;
}

// A value, after the conversions that a formula passes its placeholder through.
Formula converted_like(const Formula& arm, Formula value) {
  return arm.is_conversion() ? convert(converted_like(arm.operands[0], std::move(value)), arm.type)
                             : value;
}

} // namespace

/// The values of one block that a value needs, as a tree. Where that would repeat a value, an apply
/// binds it at the smallest part that has all its uses.
class BodyReader::Tree {
public:
  Tree(BodyReader& reader, mlir::Value root) : reader_(reader), block_(root.getParentBlock()) {
    count_uses(root);
    // In the operation's own block a sparse value may meet a union, which no apply can hold.
    if (block_ == reader.body_ && has_sparse_input_) {
      uses_.clear();
    }
  }

  Formula read(mlir::Value root) { return expand(root).formula; }

private:
  struct Part {
    Formula formula;
    /// How often it uses each variable.
    std::map<int, int> uses{};
  };

  struct Variable {
    mlir::Value value;
    Part definition;
  };

  void count_uses(mlir::Value value) {
    if (value.getParentBlock() != block_ || ++uses_[value] > 1) {
      return;
    }
    if (mlir::Operation* op = value.getDefiningOp()) {
      has_sparse_input_ |= mlir::isa<sparse::SparseTensorDialect>(op->getDialect());
      for (const mlir::Value operand : scalar_operands(op)) {
        count_uses(operand);
      }
    } else if (reader_.bindings_.contains(value)) {
      has_sparse_input_ |= reader_.bindings_[value]().sparse;
    }
  }

  static mlir::OperandRange scalar_operands(mlir::Operation* op) {
    return op->getOperands().drop_front(mlir::isa<mlir::tensor::ExtractOp>(op) ? 1 : 0);
  }

  Part expand(mlir::Value value) {
    if (--reader_.budget_ < 0) {
      throw Unsupported(value.getLoc(), "the operation's body is too large");
    }
    if (value.getParentBlock() != block_) {
      return {reader_.read(value)};
    }
    if (uses_.lookup(value) <= 1) {
      return define(value);
    }
    auto known =
        llvm::find_if(variables_, [&](const Variable& other) { return other.value == value; });
    if (known == variables_.end()) {
      Part definition = define(value);
      if (is_leaf(definition.formula) && definition.uses.empty()) {
        return definition;
      }
      known = variables_.insert(variables_.end(), {value, std::move(definition)});
    }
    const auto number = static_cast<int>(known - variables_.begin());
    return {placeholder(-1 - number, known->definition.formula.type), {{number, 1}}};
  }

  Part define(mlir::Value value) {
    mlir::Operation* op = value.getDefiningOp();
    if (op == nullptr) {
      return {reader_.bindings_.contains(value) ? reader_.bindings_[value]()
                                                : reader_.outside_(value, {})};
    }
    Part part;
    std::vector<Formula> operands;
    for (const mlir::Value operand : scalar_operands(op)) {
      Part input = expand(operand);
      add_uses(part, input);
      operands.push_back(std::move(input.formula));
    }
    part.formula = reader_.read_operation(op, std::move(operands));
    // The latest first, since its definition may use the earlier ones.
    for (int number = static_cast<int>(variables_.size()); number-- > 0;) {
      if (part.uses.contains(number) && part.uses[number] == uses_[variables_[number].value]) {
        bind(part, number);
      }
    }
    return part;
  }

  static void add_uses(Part& part, const Part& input) {
    for (const auto& [number, count] : input.uses) {
      part.uses[number] += count;
    }
  }

  void bind(Part& part, int number) {
    const Part& definition = variables_[number].definition;
    std::vector<Formula> inputs{definition.formula};
    abstract(part.formula, -1 - number, inputs);
    part.formula = detail::apply(std::move(part.formula), std::move(inputs));
    part.uses.erase(number);
    add_uses(part, definition);
  }

  BodyReader& reader_;
  mlir::Block* block_;
  bool has_sparse_input_ = false;
  llvm::DenseMap<mlir::Value, int> uses_;
  std::vector<Variable> variables_;
};

Formula BodyReader::read(mlir::Value value) { return Tree(*this, value).read(value); }

Formula BodyReader::read_region(mlir::Region& region, const std::vector<Formula>& arguments) {
  mlir::Block& block = region.front();
  std::vector<bool> is_used(arguments.size());
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    bind(block.getArgument(k), [&, k] {
      is_used[k] = true;
      return arguments[k];
    });
  }
  Formula value = read(block.getTerminator()->getOperand(0));
  for (std::size_t k = arguments.size(); k-- > 0;) {
    bindings_.erase(block.getArgument(k));
    if (!is_used[k] && arguments[k].sparse) {
      value = masked(arguments[k], std::move(value));
    }
  }
  return value;
}

Formula BodyReader::read_affine(mlir::AffineExpr expression, mlir::Location place,
                                const std::vector<Formula>& dimensions) const {
  if (const auto dimension = mlir::dyn_cast<mlir::AffineDimExpr>(expression)) {
    return dimensions[dimension.getPosition()];
  }
  if (const auto number = mlir::dyn_cast<mlir::AffineConstantExpr>(expression)) {
    return detail::constant(static_cast<double>(number.getValue()), ElementType::i64);
  }
  const bool is_sum = expression.getKind() == mlir::AffineExprKind::Add;
  if (!is_sum && expression.getKind() != mlir::AffineExprKind::Mul) {
    throw Unsupported(place,
                      "an index expression with a division, a remainder or a symbol cannot be run");
  }
  const auto both = mlir::cast<mlir::AffineBinaryOpExpr>(expression);
  return call(is_sum ? Function::add : Function::multiply,
              {read_affine(both.getLHS(), place, dimensions),
               read_affine(both.getRHS(), place, dimensions)});
}

Formula BodyReader::read_operation(mlir::Operation* op, std::vector<Formula> in) {
  if (auto index = mlir::dyn_cast<mlir::linalg::IndexOp>(op)) {
    return detail::loop_index(loops_[index.getDim()]);
  }
  if (auto map = mlir::dyn_cast<mlir::affine::AffineApplyOp>(op)) {
    return read_affine(map.getMap().getResult(0), op->getLoc(), in);
  }
  if (auto extract = mlir::dyn_cast<mlir::tensor::ExtractOp>(op)) {
    return outside_(extract.getTensor(), std::move(in));
  }
  if (mlir::isa<sparse::UnaryOp, sparse::BinaryOp, sparse::SelectOp>(op)) {
    return read_semiring_operation(op, std::move(in));
  }
  // Inside a region of sparse_tensor's, all values are present.
  if (op->getBlock() != body_) {
    return read_arithmetic(op, std::move(in));
  }
  const std::optional<Function> function = function_of(op);
  const bool unites = (function == Function::add || function == Function::subtract) &&
                      llvm::all_of(in, [](const Formula& operand) { return operand.sparse; });
  for (std::size_t k = 0; k < in.size() && !unites; ++k) {
    in[k] = keeps_zero(op, k) ? std::move(in[k]) : densify(std::move(in[k]));
  }
  if (!unites) {
    return read_arithmetic(op, std::move(in));
  }
  const ElementType type = in[0].type;
  return with_width_of(unite(*function, std::move(in[0]), std::move(in[1])), type);
}

Formula BodyReader::read_semiring_operation(mlir::Operation* op, std::vector<Formula> in) {
  if (auto select = mlir::dyn_cast<sparse::SelectOp>(op)) {
    // No conversion may follow a filter, not even one of the sign alone.
    const bool has_stored_width = with_sign(in[0].type, true) == with_sign(stored_, true);
    const ElementType type = has_stored_width ? stored_ : in[0].type;
    return filter(convert(std::move(in[0]), type),
                  read_region(select.getRegion(), {placeholder(0, type)}));
  }
  if (auto unary = mlir::dyn_cast<sparse::UnaryOp>(op)) {
    if (unary.getPresentRegion().empty()) {
      throw Unsupported(op->getLoc(),
                        "a sparse_tensor.unary without a present region cannot be run");
    }
    Formula present = read_region(unary.getPresentRegion(), in);
    if (unary.getAbsentRegion().empty() || !in[0].sparse) {
      return present;
    }
    const ElementType type = present.type;
    const Formula is_stored = densify(masked(in[0], detail::constant(1, ElementType::boolean)));
    return with_width_of(
        select(is_stored, densify(std::move(present)), read_region(unary.getAbsentRegion(), {})),
        type);
  }
  return read_binary(op, std::move(in[0]), std::move(in[1]));
}

Formula BodyReader::read_binary(mlir::Operation* operation, Formula left, Formula right) {
  auto op = mlir::cast<sparse::BinaryOp>(operation);
  const auto arm = [&](mlir::Region& region, bool is_identity, const Formula& input) {
    if (is_identity || region.empty()) {
      return is_identity ? std::optional(input) : std::nullopt;
    }
    return std::optional(read_region(region, {input}));
  };
  const auto left_arm = [&](const Formula& input) {
    return arm(op.getLeftRegion(), op.getLeftIdentity(), input);
  };
  const auto right_arm = [&](const Formula& input) {
    return arm(op.getRightRegion(), op.getRightIdentity(), input);
  };
  const bool has_overlap = !op.getOverlapRegion().empty();

  const Formula a = placeholder(0, left.type);
  const Formula b = placeholder(1, right.type);
  const std::optional<Formula> only_left = left_arm(a);
  const std::optional<Formula> only_right = right_arm(b);
  if (has_overlap && only_left && only_right && left.sparse && right.sparse) {
    const Formula both = read_region(op.getOverlapRegion(), {a, b});
    const bool is_sum = both.is(Function::add) && input_passed_by(*only_right) == 1;
    const bool is_difference = both.is(Function::subtract) && only_right->is(Function::negate) &&
                               input_passed_by(only_right->operands[0]) == 1;
    if ((is_sum || is_difference) && input_passed_by(*only_left) == 0 &&
        input_passed_by(both.operands[0]) == 0 && input_passed_by(both.operands[1]) == 1) {
      return unite(both.function, converted_like(both.operands[0], std::move(left)),
                   converted_like(both.operands[1], std::move(right)));
    }
  }

  // Any other is the union of its parts, which share no entry.
  std::vector<Formula> parts;
  if (has_overlap) {
    parts.push_back(read_region(op.getOverlapRegion(), {left, right}));
  }
  if (const std::optional<Formula> value = right.sparse ? left_arm(left) : std::nullopt) {
    parts.push_back(without(right, *value));
  }
  if (const std::optional<Formula> value = left.sparse ? right_arm(right) : std::nullopt) {
    parts.push_back(without(left, *value));
  }
  if (parts.empty()) {
    throw Unsupported(op.getLoc(), "this sparse_tensor.binary gives no entry");
  }
  for (const Formula& part : llvm::drop_begin(parts)) {
    parts[0] = with_width_of(unite(Function::add, parts[0], part), part.type);
  }
  return parts[0];
}

} // namespace spardial::compiler
