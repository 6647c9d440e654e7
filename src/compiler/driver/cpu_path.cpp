#include "compiler/driver/cpu_path.hpp"

#include "compiler/llvm/code_generator.hpp"
#include "compiler/llvm/entry_point.hpp"
#include "compiler/llvm/imports.hpp"
#include "compiler/llvm/linker.hpp"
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
    const auto emit = [&](const char* name, Phase phase) {
      return compilation.emit_function(name, [&](KernelFunction& f) { schedule->emit(f, phase); });
    };
    passes->push_back(emit(schedule->name, Phase::numeric));
    if (detail::counts_first(program.output)) {
      passes->insert(passes->begin(), emit("count", Phase::symbolic));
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
  const CodeGenerator generator(compilation.target());
  generator.optimize(*module, is_scheduled);
  if (compilation.keeps(Stage::llvm)) {
    llvm::raw_string_ostream(compilation.text(Stage::llvm)) << *module;
  }
  if (compilation.keeps(Stage::assembly)) {
    compilation.text(Stage::assembly) = generator.assembly(*llvm::CloneModule(*module));
  }
  if (!compilation.request().last_stage) {
    detail::KernelImage linked = link_image(generator.object(*module), imports);
    linked.scratch = compilation.result().image.scratch;
    linked.sharing = compilation.result().image.sharing;
    compilation.result().image = std::move(linked);
  }
}

} // namespace spardial::compiler
