// The MLIR pass pipelines. Each throws std::runtime_error if it fails.
#pragma once

#include <memory>
#include <string>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace mlir {
class MLIRContext;
class Operation;
} // namespace mlir

namespace spardial::compiler {

/// Keeps the IR that the last passes were given, as a file for `mlir-opt --run-reproducer`.
class Reproducer {
public:
  /// With null it keeps nothing, and costs nothing.
  explicit Reproducer(std::string* text) : text_(text) {}

  /// `passes` are in mlir-opt's notation; none, where the IR itself is at fault.
  void note(mlir::Operation* module, const std::string& passes) const;

  /// For a failure that is no pass's fault.
  void forget() const {
    if (text_ != nullptr) {
      text_->clear();
    }
  }

private:
  std::string* text_;
};

/// Those that schedules emit.
void load_loop_dialects(mlir::MLIRContext& context);

/// Linalg and the sparsifier's, which take longer to load than some kernels do to compile.
void load_tensor_dialects(mlir::MLIRContext& context);

/// Turns each linalg.generic on sparse tensors into loops.
void sparsify(mlir::Operation* module, Reproducer reproducer);

/// Turns what is left of Linalg into loops, and tidies up.
void finish_loops(mlir::Operation* module, Reproducer reproducer);

std::unique_ptr<llvm::Module> lower_to_llvm(mlir::Operation* module, llvm::LLVMContext& context,
                                            Reproducer reproducer);

} // namespace spardial::compiler
