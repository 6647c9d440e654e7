#include "compiler/emit/long_sums.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#include <algorithm>
#include <utility>

namespace spardial::compiler {
namespace {

namespace arith = mlir::arith;
namespace complex = mlir::complex;
namespace scf = mlir::scf;

using detail::Formula;
using mlir::OpOperand;
using mlir::Value;
using ValueList = llvm::SmallVector<Value>;

// This many terms of one sign are summed to 1e-6 in single precision.
constexpr std::int64_t exact_block = 32;

// A product is bound by its arithmetic, so it takes blocks as long as those of a BLAS. In single
// precision that holds only up to a moderate length.
constexpr std::int64_t product_block = 256;
constexpr std::int64_t moderate_length = 8192;

// A larger nest of loops gets no copy for short ranges: blocks cost little beside its body.
constexpr int max_copied_operations = 400;

Value zero_like(mlir::ImplicitLocOpBuilder& b, Value model) {
  if (const auto type = mlir::dyn_cast<mlir::ComplexType>(model.getType())) {
    const mlir::Attribute zero = b.getZeroAttr(type.getElementType());
    return complex::ConstantOp::create(b, type, b.getArrayAttr({zero, zero}));
  }
  return arith::ConstantOp::create(b, b.getZeroAttr(model.getType()));
}

Value sum_of(mlir::ImplicitLocOpBuilder& b, Value x, Value y) {
  return mlir::isa<mlir::ComplexType>(x.getType()) ? Value(complex::AddOp::create(b, x, y))
                                                   : arith::AddFOp::create(b, x, y);
}

Value difference_of(mlir::ImplicitLocOpBuilder& b, Value x, Value y) {
  return mlir::isa<mlir::ComplexType>(x.getType()) ? Value(complex::SubOp::create(b, x, y))
                                                   : arith::SubFOp::create(b, x, y);
}

Value finite_or_zero(mlir::ImplicitLocOpBuilder& b, Value x) {
  if (mlir::isa<mlir::ComplexType>(x.getType())) {
    const Value real = finite_or_zero(b, complex::ReOp::create(b, x));
    const Value imag = finite_or_zero(b, complex::ImOp::create(b, x));
    return complex::CreateOp::create(b, x.getType(), real, imag);
  }
  const Value zero = zero_like(b, x);
  const Value is_finite =
      arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ, difference_of(b, x, x), zero);
  return arith::SelectOp::create(b, is_finite, x, zero);
}

// The values that are a loop's argument plus some terms.
class SumChain {
public:
  /// Whether `next` is `start` plus terms, and nothing else sees a partial sum.
  static bool is_sum(Value start, OpOperand& next) {
    SumChain chain(start);
    return chain.link({&next}) && llvm::all_of(chain.members_, [&](const auto& member) {
             return !member.second || llvm::all_of(member.first.getUses(), [&](OpOperand& use) {
               return chain.links_.contains(&use);
             });
           });
  }

private:
  explicit SumChain(Value start) { members_[start] = true; }

  bool link(std::initializer_list<OpOperand*> uses) {
    const bool all = llvm::all_of(uses, [&](OpOperand* use) { return is_member(use->get()); });
    if (all) {
      links_.insert(uses.begin(), uses.end());
    }
    return all;
  }

  bool is_member(Value value) {
    if (!members_.contains(value)) {
      const bool continues = continues_chain(value);
      members_[value] = continues;
    }
    return members_[value];
  }

  bool continues_chain(Value value) {
    mlir::Operation* op = value.getDefiningOp();
    if (mlir::isa_and_nonnull<arith::AddFOp, complex::AddOp>(op)) {
      return link({&op->getOpOperand(0)}) || link({&op->getOpOperand(1)});
    }
    if (mlir::isa_and_nonnull<mlir::math::FmaOp>(op)) {
      return link({&op->getOpOperand(2)});
    }
    if (mlir::isa_and_nonnull<arith::SelectOp>(op)) {
      return link({&op->getOpOperand(1), &op->getOpOperand(2)});
    }
    auto choice = mlir::dyn_cast_or_null<scf::IfOp>(op);
    const unsigned result = choice ? mlir::cast<mlir::OpResult>(value).getResultNumber() : 0;
    return choice && link({&choice.thenYield()->getOpOperand(result),
                           &choice.elseYield()->getOpOperand(result)});
  }

