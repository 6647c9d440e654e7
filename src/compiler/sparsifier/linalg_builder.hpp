// Any Program as Linalg on tensors with sparse encodings.
#pragma once

#include "compiler/emit/emitter.hpp"
#include "ir/substitution.hpp"

#include <cstdint>
#include <vector>

namespace mlir {
class Operation;
} // namespace mlir

namespace spardial::compiler {

/// What an argument of the Linalg function stands for.
struct LinalgArgument {
  enum class Role : std::uint8_t {
    tensor,
    number,
    extent,      ///< Of loop `id`, for a sparse result.
    first_row,   ///< The coordinate at which loop 0's range starts.
    accumulator, ///< Holds the reduction where the destination cannot.
  };

  Role role = Role::tensor;
  int id = 0;
};

struct LinalgFunction {
  /// A func.func.
  mlir::Operation* function = nullptr;
  std::vector<LinalgArgument> arguments;
};

/// Attention has none: it stands for several programs. Nor has a substitution, whose rows read
/// the rows before them.
inline bool has_linalg_form(const detail::Program& program) {
  return program.reduction() == nullptr ||
         (!program.reduction()->is_attention() && !detail::is_substitution(program));
}

/// The type of the values that the Linalg gives its result. The sums of a sparse result may be
/// wider than that, and are rounded as they leave the workspace.
inline ElementType inserted_type(const detail::Program& program) {
  return program.formula.is(detail::Kind::reduce) && program.formula.sparse
             ? program.formula.type
             : program.result().type.element;
}

/// Emits a function at the builder's place: one linalg.generic for the reduction, if there is one,
/// and one for the rest, if there is any.
LinalgFunction build_linalg(Emitter& e, const detail::Program& program, const std::string& name);

} // namespace spardial::compiler
