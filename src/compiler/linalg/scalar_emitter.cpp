#include "compiler/linalg/scalar_emitter.hpp"

#include "compiler/dialect/dialect.hpp"
#include "compiler/dialect/types.hpp"
#include "compiler/linalg/scalar_operations.hpp"
#include "support/element_types.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Arith/Utils/Utils.h>

namespace spardial::compiler {
namespace {

namespace arith = mlir::arith;

using detail::is_complex;
using detail::is_integer;
using detail::is_unsigned;

bool takes(Domain domain, ElementType type) {
  if (!is_integer(type)) {
    return domain == (is_complex(type) ? Domain::complex : Domain::real);
  }
  return domain == Domain::integer ||
         domain == (is_unsigned(type) ? Domain::unsigned_integer : Domain::signed_integer);
}

mlir::Value compare(mlir::ImplicitLocOpBuilder& b, Function function, ElementType type,
                    mlir::Value x, mlir::Value y) {
  using enum arith::CmpFPredicate;
  using enum arith::CmpIPredicate;
  // In the order of Function.
  const auto which = static_cast<std::size_t>(function) - static_cast<std::size_t>(Function::less);
  if (!is_integer(type)) {
    return arith::CmpFOp::create(b, std::array{OLT, OLE, OEQ, UNE}[which], x, y);
  }
  const auto predicates =
      is_unsigned(type) ? std::array{ult, ule, eq, ne} : std::array{slt, sle, eq, ne};
  return arith::CmpIOp::create(b, predicates[which], x, y);
}

} // namespace

mlir::Type ScalarEmitter::type(ElementType element, int /*lanes*/) const {
  return scalar_type(builder().getContext(), element);
}

Val ScalarEmitter::constant(double value, ElementType element) {
  if (element == ElementType::boolean) {
    return wrap(arith::ConstantOp::create(builder(), builder().getBoolAttr(value != 0)));
  }
  if (detail::is_half(element)) {
    return wrap(arith::ConstantOp::create(builder(), builder().getFloatAttr(type(element), value)));
  }
  return Emitter::constant(value, element);
}

Val ScalarEmitter::is_true(Val value, ElementType element) {
  return element == ElementType::boolean
             ? value
             : call(Function::not_equal, element, {value, constant(0, element)});
}

Val ScalarEmitter::convert(Val value, ElementType from, ElementType to) {
  mlir::ImplicitLocOpBuilder& b = builder();
  if (type(from) == type(to)) {
    return value;
  }
  if (to == ElementType::boolean) {
    return is_true(value, from);
  }
  if (is_complex(from) != is_complex(to) && is_integer(is_complex(from) ? to : from)) {
    const ElementType real = detail::real_type(is_complex(from) ? from : to);
    return convert(convert(value, from, real), real, to);
  }
  if (is_complex(from) || is_complex(to)) {
    return wrap(ConvertOp::create(b, type(to), value.get()));
  }
  if (detail::is_half(from) && detail::is_half(to)) {
    return convert(convert(value, from, ElementType::f32), ElementType::f32, to);
  }
  return wrap(mlir::convertScalarToDtype(b, b.getLoc(), value.get(), type(to),
                                         is_unsigned(is_integer(from) ? from : to)));
}

Val ScalarEmitter::call(Function function, ElementType computed, Vals operands) {
  mlir::ImplicitLocOpBuilder& b = builder();
  const auto values = llvm::map_to_vector(operands, [](Val operand) { return operand.get(); });
  const bool gives_bool = function >= Function::less && function <= Function::logical_or;
  for (const ScalarOperation& operation : scalar_operations) {
    if (operation.function == function && takes(operation.domain, computed)) {
      const bool gives_part = function >= Function::abs && function <= Function::imag;
      const ElementType result =
          gives_bool ? ElementType::boolean : (gives_part ? real_type(computed) : computed);
      return wrap(b.mlir::OpBuilder::create({b.getLoc(), operation.name, values, type(result)})
                      ->getResult(0));
    }
  }
  switch (function) {
  case Function::select:
    return select(operands[0], operands[1], operands[2]);
  case Function::negate:
    return call(Function::subtract, computed, {constant(0, computed), operands[0]});
  case Function::saturating_add:
    return wrap(SaturatingAddOp::create(
        b, type(computed), values,
        {b.getNamedAttr("unsigned", b.getBoolAttr(is_unsigned(computed)))}));
  case Function::abs:
  case Function::real:
  case Function::conj:
    return operands[0];
  case Function::imag:
    // The operand stays in use, since it may be what gives the operation a loop.
    return select(constant(1, ElementType::boolean), constant(0, computed), operands[0]);
  default:
    // Complex numbers have no order. The verifier says so.
    return gives_bool ? wrap(compare(b, function, computed, values[0], values[1]))
                      : Emitter::call(function, computed, std::move(operands));
  }
}

} // namespace spardial::compiler