  llvm::DenseMap<Value, bool> members_;
  llvm::SmallPtrSet<OpOperand*, 16> links_;
};

class Compensation {
public:
  Compensation(Emitter& e, detail::SumBlocks blocks) : e_(e), b_(e.builder()), blocks_(blocks) {}

  void rewrite(scf::ForOp loop) {
    llvm::SmallVector<unsigned> sums;
    for (unsigned k = 0; k < loop.getNumResults(); ++k) {
      if (is_sum(loop.getRegionIterArg(k), loop.getBody()->getTerminator()->getOpOperand(k))) {
        sums.push_back(k);
        if (continues_larger_sum(loop, loop.getInitArgs()[k])) {
          restart(loop.getInitArgsMutable()[k], loop.getResult(k));
        }
      }
    }
    if (sums.empty()) {
      return;
    }
    b_.setInsertionPoint(loop);
    const Val length = wrap(loop.getUpperBound()) - wrap(loop.getLowerBound());
    const Val is_long = wrap(loop.getStep()) * blocks_.if_moderate < length;
    if (mlir::matchPattern(is_long.get(), mlir::m_Zero())) {
      return;
    }
    int operations = 0;
    bool is_nest = false;
    loop.getBody()->walk([&](mlir::Operation* op) {
      ++operations;
      is_nest |= mlir::isa<mlir::LoopLikeOpInterface>(op);
    });
    const auto as_it_is = [&] { return wrap(b_.clone(*loop)->getResults()); };
    const auto blocked = [&] { return in_blocks(loop, sums, length); };
    const Vals results =
        is_nest && operations > max_copied_operations
            ? blocked()
            : e_.branch(blocks_.are_rare ? rarely(is_long) : is_long, blocked, as_it_is);
    loop.replaceAllUsesWith(unwrap(results));
    loop.erase();
  }

  // The sparsifier's merges pass each sum straight from the condition to the body.
  void rewrite(scf::WhileOp loop) {
    for (unsigned k = 0; k < loop.getNumResults(); ++k) {
      const auto tested = mlir::dyn_cast<mlir::BlockArgument>(loop.getConditionOp().getArgs()[k]);
      if (tested && tested.getOwner() == loop.getBeforeBody() && tested.hasOneUse() &&
          is_sum(loop.getAfterArguments()[k],
                 loop.getYieldOp()->getOpOperand(tested.getArgNumber()))) {
        restart(loop->getOpOperand(tested.getArgNumber()), loop.getResult(k));
        count_blocks(loop, tested.getArgNumber(), k);
        return;
      }
    }
  }

private:
  static bool is_sum(Value start, OpOperand& next) {
    return mlir::isa<mlir::FloatType, mlir::ComplexType>(mlir::getElementTypeOrSelf(start)) &&
           SumChain::is_sum(start, next);
  }

  // Other sums go on from where they start, which saves an addition at the end of a short row.
  static bool continues_larger_sum(scf::ForOp loop, Value initial) {
    for (mlir::Operation* outer = loop->getParentOp(); outer; outer = outer->getParentOp()) {
      if (mlir::isa<mlir::LoopLikeOpInterface>(outer) &&
          llvm::is_contained(outer->getResultTypes(), initial.getType())) {
        return true;
      }
    }
    return initial.getDefiningOp() != nullptr &&
           mlir::hasEffect<mlir::MemoryEffects::Read>(initial.getDefiningOp());
  }

  Val wrap(Value value) { return {e_, value}; }
  Vals wrap(mlir::ValueRange values) {
    Vals wrapped;
    for (const Value value : values) {
      wrapped.push_back(wrap(value));
    }
    return wrapped;
  }
  static ValueList unwrap(const Vals& values) {
    return llvm::map_to_vector(values, [](const Val& value) { return value.get(); });
  }

