#include "compiler/sparsifier/bind_buffers.hpp"

#include "compiler/sparsifier/result_writer.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Linalg/IR/Linalg.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SparseTensor/IR/SparseTensor.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>

#include <llvm/ADT/TypeSwitch.h>

#include <algorithm>
#include <stdexcept>

namespace spardial::compiler {
namespace {

namespace sparse = mlir::sparse_tensor;

using detail::Loops;
using mlir::Operation;
using mlir::Value;
using ArgumentRole = LinalgArgument::Role;

constexpr int accumulator = -1;

bool is_tensor(Value value) { return mlir::isa<mlir::TensorType>(value.getType()); }

class Binder {
public:
  Binder(const LinalgFunction& source, KernelFunction& function, Phase phase)
      : source_(source), f_(function), e_(function.emitter()), b_(e_.builder()),
        statement_(function.statement()), body_(source.function->getRegion(0).front()),
        writer_(function, phase) {}

  void run() {
    llvm::SmallVector<Operation*> operations;
    source_.function->walk<mlir::WalkOrder::PreOrder>(
        [&](Operation* op) { operations.push_back(op); });
    b_.setInsertionPointToStart(&body_);
    bind_plain_arguments();
    for (Operation* op : operations) {
      b_.setInsertionPoint(op);
      bind(op);
    }
    drop_tensors();
  }

private:
  // The statement's tensor, or the accumulator, that an SSA tensor is a state of.
  int identify(Value tensor) {
    if (const auto argument = mlir::dyn_cast<mlir::BlockArgument>(tensor);
        argument && argument.getOwner() == &body_) {
      const LinalgArgument& known = source_.arguments[argument.getArgNumber()];
      return known.role == ArgumentRole::accumulator ? accumulator : known.id;
    }
    Operation* maker = tensor.getDefiningOp();
    if (mlir::isa_and_nonnull<sparse::ReinterpretMapOp, mlir::tensor::CastOp,
                              mlir::bufferization::ToTensorOp, mlir::bufferization::ToBufferOp>(
            maker)) {
      return identify(maker->getOperand(0));
    }
    if (auto structured = mlir::dyn_cast_or_null<mlir::linalg::LinalgOp>(maker)) {
      return identify(structured.getDpsInits()[0]);
    }
    return 0;
  }

  const Access& access(int id) { return statement_.tensors[id == accumulator ? 0 : id]; }

  void bind_plain_arguments() {
    for (unsigned position = 0; position < source_.arguments.size(); ++position) {
      const auto [role, id] = source_.arguments[position];
      Val bound;
      if (role == ArgumentRole::number) {
        bound = f_.number(id);
      } else if (role == ArgumentRole::extent) {
        bound = f_.extent(id);
      } else if (role == ArgumentRole::first_row) {
        bound = e_.to_index(f_.coordinate(0, e_.index(0)));
      }
      if (bound) {
        body_.getArgument(position).replaceAllUsesWith(bound.get());
      }
    }
  }

  // The accumulator is contiguous in the order of the loops. On a diagonal, strides add up.
  Val stride_along(int id, int loop) {
    const Loops& loops = access(id).loops;
    Val stride = e_.index(id == accumulator ? 1 : 0);
    for (int dimension = 0; dimension < std::ssize(loops); ++dimension) {
      if (id == accumulator && loops[dimension] > loop) {
        stride = stride * f_.extent(loops[dimension]);
      } else if (id != accumulator && loops[dimension] == loop) {
        stride = stride + f_.stride(id, dimension);
      }
    }
    return stride;
  }

  Value dense_buffer(int id) {
    llvm::SmallVector<mlir::OpFoldResult> sizes;
    llvm::SmallVector<mlir::OpFoldResult> strides;
    for (const int loop : access(id).distinct_loops()) {
      sizes.push_back(mlir::getAsOpFoldResult(f_.extent(loop).get()));
      strides.push_back(mlir::getAsOpFoldResult(stride_along(id, loop).get()));
    }
    const Val flat =
        id == accumulator ? f_.result_scratch(statement_.reduction()->type) : f_.values(id);
    return mlir::memref::ReinterpretCastOp::create(b_, flat.get(), b_.getIndexAttr(0), sizes,
                                                   strides);
  }

