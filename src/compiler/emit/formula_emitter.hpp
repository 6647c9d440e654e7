// Emits the arithmetic of a formula, once the caller has said where its leaves' values come from.
#pragma once

#include "compiler/emit/emitter.hpp"
#include "ir/formula.hpp"

namespace spardial::compiler {

using detail::Formula;
using detail::Kind;

/// The value of a node, or none to have it computed from its operands. It must give one for every
/// load, loop index and reduction.
using Leaves = std::function<Val(const Formula&)>;

/// The value where all operands are present. `inputs` are those of a body's placeholders.
Val emit_formula(Emitter& e, const Formula& formula, const Leaves& leaves, const Vals& inputs = {});

/// A formula's value, converted to a type.
Val emit_as(Emitter& e, const Formula& formula, ElementType type, const Leaves& leaves,
            const Vals& inputs = {});

/// What a reduction starts from.
Val emit_identity(Emitter& e, const Formula& reduction, const Leaves& leaves);

/// Two partial results of a reduction as one.
Val emit_combine(Emitter& e, const Formula& reduction, Val a, Val b, const Leaves& leaves);

/// A partial result with one more term of the reduction in it.
Val emit_accumulate(Emitter& e, const Formula& reduction, Val partial, const Leaves& leaves);

} // namespace spardial::compiler
