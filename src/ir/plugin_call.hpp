// One call of the compiler plugin, in this process or in another.
#pragma once

#include "ir/kernel_image.hpp"

#include <dlfcn.h>

namespace spardial::detail {

/// Repeats a compilation that failed, and gives its last IR and passes as input for mlir-opt.
using ReproduceFunction = void (*)(const CompileRequest& request, std::string& reproducer);

struct RemoteRequest {
  Program program;
  CompileRequest request;
};

struct PluginReply {
  CompileResult result;
  std::string reproducer;
};

struct Plugin {
  CompileFunction compile = nullptr;
  ReproduceFunction reproduce = nullptr;

  /// On failure dlerror() has the cause.
  [[nodiscard]] bool open(const char* path) {
    void* handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (handle != nullptr) {
      reproduce = reinterpret_cast<ReproduceFunction>(dlsym(handle, "spardial_reproduce"));
    }
    if (reproduce != nullptr) {
      compile = reinterpret_cast<CompileFunction>(dlsym(handle, compile_symbol));
    }
    return compile != nullptr;
  }

  [[nodiscard]] PluginReply call(const CompileRequest& request) const {
    PluginReply reply;
    compile(request, reply.result);
    if (!reply.result.error.empty()) {
      reproduce(request, reply.reproducer);
    }
    return reply;
  }
};

} // namespace spardial::detail
