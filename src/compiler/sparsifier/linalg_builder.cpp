#include "compiler/sparsifier/linalg_builder.hpp"

#include "compiler/sparsifier/linalg_body.hpp"
#include "support/element_types.hpp"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Dialect/SparseTensor/IR/SparseTensor.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

#include <algorithm>
#include <map>

namespace spardial::compiler {
namespace {

namespace sparse = mlir::sparse_tensor;

using detail::Access;
using detail::contains;
using detail::Loops;
using detail::Output;
using detail::Program;
using detail::TensorType;
using mlir::Value;
using ArgumentRole = LinalgArgument::Role;

sparse::LevelType level_type(const Access& tensor, int level) {
  using Format = sparse::LevelFormat;
  const auto with = [](Format format, const std::vector<sparse::LevelPropNonDefault>& properties) {
    return sparse::buildLevelType(format, properties).value_or(Format::Undef);
  };
  using enum sparse::LevelPropNonDefault;
  switch (tensor.type.level(level).kind) {
  case LevelKind::dense:
    return Format::Dense;
  case LevelKind::compressed:
    return tensor.layout.windowed ? Format::LooseCompressed : Format::Compressed;
  case LevelKind::repeated:
    return with(Format::Compressed, {Nonunique});
  case LevelKind::singleton:
    return level + 1 == tensor.type.level_count ? with(Format::Singleton, {SoA})
                                                : with(Format::Singleton, {SoA, Nonunique});
  case LevelKind::two_of_four:
    break;
  }
  return sparse::buildLevelType(Format::NOutOfM, true, true, 2, 4).value_or(Format::Undef);
}

mlir::RankedTensorType tensor_type(Emitter& e, const Access& tensor) {
  const TensorType& type = tensor.type;
  const llvm::SmallVector<std::int64_t> shape(tensor.distinct_loops().size(),
                                              mlir::ShapedType::kDynamic);
  if (!type.is_sparse()) {
    return mlir::RankedTensorType::get(shape, e.type(type.element));
  }
  llvm::SmallVector<sparse::LevelType> kinds;
  llvm::SmallVector<mlir::AffineExpr> coordinates;
  for (int position = 0; position < type.level_count; ++position) {
    const Level level = type.level(position);
    mlir::AffineExpr coordinate = e.builder().getAffineDimExpr(level.dimension);
    if (level.part != LevelPart::whole) {
      coordinate = level.part == LevelPart::blocks ? coordinate.floorDiv(level.block)
                                                   : coordinate % level.block;
    }
    kinds.push_back(level_type(tensor, position));
    coordinates.push_back(coordinate);
  }
  mlir::MLIRContext* context = e.builder().getContext();
  const auto bits = [](ElementType integer) { return static_cast<unsigned>(8 * size_of(integer)); };
  return mlir::RankedTensorType::get(shape, e.type(type.element),
                                     sparse::SparseTensorEncodingAttr::get(
                                         context, kinds,
                                         mlir::AffineMap::get(type.rank, 0, coordinates, context),
                                         {}, bits(type.offset), bits(type.index)));
}

// The sparsifier inserts entries in the order of the loops. Where they go is decided later.
Access result_as_inserted(const Program& program) {
  Access result = program.result();
  result.type.element = inserted_type(program);
  if (program.output == Output::scattered_segments) {
    std::swap(result.type.levels[0].dimension, result.type.levels[1].dimension);
  }
  for (int level = 0; program.output != Output::shared_pattern && level < result.type.rank;
       ++level) {
    result.type.levels[level].kind = LevelKind::compressed;
  }
  return result;
}

class FunctionBuilder {
public:
  FunctionBuilder(Emitter& emitter, const Program& program)
      : e_(emitter), b_(emitter.builder()), program_(program),
        sparse_result_(program.output != Output::dense) {}

