// The compiler, which lies beside this library and is opened when it is first needed.
#pragma once

#include "ir/kernel_image.hpp"

#include <spardial/error.hpp>

namespace spardial::detail {

/// The compiler is switched off or cannot be opened. The message says which.
class NoCompiler : public CompileError {
public:
  using CompileError::CompileError;
};

/// Compiles for any CPU, and for the one in force if the request names none. Throws NoCompiler, or
/// CompileError if the compiler reports a fault.
CompileResult run_compiler(CompileRequest request);

/// Reads the one function of a module of Linalg. Throws NoCompiler, or ParseError, which starts
/// with `label` and the line.
ImportedFunction import_linalg(std::string text, std::string_view label);

/// A hash of the compiler's code, known without loading it. It is empty if none is installed.
const std::string& compiler_identity();

/// Whether another build has replaced the compiler since its identity was read, so that a new
/// kernel may be either's.
[[nodiscard]] bool compiler_was_replaced();

} // namespace spardial::detail
