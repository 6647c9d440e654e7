// A statement as the Linalg that the sparsifier compiles correctly. Its arithmetic is spelt out for
// the target, on the types in which elements are stored, and its loops are in their final order.
#pragma once

#include "compiler/emit/emitter.hpp"
#include "ir/statement.hpp"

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
    extent,      ///< The extent of loop `id`, for a sparse result.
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

/// The type of the values that the Linalg gives its result. The sums of a sparse result may be
/// wider than that, and are rounded as they leave the workspace.
inline ElementType inserted_type(const detail::Statement& statement) {
  return statement.formula.is(detail::Kind::reduce) && statement.formula.sparse
             ? statement.formula.type
             : statement.result().type.element;
}

/// Emits a function at the builder's place.
LinalgFunction build_legal_linalg(Emitter& e, const detail::Statement& statement,
                                  const std::string& name);

} // namespace spardial::compiler
