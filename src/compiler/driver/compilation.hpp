// One program on its way through the stages: what the paths for CPUs and devices share. Failures
// are std::runtime_error, and never cross a frame of MLIR or LLVM, which are built without
// exceptions.
#pragma once

#include "compiler/emit/kernel_function.hpp"
#include "compiler/llvm/passes.hpp"
#include "compiler/sparsifier/linalg_builder.hpp"

#include <mlir/IR/Builders.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>

namespace spardial::compiler {

using detail::Stage;

class Compilation {
public:
  Compilation(const detail::CompileRequest& request, detail::CompileResult& result,
              std::string* reproducer, Target target);

  [[nodiscard]] const detail::CompileRequest& request() const { return request_; }
  [[nodiscard]] detail::CompileResult& result() const { return result_; }
  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] Reproducer reproducer() const { return reproducer_; }
  [[nodiscard]] Emitter& emitter() { return emitter_; }
  [[nodiscard]] mlir::ModuleOp module() { return *module_; }

  [[nodiscard]] bool keeps(Stage stage) const {
    return request_.keep_every_stage || request_.last_stage == stage;
  }
  std::string& text(Stage stage) { return result_.stages[static_cast<std::size_t>(stage)]; }

  /// Keeps the module as the stage's text if that was asked for, and verifies it.
  bool ends_after(Stage stage);

  /// Any diagnostic is a fault, a warning too.
  void stop_on_diagnostics() const;
  void verify();

  /// LLVM's own handler would print, and exit.
  void take_diagnostics_of(llvm::LLVMContext& context);

  /// From now on the program is with_wide_sums().
  void widen_sums();

  /// Names the schedule, or null for the general path, and goes through the stage linalg. On the
  /// general path it gives the function of each pass, in the order in which they run. It gives
  /// nothing if the compilation ends here.
  std::optional<std::vector<Signature>> start(const char* schedule);

  /// The stage loops, short of what only a device needs.
  void lower_to_loops();

  /// Adds a function to the module, and notes its scratch and sharing in the result's image.
  Signature emit_function(const std::string& name,
                          const std::function<void(KernelFunction&)>& emit);

private:
  void diagnose(const std::string& message);
  Signature bind(const LinalgFunction& linalg, Phase phase);
  Signature finish(KernelFunction& function);

  const detail::CompileRequest& request_;
  detail::CompileResult& result_;
  Program program_;
  Reproducer reproducer_;
  Target target_;
  mlir::MLIRContext context_;
  mlir::ImplicitLocOpBuilder builder_;
  Emitter emitter_;
  mlir::OwningOpRef<mlir::ModuleOp> module_;
};

} // namespace spardial::compiler
