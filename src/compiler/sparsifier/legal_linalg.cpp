#include "compiler/sparsifier/legal_linalg.hpp"

#include "compiler/dialect/types.hpp"
#include "compiler/linalg/statement_builder.hpp"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

#include <algorithm>

namespace spardial::compiler {
namespace {

using detail::Access;
using detail::Output;
using detail::Statement;

// The sparsifier inserts entries in the order of the loops. Where they go is decided later.
Access result_as_inserted(const Statement& statement) {
  Access result = statement.result();
  result.type.element = inserted_type(statement);
  if (statement.output == Output::scattered_segments) {
    std::swap(result.type.levels[0].dimension, result.type.levels[1].dimension);
  }
  for (int level = 0; statement.output != Output::shared_pattern && level < result.type.rank;
       ++level) {
    result.type.levels[level].kind = LevelKind::compressed;
  }
  return result;
}

class LegalBuilder final : public StatementBuilder {
public:
  using StatementBuilder::StatementBuilder;

  LinalgFunction build(const std::string& name) {
    auto function = mlir::func::FuncOp::create(b_, name, b_.getFunctionType({}, {}));
    body_ = function.addEntryBlock();
    b_.setInsertionPointToStart(body_);
    const mlir::Value result = compute();
    mlir::func::ReturnOp::create(b_, result);
    function.setType(b_.getFunctionType(body_->getArgumentTypes(), result.getType()));
    return {function, std::move(arguments_)};
  }

private:
  using Role = LinalgArgument::Role;

  mlir::Value argument(Role role, int id, mlir::Type type) {
    const auto is_it = [&](const LinalgArgument& known) {
      return known.role == role && known.id == id;
    };
    const auto position = std::ranges::find_if(arguments_, is_it) - arguments_.begin();
    if (position == std::ssize(arguments_)) {
      arguments_.push_back({role, id});
      body_->addArgument(type, b_.getLoc());
    }
    return body_->getArgument(static_cast<unsigned>(position));
  }

  // A dense diagonal is a vector, whose stride is the sum of the matrix's.
  [[nodiscard]] mlir::RankedTensorType type_of(const Access& tensor) const {
    const std::size_t rank = (tensor.is_gathered() ? tensor.loops : tensor.distinct_loops()).size();
    return mlir::RankedTensorType::get(
        llvm::SmallVector<std::int64_t>(rank, mlir::ShapedType::kDynamic),
        e_.type(tensor.type.element), encoding_of(b_.getContext(), tensor));
  }

  mlir::Value operand(int id) override {
    const Access& tensor = statement_.tensors[id];
    return id > 0 && tensor.type.rank == 0
               ? argument(Role::number, id, e_.type(tensor.type.element))
               : argument(Role::tensor, id, type_of(tensor));
  }

  mlir::Value new_result() override {
    if (statement_.output == Output::dense) {
      return operand(0);
    }
    llvm::SmallVector<mlir::Value> extents;
    for (const int loop : statement_.result().loops) {
      extents.push_back(argument(Role::extent, loop, b_.getIndexType()));
    }
    return mlir::tensor::EmptyOp::create(b_, type_of(result_as_inserted(statement_)), extents);
  }

  mlir::Value new_sums() override {
    Access sums = statement_.result();
    sums.type.element = statement_.reduction()->type;
    const bool fits_result = sums.type.element == yielded_type() &&
                             std::ranges::none_of(statement_.tensors, &Access::is_result);
    return statement_.output != Output::dense || fits_result
               ? new_result()
               : argument(Role::accumulator, 0, type_of(sums));
  }

  [[nodiscard]] ElementType yielded_type() const override { return inserted_type(statement_); }

  [[nodiscard]] detail::Loops loops_of_operand(int id) const override {
    return statement_.tensors[id].distinct_loops();
  }

  Val coordinate(int loop, Val index) override {
    return loop == 0 && statement_.splittable
               ? index + Val(e_, argument(Role::first_row, 0, b_.getIndexType()))
               : index;
  }

  [[nodiscard]] bool is_for_sparsifier() const override { return true; }

  mlir::Block* body_ = nullptr;
  std::vector<LinalgArgument> arguments_;
};

} // namespace

LinalgFunction build_legal_linalg(Emitter& e, const Statement& statement, const std::string& name) {
  const mlir::OpBuilder::InsertionGuard guard(e.builder());
  return LegalBuilder(e, statement).build(name);
}

} // namespace spardial::compiler
