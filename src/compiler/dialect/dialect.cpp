#include "compiler/dialect/dialect.hpp"

namespace spardial::compiler {

SparDialDialect::SparDialDialect(mlir::MLIRContext* context)
    : mlir::Dialect(getDialectNamespace(), context, mlir::TypeID::get<SparDialDialect>()) {
  addOperations<ConvertOp, SaturatingAddOp, SubstituteOp, SoftmaxProductOp, LaunchOp>();
  using enum detail::Formula::Kind;
  addOperations<StructuralOp<slice>, StructuralOp<stack>, StructuralOp<block_diagonal>,
                StructuralOp<kron>, StructuralOp<with_diagonal>, StructuralOp<count>,
                StructuralOp<variance>, StructuralOp<argmax>, StructuralOp<top_k>,
                StructuralOp<reindex>, StructuralOp<take>, StructuralOp<insert>>();
}

std::optional<detail::Kind> structural_kind_of(mlir::Operation* op) {
  return op != nullptr && mlir::isa_and_nonnull<SparDialDialect>(op->getDialect())
             ? detail::structural_kind_named(op->getName().stripDialect())
             : std::nullopt;
}

} // namespace spardial::compiler
