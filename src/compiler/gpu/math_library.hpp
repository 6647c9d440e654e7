// log, pow and their kin, which a GPU has no instruction for, as calls of its vendor's library.
#pragma once

#include "compiler/llvm/reproducer.hpp"

namespace llvm {
class Module;
} // namespace llvm

namespace spardial::compiler {

/// Links what the module needs of NVIDIA's. Throws std::runtime_error if it needs any and the CUDA
/// Toolkit is not found.
void link_libdevice(llvm::Module& module, Reproducer reproducer);

/// The calls of AMD's stay, for whoever links the object.
void call_ocml(llvm::Module& module);

} // namespace spardial::compiler
