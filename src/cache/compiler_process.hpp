// The compiler in a process of its own, where LLVM shares neither the host's exit, nor its loader,
// nor its allocator.
#pragma once

#include "ir/plugin_call.hpp"

namespace spardial::detail {

/// The process is kept for the next request. The caller holds a ForkGuard. Throws NoCompiler if the
/// process cannot be started or cannot open the plugin, and CompileError if it ends unasked.
PluginReply compile_in_another_process(const std::string& runner, const std::string& plugin,
                                       const CompileRequest& request);

} // namespace spardial::detail
