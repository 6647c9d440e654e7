#include "compiler/llvm/compilation.hpp"

#include <mlir/IR/Verifier.h>

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LLVMContext.h>

#include <stdexcept>

namespace spardial::compiler {

Compilation::Compilation(const detail::CompileRequest& request, detail::CompileResult& result,
                         std::string* reproducer, Target target)
    : last_stage_(request.last_stage), keeps_every_stage_(request.keep_every_stage),
      result_(result), reproducer_(reproducer), target_(std::move(target)),
      context_(mlir::MLIRContext::Threading::DISABLED),
      module_(mlir::ModuleOp::create(mlir::UnknownLoc::get(&context_))) {
  context_.printOpOnDiagnostic(false);
  context_.getDiagEngine().registerHandler(
      [this](mlir::Diagnostic& diagnostic) { diagnose(diagnostic.str()); });
  result_.target = target_.name;
}

void Compilation::diagnose(const std::string& message) {
  result_.error += (result_.error.empty() ? "" : "; ") + message;
}

void Compilation::stop_on_diagnostics() const {
  if (!result_.error.empty()) {
    throw std::runtime_error("");
  }
}

void Compilation::verify() {
  stop_on_diagnostics();
  if (mlir::failed(mlir::verify(*module_))) {
    reproducer_.record(*module_, "");
  }
  stop_on_diagnostics();
}

bool Compilation::ends_after(Stage stage) {
  if (keeps(stage)) {
    llvm::raw_string_ostream stream(text(stage));
    module_->print(stream);
  }
  verify();
  return last_stage_ == stage;
}

void Compilation::take_diagnostics_of(llvm::LLVMContext& context) {
  context.setDiagnosticHandlerCallBack(
      [](const llvm::DiagnosticInfo* info, void* self) {
        std::string message;
        llvm::raw_string_ostream stream(message);
        llvm::DiagnosticPrinterRawOStream printer(stream);
        if (info->getSeverity() == llvm::DS_Error) {
          info->print(printer);
          static_cast<Compilation*>(self)->diagnose(message);
        }
      },
      this);
}

} // namespace spardial::compiler