  Val level_extent(Value tensor, std::int64_t position) {
    const int id = identify(tensor);
    const Access& owner = access(id);
    const bool is_turned = id == 0 && statement_.output == detail::Output::scattered_segments;
    const Level level = owner.type.level(static_cast<int>(is_turned ? 1 - position : position));
    return level.part == LevelPart::within ? e_.index(level.block)
                                           : f_.extent(owner.loops[level.dimension]) / level.block;
  }

  Val dimension_extent(Value tensor, std::int64_t position) {
    const auto encoding = sparse::getSparseTensorEncoding(tensor.getType());
    return encoding && encoding.isIdentity()
               ? level_extent(tensor, position)
               : f_.extent(access(identify(tensor)).distinct_loops()[position]);
  }

  // For an array that the tensor does not hold as the sparsifier would have it.
  void replace_loads(Value array, const std::function<Val(Val position)>& compute) {
    for (Operation* user : llvm::to_vector(array.getUsers())) {
      auto load = mlir::cast<mlir::memref::LoadOp>(user);
      b_.setInsertionPoint(load);
      replace(load, compute({e_, load.getIndices()[0]}).get());
    }
    dead_.push_back(array.getDefiningOp());
  }

  void bind_offsets(sparse::ToPositionsOp op) {
    const int id = identify(op.getTensor());
    const Access& tensor = access(id);
    if (tensor.type.is_list()) {
      replace_loads(op,
                    [&](Val at) { return e_.from_index(at * f_.size(id), tensor.type.offset); });
    } else if (tensor.layout.windowed) {
      // A loose level holds each segment's start and end, side by side.
      replace_loads(op, [&](Val at) {
        const Val segment = at / 2;
        const Val start = e_.to_index(e_.load(f_.offsets(id, 1), segment));
        const Val count = e_.to_index(e_.load(f_.counts(id), segment));
        return e_.from_index(start + ((at - (segment * 2)) * count), tensor.type.offset);
      });
    } else {
      replace(op, f_.offsets(id, static_cast<int>(op.getLevel())).get());
    }
  }

  void bind_indices(sparse::ToCoordinatesOp op) {
    const int id = identify(op.getTensor());
    const Val indices = f_.indices(id, static_cast<int>(op.getLevel()));
    if (!access(id).layout.windowed) {
      replace(op, indices.get());
      return;
    }
    replace_loads(op, [&](Val at) {
      return e_.from_index(e_.to_index(e_.load(indices, at)) - f_.origin(id),
                           access(id).type.index);
    });
  }

  void bind_gather(mlir::tensor::ExtractOp op) {
    const int id = identify(op.getTensor());
    Val position = e_.index(0);
    for (const auto [dimension, coordinate] : llvm::enumerate(op.getIndices())) {
      position = position + (Val(e_, coordinate) * f_.stride(id, static_cast<int>(dimension)));
    }
    replace(op, e_.load(f_.values(id), position).get());
  }

  // What the sparsifier has left is dense, and goes on in place.
  void bind_structured(mlir::linalg::LinalgOp op) {
    if (op->getNumResults() == 0) {
      return;
    }
    llvm::SmallVector<Value> operands;
    for (const Value operand : op->getOperands()) {
      if (sparse::getSparseTensorEncoding(operand.getType())) {
        throw std::runtime_error("a Linalg operation on sparse tensors survived the sparsifier");
      }
      operands.push_back(is_tensor(operand) ? dense_buffer(identify(operand)) : operand);
    }
    mlir::OperationState state(op->getLoc(), op->getName(), operands, {}, op->getAttrs());
    state.addRegion()->takeBody(op->getRegion(0));
    b_.create(state);
    dead_.push_back(op);
  }

