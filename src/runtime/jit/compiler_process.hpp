// Compiling in a process of its own, for a host in which LLVM cannot run.
#pragma once

#include "runtime/program/plugin_call.hpp"

namespace spardial::detail {

/// `runner` is the program of src/runner. Throws NoCompiler if it or the plugin cannot be started,
/// and CompileError if it gives no answer.
PluginReply compile_in_another_process(const std::string& runner, const std::string& plugin,
                                       const CompileRequest& request);

} // namespace spardial::detail
