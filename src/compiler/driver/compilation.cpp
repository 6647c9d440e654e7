#include "compiler/driver/compilation.hpp"

#include "compiler/emit/long_sums.hpp"
#include "compiler/sparsifier/bind_buffers.hpp"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/Verifier.h>

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LLVMContext.h>

#include <stdexcept>

namespace spardial::compiler {

Compilation::Compilation(const detail::CompileRequest& request, detail::CompileResult& result,
                         std::string* reproducer, Target target)
    : request_(request), result_(result), program_(*request.program), reproducer_(reproducer),
      target_(std::move(target)), context_(mlir::MLIRContext::Threading::DISABLED),
      builder_(mlir::UnknownLoc::get(&context_), &context_), emitter_(builder_, target_) {
  load_loop_dialects(context_);
  context_.printOpOnDiagnostic(false);
  context_.getDiagEngine().registerHandler(
      [this](mlir::Diagnostic& diagnostic) { diagnose(diagnostic.str()); });
  module_ = mlir::ModuleOp::create(builder_.getLoc());
  builder_.setInsertionPointToEnd(module_->getBody());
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
    reproducer_.note(*module_, "");
  }
  stop_on_diagnostics();
}

bool Compilation::ends_after(Stage stage) {
  if (keeps(stage)) {
    llvm::raw_string_ostream stream(text(stage));
    module_->print(stream);
  }
  verify();
  return request_.last_stage == stage;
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

void Compilation::widen_sums() { program_ = with_wide_sums(std::move(program_)); }

void Compilation::lower_to_loops() {
  verify();
  finish_loops(*module_, reproducer_);
  compensate_long_sums(emitter_, *module_, program_);
}

std::optional<std::vector<Signature>> Compilation::start(const char* schedule) {
  if (schedule == nullptr && !sparsifier_carries_sums(program_)) {
    widen_sums();
  }
  result_.schedule = schedule == nullptr ? "general" : schedule;
  std::vector<Signature> passes;
  // A schedule works from the program, so there the Linalg is only for people.
  if (schedule != nullptr && (!keeps(Stage::linalg) || !has_linalg_form(program()))) {
    return request_.last_stage == Stage::linalg ? std::nullopt : std::optional(passes);
  }
  load_tensor_dialects(context_);
  const LinalgFunction linalg = build_linalg(emitter_, program(), result_.schedule);
  if (ends_after(Stage::linalg)) {
    return std::nullopt;
  }
  if (schedule != nullptr) {
    linalg.function->erase();
    return passes;
  }
  sparsify(*module_, reproducer_);
  verify();
  if (detail::counts_first(program().output)) {
    auto counting = mlir::cast<mlir::func::FuncOp>(builder_.clone(*linalg.function));
    counting.setName("count");
    passes.push_back(bind({counting, linalg.arguments}, Phase::symbolic));
  }
  passes.push_back(bind(linalg, Phase::numeric));
  return passes;
}

Signature Compilation::finish(KernelFunction& function) {
  function.finish();
  detail::KernelImage& image = result_.image;
  // The passes may divide their scratch differently.
  if (function.scratch().bytes >= image.scratch.bytes) {
    image.scratch = function.scratch();
  }
  image.sharing = function.sharing();
  auto op = mlir::cast<mlir::func::FuncOp>(function.body().getParentOp());
  return {op.getName().str(), function.parameters()};
}

Signature Compilation::bind(const LinalgFunction& linalg, Phase phase) {
  KernelFunction function(emitter_, program(), linalg.function->getRegion(0).front());
  bind_buffers(linalg, function, phase);
  return finish(function);
}

Signature Compilation::emit_function(const std::string& name,
                                     const std::function<void(KernelFunction&)>& emit) {
  builder_.setInsertionPointToEnd(module_->getBody());
  auto op = mlir::func::FuncOp::create(builder_, name, builder_.getFunctionType({}, {}));
  builder_.setInsertionPointToStart(op.addEntryBlock());
  KernelFunction function(emitter_, program(), op.front());
  emit(function);
  mlir::func::ReturnOp::create(builder_);
  return finish(function);
}

} // namespace spardial::compiler
