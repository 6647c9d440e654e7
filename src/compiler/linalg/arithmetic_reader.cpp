#include "compiler/linalg/arithmetic_reader.hpp"

#include "compiler/dialect/dialect.hpp"
#include "compiler/dialect/types.hpp"
#include "compiler/linalg/scalar_operations.hpp"
#include "compiler/linalg/unsupported.hpp"
#include "support/element_types.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/Math/IR/Math.h>

#include <cmath>
#include <limits>

namespace spardial::compiler {
namespace {

namespace arith = mlir::arith;

using detail::constant;
using detail::Formula;
using detail::Function;
using detail::Kind;
using Formulas = std::vector<Formula>;

const ScalarOperation* row_of(mlir::Operation* op) {
  const auto* row = llvm::find_if(scalar_operations, [&](const ScalarOperation& known) {
    return known.name == op->getName().getStringRef();
  });
  return row == scalar_operations.end() ? nullptr : row;
}

Formula signed_as(Formula value, bool has_sign) {
  const ElementType type = with_sign(value.type, has_sign);
  return convert(std::move(value), type);
}

// A function converts its operands itself, and the schedules expect to find them bare.
Formula call_in(Function function, Formulas in, std::optional<bool> has_sign) {
  const std::size_t first = function == Function::select ? 1 : 0;
  const bool any_unsigned = llvm::any_of(llvm::drop_begin(in, first), [](const Formula& operand) {
    return detail::is_unsigned(operand.type);
  });
  const ElementType wanted = with_sign(in.back().type, has_sign.value_or(!any_unsigned));
  const auto types_only = [&](unsigned stripped) {
    Formulas types;
    for (std::size_t k = 0; k < in.size(); ++k) {
      const bool strips =
          k >= first && (stripped >> (k - first) & 1U) != 0 && in[k].is_conversion();
      types.push_back(constant(0, strips ? in[k].operands[0].type : in[k].type));
    }
    return call(function, std::move(types));
  };
  for (const unsigned stripped : {3U, 1U, 2U, 0U}) {
    const Formula trial = types_only(stripped);
    const ElementType computed = computed_type(trial);
    if (computed == wanted || (!has_sign && computed == with_sign(wanted, false))) {
      for (std::size_t k = first; k < in.size(); ++k) {
        if (trial.operands[k].type != in[k].type) {
          in[k] = Formula(std::move(in[k].operands[0]));
        }
      }
      return call(function, std::move(in));
    }
  }
  for (Formula& operand : llvm::drop_begin(in, first)) {
    operand = convert(std::move(operand), wanted);
  }
  return call(function, std::move(in));
}

Formula compare_floats(arith::CmpFOp op, Formulas in) {
  using enum arith::CmpFPredicate;
  const auto holds = [&](Function function, bool swapped) {
    return call_in(function, swapped ? Formulas{in[1], in[0]} : in, std::nullopt);
  };
  const auto differ = [&] {
    return call(Function::logical_or, {holds(Function::less, false), holds(Function::less, true)});
  };
  const auto are_ordered = [&] {
    return call(Function::logical_or,
                {holds(Function::less_equal, false), holds(Function::less, true)});
  };
  switch (const arith::CmpFPredicate predicate = op.getPredicate()) {
  case OEQ:
  case UNE:
    return holds(predicate == OEQ ? Function::equal : Function::not_equal, false);
  case OLT:
  case OGT:
    return holds(Function::less, predicate == OGT);
  case OLE:
  case OGE:
    return holds(Function::less_equal, predicate == OGE);
  case UGE:
  case ULE:
    return is_zero(holds(Function::less, predicate == ULE));
  case UGT:
  case ULT:
    return is_zero(holds(Function::less_equal, predicate == ULT));
  case ONE:
    return differ();
  case UEQ:
    return is_zero(differ());
  case ORD:
    return are_ordered();
  case UNO:
    return is_zero(are_ordered());
  default:
    return constant(predicate == AlwaysTrue ? 1 : 0, ElementType::boolean);
  }
}

Formula compare_integers(arith::CmpIOp op, Formulas in) {
  using enum arith::CmpIPredicate;
  const arith::CmpIPredicate predicate = op.getPredicate();
  if (predicate == eq || predicate == ne) {
    return call_in(predicate == eq ? Function::equal : Function::not_equal, std::move(in),
                   std::nullopt);
  }
  const auto is_one_of = [&](std::initializer_list<arith::CmpIPredicate> predicates) {
    return llvm::is_contained(predicates, predicate);
  };
  if (is_one_of({sgt, sge, ugt, uge})) {
    std::swap(in[0], in[1]);
  }
  return call_in(is_one_of({slt, sgt, ult, ugt}) ? Function::less : Function::less_equal,
                 std::move(in), is_one_of({slt, sle, sgt, sge}));
}

// These differ from minimumf and maximumf only in passing over a NaN.
Formula extremum_of_numbers(Function function, Formulas in) {
  const ElementType type = in[0].type;
  const Formula a = detail::placeholder(0, type);
  const Formula b = detail::placeholder(1, type);
  const auto is_nan = [](const Formula& value) {
    return call(Function::not_equal, {value, value});
  };
  return detail::apply(select(is_nan(a), b, select(is_nan(b), a, call(function, {a, b}))),
                       std::move(in));
}

Formula read_cast(mlir::Operation* op, Formula value, ElementType to) {
  if (mlir::isa<arith::ExtSIOp, arith::SIToFPOp, arith::IndexCastOp>(op)) {
    // With a sign, an i1 that is set is -1.
    value = value.type == ElementType::boolean ? call(Function::negate, {std::move(value)})
                                               : signed_as(std::move(value), true);
  } else if (mlir::isa<arith::ExtUIOp, arith::UIToFPOp, arith::IndexCastUIOp>(op)) {
    value = signed_as(std::move(value), false);
  } else if (to == ElementType::boolean) {
    throw Unsupported(op->getLoc(), "a cast to i1 cannot be run; compare with 0 instead");
  }
  return convert(std::move(value), with_sign(to, !mlir::isa<arith::FPToUIOp>(op)));
}

Formula read_function(mlir::Operation* op, Function function, Formulas in) {
  const bool is_logical = function == Function::logical_and || function == Function::logical_or;
  if (is_logical != (in[0].type == ElementType::boolean)) {
    throw Unsupported(op->getLoc(),
                      op->getName().getStringRef().str() + " cannot be run on this type");
  }
  if (function == Function::subtract && in[0].is(Kind::constant) && in[0].constant == 0 &&
      is_integer(in[0].type)) {
    return call_in(Function::negate, {std::move(in[1])}, std::nullopt);
  }
  const ScalarOperation* row = row_of(op);
  const bool knows_sign = row == nullptr || row->domain >= Domain::signed_integer;
  return call_in(function, std::move(in),
                 knows_sign ? std::optional(!is_unsigned_operation(op)) : std::nullopt);
}

Formula read_other(mlir::Operation* op, Formulas in, ElementType type) {
  if (auto comparison = mlir::dyn_cast<arith::CmpFOp>(op)) {
    return compare_floats(comparison, std::move(in));
  }
  if (auto comparison = mlir::dyn_cast<arith::CmpIOp>(op)) {
    return compare_integers(comparison, std::move(in));
  }
  if (mlir::isa<arith::SelectOp>(op)) {
    return call_in(Function::select, std::move(in), std::nullopt);
  }
  if (mlir::isa<arith::ExtFOp, arith::TruncFOp, arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp,
                arith::SIToFPOp, arith::UIToFPOp, arith::FPToSIOp, arith::FPToUIOp,
                arith::IndexCastOp, arith::IndexCastUIOp, ConvertOp>(op)) {
    return read_cast(op, std::move(in[0]), type);
  }
  if (mlir::isa<arith::MinNumFOp, arith::MaxNumFOp>(op)) {
    return extremum_of_numbers(mlir::isa<arith::MinNumFOp>(op) ? Function::min : Function::max,
                               std::move(in));
  }
  if (mlir::isa<mlir::math::FmaOp>(op)) {
    return call(Function::add, {call(Function::multiply, {in[0], in[1]}), in[2]});
  }
  if (mlir::isa<mlir::math::RsqrtOp>(op)) {
    return call(Function::divide, {constant(1, type), call(Function::sqrt, std::move(in))});
  }
  if (mlir::isa<arith::XOrIOp>(op) && type == ElementType::boolean) {
    return call(Function::not_equal, std::move(in));
  }
  if (mlir::isa<mlir::complex::CreateOp>(op) && in[1] == constant(0, in[1].type)) {
    return convert(std::move(in[0]), type);
  }
  if (mlir::isa<arith::ConstantOp, mlir::complex::ConstantOp>(op)) {
    return read_constant(op->getAttr("value"), op->getResult(0).getType(), op->getLoc());
  }
  throw Unsupported(op->getLoc(), op->getName().getStringRef().str() + " cannot be run");
}

} // namespace

std::optional<Function> function_of(mlir::Operation* op) {
  if (mlir::isa<SaturatingAddOp>(op)) {
    return Function::saturating_add;
  }
  const ScalarOperation* row = row_of(op);
  return row == nullptr ? std::nullopt : std::optional(row->function);
}

bool is_unsigned_operation(mlir::Operation* op) {
  const ScalarOperation* row = row_of(op);
  const auto flag = op->getAttrOfType<mlir::BoolAttr>("unsigned");
  return row != nullptr ? row->domain == Domain::unsigned_integer : flag && flag.getValue();
}

ElementType read_element_type(mlir::Type type, mlir::Location place) {
  const std::optional<ElementType> element = element_type_of(type);
  if (!element) {
    std::string name;
    llvm::raw_string_ostream(name) << type;
    throw Unsupported(place, "no tensor can hold the type " + name);
  }
  return *element;
}

Formula with_width_of(Formula value, ElementType type) {
  return with_sign(value.type, true) == with_sign(type, true) ? value
                                                              : convert(std::move(value), type);
}

Formula read_constant(mlir::Attribute value, mlir::Type type, mlir::Location place) {
  const ElementType element = read_element_type(type, place);
  if (const auto parts = mlir::dyn_cast<mlir::ArrayAttr>(value)) {
    if (!mlir::cast<mlir::FloatAttr>(parts[1]).getValue().isZero()) {
      throw Unsupported(place,
                        "a constant with an imaginary part cannot be run; make it an argument");
    }
    value = parts[0];
  }
  if (const auto real = mlir::dyn_cast<mlir::FloatAttr>(value)) {
    return constant(real.getValueAsDouble(), element);
  }
  const llvm::APInt bits = mlir::cast<mlir::IntegerAttr>(value).getValue();
  if (element == ElementType::boolean) {
    return constant(bits.isOne() ? 1 : 0, element);
  }
  if (bits.isMaxSignedValue() || bits.isMinSignedValue()) {
    return constant(
        std::copysign(std::numeric_limits<double>::infinity(), bits.isNegative() ? -1 : 1),
        element);
  }
  if (bits.getSignificantBits() > std::numeric_limits<double>::digits) {
    throw Unsupported(
        place, "an integer constant of more than 53 bits cannot be run; make it an argument");
  }
  return constant(static_cast<double>(bits.getSExtValue()), element);
}

Formula read_arithmetic(mlir::Operation* op, Formulas in) {
  if (op->getNumResults() != 1) {
    throw Unsupported(op->getLoc(), op->getName().getStringRef().str() + " cannot be run");
  }
  const ElementType type = read_element_type(op->getResult(0).getType(), op->getLoc());
  const std::optional<Function> function = function_of(op);
  // A function of short integers or of halves is computed in a wider type.
  return with_width_of(function ? read_function(op, *function, std::move(in))
                                : read_other(op, std::move(in), type),
                       type);
}

} // namespace spardial::compiler
