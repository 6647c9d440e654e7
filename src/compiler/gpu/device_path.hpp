// The direct path: a program as kernels for a GPU.
#pragma once

#include "compiler/driver/compilation.hpp"
#include "ir/device_targets.hpp"

namespace spardial::compiler {

/// Nothing in it depends on the machine that compiles.
Target describe_device(const detail::DeviceTarget& device);

void compile_for_device(Compilation& compilation, const detail::DeviceTarget& device);

/// The stages after loops, for NVIDIA and AMD. The module has one gpu.module for each of the
/// image's functions, and nothing else.
void generate_through_llvm(Compilation& compilation, const detail::DeviceTarget& device);

/// The same for OpenCL and Vulkan.
void generate_spirv(Compilation& compilation, const detail::DeviceTarget& device);

} // namespace spardial::compiler
