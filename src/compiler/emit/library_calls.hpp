// Calls from the code for the target cusparse into the runtime.
#pragma once

#include "compiler/emit/symbols.hpp"
#include "ir/library_imports.hpp"

namespace spardial::compiler {

/// Calls one of library_imports.hpp. The result is null for those that have none.
inline mlir::Value call_import(mlir::ImplicitLocOpBuilder& b, const char* name,
                               mlir::ValueRange arguments) {
  const bool describes = std::string_view(name) == detail::library_imports::describe;
  const llvm::SmallVector<mlir::Type> results(describes ? 1 : 0, b.getIndexType());
  auto call = call_external(b, name, arguments, results);
  return describes ? call.getResult(0) : mlir::Value();
}

} // namespace spardial::compiler
