#include "compiler/linalg/import.hpp"

#include "compiler/linalg/reader.hpp"
#include "compiler/linalg/unsupported.hpp"
#include "ir/substitution.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

namespace spardial::compiler {
namespace {

class Importer {
public:
  explicit Importer(mlir::func::FuncOp function) : function_(function) {}

  detail::ImportedFunction run() && {
    for (const mlir::Value argument : function_.getArguments()) {
      numbers_[argument] = static_cast<int>(imported_.arguments.size());
      std::vector<std::int64_t> extents;
      if (const auto type = mlir::dyn_cast<mlir::RankedTensorType>(argument.getType())) {
        for (const std::int64_t extent : type.getShape()) {
          extents.push_back(mlir::ShapedType::isDynamic(extent) ? detail::dynamic_extent : extent);
        }
      }
      imported_.arguments.push_back({read_copy(argument).statement.result().type,
                                     std::move(extents), line_of(argument.getLoc())});
    }
    for (mlir::Operation& op : function_.front().without_terminator()) {
      if (is_statement(&op)) {
        LinalgStatement read = read_statement(&op);
        add(std::move(read), op.getResult(0));
      } else if (!mlir::wouldOpBeTriviallyDead(&op) &&
                 op.getName().getStringRef() != "bufferization.dealloc_tensor") {
        refuse(&op);
      }
    }
    mlir::Value result = without_casts(function_.front().getTerminator()->getOperand(0));
    if (auto number = result.getDefiningOp<mlir::tensor::ExtractOp>();
        number && number.getIndices().empty()) {
      result = without_casts(number.getTensor());
    }
    if (imported_.statements.empty() || !numbers_.contains(result) ||
        numbers_[result] != value_count() - 1) {
      add(read_copy(result), result);
    }
    return std::move(imported_);
  }

private:
  [[noreturn]] static void refuse(mlir::Operation* op) {
    throw Unsupported(op->getLoc(), op->getName().getStringRef().str() + " cannot be run");
  }

  [[nodiscard]] int value_count() const {
    return static_cast<int>(imported_.arguments.size() + imported_.statements.size());
  }

  // A fill that is gathered from becomes a statement of its own.
  int number_of(mlir::Value value) {
    if (!numbers_.contains(value)) {
      LinalgStatement copy = read_copy(value);
      if (llvm::is_contained(llvm::drop_begin(copy.operands), value)) {
        refuse(value.getDefiningOp());
      }
      add(std::move(copy), value);
    }
    return numbers_[value];
  }

  detail::ImportedExtent extent_of(mlir::Value tensor, std::int64_t dimension) {
    tensor = without_casts(tensor);
    if (numbers_.contains(tensor)) {
      return {numbers_[tensor], dimension};
    }
    if (const auto type = mlir::cast<mlir::RankedTensorType>(tensor.getType());
        !type.isDynamicDim(dimension)) {
      return {-1, type.getDimSize(dimension)};
    }
    if (buffer_of(tensor) != tensor) {
      return extent_of(buffer_of(tensor), dimension);
    }
    if (auto empty = tensor.getDefiningOp<mlir::tensor::EmptyOp>()) {
      return extent_given_by(empty.getDynamicSize(dimension));
    }
    auto allocated = tensor.getDefiningOp<mlir::bufferization::AllocTensorOp>();
    if (allocated && !allocated.getCopy()) {
      const auto type = mlir::cast<mlir::RankedTensorType>(tensor.getType());
      return extent_given_by(allocated.getDynamicSizes()[type.getDynamicDimIndex(dimension)]);
    }
    return {};
  }

  // An extent that is computed in any other way is left to the operation's inputs.
  detail::ImportedExtent extent_given_by(mlir::Value size) {
    if (const std::optional<std::int64_t> fixed = mlir::getConstantIntValue(size)) {
      if (*fixed < 0) {
        throw Unsupported(size.getLoc(), "an extent is negative");
      }
      return {-1, *fixed};
    }
    if (numbers_.contains(size)) {
      return {numbers_[size], 0};
    }
    mlir::Operation* op = size.getDefiningOp();
    if (auto dim = mlir::dyn_cast<mlir::tensor::DimOp>(op)) {
      const std::int64_t dimension = dim.getConstantIndex().value_or(-1);
      const auto type = mlir::dyn_cast<mlir::RankedTensorType>(dim.getSource().getType());
      if (!type || dimension < 0 || dimension >= type.getRank()) {
        throw Unsupported(op->getLoc(), "tensor.dim must name a dimension by a constant");
      }
      return extent_of(dim.getSource(), dimension);
    }
    if (!mlir::isa<mlir::arith::AddIOp, mlir::arith::SubIOp>(op)) {
      return {};
    }
    const std::optional<std::int64_t> step = mlir::getConstantIntValue(op->getOperand(1));
    if (!step || !llvm::isInt<32>(*step)) {
      return {};
    }
    detail::ImportedExtent extent = extent_given_by(op->getOperand(0));
    extent.offset += mlir::isa<mlir::arith::AddIOp>(op) ? *step : -*step;
    return extent;
  }

  void add(LinalgStatement read, mlir::Value result) {
    if (is_substitution(read.statement) || read.statement.formula.is_attention() ||
        read.statement.formula.is_structural()) {
      refuse(read.root);
    }
    detail::ImportedStatement imported{std::move(read.statement), {}, line_of(result.getLoc())};
    std::vector<int>& arguments = imported.statement.arguments = {0};
    for (const mlir::Value operand : llvm::drop_begin(read.operands)) {
      arguments.push_back(number_of(operand));
    }
    for (int dimension = 0; dimension < imported.statement.result().type.rank; ++dimension) {
      imported.extents.push_back(extent_of(read.operands[0], dimension));
    }
    arguments[0] = numbers_[result] = value_count();
    imported_.statements.push_back(std::move(imported));
  }

  mlir::func::FuncOp function_;
  llvm::DenseMap<mlir::Value, int> numbers_;
  detail::ImportedFunction imported_;
};

} // namespace

int line_of(mlir::Location location) {
  const auto place = location->findInstanceOf<mlir::FileLineColLoc>();
  return place ? static_cast<int>(place.getLine()) : 0;
}

detail::ImportedFunction import_function(mlir::ModuleOp module) {
  auto functions = llvm::to_vector(module.getOps<mlir::func::FuncOp>());
  llvm::erase_if(functions, [](mlir::func::FuncOp function) { return function.isDeclaration(); });
  if (functions.size() != 1) {
    throw Unsupported(functions.empty() ? module.getLoc() : functions[1].getLoc(),
                      "the file must define one function, but defines " +
                          std::to_string(functions.size()));
  }
  if (functions[0].getNumResults() != 1 || !functions[0].getBody().hasOneBlock()) {
    throw Unsupported(functions[0].getLoc(),
                      "the function must have one block, and return one tensor");
  }
  return Importer(functions[0]).run();
}

} // namespace spardial::compiler
