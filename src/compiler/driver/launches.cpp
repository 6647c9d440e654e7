#include "compiler/driver/launches.hpp"

#include "compiler/dialect/attributes.hpp"
#include "compiler/dialect/dialect.hpp"
#include "compiler/driver/schedules.hpp"
#include "compiler/linalg/reader.hpp"

#include <llvm/ADT/StringExtras.h>

namespace spardial::compiler {
namespace {

// A sparse result is no argument of the function, and is always the kernel's first.
int place_of(mlir::Value tensor, mlir::Value first_written) {
  const auto argument = mlir::dyn_cast<mlir::BlockArgument>(buffer_of(tensor));
  if (!argument || argument == first_written) {
    return 0;
  }
  const mlir::DictionaryAttr attributes = attributes_of(argument);
  const auto place =
      attributes ? attributes.getAs<mlir::IntegerAttr>(attribute::argument) : nullptr;
  return static_cast<int>(place ? place.getInt() : argument.getArgNumber() + 1);
}

} // namespace

std::string schedules_in(mlir::func::FuncOp kernel) {
  llvm::SmallVector<llvm::StringRef> names;
  for (mlir::Operation& op : kernel.front()) {
    if (mlir::isa<LaunchOp>(op)) {
      names.push_back(op.getAttrOfType<mlir::StringAttr>("schedule").getValue());
    } else if (is_statement(&op)) {
      names.push_back("general");
    }
  }
  return llvm::join(names, "+");
}

void describe_loops(Compilation& compilation, const detail::Program& program) {
  detail::CompileResult& result = compilation.result();
  bool has_vectors = false;
  bool is_shared = program.statements[0].splittable;
  for (auto function : compilation.module().getOps<mlir::func::FuncOp>()) {
    if (function->hasAttr(attribute::signature)) {
      const detail::Sharing sharing = signature_of(function).sharing;
      is_shared |= sharing.loop >= 0 || sharing.parts != detail::Parts::none;
      function.walk([&](mlir::Operation* op) {
        has_vectors |= llvm::any_of(op->getResultTypes(), llvm::IsaPred<mlir::VectorType>);
      });
    }
  }
  // LLVM vectorises the general path's loops over dense tensors.
  const auto is_dense = [](const detail::Statement& statement) {
    return sparse_loads(statement.formula).empty() && statement.reduction() == nullptr &&
           statement.output == detail::Output::dense;
  };
  const auto scatters = [&](const kernels::Schedule* schedule) {
    return schedule->scatters && schedule->name == result.schedule;
  };
  result.is_scalar = !(has_vectors || llvm::all_of(program.statements, is_dense)) ||
                     llvm::any_of(kernels::schedules_for(compilation.target()), scatters);
  result.is_serial = !is_shared && program.statements[0].loop_count() > 0;
}

std::vector<LoweredFunction> take_launches(mlir::func::FuncOp kernel) {
  std::vector<LoweredFunction> functions;
  const auto launches = llvm::to_vector(kernel.getOps<LaunchOp>());
  for (const auto [statement, launch] : llvm::enumerate(launches)) {
    std::vector<int> arguments;
    for (const mlir::Value operand : launch->getOperands()) {
      arguments.push_back(place_of(operand, buffer_of(launches[0]->getOperand(0))));
    }
    for (const auto phase :
         launch->getAttrOfType<mlir::ArrayAttr>("phases").getAsRange<mlir::FlatSymbolRefAttr>()) {
      functions.push_back({phase.getValue().str(), {}, arguments, static_cast<int>(statement)});
    }
  }
  kernel.erase();
  return functions;
}

void take_signatures(Compilation& compilation, std::vector<LoweredFunction>& functions) {
  detail::KernelImage& image = compilation.result().image;
  for (LoweredFunction& function : functions) {
    mlir::Operation* op = compilation.module().lookupSymbol(function.name);
    function.signature = signature_of(op);
    op->removeAttr(attribute::signature);
    // The statements run one after another, so they take turns with the scratch.
    if (function.signature.scratch.bytes >= image.scratch.bytes) {
      image.scratch = function.signature.scratch;
    }
    image.sharing = function.signature.sharing;
  }
  const Signature& first = functions[0].signature;
  functions[0].is_symbolic = has_symbolic_phase(first.output) || first.scratch.has_workspace;
}

} // namespace spardial::compiler
