// One module on its way through the stages: what the paths for CPUs and devices share. Failures are
// std::runtime_error, and never cross a frame of MLIR or LLVM, which are built without exceptions.
#pragma once

#include "compiler/emit/target.hpp"
#include "compiler/llvm/reproducer.hpp"
#include "ir/signature.hpp"

#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>

namespace llvm {
class LLVMContext;
} // namespace llvm

namespace spardial::compiler {

using detail::Stage;

/// A function on buffers, and how the kernel calls it.
struct LoweredFunction {
  std::string name;
  detail::Signature signature;
  /// The kernel's argument for each of the signature's tensors.
  std::vector<int> arguments;
  /// Which of the kernel's statements it belongs to.
  int statement = 0;
  bool is_symbolic = false;
};

class Compilation {
public:
  /// The result must outlive it.
  Compilation(const detail::CompileRequest& request, detail::CompileResult& result,
              std::string* reproducer, Target target);

  [[nodiscard]] detail::CompileResult& result() const { return result_; }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] Reproducer reproducer() const { return reproducer_; }
  [[nodiscard]] mlir::ModuleOp module() { return *module_; }

  /// Whether code is wanted, and not only the text of a stage.
  [[nodiscard]] bool makes_image() const { return !last_stage_; }

  [[nodiscard]] bool keeps(Stage stage) const { return keeps_every_stage_ || last_stage_ == stage; }
  std::string& text(Stage stage) { return result_.stages[static_cast<std::size_t>(stage)]; }

  /// Keeps the module as the stage's text if that was asked for, and verifies it.
  bool ends_after(Stage stage);

  /// Any diagnostic is a fault, a warning too.
  void stop_on_diagnostics() const;
  void verify();

  /// LLVM's own handler would print, and exit.
  void take_diagnostics_of(llvm::LLVMContext& context);

private:
  void diagnose(const std::string& message);

  std::optional<Stage> last_stage_;
  bool keeps_every_stage_;
  detail::CompileResult& result_;
  Reproducer reproducer_;
  Target target_;
  mlir::MLIRContext context_;
  mlir::OwningOpRef<mlir::ModuleOp> module_;
};

} // namespace spardial::compiler
