#include "compiler/dialect/dialect.hpp"

namespace spardial::compiler {

SparDialDialect::SparDialDialect(mlir::MLIRContext* context)
    : mlir::Dialect(getDialectNamespace(), context, mlir::TypeID::get<SparDialDialect>()) {
  addOperations<ConvertOp, SaturatingAddOp, SubstituteOp, SoftmaxProductOp, LaunchOp>();
}

} // namespace spardial::compiler
