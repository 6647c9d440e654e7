// The plugin's entry: it chooses the path for a target, and turns a failure into a message.
#include "compiler/driver/cpu_path.hpp"
#include "compiler/gpu/device_path.hpp"
#include "compiler/gpu/library_path.hpp"

#include <stdexcept>

namespace spardial::compiler {
namespace {

void compile(const detail::CompileRequest& request, detail::CompileResult& result,
             std::string* reproducer) {
  try {
    const detail::DeviceTarget* device = detail::find_device_target(request.target);
    if (!(device == nullptr ? detail::runs_on_cpu : detail::runs_on_device)(*request.program)) {
      result.error = device == nullptr ? "this kernel is only for devices; name one with --target"
                                       : "this kernel is only for the CPU";
    } else if (device != nullptr && device->code == detail::DeviceCode::cusparse) {
      Compilation compilation(request, result, reproducer, find_target("portable"));
      compile_for_cusparse(compilation);
      result.target = device->name;
    } else if (device != nullptr) {
      Compilation compilation(request, result, reproducer, describe_device(*device));
      compile_for_device(compilation, *device);
    } else {
      Compilation compilation(request, result, reproducer, find_target(request.target));
      compile_for_cpu(compilation);
    }
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    if (result.error.empty()) {
      result.error = error.what();
    }
  }
}

} // namespace
} // namespace spardial::compiler

extern "C" SPARDIAL_API void spardial_compile(const spardial::detail::CompileRequest& request,
                                              spardial::detail::CompileResult& result) {
  spardial::compiler::compile(request, result, nullptr);
}

extern "C" SPARDIAL_API void spardial_reproduce(const spardial::detail::CompileRequest& request,
                                                std::string& reproducer) {
  spardial::detail::CompileResult known_to_fail;
  spardial::compiler::compile(request, known_to_fail, &reproducer);
}
