// Rewrites of a kernel for what MLIR's conversion to SPIR-V lacks or gets wrong, and for Vulkan.
#pragma once

#include "compiler/emit/emitter.hpp"

#include <mlir/Dialect/GPU/IR/GPUDialect.h>

namespace spardial::compiler {

/// Rewrites every gpu.func of the module for the emitter's target.
void legalise_for_spirv(Emitter& e, mlir::Operation* module);

} // namespace spardial::compiler
