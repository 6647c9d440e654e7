#include "compiler/gpu/spirv_legalisation.hpp"

#include "compiler/emit/lanes.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/SPIRV/IR/SPIRVAttributes.h>

namespace spardial::compiler {
namespace {

namespace complex = mlir::complex;
namespace gpu = mlir::gpu;
namespace scf = mlir::scf;

using mlir::Value;
using mlir::spirv::StorageClass;

template <class Op> llvm::SmallVector<Op> all_in(mlir::Operation* root) {
  llvm::SmallVector<Op> found;
  root->walk([&](Op op) { found.push_back(op); });
  return found;
}

mlir::MemRefType array_type(std::int64_t size, mlir::Type element, StorageClass storage) {
  return mlir::MemRefType::get({size}, element, mlir::MemRefLayoutAttrInterface(),
                               mlir::spirv::StorageClassAttr::get(element.getContext(), storage));
}

void place(Value buffer, StorageClass storage) {
  const auto type = mlir::cast<mlir::MemRefType>(buffer.getType());
  buffer.setType(array_type(type.getShape()[0], type.getElementType(), storage));
}

// The conversion leaves the results of a loop undefined if it makes no trip.
void guard_loop(Emitter& e, scf::ForOp loop) {
  if (loop.getNumResults() == 0) {
    return;
  }
  mlir::ImplicitLocOpBuilder& b = e.builder();
  b.setInsertionPoint(loop);
  const Val has_trips = Val(e, loop.getLowerBound()) < Val(e, loop.getUpperBound());
  auto guard = scf::IfOp::create(b, loop.getResultTypes(), has_trips.get(), true);
  loop->replaceAllUsesWith(guard);
  loop->moveBefore(guard.thenBlock(), guard.thenBlock()->end());
  b.setInsertionPointToEnd(guard.thenBlock());
  scf::YieldOp::create(b, loop.getResults());
  b.setInsertionPointToEnd(guard.elseBlock());
  scf::YieldOp::create(b, loop.getInitArgs());
}

// Before SPIR-V 1.4, one condition cannot choose between two pairs.
void split_select(mlir::ImplicitLocOpBuilder& b, mlir::arith::SelectOp select) {
  if (!mlir::isa<mlir::ComplexType>(select.getType())) {
    return;
  }
  b.setInsertionPoint(select);
  const auto choose = [&]<class Part>(Part /*kind*/) -> Value {
    const Value first = Part::create(b, select.getTrueValue());
    const Value second = Part::create(b, select.getFalseValue());
    return mlir::arith::SelectOp::create(b, select.getCondition(), first, second);
  };
  const Value real = choose(complex::ReOp());
  const Value imag = choose(complex::ImOp());
  select->replaceAllUsesWith(complex::CreateOp::create(b, select.getType(), real, imag));
  select.erase();
}

// The size of a subgroup differs between vendors and is not known until the kernel runs. A block is
// one team on all of them, and where it is one subgroup the barriers cost nothing.
void exchange_through_memory(Emitter& e, gpu::GPUFuncOp kernel) {
  mlir::ImplicitLocOpBuilder& b = e.builder();
  llvm::SmallDenseMap<mlir::Type, Value> mailboxes;
  for (gpu::ShuffleOp shuffle : all_in<gpu::ShuffleOp>(kernel)) {
    const mlir::Type type = shuffle.getValue().getType();
    Value& mailbox = mailboxes[type];
    if (!mailbox) {
      b.setInsertionPointToStart(&kernel.front());
      mailbox = mlir::memref::AllocOp::create(
          b, array_type(e.target().team, type, StorageClass::Workgroup));
    }
    b.setInsertionPoint(shuffle);
    const Val lane(e, gpu::ThreadIdOp::create(b, gpu::Dimension::x));
    e.store({e, shuffle.getValue()}, {e, mailbox}, lane);
    gpu::BarrierOp::create(b);
    const Val received = e.load({e, mailbox}, lane ^ e.to_index({e, shuffle.getOffset()}));
    gpu::BarrierOp::create(b);
    shuffle.getShuffleResult().replaceAllUsesWith(received.get());
    shuffle.erase();
  }
}

// Mesa's software device cuts a thread's loops short after 65,535 trips in all, and says nothing.
// From then on each loop makes one trip, which a last loop of two notices.
void report_cut_loops(Emitter& e, gpu::GPUFuncOp kernel, Val words) {
  e.builder().setInsertionPoint(kernel.front().getTerminator());
  const Val two = e.to_index(e.load(words, e.index(1)));
  // The counter is read from memory each time, so that no optimiser works the loop out.
  const auto count = [&](Val /*trip*/, const Vals& at) {
    return Vals{at[0] + (e.to_index(e.load(words, at[0])) / 2)};
  };
  e.when(e.fold(e.index(0), two, 1, {e.index(1)}, count)[0] < e.index(3),
         [&] { e.store(e.constant(1, ElementType::i64), words, e.index(0)); });
}

// A shader takes only buffers. The last holds a flag, the number 2 twice, and the other parameters.
void gather_words(Emitter& e, gpu::GPUFuncOp kernel) {
  mlir::Block& entry = kernel.front();
  const auto type =
      array_type(mlir::ShapedType::kDynamic, e.type(ElementType::i64), StorageClass::StorageBuffer);
  const Val words(e, entry.addArgument(type, kernel.getLoc()));
  e.builder().setInsertionPointToStart(&entry);
  std::int64_t next = 3;
  for (Value argument : entry.getArguments()) {
    if (argument.getType().isIndex()) {
      argument.replaceAllUsesWith(e.to_index(e.load(words, e.index(next++))).get());
    }
  }
  entry.eraseArguments([](Value argument) { return argument.getType().isIndex(); });
  report_cut_loops(e, kernel, words);
}

void legalise_kernel(Emitter& e, gpu::GPUFuncOp kernel) {
  const bool is_vulkan = e.target().device == detail::DeviceCode::vulkan;
  for (const Value argument : kernel.getArguments()) {
    if (mlir::isa<mlir::MemRefType>(argument.getType())) {
      place(argument, is_vulkan ? StorageClass::StorageBuffer : StorageClass::CrossWorkgroup);
    }
  }
  kernel.walk([](mlir::memref::AllocaOp array) { place(array, StorageClass::Function); });
  if (is_vulkan) {
    gather_words(e, kernel);
  }
  kernel.setFunctionType(e.builder().getFunctionType(kernel.front().getArgumentTypes(), {}));
  exchange_through_memory(e, kernel);
  for (const scf::ForOp loop : all_in<scf::ForOp>(kernel)) {
    guard_loop(e, loop);
  }
  for (const auto select : all_in<mlir::arith::SelectOp>(kernel)) {
    split_select(e.builder(), select);
  }
}

} // namespace

void legalise_for_spirv(Emitter& e, mlir::Operation* module) {
  llvm::SmallVector<gpu::GPUFuncOp> kernels;
  module->walk([&](gpu::GPUFuncOp kernel) { kernels.push_back(kernel); });
  for (const gpu::GPUFuncOp kernel : kernels) {
    legalise_kernel(e, kernel);
  }
}

} // namespace spardial::compiler
