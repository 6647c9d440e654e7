// The manual's rules for integers that depend on the whole assignment.
#pragma once

#include "case.hpp"

namespace random_test {

/// The type in which a node's tensors are multiplied and summed, if that is in 64 bits.
ElementType summed_children(const Expression& node);

/// Gives products of integers, and all that uses them, the types that the destination implies.
void widen_products(Expression& expression, ElementType destination);

/// Whether the result is element-wise arithmetic of short integers, which wraps as it is stored.
bool wraps_when_stored(const Expression& expression, ElementType destination);

} // namespace random_test
