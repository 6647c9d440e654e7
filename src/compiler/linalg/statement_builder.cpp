#include "compiler/linalg/statement_builder.hpp"

#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

#include <algorithm>
#include <map>

namespace spardial::compiler {
namespace {

using detail::contains;
using detail::Loops;
using mlir::Value;

// The loads that a generic reads. With `has_sums`, the reduction is one of them and is not entered.
void find_inputs(const Formula& node, bool has_sums, std::vector<const Formula*>& inputs) {
  if ((node.is(Kind::load) && !node.is_number()) || (has_sums && node.is(Kind::reduce))) {
    inputs.push_back(&node);
    return;
  }
  for (const Formula& operand : node.operands) {
    find_inputs(operand, has_sums, inputs);
  }
}

// It must stand directly in the generic, though it may be used in a nested region.
Val loop_index(Emitter& e, mlir::Block& body, unsigned dimension) {
  const mlir::OpBuilder::InsertionGuard guard(e.builder());
  e.builder().setInsertionPointToStart(&body);
  return {e, mlir::linalg::IndexOp::create(e.builder(), dimension)};
}

} // namespace

Val StatementBuilder::number(const Formula& node) {
  return node.is_number() ? Val(e_, operand(node.id)) : Val();
}

Val StatementBuilder::gather(const Formula& node, const Leaves& leaves) {
  llvm::SmallVector<Value> coordinates;
  for (const Formula& coordinate : node.operands) {
    coordinates.push_back(e_.to_index(emit_as(e_, coordinate, ElementType::i64, leaves)).get());
  }
  return {e_, mlir::tensor::ExtractOp::create(b_, operand(node.id), coordinates)};
}

Value StatementBuilder::compute() {
  const Formula& root = statement_.formula;
  const Formula* reduction = statement_.reduction();
  const auto rest = [&](LinalgBody& body, Val /*old*/) { return body.value(root, yielded_type()); };
  if (reduction == nullptr) {
    return generic(root, nullptr, new_result(), {}, rest);
  }

  const bool is_all = reduction == &root && reduction->type == yielded_type();
  const bool is_sparse = statement_.result().type.is_sparse();
  const Value buffer = is_all ? new_result() : new_sums();
  Value start = buffer;
  if (!is_sparse) {
    const Leaves numbers = [this](const Formula& node) { return number(node); };
    const Value identity = emit_identity(e_, *reduction, numbers).get();
    start = mlir::linalg::FillOp::create(b_, identity, buffer).getResult(0);
  }
  const Formula* sample = is_sparse && !reduction->sparse ? sparse_loads(root)[0] : nullptr;
  const Value sums = generic(*reduction, sample, start, {}, [&](LinalgBody& body, Val partial) {
    return body.accumulate(*reduction, partial, sample, !is_for_sparsifier());
  });
  if (is_all) {
    return sums;
  }
  const Value result = new_result();
  return generic(root, nullptr, result == buffer ? sums : result, sums, rest);
}

Value StatementBuilder::generic(const Formula& formula, const Formula* sample, Value out,
                                Value sums, const Body& emit) {
  const Loops& axes = statement_.result().loops;
  Loops loops;
  llvm::SmallVector<mlir::utils::IteratorType> iterators;
  for (int loop = 0; loop < statement_.loop_count(); ++loop) {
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
    if (is_sums ? sums == out : statement_.tensors[node->id].is_result) {
      input_of[node] = -1;
      continue;
    }
    const Value tensor = is_sums ? sums : operand(node->id);
    const mlir::AffineMap map = map_of(is_sums ? axes : loops_of_operand(node->id));
    const auto known = llvm::zip(inputs, maps);
    input_of[node] =
        static_cast<int>(std::distance(known.begin(), llvm::find(known, std::tuple(tensor, map))));
    if (input_of[node] == std::ssize(inputs)) {
      inputs.push_back(tensor);
      maps.push_back(map);
      is_blocked = is_blocked || (!is_sums && statement_.tensors[node->id].type.is_blocked());
    }
  }
  maps.push_back(map_of(axes));

  auto op = mlir::linalg::GenericOp::create(b_, out.getType(), inputs, out, maps, iterators);
  if (is_for_sparsifier() && !is_blocked) {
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
    if (node.is(Kind::index)) {
      return e_.from_index(coordinate(node.id, loop_index(e_, *block, dimension_of(node.id))),
                           ElementType::i64);
    }
    return node.is(Kind::gather) ? gather(node, leaves) : number(node);
  };
  const bool any_sparse = std::ranges::any_of(nodes, &Formula::sparse);
  LinalgBody body(e_, leaves, [&](const Formula& node) {
    // A dense tensor that is being made sparse is walked as a sparse one would be.
    return input_of.contains(&node) && (node.sparse || (statement_.result().type.is_sparse() &&
                                                        (node.is(Kind::reduce) || !any_sparse)));
  });
  const Val next = emit(body, old);
  mlir::linalg::YieldOp::create(b_, next.get());
  return op.getResult(0);
}

} // namespace spardial::compiler