  void bind(Operation* operation) {
    const auto wrap_all = [this](mlir::ValueRange values) {
      Vals wrapped;
      for (const Value value : values) {
        wrapped.emplace_back(e_, value);
      }
      return wrapped;
    };
    llvm::TypeSwitch<Operation*>(operation)
        .Case([&](sparse::ToPositionsOp op) { bind_offsets(op); })
        .Case([&](sparse::ToCoordinatesOp op) { bind_indices(op); })
        .Case(
            [&](sparse::ToValuesOp op) { replace(op, f_.values(identify(op.getTensor())).get()); })
        .Case([&](sparse::LvlOp op) {
          replace(op, level_extent(op.getSource(),
                                   static_cast<std::int64_t>(op.getConstantLvlIndex().value_or(0)))
                          .get());
        })
        .Case([&](mlir::tensor::DimOp op) {
          replace(op, dimension_extent(op.getSource(), op.getConstantIndex().value_or(0)).get());
        })
        .Case([&](mlir::bufferization::ToBufferOp op) {
          replace(op, dense_buffer(identify(op.getTensor())));
        })
        .Case([&](mlir::linalg::LinalgOp op) { bind_structured(op); })
        .Case([&](mlir::tensor::ExtractOp op) { bind_gather(op); })
        .Case([&](mlir::tensor::InsertOp op) {
          writer_.insert(wrap_all(op.getIndices()), {e_, op.getScalar()});
          dead_.push_back(op);
        })
        .Case([&](sparse::ExpandOp op) {
          const Workspace row = writer_.workspace();
          replace(op, {row.values.get(), row.filled.get(), row.added.get(), e_.index(0).get()});
        })
        .Case([&](sparse::CompressOp op) {
          writer_.compress(wrap_all(op.getLvlCoords()), {e_, op.getCount()});
          dead_.push_back(op);
        })
        .Case([&](sparse::LoadOp op) {
          writer_.restart();
          dead_.push_back(op);
        })
        .Case<sparse::ReinterpretMapOp, mlir::tensor::EmptyOp, mlir::tensor::CastOp,
              mlir::bufferization::ToTensorOp>([&](Operation* op) { dead_.push_back(op); })
        .Case([&](mlir::func::ReturnOp op) { op->setOperands({}); });
  }

  // Uses change last, so that tensors can be traced through replaced operations until then.
  void replace(Operation* op, mlir::ValueRange values) {
    for (const auto [old_value, new_value] : llvm::zip(op->getResults(), values)) {
      replacements_.emplace_back(old_value, new_value);
    }
    dead_.push_back(op);
  }

  // Loops still carry the result from one insertion to the next. It becomes an unused flag.
  void drop_tensors() {
    for (auto [old_value, new_value] : replacements_) {
      old_value.replaceAllUsesWith(new_value);
    }
    b_.setInsertionPointToStart(&body_);
    const Value nothing = mlir::arith::ConstantIntOp::create(b_, 0, 1);
    for (Operation* op : dead_) {
      for (Value result : op->getResults()) {
        result.replaceAllUsesWith(nothing);
      }
    }
    for (Operation* op : dead_) {
      op->erase();
    }
    source_.function->walk([&](mlir::Block* block) {
      const auto retype = [&](Value value) {
        if (is_tensor(value)) {
          value.setType(b_.getI1Type());
        }
      };
      llvm::for_each(block->getArguments(), retype);
      for (Operation& op : *block) {
        llvm::for_each(op.getResults(), retype);
      }
    });
  }

  const LinalgFunction& source_;
  KernelFunction& f_;
  Emitter& e_;
  mlir::ImplicitLocOpBuilder& b_;
  const Statement& statement_;
  mlir::Block& body_;
  ResultWriter writer_;
  std::vector<std::pair<Value, Value>> replacements_;
  std::vector<Operation*> dead_;
};

} // namespace

void bind_buffers(const LinalgFunction& source, KernelFunction& function, Phase phase) {
  Binder(source, function, phase).run();
}

} // namespace spardial::compiler
