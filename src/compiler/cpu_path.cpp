#include "compiler/cpu_path.hpp"

#include "compiler/backend.hpp"
#include "compiler/entry_point.hpp"
#include "compiler/imports.hpp"
#include "compiler/linker.hpp"
#include "kernels/schedule.hpp"

#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace spardial::compiler {

void compile_for_cpu(Compilation& compilation) {
  const Program& program = compilation.program();
  const kernels::Schedule* schedule =
      compilation.request().use_schedules ? kernels::find_schedule(program) : nullptr;
  if (kernels::substitution.matches(program)) {
    schedule = &kernels::substitution;
  }
  // The sums of a sparse product wait in a workspace.
  if (schedule != nullptr && program.formula.is(detail::Kind::reduce) && program.formula.sparse) {
    compilation.widen_sums();
  }
  auto passes = compilation.start(schedule == nullptr ? nullptr : schedule->name);
  if (!passes) {
    return;
  }
  if (schedule != nullptr) {
    const auto emit = [&](const char* name, Pass pass) {
      return compilation.emit_function(name, [&](KernelFunction& f) { schedule->emit(f, pass); });
    };
    passes->push_back(emit(schedule->name, Pass::write));
    if (detail::counts_first(program.output)) {
      passes->insert(passes->begin(), emit("count", Pass::count));
    }
  }
  compilation.lower_to_loops();
  if (!compilation.ends_after(Stage::loops)) {
    generate_host_code(compilation, *passes, schedule != nullptr);
  }
}

void generate_host_code(Compilation& compilation, const std::vector<Signature>& passes,
                        bool is_scheduled) {
  llvm::LLVMContext context;
  compilation.take_diagnostics_of(context);
  const std::unique_ptr<llvm::Module> module =
      lower_to_llvm(compilation.module(), context, compilation.reproducer());
  compilation.stop_on_diagnostics();
  for (llvm::Function& function : *module) {
    if (!function.isDeclaration()) {
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  }
  add_entry_point(*module, compilation.program(), passes.back(), run_symbol);
  if (passes.size() > 1) {
    add_entry_point(*module, compilation.program(), passes.front(), count_symbol);
  }
  const std::vector<std::string> imports = route_through_imports(*module);
  const Backend backend(compilation.target());
  backend.optimize(*module, is_scheduled);
  if (compilation.keeps(Stage::llvm)) {
    llvm::raw_string_ostream(compilation.text(Stage::llvm)) << *module;
  }
  if (compilation.keeps(Stage::assembly)) {
    compilation.text(Stage::assembly) = backend.assembly(*llvm::CloneModule(*module));
  }
  if (!compilation.request().last_stage) {
    detail::KernelImage linked = link_image(backend.object(*module), imports);
    linked.scratch = compilation.result().image.scratch;
    linked.sharing = compilation.result().image.sharing;
    compilation.result().image = std::move(linked);
  }
}

} // namespace spardial::compiler