  // Starts the sum from 0, so that a loop around this one sees it as a single term.
  void restart(OpOperand& initial, Value result) {
    const Value before = initial.get();
    if (mlir::matchPattern(before, mlir::m_AnyZeroFloat())) {
      return;
    }
    b_.setInsertionPoint(initial.getOwner());
    initial.set(zero_like(b_, before));
    b_.setInsertionPointAfter(initial.getOwner());
    const Value after = sum_of(b_, before, result);
    result.replaceAllUsesExcept(after, after.getDefiningOp());
  }

  // The loop over blocks carries what the old one did, with totals as its sums, and then what each
  // total has lost.
  Vals in_blocks(scf::ForOp loop, llvm::ArrayRef<unsigned> sums, Val length) {
    const Val step = wrap(loop.getStep());
    const Val span = e_.select(length <= step * moderate_length, step * blocks_.if_moderate,
                               step * blocks_.if_long);
    ValueList initial(loop.getInitArgs());
    for (const unsigned k : sums) {
      initial.push_back(zero_like(b_, initial[k]));
    }
    auto blocks =
        scf::ForOp::create(b_, loop.getLowerBound(), loop.getUpperBound(), span.get(), initial);
    b_.setInsertionPointToStart(blocks.getBody());
    const Val last = minimum(wrap(blocks.getInductionVar()) + span, wrap(loop.getUpperBound()));
    auto block = mlir::cast<scf::ForOp>(b_.clone(*loop));
    block.setLowerBound(blocks.getInductionVar());
    block.setUpperBound(last.get());
    Vals carried = wrap(mlir::ValueRange(blocks.getRegionIterArgs()));
    unsigned lost = loop.getNumResults();
    for (unsigned k = 0; k < loop.getNumResults(); ++k) {
      if (llvm::is_contained(sums, k)) {
        block.getInitArgsMutable()[k].set(initial[lost]);
        add_compensated(carried[k], carried[lost++], wrap(block.getResult(k)));
      } else {
        block.getInitArgsMutable()[k].set(carried[k].get());
        carried[k] = wrap(block.getResult(k));
      }
    }
    scf::YieldOp::create(b_, unwrap(carried));
    b_.setInsertionPointAfter(blocks);
    return wrap(blocks.getResults().take_front(loop.getNumResults()));
  }

  // A merge has no length to go by. It also carries a total, what that has lost, and its steps.
  void count_blocks(scf::WhileOp loop, unsigned argument, unsigned result) {
    b_.setInsertionPoint(loop);
    const Value zero = loop.getInits()[argument];
    ValueList initial(loop.getInits());
    llvm::SmallVector<mlir::Type> types(loop.getResultTypes());
    Vals state;
    for (const Value start : {zero, zero, e_.index(0).get()}) {
      initial.push_back(start);
      types.push_back(start.getType());
      const Value tested = loop.getBeforeBody()->addArgument(start.getType(), b_.getLoc());
      loop.getConditionOp().getArgsMutable().append(tested);
      state.push_back(wrap(loop.getAfterBody()->addArgument(start.getType(), b_.getLoc())));
    }
    scf::YieldOp yield = loop.getYieldOp();
    b_.setInsertionPoint(yield);
    const Val part = wrap(yield.getOperand(argument));
    const Val steps = state[2] + 1;
    const auto end_block = [&] {
      Vals next{wrap(zero), state[0], state[1]};
      add_compensated(next[1], next[2], part);
      return next;
    };
    const Vals next = e_.branch(steps % exact_block == e_.index(0), end_block,
                                [&] { return Vals{part, state[0], state[1]}; });
    yield.setOperand(argument, next[0].get());
    yield.getResultsMutable().append({next[1].get(), next[2].get(), steps.get()});

    b_.setInsertionPoint(loop);
    auto counted = scf::WhileOp::create(b_, types, initial);
    counted.getBefore().takeBody(loop.getBefore());
    counted.getAfter().takeBody(loop.getAfter());
    ValueList results(counted.getResults().take_front(loop.getNumResults()));
    const Value rest = sum_of(b_, results[result], counted.getResult(results.size() + 1));
    results[result] = sum_of(b_, counted.getResult(results.size()), rest);
    loop.replaceAllUsesWith(results);
    loop.erase();
  }

