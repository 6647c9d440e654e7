// The scalar operations of the Linalg that the compiler starts from. Each function is one operation
// of arith, math or complex, on the element's own type, and nothing depends on the target.
#pragma once

#include "compiler/emit/emitter.hpp"

namespace spardial::compiler {

class ScalarEmitter final : public Emitter {
public:
  using Emitter::Emitter;

  [[nodiscard]] mlir::Type type(ElementType element, int lanes = 1) const override;
  Val constant(double value, ElementType element) override;
  Val convert(Val value, ElementType from, ElementType to) override;
  Val call(Function function, ElementType computed, Vals operands) override;
  Val is_true(Val value, ElementType element) override;
};

} // namespace spardial::compiler
