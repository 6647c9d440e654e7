// The operation of arith, math or complex that each scalar function is. One table serves both the
// emitter and the reader.
#pragma once

#include <spardial/detail/function.hpp>

#include <llvm/ADT/StringRef.h>

#include <array>
#include <cstdint>

namespace spardial::compiler {

/// The operands that an operation takes.
enum class Domain : std::uint8_t { real, complex, integer, signed_integer, unsigned_integer };

struct ScalarOperation {
  llvm::StringLiteral name;
  detail::Function function;
  Domain domain;
};

/// Where a function has several rows for one domain, the first is emitted. Comparisons, conversions
/// and the negation of integers have no row.
inline constexpr auto scalar_operations = [] {
  using enum detail::Function;
  using D = Domain;
  return std::to_array<ScalarOperation>({
      {"arith.addf", add, D::real},
      {"arith.addf", saturating_add, D::real},
      {"arith.subf", subtract, D::real},
      {"arith.mulf", multiply, D::real},
      {"arith.divf", divide, D::real},
      {"arith.negf", negate, D::real},
      {"arith.minimumf", min, D::real},
      {"arith.maximumf", max, D::real},
      {"math.powf", pow, D::real},
      {"math.sqrt", sqrt, D::real},
      {"math.exp", exp, D::real},
      {"math.log", log, D::real},
      {"math.tanh", tanh, D::real},
      {"math.sin", sin, D::real},
      {"math.cos", cos, D::real},
      {"math.absf", abs, D::real},
      {"complex.add", add, D::complex},
      {"complex.add", saturating_add, D::complex},
      {"complex.sub", subtract, D::complex},
      {"complex.mul", multiply, D::complex},
      {"complex.div", divide, D::complex},
      {"complex.neg", negate, D::complex},
      {"complex.pow", pow, D::complex},
      {"complex.sqrt", sqrt, D::complex},
      {"complex.exp", exp, D::complex},
      {"complex.log", log, D::complex},
      {"complex.tanh", tanh, D::complex},
      {"complex.sin", sin, D::complex},
      {"complex.cos", cos, D::complex},
      {"complex.abs", abs, D::complex},
      {"complex.re", real, D::complex},
      {"complex.im", imag, D::complex},
      {"complex.conj", conj, D::complex},
      {"complex.eq", equal, D::complex},
      {"complex.neq", not_equal, D::complex},
      {"arith.addi", add, D::integer},
      {"arith.subi", subtract, D::integer},
      {"arith.muli", multiply, D::integer},
      {"arith.andi", logical_and, D::integer},
      {"arith.ori", logical_or, D::integer},
      {"arith.divsi", divide, D::signed_integer},
      {"arith.minsi", min, D::signed_integer},
      {"arith.maxsi", max, D::signed_integer},
      {"math.absi", abs, D::signed_integer},
      {"arith.divui", divide, D::unsigned_integer},
      {"arith.minui", min, D::unsigned_integer},
      {"arith.maxui", max, D::unsigned_integer},
  });
}();

} // namespace spardial::compiler
