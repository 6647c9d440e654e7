// What SPARDIAL_LOG and SPARDIAL_DUMP ask for. A failure to write either never fails a call.
#pragma once

#include "runtime/program/kernel_image.hpp"

namespace spardial::detail {

void log_compilation(const Program& program, const CompileResult& result, double seconds);

/// Writes one file for each stage that the compiler reached, named by a hash of the program.
void dump_stages(const Program& program, const CompileResult& result);

} // namespace spardial::detail
