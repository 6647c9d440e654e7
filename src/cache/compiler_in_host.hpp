// The compiler inside the host: the last resort, in a sandbox that lets no process be started.
#pragma once

#include "ir/plugin_call.hpp"

#include <optional>
#include <string>

namespace spardial::detail {

/// Returns nothing if the host is ending, is short of memory, or has an LLVM of its own. Throws
/// NoCompiler if the plugin cannot be opened.
std::optional<PluginReply> compile_in_host(const std::string& plugin,
                                           const CompileRequest& request);

} // namespace spardial::detail
