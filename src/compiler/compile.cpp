// The plugin's entry: a Program through every stage. No exception crosses a frame of MLIR or LLVM,
// which are built without them.
#include "compiler/backend.hpp"
#include "compiler/bind_buffers.hpp"
#include "compiler/entry_point.hpp"
#include "compiler/imports.hpp"
#include "compiler/linker.hpp"
#include "compiler/passes.hpp"
#include "kernels/schedule.hpp"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/Verifier.h>

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <stdexcept>

namespace spardial::compiler {
namespace {

using detail::CompileRequest;
using detail::CompileResult;
using detail::Stage;

class Compilation {
public:
  Compilation(const CompileRequest& request, CompileResult& result, std::string* reproducer)
      : request_(request), result_(result), reproducer_(reproducer), program_(*request.program),
        target_(find_target(request.cpu)), context_(mlir::MLIRContext::Threading::DISABLED),
        builder_(mlir::UnknownLoc::get(&context_), &context_), emitter_(builder_, target_) {
    load_loop_dialects(context_);
    context_.printOpOnDiagnostic(false);
    context_.getDiagEngine().registerHandler(
        [this](mlir::Diagnostic& diagnostic) { diagnose(diagnostic.str()); });
    module_ = mlir::ModuleOp::create(builder_.getLoc());
    builder_.setInsertionPointToEnd(module_->getBody());
  }

  void run() {
    const kernels::Schedule* schedule =
        request_.use_schedules ? kernels::find_schedule(program_) : nullptr;
    result_.schedule = schedule == nullptr ? "general" : schedule->name;
    result_.target = target_.name;

    // A schedule works from the program, so there the Linalg is only for people.
    if (schedule == nullptr || keeps(Stage::linalg)) {
      load_tensor_dialects(context_);
      const LinalgFunction linalg = build_linalg(emitter_, program_, result_.schedule);
      if (ends_after(Stage::linalg)) {
        return;
      }
      if (schedule == nullptr) {
        use_sparsifier(linalg);
      } else {
        linalg.function->erase();
      }
    }
    if (schedule != nullptr) {
      use_schedule(*schedule);
    }
    verify();
    finish_loops(*module_, reproducer_);
    if (!ends_after(Stage::loops)) {
      generate_code(schedule != nullptr);
    }
  }

private:
  // Any diagnostic is a fault, a warning too.
  void diagnose(const std::string& message) {
    result_.error += (result_.error.empty() ? "" : "; ") + message;
  }

  void stop_on_diagnostics() const {
    if (!result_.error.empty()) {
      throw std::runtime_error("");
    }
  }

  void verify() {
    stop_on_diagnostics();
    if (mlir::failed(mlir::verify(*module_))) {
      reproducer_.note(*module_, "");
    }
    stop_on_diagnostics();
  }

  [[nodiscard]] bool keeps(Stage stage) const {
    return request_.keep_every_stage || request_.last_stage == stage;
  }

  std::string& text(Stage stage) { return result_.stages[static_cast<std::size_t>(stage)]; }

  bool ends_after(Stage stage) {
    if (keeps(stage)) {
      llvm::raw_string_ostream stream(text(stage));
      module_->print(stream);
    }
    verify();
    return request_.last_stage == stage;
  }

  void use_sparsifier(const LinalgFunction& linalg) {
    sparsify(*module_, reproducer_);
    verify();
    if (detail::counts_first(program_.output)) {
      auto counting = mlir::cast<mlir::func::FuncOp>(builder_.clone(*linalg.function));
      counting.setName("count");
      count_ = bind({counting, linalg.arguments}, Pass::count);
    }
    run_ = bind(linalg, Pass::write);
  }

  Signature finish(mlir::func::FuncOp op, KernelFunction& function) {
    function.finish();
    // The passes may divide their scratch differently.
    if (function.scratch().bytes >= scratch_.bytes) {
      scratch_ = function.scratch();
    }
    sharing_ = function.sharing();
    return {op.getName().str(), function.parameters()};
  }

  Signature bind(const LinalgFunction& linalg, Pass pass) {
    auto op = mlir::cast<mlir::func::FuncOp>(linalg.function);
    KernelFunction function(emitter_, program_, op.front());
    bind_buffers(linalg, function, pass);
    return finish(op, function);
  }

  void use_schedule(const kernels::Schedule& schedule) {
    run_ = emit(schedule, Pass::write);
    if (detail::counts_first(program_.output)) {
      count_ = emit(schedule, Pass::count);
    }
  }

  Signature emit(const kernels::Schedule& schedule, Pass pass) {
    builder_.setInsertionPointToEnd(module_->getBody());
    auto op = mlir::func::FuncOp::create(builder_, pass == Pass::count ? "count" : schedule.name,
                                         builder_.getFunctionType({}, {}));
    builder_.setInsertionPointToStart(op.addEntryBlock());
    KernelFunction function(emitter_, program_, op.front());
    schedule.emit(function, pass);
    mlir::func::ReturnOp::create(builder_);
    return finish(op, function);
  }

  void generate_code(bool is_scheduled) {
    llvm::LLVMContext context;
    // LLVM's own handler would print, and exit.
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
    const std::unique_ptr<llvm::Module> module = lower_to_llvm(*module_, context, reproducer_);
    stop_on_diagnostics();
    for (llvm::Function& function : *module) {
      if (!function.isDeclaration()) {
        function.setLinkage(llvm::GlobalValue::InternalLinkage);
      }
    }
    add_entry_point(*module, program_, run_, run_symbol);
    if (count_) {
      add_entry_point(*module, program_, *count_, count_symbol);
    }
    const std::vector<std::string> imports = route_through_imports(*module);
    const Backend backend(target_);
    backend.optimize(*module, is_scheduled);
    if (keeps(Stage::llvm)) {
      llvm::raw_string_ostream(text(Stage::llvm)) << *module;
    }
    if (keeps(Stage::assembly)) {
      text(Stage::assembly) = backend.assembly(*llvm::CloneModule(*module));
    }
    if (!request_.last_stage) {
      result_.image = link_image(backend.object(*module), imports);
      result_.image.scratch = scratch_;
      result_.image.sharing = sharing_;
    }
  }

  const CompileRequest& request_;
  CompileResult& result_;
  Reproducer reproducer_;
  const Program& program_;
  Target target_;
  mlir::MLIRContext context_;
  mlir::ImplicitLocOpBuilder builder_;
  Emitter emitter_;
  mlir::OwningOpRef<mlir::ModuleOp> module_;
  Signature run_;
  std::optional<Signature> count_;
  detail::ScratchNeed scratch_;
  detail::Sharing sharing_;
};

void compile(const CompileRequest& request, CompileResult& result, std::string* reproducer) {
  try {
    Compilation(request, result, reproducer).run();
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