  Emitter& e_;
  mlir::ImplicitLocOpBuilder& b_;
  detail::SumBlocks blocks_;
};

} // namespace

Val rarely(Val condition) {
  Emitter& e = condition.emitter();
  if (e.target().team > 0) {
    return condition;
  }
  mlir::ImplicitLocOpBuilder& b = e.builder();
  return {e,
          mlir::LLVM::ExpectOp::create(b, condition.get(), arith::ConstantIntOp::create(b, 0, 1))};
}

bool sums_products(const Formula& reduction) {
  bool found = false;
  for_each_node(reduction.operands[0], [&](const Formula& node) {
    found |=
        node.is(Function::multiply) && std::ranges::none_of(node.operands, &Formula::is_number);
  });
  return found;
}

void add_compensated(Val& total, Val& lost, Val part) {
  Emitter& e = part.emitter();
  mlir::ImplicitLocOpBuilder& b = e.builder();
  const Value term = sum_of(b, part.get(), lost.get());
  const Value next = sum_of(b, total.get(), term);
  // An infinite total has lost nothing, and must not become a NaN.
  const Value rest = finite_or_zero(b, difference_of(b, term, difference_of(b, next, total.get())));
  lost = Val(e, rest).as_complex(part.is_complex_vector());
  total = Val(e, next).as_complex(part.is_complex_vector());
}

detail::SumBlocks sum_blocks_for(const detail::Statement& statement) {
  if (statement.reduction() == nullptr) {
    return {};
  }
  const Formula& reduction = *statement.reduction();
  const bool is_double = real_type(reduction.type) == ElementType::f64;
  if (is_double && real_type(statement.result().type.element) == ElementType::f32) {
    return {}; // A sum in double precision has digits to spare for a result in single.
  }
  const bool is_matrix_product = sums_products(reduction) && statement.result().type.rank > 0;
  const bool has_long_blocks = is_matrix_product || (is_double && sums_products(reduction));
  return {has_long_blocks ? product_block : exact_block,
          has_long_blocks && is_double ? product_block : exact_block,
          is_matrix_product && !sparse_loads(statement.formula).empty()};
}

void compensate_long_sums(Emitter& e, mlir::Operation* function, detail::SumBlocks blocks) {
  if (blocks.if_moderate == 0) {
    return;
  }
  const mlir::OpBuilder::InsertionGuard guard(e.builder());
  Compensation compensation(e, blocks);
  llvm::SmallVector<mlir::Operation*> innermost_first;
  function->walk([&](mlir::LoopLikeOpInterface loop) { innermost_first.push_back(loop); });
  for (mlir::Operation* op : innermost_first) {
    if (auto loop = mlir::dyn_cast<scf::ForOp>(op)) {
      compensation.rewrite(loop);
    } else if (auto merge = mlir::dyn_cast<scf::WhileOp>(op)) {
      compensation.rewrite(merge);
    }
  }
}

detail::Statement with_wide_sums(detail::Statement statement) {
  auto* sum = const_cast<Formula*>(statement.reduction());
  if (sum == nullptr || !sum->is_sum() || real_type(sum->type) != ElementType::f32) {
    return statement;
  }
  const ElementType narrow = std::exchange(sum->type, promote(sum->type, ElementType::f64));
  if (sum != &statement.formula) {
    *sum = convert(*sum, narrow);
  }
  return statement;
}

bool sparsifier_carries_sums(const detail::Statement& statement) {
  const auto loads = sparse_loads(statement.formula);
  const detail::Loops& kept = statement.result().loops;
  return !loads.empty() && !statement.tensors[loads[0]->id].type.is_blocked() &&
         std::ranges::all_of(kept, [&](int loop) { return loop < std::ssize(kept); });
}

} // namespace spardial::compiler
