#include "formula_generator.hpp"

#include <cmath>
#include <limits>
#include <utility>

namespace random_test {
namespace {

ElementType number_type(ElementType written, ElementType other) {
  const ElementType tensor = promote(ElementType::i32, other);
  ElementType real = computed_type(real_type(tensor));
  if (is_integer(tensor) && is_integer(written)) {
    real = promote(tensor, written);
  } else if (is_integer(tensor)) {
    real = written == ElementType::f32 ? ElementType::f32 : ElementType::f64;
  }
  return is_complex(written) ? promote(real, ElementType::c64) : real;
}

Expression placeholder(std::size_t input, ElementType type) {
  return {.operation = Operation::placeholder, .element = type, .index = input};
}

Expression whole_beside(const Expression& other, Real value) {
  return number_of(number_type(ElementType::i32, other.element), {value});
}

ElementType counted_type(const Expression& input, const Expression& other) {
  const bool beside_symbol = input.leaf == Leaf::number && other.leaf != Leaf::number;
  return beside_symbol ? with_number(other.element, input.element) : input.element;
}

Expression call(Function function, std::vector<Expression> inputs) {
  const Expression& a = inputs[inputs.size() == 3 ? 1 : 0];
  const Expression& b = inputs.back();
  const ElementType type = result_type(function, counted_type(a, b), counted_type(b, a));
  return {Operation::function, type, std::move(inputs), function};
}

Expression made_real(const Expression& symbol, Function part = Function::real) {
  return is_complex(symbol.element) ? call(part, {symbol}) : symbol;
}

Expression relu(const Expression& a) {
  const Expression zero = whole_beside(a, 0);
  return call(Function::select, {call(Function::less, {a, zero}), zero, a});
}

Expression sigmoid(const Expression& a) {
  const Expression power = call(Function::exp, {call(Function::negate, {a})});
  const Expression divisor = call(Function::add, {whole_beside(power, 1), power});
  return call(Function::divide, {whole_beside(divisor, 1), divisor});
}

Function draw_function(Random& random, bool binary) {
  using enum Function;
  if (binary) {
    return random.weighted<Function>({{add, 6},
                                      {subtract, 6},
                                      {multiply, 6},
                                      {divide, 3},
                                      {min, 3},
                                      {max, 3},
                                      {pow, 2},
                                      {less, 2},
                                      {less_equal, 2},
                                      {equal, 1},
                                      {not_equal, 1},
                                      {logical_and, 1},
                                      {logical_or, 1},
                                      {select, 4}});
  }
  return random.one_of({negate, abs, abs, sqrt, exp, log, tanh, sin, cos, real, imag, conj});
}

class FormulaGenerator {
public:
  FormulaGenerator(Random& random, const std::vector<ElementType>& inputs)
      : random_(random), inputs_(inputs), next_input_(random.below(inputs.size())) {}

  Expression symbol(int depth) {
    if (depth == 0) {
      // In turn, so that most formulas use both inputs.
      const std::size_t input = next_input_++ % inputs_.size();
      return placeholder(input, inputs_[input]);
    }
    const Function function = draw_function(random_, random_.percent(inputs_.size() > 1 ? 90 : 55));
    const bool is_unary =
        function == Function::negate || (function >= Function::sqrt && function <= Function::conj);
    std::vector<Expression> children{input_of(function, depth)};
    if (!is_unary) {
      children.push_back(random_.percent(inputs_.size() > 1 ? 15 : 70)
                             ? draw_number(random_, children[0].element, {-1, 0, 0.5, 1, 2, 3},
                                           is_complex(children[0].element))
                             : input_of(function, depth));
      random_.shuffle(children);
    }
    if (function == Function::select) {
      children.insert(children.begin(), symbol(depth - 1));
    }
    return call(function, std::move(children));
  }

private:
  Expression input_of(Function function, int depth) {
    const Expression input = symbol(random_.between(0, depth - 1));
    return needs_order(function) ? made_real(input) : input;
  }

  Random& random_;
  const std::vector<ElementType>& inputs_;
  std::size_t next_input_;
};

Expression identity_of(Function sum, ElementType type) {
  const auto limit = [&]<class T>(T) -> Real {
    if constexpr (std::integral<T>) {
      using Limits = std::numeric_limits<T>;
      return sum == Function::min ? Limits::max() : Limits::lowest();
    } else {
      return sum == Function::min ? infinity : -infinity;
    }
  };
  return number_of(computed_type(type),
                   {needs_order(sum) ? spardial::detail::with_element_type(type, limit) : 0});
}

Expression path_sum(Function sum, const Expression& a, const Expression& b) {
  Expression length = call(Function::add, {a, b});
  if (!is_integer(length.element)) {
    return length;
  }
  const Expression endless = identity_of(sum, length.element);
  const Expression is_endless = call(Function::logical_or, {call(Function::equal, {a, endless}),
                                                            call(Function::equal, {b, endless})});
  return call(Function::select, {is_endless, endless, call(Function::saturating_add, {a, b})});
}

} // namespace

Expression number_of(ElementType type, std::vector<Real> choices) {
  return {.element = type, .leaf = Leaf::number, .choices = std::move(choices)};
}

Expression draw_number(Random& random, ElementType other, std::vector<Real> choices,
                       bool allow_complex) {
  using enum ElementType;
  const int complex_weight = is_complex(other) ? 40 : 2;
  const auto written = random.weighted<ElementType>({{i32, 60},
                                                     {u32, 3},
                                                     {i64, 5},
                                                     {f32, 6},
                                                     {f64, 14},
                                                     {c128, allow_complex ? complex_weight : 0}});
  const ElementType type = number_type(written, other);
  std::erase_if(choices, [&](Real value) { return is_integer(type) && value != std::rint(value); });
  return number_of(type, std::move(choices));
}

ElementType with_number(ElementType tensor, ElementType number) {
  return is_half(tensor) && !is_complex(number) ? tensor : promote(tensor, number);
}

Expression draw_formula(Random& random, const std::vector<ElementType>& inputs,
                        bool allow_complex) {
  if (inputs.size() == 1 && !is_complex(inputs[0]) && random.percent(35)) {
    const Expression input = placeholder(0, inputs[0]);
    return random.percent(80) ? relu(input) : sigmoid(input);
  }
  if (random.percent(2)) {
    return number_of(random.one_of({ElementType::i32, ElementType::f64}), {0, 1, 2});
  }
  const int depth = random.weighted<int>({{0, 2}, {1, 60}, {2, 30}, {3, 8}});
  const Expression formula = FormulaGenerator(random, inputs).symbol(depth);
  return allow_complex ? formula : made_real(formula, Function::imag);
}

Semiring draw_semiring(Random& random, ElementType left, ElementType right) {
  using enum Function;
  const int ordered = is_complex(left) || is_complex(right) ? 0 : 1;
  // Subtraction shows whether the factors keep their sides.
  const auto [sum, product] =
      random.weighted<std::pair<Function, Function>>({{{min, add}, 6 * ordered},
                                                      {{max, add}, 3 * ordered},
                                                      {{logical_or, logical_and}, 3},
                                                      {{max, min}, ordered},
                                                      {{min, subtract}, ordered},
                                                      {{add, multiply}, 1},
                                                      {{add, subtract}, 1}});
  const Expression a = placeholder(0, left);
  const Expression b = placeholder(1, right);
  const Expression term = product == add ? path_sum(sum, a, b) : call(product, {a, b});
  return {call(sum, {placeholder(0, term.element), placeholder(1, term.element)}), term,
          identity_of(sum, term.element)};
}

} // namespace random_test
