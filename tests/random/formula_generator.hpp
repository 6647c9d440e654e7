// Random numbers, formulas and semirings, typed as symbol.hpp types them.
#pragma once

#include "expression.hpp"
#include "random.hpp"

#include <vector>

namespace random_test {

Expression number_of(ElementType type, std::vector<Real> choices);

/// A number of the user's, in the type that it takes beside elements of type `other`.
Expression draw_number(Random& random, ElementType other, std::vector<Real> choices,
                       bool allow_complex);

/// The element type of a tensor combined with a number.
ElementType with_number(ElementType tensor, ElementType number);

Expression draw_formula(Random& random, const std::vector<ElementType>& inputs, bool allow_complex);

struct Semiring {
  Expression sum;
  Expression product;
  Expression identity;
};

Semiring draw_semiring(Random& random, ElementType left, ElementType right);

} // namespace random_test
