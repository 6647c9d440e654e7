// The sparsifier leaves transposes, scale factors, blocks, and complex and mixed types on the CPU
// without a word. So it sees none of them, and make_resident puts them into its output.
#include "compiler/gpu/library_libgen.hpp"

#include "support/element_types.hpp"

#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/SparseTensor/Transforms/Passes.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

#include <fmt/format.h>

#include <stdexcept>

namespace spardial::compiler {
namespace {

constexpr std::string_view product_function = R"(
func.func @{name}(%left: {left}, %right: {right}, %old: {product}) -> {product} {{
  %zero = arith.constant 0.0 : !real
  %product = linalg.generic {{{loops}}} ins(%left, %right : {left}, {right}) outs(%old : {product}) {{
  ^bb0(%a: !real, %b: !real, %partial: !real):
    {body}
    linalg.yield %sum : !real
  }} -> {product}
  return %product : {product}
}})";

constexpr std::string_view vector_loops = R"(
  indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>,
                   affine_map<(i, k) -> (i)>],
  iterator_types = ["parallel", "reduction"])";

constexpr std::string_view matrix_loops = R"(
  indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>,
                   affine_map<(i, j, k) -> (i, j)>],
  iterator_types = ["parallel", "parallel", "reduction"])";

constexpr std::string_view plain_body = R"(
  %term = arith.mulf %a, %b : !real
  %sum = arith.addf %partial, %term : !real)";

constexpr std::string_view sampled_body = R"(
  %sampled = sparse_tensor.unary %partial : !real to !real
    present = {
    ^bb0(%entry: !real):
      %term = arith.mulf %a, %b : !real
      sparse_tensor.yield %term : !real
    }
    absent = {}
  %sum = sparse_tensor.reduce %partial, %sampled, %zero : !real {
  ^bb0(%x: !real, %y: !real):
    %both = arith.addf %x, %y : !real
    sparse_tensor.yield %both : !real
  })";

std::string tensor_text(const Program& program, const detail::LibraryOperand& operand) {
  if (operand.pattern < 0) {
    return operand.loops.size() == 1 ? "tensor<?x!real>" : "tensor<?x?x!real>";
  }
  const detail::TensorType& type = program.tensors[operand.pattern].type;
  return fmt::format("tensor<?x?x!real, #sparse_tensor.encoding<{{map = (i, j) -> ({0}), "
                     "posWidth = {1}, crdWidth = {1}}}>>",
                     type.is_list() ? "i : compressed(nonunique), j : singleton(soa)"
                                    : "i : dense, j : compressed",
                     8 * size_of(type.index));
}

std::string product_text(const Program& program, const detail::LibraryCall& call,
                         const char* name) {
  using detail::LibraryFunction;
  return fmt::format("!real = {}", name_of(real_type(call.computed))) +
         fmt::format(
             product_function, fmt::arg("name", name),
             fmt::arg("left", tensor_text(program, call.operands[0])),
             fmt::arg("right", tensor_text(program, call.operands[1])),
             fmt::arg("product", tensor_text(program, call.operands[2])),
             fmt::arg("loops",
                      call.function == LibraryFunction::spmv ? vector_loops : matrix_loops),
             fmt::arg("body", call.function == LibraryFunction::sddmm ? sampled_body : plain_body));
}

} // namespace

mlir::Block& generate_library_ops(Compilation& compilation, const detail::LibraryCall& call,
                                  const char* name) {
  mlir::MLIRContext* context = compilation.module().getContext();
  load_tensor_dialects(*context);
  context->loadDialect<mlir::gpu::GPUDialect>();
  mlir::OwningOpRef<mlir::ModuleOp> module = mlir::parseSourceString<mlir::ModuleOp>(
      product_text(compilation.program(), call, name), context);
  compilation.stop_on_diagnostics();
  compilation.reproducer().note(*module, "sparse-gpu-codegen{num-threads=0}");
  mlir::RewritePatternSet patterns(context);
  // With its runtime library it takes COO as separate arrays, as we store it.
  mlir::populateSparseGPULibgenPatterns(patterns, /*enableRT=*/true);
  std::ignore = mlir::applyPatternsGreedily(*module, std::move(patterns));

  mlir::Operation& function = module->getBody()->front();
  mlir::Block& body = function.getRegion(0).front();
  if (body.getOps<mlir::gpu::DestroySpMatOp>().empty()) {
    throw std::runtime_error("the sparsifier left the product on the CPU");
  }
  function.remove();
  compilation.module().push_back(&function);
  return body;
}

} // namespace spardial::compiler
