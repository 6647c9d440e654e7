#include "ir/lift/idioms.hpp"

#include "support/element_types.hpp"

namespace spardial::detail {
namespace {

Formula squared_magnitude(const Formula& element) {
  const auto square = [&](Function which) {
    const Formula part = call(which, {element});
    return call(Function::multiply, {part, part});
  };
  return is_complex(element.type)
             ? call(Function::add, {square(Function::real), square(Function::imag)})
             : square(Function::real);
}

} // namespace

const Formula* operand_of_norm(const Formula& value) {
  const Formula& root = value.is_conversion() ? value.operands[0] : value;
  if (!root.is(Function::sqrt) || !root.operands[0].is_sum()) {
    return nullptr;
  }
  const Formula& term = root.operands[0].operands[0];
  if (!term.is(Kind::apply) || term.operands.size() != 2) {
    return nullptr;
  }
  const Formula& tensor = term.operands[0];
  const Formula element =
      convert(placeholder(0, tensor.type), promote(tensor.type, ElementType::f64));
  const bool is_norm = term.operands[1] == squared_magnitude(element) &&
                       value.type == real_type(arithmetic_type(floating_type(tensor.type))) &&
                       covers(loops_of(tensor), root.operands[0].loops);
  return is_norm ? &tensor : nullptr;
}

const Formula* product_that_drops_nans(const Formula& value) {
  if (!value.is(Function::select) || !value.operands[2].is(Function::multiply)) {
    return nullptr;
  }
  const Formula& product = value.operands[2];
  const Formula& factor = product.operands[1];
  const bool matches = product.operands[0].is(Kind::load) && factor.is_number() &&
                       value == select(is_zero(factor), constant(0, product.type), product);
  return matches ? &product : nullptr;
}

std::optional<KeptTriangle> as_triangle(const Formula& condition) {
  if (!condition.is(Function::less_equal)) {
    return std::nullopt;
  }
  const bool is_upper = condition.operands[0].is_number();
  const Formula& diagonal = condition.operands[is_upper ? 0 : 1];
  const Formula& distance = condition.operands[is_upper ? 1 : 0];
  const auto is_index = [](const Formula& side) { return side.is(Kind::index); };
  if (!diagonal.is_number() || !distance.is(Function::subtract) ||
      !std::ranges::all_of(distance.operands, is_index) ||
      distance.operands[0] == distance.operands[1]) {
    return std::nullopt;
  }
  return KeptTriangle{is_upper ? Operation::upper_triangle : Operation::lower_triangle,
                      {distance.operands[1].id, distance.operands[0].id},
                      diagonal};
}

} // namespace spardial::detail
