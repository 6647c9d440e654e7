// What SPARDIAL_LOG and SPARDIAL_DUMP ask for, and reproducers. A failure to write any of them
// never fails a call.
#pragma once

#include "ir/kernel_image.hpp"

namespace spardial::detail {

/// The assignment that a program computes, for a message.
std::string formula_of(const Program& program);

void log_line(std::string_view line);

/// Logs where a kernel came from. `action` is "compiled", or says where it was loaded from.
void log_kernel(std::string_view action, double seconds, const Program& program,
                std::string_view schedule, std::string_view target);

/// Writes one file for each stage that the compiler reached, named by a hash of the program.
void dump_stages(const Program& program, const CompileResult& result);

/// Writes a reproducer to the dump's folder, or else the cache's, or else the temporary one.
/// Returns the file's path, or nothing.
std::string keep_reproducer(const std::string& reproducer);

} // namespace spardial::detail
