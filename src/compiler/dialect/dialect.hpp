// The operations that Linalg and arith cannot state. They have only MLIR's generic syntax.
#pragma once

#include "ir/structural.hpp"

#include <mlir/IR/Builders.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpDefinition.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

// NOLINTBEGIN(readability-identifier-naming): MLIR calls these names.
namespace spardial::compiler {

class SparDialDialect : public mlir::Dialect {
public:
  explicit SparDialDialect(mlir::MLIRContext* context);
  static llvm::StringRef getDialectNamespace() { return "spardial"; }
};

template <class Derived, template <class> class Operands>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): MLIR needs the constructors public.
class OneResultOp : public mlir::Op<Derived, mlir::OpTrait::ZeroRegions, mlir::OpTrait::OneResult,
                                    Operands, mlir::MemoryEffectOpInterface::Trait> {
public:
  using mlir::Op<Derived, mlir::OpTrait::ZeroRegions, mlir::OpTrait::OneResult, Operands,
                 mlir::MemoryEffectOpInterface::Trait>::Op;

  static llvm::ArrayRef<llvm::StringRef> getAttributeNames() { return {}; }

  /// They have none, like all operations on values.
  void getEffects(llvm::SmallVectorImpl<mlir::MemoryEffects::EffectInstance>& /*effects*/) {}

  static mlir::Value create(mlir::ImplicitLocOpBuilder& b, mlir::Type type,
                            mlir::ValueRange operands,
                            llvm::ArrayRef<mlir::NamedAttribute> attributes = {}) {
    return b
        .mlir::OpBuilder::create(
            {b.getLoc(), Derived::getOperationName(), operands, type, attributes})
        ->getResult(0);
  }
};

/// A conversion to, from or between complex numbers. A real result is the real part.
struct ConvertOp : OneResultOp<ConvertOp, mlir::OpTrait::OneOperand> {
  using OneResultOp::OneResultOp;
  static llvm::StringRef getOperationName() { return "spardial.convert"; }
};

/// A sum of integers that stops at the limits of their type, which has a sign unless `unsigned`.
struct SaturatingAddOp : OneResultOp<SaturatingAddOp, mlir::OpTrait::NOperands<2>::Impl> {
  using OneResultOp::OneResultOp;
  static llvm::StringRef getOperationName() { return "spardial.saturating_add"; }
};

/// A triangular sweep over (S, inverse diagonal, x): x(i) = (x(i) - sum_j S(i,j) x(j)) *
/// inverse(i), from the first row, or from the last if it is `backward`.
struct SubstituteOp : OneResultOp<SubstituteOp, mlir::OpTrait::NOperands<3>::Impl> {
  using OneResultOp::OneResultOp;
  static llvm::StringRef getOperationName() { return "spardial.substitute"; }
};

/// The softmax of each row of sparse scores, times a dense matrix, over (scores, values, result).
/// `score_loops`, `value_loops` and `result_loops` place the loops of each in one nest.
struct SoftmaxProductOp : OneResultOp<SoftmaxProductOp, mlir::OpTrait::NOperands<3>::Impl> {
  using OneResultOp::OneResultOp;
  static llvm::StringRef getOperationName() { return "spardial.softmax_product"; }
};

/// An operation that ir/structural.hpp describes, over its operands and then the tensor that it
/// writes. Its `loops` are an array for each of those.
template <detail::Kind kind>
struct StructuralOp : OneResultOp<StructuralOp<kind>, mlir::OpTrait::AtLeastNOperands<2>::Impl> {
  using OneResultOp<StructuralOp<kind>, mlir::OpTrait::AtLeastNOperands<2>::Impl>::OneResultOp;
  static llvm::StringRef getOperationName() {
    // Never destroyed, since a thread may compile while the process ends.
    static const auto* const name = new std::string("spardial." + std::string(name_of(kind)));
    return *name;
  }
};

/// The kind of an operation that is structural. The operation may be null.
std::optional<detail::Kind> structural_kind_of(mlir::Operation* op);

/// A call of the functions that an operation was lowered to. The operands are the tensor that it
/// writes, and then those that it reads. It names its `schedule`, and lists its `phases` in order.
struct LaunchOp : OneResultOp<LaunchOp, mlir::OpTrait::AtLeastNOperands<1>::Impl> {
  using OneResultOp::OneResultOp;
  static llvm::StringRef getOperationName() { return "spardial.launch"; }
};

} // namespace spardial::compiler
// NOLINTEND(readability-identifier-naming)
