#include "compiler/linalg/reduction_reader.hpp"

#include "compiler/dialect/types.hpp"
#include "compiler/linalg/arithmetic_reader.hpp"
#include "compiler/linalg/unsupported.hpp"
#include "support/element_types.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/SparseTensor/IR/SparseTensor.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

#include <cmath>
#include <limits>

namespace spardial::compiler {
namespace {

namespace semiring = mlir::sparse_tensor;

/// The operation that joins a term to the partial result.
struct Combiner {
  mlir::Operation* op = nullptr;
  mlir::Value term;
};

Combiner find_combiner(mlir::linalg::LinalgOp op) {
  const mlir::Value partial = op.getRegionOutputArgs()[0];
  mlir::Operation* last = op.getBlock()->getTerminator()->getOperand(0).getDefiningOp();
  for (const unsigned side : {0, 1}) {
    if (last != nullptr && last->getNumOperands() >= 2 && last->getOperand(side) == partial) {
      return {last, last->getOperand(1 - side)};
    }
  }
  return {};
}

// Whether a term is a sparse_tensor.unary that looks only at where `input` is present.
bool samples(mlir::Value term, mlir::Value input) {
  auto unary = term.getDefiningOp<semiring::UnaryOp>();
  return unary && unary.getX() == input && unary.getAbsentRegion().empty() &&
         !unary.getPresentRegion().empty() && unary.getPresentRegion().getArgument(0).use_empty();
}

std::optional<double> identity_of(Function function) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (function) {
  case Function::add:
  case Function::logical_or:
    return 0;
  case Function::multiply:
  case Function::logical_and:
    return 1;
  case Function::min:
    return infinity;
  case Function::max:
    return -infinity;
  default:
    return std::nullopt;
  }
}

struct Monoid {
  Formula combine;
  Formula identity;
  /// Whether it passes over absent terms. Plain arithmetic other than a sum takes them for zeros.
  bool skips_absent = true;

  [[nodiscard]] bool is_sum() const {
    const Formula& sum = combine.is_conversion() ? combine.operands[0] : combine;
    return sum.is(Function::add) && sum.operands[0].is(Kind::placeholder) &&
           sum.operands[1].is(Kind::placeholder) && sum.operands[0].id != sum.operands[1].id &&
           identity == detail::constant(0, identity.type);
  }
};

Monoid read_monoid(const Combiner& combiner, BodyReader& body, ElementType type) {
  const std::vector inputs{detail::placeholder(0, type), detail::placeholder(1, type)};
  if (auto reduce = mlir::dyn_cast<semiring::ReduceOp>(combiner.op)) {
    return {body.read_region(reduce.getRegion(), inputs), body.read(reduce.getIdentity())};
  }
  const bool is_extremum = mlir::isa<mlir::arith::MinNumFOp, mlir::arith::MaxNumFOp>(combiner.op);
  const std::optional<Function> function =
      is_extremum ? (mlir::isa<mlir::arith::MinNumFOp>(combiner.op) ? Function::min : Function::max)
                  : function_of(combiner.op);
  const bool subtracts =
      function == Function::subtract && combiner.term == combiner.op->getOperand(1);
  const std::optional<double> identity =
      function ? identity_of(subtracts ? Function::add : *function) : std::nullopt;
  if (!identity) {
    throw Unsupported(combiner.op->getLoc(),
                      combiner.op->getName().getStringRef().str() +
                          " cannot combine the terms of a reduction; use a sum, a product, an "
                          "extremum or sparse_tensor.reduce");
  }
  if (subtracts) {
    return {call(Function::add, inputs), detail::constant(0, type)};
  }
  return {read_arithmetic(combiner.op, inputs), detail::constant(*identity, type), *identity == 0};
}

// Whether two numbers have the same bits in their common width.
bool are_equal(Formula a, Formula b) {
  for (Formula* number : {&a, &b}) {
    if (number->is(Kind::constant) && is_integer(number->type) && std::isinf(number->constant) &&
        detail::is_unsigned(number->type)) {
      number->constant = number->constant > 0 ? -1 : 0;
    }
    while (number->is_conversion() &&
           with_sign(number->operands[0].type, true) == with_sign(number->type, true)) {
      *number = Formula(number->operands[0]);
    }
  }
  return a.is(Kind::constant) && b.is(Kind::constant) ? a.constant == b.constant : a == b;
}

// The position of a sparse factor over just the result's loops, which may stand outside the sum, or
// -1.
int find_sampling_factor(const Formula& term, const detail::Access& result) {
  for (const int side : {0, 1}) {
    if (term.is(Function::multiply) && keeps_pattern(term.operands[side], result.loops) &&
        sparse_loads(term.operands[1 - side]).empty() &&
        term.operands[1 - side].type == term.type) {
      return side;
    }
  }
  return -1;
}

} // namespace

