// The project's MLIR passes. Each runs on a module, alone in spardial-opt or in the compiler's
// pipeline.
#pragma once

#include <mlir/Pass/Pass.h>

#include <memory>

namespace spardial::compiler {

/// `name` is that on spardial-opt's command line. `target` is as for find_target().
std::unique_ptr<mlir::Pass> create_pass(llvm::StringRef name, const std::string& target);

void register_passes();

/// Adds the dialects of the Linalg that the passes start from.
void add_input_dialects(mlir::DialectRegistry& registry);

} // namespace spardial::compiler
