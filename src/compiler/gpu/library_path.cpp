#include "compiler/gpu/library_path.hpp"

#include "compiler/driver/cpu_path.hpp"
#include "compiler/gpu/library_libgen.hpp"
#include "compiler/gpu/library_lowering.hpp"
#include "compiler/gpu/library_residency.hpp"

#include <stdexcept>

namespace spardial::compiler {

void compile_for_cusparse(Compilation& compilation) {
  const std::optional<detail::LibraryCall> call = detail::find_library_call(compilation.program());
  if (!call) {
    throw std::runtime_error("cuSPARSE has no routine for this program");
  }
  constexpr std::array names{"cusparse_spmv", "cusparse_spmm", "cusparse_sddmm", "cusparse_spgemm"};
  const char* name = names[static_cast<std::size_t>(call->function)];
  if (!compilation.start(name)) {
    return;
  }
  Program product = compilation.program();
  product.tensors[0] = call->product;
  std::vector<Signature> passes;
  const auto add = [&](const char* function_name, Phase phase) {
    mlir::Block& body = generate_library_ops(compilation, *call, function_name);
    KernelFunction function(compilation.emitter(), product, body);
    make_resident(function, *call, phase);
    function.finish();
    passes.push_back({function_name, function.parameters()});
  };
  if (detail::counts_first(product.output)) {
    add("count", Phase::symbolic);
  }
  add(name, Phase::numeric);
  compilation.verify();
  finish_loops(compilation.module(), compilation.reproducer());
  if (compilation.ends_after(Stage::loops)) {
    return;
  }
  lower_library_ops(compilation.emitter(), compilation.module());
  compilation.verify();
  generate_host_code(compilation, passes, true);
}

} // namespace spardial::compiler
