#include "widening.hpp"

#include "structure_generator.hpp"

#include <algorithm>

namespace random_test {
namespace {

enum class Place : std::uint8_t { root, operand, inside_sum, inside_semiring };

bool is_matrix_product(Operation operation) {
  return operation == Operation::product || operation == Operation::sddmm ||
         operation == Operation::einsum;
}

bool sums_its_operands(const Expression& node) {
  const Operation operation = node.operation;
  return operation == Operation::einsum || operation == Operation::dot ||
         operation == Operation::norm ||
         (operation >= Operation::reduce_rows && operation <= Operation::reduce_all &&
          node.function == Function::add);
}

ElementType promoted_children(const Expression& node) {
  ElementType type = ElementType::i32;
  for (const Expression& child : node.children) {
    type = child.leaf == Leaf::text ? type : promote(type, child.element);
  }
  return type;
}

// Each of these says whether the type of its node has changed.
bool retype_formula(Expression& formula, const std::vector<Expression>& inputs) {
  const ElementType old = formula.element;
  bool changed = false;
  for (Expression& child : formula.children) {
    changed |= retype_formula(child, inputs);
  }
  if (formula.operation == Operation::placeholder) {
    formula.element = inputs[formula.index].element;
  } else if (changed) {
    const std::vector<Expression>& in = formula.children;
    formula.element = result_type(formula.function, in[in.size() > 1 ? in.size() - 2 : 0].element,
                                  in.back().element);
  }
  return formula.element != old;
}

bool retype(Expression& node, ElementType destination, Place place) {
  const ElementType old = node.element;
  Place below = place == Place::root ? Place::operand : place;
  if (node.operation == Operation::semiring_product) {
    below = Place::inside_semiring;
  } else if (sums_its_operands(node) && place != Place::inside_semiring) {
    below = Place::inside_sum;
  }
  bool changed = false;
  for (Expression& child : node.children) {
    changed |= child.operation < Operation::placeholder && retype(child, destination, below);
  }
  if (node.operation == Operation::map) {
    retype_formula(node.children.back(), node.children);
    node.element = node.children.back().element;
  } else if (node.operation == Operation::mask || node.operation == Operation::mask_complement) {
    node.element = node.children[1].element;
  } else if (is_structure(node.operation)) {
    node.element = structure_element(node);
  } else if (changed && is_integer(old)) {
    const bool takes_diagonal =
        node.operation == Operation::upper_triangle || node.operation == Operation::lower_triangle;
    node.element = takes_diagonal || node.operation == Operation::prune ? node.children[0].element
                                                                        : promoted_children(node);
    node.element = sums_its_operands(node) ? summed_children(node) : node.element;
  }
  const ElementType own = promoted_children(node);
  if (is_matrix_product(node.operation) && own < ElementType::i64) {
    const bool widens =
        place < Place::inside_sum && destination != own && destination != ElementType::boolean;
    if (place == Place::root && !is_integer(destination)) {
      node.element = ElementType::f64;
    } else if (widens && destination == ElementType::i64 && node.operation != Operation::einsum) {
      node.element = ElementType::i64;
    } else if (widens || place == Place::inside_sum) {
      node.element = summed_children(node);
    }
  }
  return node.element != old;
}

bool is_elementwise_within(const Expression& node, ElementType destination) {
  if ((node.leaf == Leaf::tensor || node.leaf == Leaf::list) && is_integer(node.element)) {
    const auto holds = [&](Real value) {
      return convert(exactly(value), destination).value == value;
    };
    return holds(min_integer(node.element)) && holds(greatest_integer(node.element));
  }
  return !is_matrix_product(node.operation) && node.operation != Operation::semiring_product &&
         std::ranges::all_of(node.children, [&](const Expression& child) {
           return is_elementwise_within(child, destination);
         });
}

} // namespace

ElementType summed_children(const Expression& node) {
  const ElementType type = promoted_children(node);
  const bool has_sign = std::ranges::any_of(node.children, [](const Expression& child) {
    return child.leaf != Leaf::text && is_integer(child.element) && min_integer(child.element) < 0;
  });
  if (!is_integer(type) || type >= ElementType::i64) {
    return type;
  }
  return type == ElementType::u32 && !has_sign ? ElementType::u64 : ElementType::i64;
}

void widen_products(Expression& expression, ElementType destination) {
  retype(expression, destination, Place::root);
}

bool wraps_when_stored(const Expression& expression, ElementType destination) {
  return expression.element == ElementType::i32 && destination < ElementType::i32 &&
         is_elementwise_within(expression, destination);
}

} // namespace random_test
