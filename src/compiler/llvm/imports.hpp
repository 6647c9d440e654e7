// Calls out of a kernel go through a table, so that its image needs no relocation at load time.
#pragma once

#include <string>
#include <vector>

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace spardial::compiler {

/// The name of the C function that a callee is or stands for, or none.
std::string c_name(const llvm::Function& callee);

/// The symbol of the pointer through which a function is called.
inline std::string import_slot(const std::string& function) { return "import." + function; }

/// Redirects each call of a declared function, or of an intrinsic that the back end would turn into
/// a call of libm, and returns the functions' names.
std::vector<std::string> route_through_imports(llvm::Module& module);

} // namespace spardial::compiler
