// From parallel loops to kernels for a GPU.
#pragma once

#include "compiler/llvm/compilation.hpp"

namespace spardial::compiler {

/// Inlines the functions that sort a sparse row, which cannot take a device's arrays.
void inline_calls(Compilation& compilation);

/// Leaves only the kernels, which the runtime launches itself.
void erase_host_functions(mlir::ModuleOp module);

/// The stages from loops on. The functions have been mapped to threads, and run in this order.
void generate_device_code(Compilation& compilation, const std::vector<LoweredFunction>& functions);

/// The stages after loops, for NVIDIA and AMD. The module has one gpu.module for each of the
/// image's functions, and nothing else.
void generate_through_llvm(Compilation& compilation);

/// The stages after loops, for OpenCL and Vulkan.
void generate_spirv(Compilation& compilation);

} // namespace spardial::compiler
