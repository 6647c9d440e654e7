// The plugin's entry. It turns a program into Linalg, runs the pipeline for the target on that, and
// turns a failure into a message.
#include "compiler/driver/launches.hpp"
#include "compiler/driver/passes.hpp"
#include "compiler/gpu/device_code.hpp"
#include "compiler/linalg/import.hpp"
#include "compiler/linalg/program_builder.hpp"
#include "compiler/linalg/unsupported.hpp"
#include "compiler/llvm/host_code.hpp"
#include "compiler/llvm/lowering.hpp"
#include "compiler/llvm/pipeline.hpp"

#include <mlir/Dialect/Affine/IR/AffineOps.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Parser/Parser.h>

#include <stdexcept>

namespace spardial::compiler {
namespace {

void load_input_dialects(mlir::MLIRContext& context) {
  mlir::DialectRegistry registry;
  add_input_dialects(registry);
  context.appendDialectRegistry(registry);
  context.loadAllAvailableDialects();
}

void run_pass(Compilation& compilation, const char* name) {
  Pipeline pipeline(compilation.module());
  pipeline.add(create_pass(name, compilation.target().name));
  pipeline.run(name, compilation.reproducer());
  compilation.stop_on_diagnostics();
}

// The runtime calls the kernel as its program says, so a disagreement would write out of bounds.
void check_convention(const std::vector<LoweredFunction>& functions,
                      const detail::Program& program) {
  for (const LoweredFunction& function : functions) {
    const detail::Statement& expected = program.statements.at(function.statement);
    if (function.signature.output != expected.output ||
        function.signature.splittable != expected.splittable) {
      throw std::logic_error("the Linalg implies another calling convention than its program");
    }
  }
}

void compile_program(Compilation& compilation, const detail::CompileRequest& request) {
  const mlir::ModuleOp module = compilation.module();
  const Target& target = compilation.target();
  const bool calls_library = target.device == detail::DeviceCode::cusparse;
  load_input_dialects(*module->getContext());
  build_linalg(module, *request.program);
  const auto kernel = *compilation.module().getOps<mlir::func::FuncOp>().begin();

  const bool ends_at_linalg = compilation.ends_after(Stage::linalg);
  run_pass(compilation, request.use_schedules || calls_library ? "spardial-schedule"
                                                               : "spardial-schedule-required");
  const std::string& schedules = compilation.result().schedule = schedules_in(kernel);
  if (calls_library && schedules == "general") {
    throw std::runtime_error("cuSPARSE has no function for this program");
  }
  if (!target.device) {
    describe_loops(compilation, *request.program);
  }
  if (ends_at_linalg) {
    return;
  }
  run_pass(compilation, "spardial-sparsify");
  std::vector<LoweredFunction> functions = take_launches(kernel);
  compilation.verify();
  finish_loops(module, compilation.reproducer());
  run_pass(compilation, "spardial-expand-functions");
  run_pass(compilation, "spardial-compensate-sums");
  if (target.team > 0) {
    inline_calls(compilation);
    run_pass(compilation, "spardial-map-to-threads");
  }
  take_signatures(compilation, functions);
  check_convention(functions, *request.program);
  if (target.team > 0) {
    compilation.verify();
    generate_device_code(compilation, functions);
  } else if (!compilation.ends_after(Stage::loops)) {
    if (calls_library) {
      run_pass(compilation, "spardial-lower-cusparse");
      compilation.verify();
    }
    generate_host_code(compilation, functions);
  }
}

void import_text(const std::string& text, detail::CompileResult& result) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  load_input_dialects(context);
  // With these dialects a loop or a buffer is refused by its name, and not as unknown syntax.
  context.loadDialect<mlir::affine::AffineDialect, mlir::memref::MemRefDialect,
                      mlir::scf::SCFDialect>();
  const auto fail = [&](mlir::Location place, const std::string& message) {
    if (result.error.empty()) {
      result.error = message;
      result.error_line = line_of(place);
    }
  };
  context.getDiagEngine().registerHandler([&](mlir::Diagnostic& diagnostic) {
    if (diagnostic.getSeverity() == mlir::DiagnosticSeverity::Error) {
      fail(diagnostic.getLocation(), diagnostic.str());
    }
  });
  try {
    if (auto module = mlir::parseSourceString<mlir::ModuleOp>(text, &context)) {
      result.imported = import_function(*module);
    }
  } catch (const Unsupported& refusal) {
    fail(refusal.location, refusal.what());
  }
}

void compile(const detail::CompileRequest& request, detail::CompileResult& result,
             std::string* reproducer) try {
  if (request.program == nullptr) {
    import_text(request.linalg, result);
    return;
  }
  const Target target = find_target(request.target);
  if (!(target.device ? runs_on_device(*request.program) : runs_on_cpu(*request.program))) {
    result.error = target.device ? "this kernel is only for the CPU"
                                 : "this kernel is only for devices; name one with --target";
    return;
  }
  Compilation compilation(request, result, reproducer, target);
  compile_program(compilation, request);
} catch (const std::bad_alloc&) {
  throw;
} catch (const std::exception& error) {
  if (result.error.empty()) {
    result.error = error.what();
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