mlir::Value sample_of(mlir::linalg::LinalgOp op) {
  const auto is_sparse = [](mlir::OpOperand* operand) {
    return static_cast<bool>(semiring::getSparseTensorEncoding(operand->get().getType()));
  };
  const auto inputs = llvm::filter_to_vector(op.getDpsInputOperands(), is_sparse);
  const Combiner combiner = find_combiner(op);
  mlir::OpOperand* result = op.getDpsInitOperand(0);
  if (inputs.size() != 1 || combiner.op == nullptr || !is_sparse(result) ||
      !result->get().getDefiningOp<mlir::tensor::EmptyOp>() ||
      !samples(combiner.term, op.getMatchingBlockArgument(inputs[0]))) {
    return {};
  }
  const auto loops_of = [&](mlir::OpOperand* operand) {
    return mlir::getUnusedDimsBitVector(op.getMatchingIndexingMap(operand));
  };
  return loops_of(inputs[0]) == loops_of(result) ? inputs[0]->get() : mlir::Value();
}

Formula read_reduction(mlir::linalg::LinalgOp op, BodyReader& body,
                       const ReductionContext& context) {
  const Combiner combiner = find_combiner(op);
  const mlir::Value partial = op.getRegionOutputArgs()[0];
  const bool samples_itself =
      combiner.op != nullptr && context.result.type.is_sparse() && samples(combiner.term, partial);
  if (combiner.op == nullptr || !partial.hasNUses(samples_itself ? 2 : 1)) {
    throw Unsupported(op.getLoc(), "a reduction must end by combining its output with one term");
  }
  ElementType type = context.result.type.element;
  const std::optional<Function> function = function_of(combiner.op);
  if (is_half(type)) {
    type = ElementType::f32;
  } else if (function == Function::min || function == Function::max) {
    type = with_sign(type, !is_unsigned_operation(combiner.op));
  }
  const Monoid monoid = read_monoid(combiner, body, type);
  Formula term = body.read(combiner.term);
  if (function == Function::subtract) {
    term = call(Function::negate, {std::move(term)});
  }
  term = monoid.skips_absent ? std::move(term) : densify(std::move(term));

  const auto reduce = [&](Formula of) {
    const bool is_sparse = of.sparse && context.result.type.is_sparse();
    Formula reduction{
        .kind = Kind::reduce, .type = type, .sparse = is_sparse, .loops = context.reduced};
    reduction.operands.push_back(with_width_of(context.complete(std::move(of)), type));
    if (!monoid.is_sum()) {
      reduction.operands.push_back(monoid.combine);
      reduction.operands.push_back(monoid.identity);
    }
    return reduction;
  };
  const auto join = [&](Formula old, Formula value) {
    return monoid.is_sum()
               ? call(Function::add, {std::move(old), std::move(value)})
               : detail::apply(monoid.combine, {convert(std::move(old), type), std::move(value)});
  };
  if (samples_itself && context.old) {
    return join(*context.old, reduce(term.operands[1]));
  }
  Formula value;
  const int side = context.result.type.is_sparse() && monoid.is_sum()
                       ? find_sampling_factor(term, context.result)
                       : -1;
  if (sample_of(op)) {
    value = masked(term.operands[0], reduce(term.operands[1]));
  } else if (side >= 0) {
    value = call(Function::multiply, {term.operands[side], reduce(term.operands[1 - side])});
  } else {
    value = reduce(std::move(term));
  }
  if (!context.old || are_equal(*context.old, monoid.identity)) {
    return value;
  }
  if (context.old->sparse && value.sparse && monoid.is_sum()) {
    return unite(Function::add, *context.old, std::move(value));
  }
  return join(densify(*context.old), densify(std::move(value)));
}

} // namespace spardial::compiler