  LinalgFunction build(const std::string& name) {
    auto function = mlir::func::FuncOp::create(b_, name, b_.getFunctionType({}, {}));
    body_ = function.addEntryBlock();
    b_.setInsertionPointToStart(body_);
    for (int id = 1; id < std::ssize(program_.tensors); ++id) {
      if (!program_.tensors[id].is_result) {
        operand(id);
      }
    }
    const Value result = compute();
    mlir::func::ReturnOp::create(b_, result);
    function.setType(b_.getFunctionType(body_->getArgumentTypes(), result.getType()));
    return {function, std::move(arguments_)};
  }

private:
  Value argument(ArgumentRole role, int id, mlir::Type type) {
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

  Value operand(int id) {
    const Access& tensor = program_.tensors[id];
    return id > 0 && tensor.type.rank == 0
               ? argument(ArgumentRole::number, id, e_.type(tensor.type.element))
               : argument(ArgumentRole::tensor, id, tensor_type(e_, tensor));
  }

  Value new_result() {
    if (!sparse_result_) {
      return operand(0);
    }
    llvm::SmallVector<Value> extents;
    for (const int loop : program_.result().loops) {
      extents.push_back(argument(ArgumentRole::extent, loop, b_.getIndexType()));
    }
    return mlir::tensor::EmptyOp::create(b_, tensor_type(e_, result_as_inserted(program_)),
                                         extents);
  }

  Val number(const Formula& node) { return node.is_number() ? Val(e_, operand(node.id)) : Val(); }

  Value compute() {
    const Formula& root = program_.formula;
    const ElementType stored = inserted_type(program_);
    const Formula* reduction = program_.reduction();
    const auto rest = [&](LinalgBody& body, Val /*old*/) { return body.value(root, stored); };
    if (reduction == nullptr) {
      return generic(root, nullptr, new_result(), {}, rest);
    }

    Value start = new_result();
    const Leaves numbers = [this](const Formula& node) { return number(node); };
    if (!sparse_result_) {
      if (reduction->type != stored || std::ranges::any_of(program_.tensors, &Access::is_result)) {
        Access sums = program_.result();
        sums.type.element = reduction->type;
        start = argument(ArgumentRole::accumulator, 0, tensor_type(e_, sums));
      }
      const Value identity = emit_identity(e_, *reduction, numbers).get();
      start = mlir::linalg::FillOp::create(b_, identity, start).getResult(0);
    }
    const Formula* sample = sparse_result_ && !reduction->sparse ? sparse_loads(root)[0] : nullptr;
    const Value sums = generic(*reduction, sample, start, {}, [&](LinalgBody& body, Val partial) {
      return body.accumulate(*reduction, partial, sample);
    });
    if (reduction == &root && reduction->type == stored) {
      return sums;
    }
    const bool in_place = !sparse_result_ && !has_accumulator();
    return generic(root, nullptr, in_place ? sums : new_result(), sums, rest);
  }

  [[nodiscard]] bool has_accumulator() const {
    return std::ranges::count(arguments_, ArgumentRole::accumulator, &LinalgArgument::role) > 0;
  }

  // The loads that a generic reads. With `sums`, the reduction is one of them and is not entered.
  static void find_inputs(const Formula& node, bool has_sums, std::vector<const Formula*>& inputs) {
    if ((node.is(Kind::load) && !node.is_number()) || (has_sums && node.is(Kind::reduce))) {
      inputs.push_back(&node);
      return;
    }
    for (const Formula& operand : node.operands) {
      find_inputs(operand, has_sums, inputs);
    }
  }

  Value generic(const Formula& formula, const Formula* sample, Value out, Value sums,
                const std::function<Val(LinalgBody&, Val)>& emit) {
    const Loops& axes = program_.result().loops;
    Loops loops;
    llvm::SmallVector<mlir::utils::IteratorType> iterators;
    for (int loop = 0; loop < program_.loop_count(); ++loop) {
      if (contains(axes, loop) || !sums) {
        loops.push_back(loop);
        iterators.push_back(contains(axes, loop) ? mlir::utils::IteratorType::parallel
                                                 : mlir::utils::IteratorType::reduction);
      }
    }
    const auto dimension_of = [&](int loop) {
      return static_cast<unsigned>(detail::position_of(loops, loop));
    };
    const auto map_of = [&](const Loops& indexed) {
      return mlir::AffineMap::getMultiDimMapWithTargets(static_cast<unsigned>(loops.size()),
                                                        llvm::map_to_vector(indexed, dimension_of),
                                                        b_.getContext());
    };

    std::vector<const Formula*> nodes(sample == nullptr ? 0 : 1, sample);
    find_inputs(formula, static_cast<bool>(sums), nodes);
    llvm::SmallVector<Value> inputs;
    llvm::SmallVector<mlir::AffineMap> maps;
    std::map<const Formula*, int> input_of; // The output's own element is read as -1.
    bool is_blocked = false;
    for (const Formula* node : nodes) {
      const bool is_sums = node->is(Kind::reduce);
      if (is_sums ? sums == out : program_.tensors[node->id].is_result) {
        input_of[node] = -1;
        continue;
      }
      const Value tensor = is_sums ? sums : operand(node->id);
      input_of[node] = static_cast<int>(llvm::find(inputs, tensor) - inputs.begin());
      if (input_of[node] == std::ssize(inputs)) {
        inputs.push_back(tensor);
        maps.push_back(map_of(is_sums ? axes : program_.tensors[node->id].distinct_loops()));
        is_blocked = is_blocked || (!is_sums && program_.tensors[node->id].type.is_blocked());
      }
    }
    maps.push_back(map_of(axes));

    auto op = mlir::linalg::GenericOp::create(b_, out.getType(), inputs, out, maps, iterators);
    if (!is_blocked) {
      // The planner has ordered the loops. Those over blocks are left to the sparsifier.
      op->setAttr("sorted", b_.getBoolAttr(true));
    }
    const mlir::OpBuilder::InsertionGuard guard(b_);
    mlir::Block* block = b_.createBlock(&op.getRegion());
    for (const Value tensor : op->getOperands()) {
      block->addArgument(mlir::getElementTypeOrSelf(tensor.getType()), b_.getLoc());
    }
    const Val old(e_, block->getArguments().back());
    const Leaves leaves = [&](const Formula& node) {
      if (const auto found = input_of.find(&node); found != input_of.end()) {
        return found->second < 0 ? old : Val(e_, block->getArgument(found->second));
      }
      return node.is(Kind::index) ? coordinate(node.id, dimension_of(node.id), *block)
                                  : number(node);
    };
    const bool any_sparse = std::ranges::any_of(nodes, &Formula::sparse);
    LinalgBody body(e_, leaves, [&](const Formula& node) {
      // A dense tensor that is being made sparse is walked as a sparse one would be.
      return input_of.contains(&node) &&
             (node.sparse || (sparse_result_ && (node.is(Kind::reduce) || !any_sparse)));
    });
    const Val next = emit(body, old);
    mlir::linalg::YieldOp::create(b_, next.get());
    return op.getResult(0);
  }

  Val coordinate(int loop, unsigned dimension, mlir::Block& block) {
    Val index;
    {
      // It must stand directly in the generic, though it is used in a nested region.
      const mlir::OpBuilder::InsertionGuard guard(b_);
      b_.setInsertionPointToStart(&block);
      index = {e_, mlir::linalg::IndexOp::create(b_, dimension)};
    }
    if (loop == 0 && program_.splittable) {
      index = index + Val(e_, argument(ArgumentRole::first_row, 0, b_.getIndexType()));
    }
    return e_.from_index(index, ElementType::i64);
  }

  Emitter& e_;
  mlir::ImplicitLocOpBuilder& b_;
  const Program& program_;
  bool sparse_result_;
  mlir::Block* body_ = nullptr;
  std::vector<LinalgArgument> arguments_;
};

} // namespace

LinalgFunction build_linalg(Emitter& e, const Program& program, const std::string& name) {
  const mlir::OpBuilder::InsertionGuard guard(e.builder());
  return FunctionBuilder(e, program).build(name);
}

} // namespace spardial::compiler
