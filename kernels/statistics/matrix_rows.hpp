// The rows of a matrix that is dense or compressed, and the order of its values.
#pragma once

#include "compiler/emit/lanes.hpp"
#include "compiler/emit/ranges.hpp"
#include "compiler/emit/segments.hpp"
#include "support/element_types.hpp"

#include <limits>

namespace spardial::compiler {

/// The kernel's first operand, whose rows are loop 0. The entries of a dense row are its columns.
class MatrixRows {
public:
  explicit MatrixRows(KernelFunction& function)
      : f_(function), e_(function.emitter()), segments_(function, 1) {}

  [[nodiscard]] const Access& access() const { return segments_.access(); }
  [[nodiscard]] ElementType element() const { return access().type.element; }
  [[nodiscard]] bool is_sparse() const { return access().type.is_sparse(); }
  [[nodiscard]] bool is_contiguous() const { return is_sparse() || access().has_unit_stride(1); }

  [[nodiscard]] Range entries(Val row) const {
    return is_sparse() ? segments_.bounds(row) : Range{e_.index(0), f_.extent(1)};
  }

  [[nodiscard]] Val column(Val entry) const {
    return is_sparse() ? segments_.column(entry) : entry;
  }

  /// Several lanes need a contiguous row.
  [[nodiscard]] Val value(Val row, Val entry, int lanes = 1, Val mask = {}) const {
    const auto stride = [&](int loop) {
      return f_.stride(1, detail::position_of(access().loops, loop));
    };
    return e_.load(f_.values(1), is_sparse() ? entry : (row * stride(0)) + (entry * stride(1)),
                   lanes, mask);
  }

private:
  KernelFunction& f_;
  Emitter& e_;
  Segments segments_;
};

/// The type of order_key() for real values of a type.
inline ElementType order_key_type(ElementType type) {
  return size_of(type) <= 4 ? ElementType::i32 : ElementType::i64;
}

/// A signed integer that compares as a real value does, with the two zeros equal and NaN greatest.
inline Val order_key(Val value, ElementType type) {
  Emitter& e = value.emitter();
  const ElementType key = order_key_type(type);
  const Val greatest =
      e.broadcast(e.constant(std::numeric_limits<double>::infinity(), key), value.lanes());
  if (is_integer(type)) {
    const Val bits = e.convert(value, type, key);
    return is_unsigned(type) && size_of(type) == size_of(key) ? bits ^ greatest ^ -1 : bits;
  }
  const ElementType real = arithmetic_type(type);
  const Val number = e.convert(value, type, real);
  const Val bits = e.reinterpret(number, key);
  const Val magnitude = bits & greatest;
  const Val is_nan =
      e.is_true(e.call(Function::not_equal, real, {number, number}), ElementType::boolean);
  const Val zero = number_like(bits, 0);
  return e.select(is_nan, greatest, e.select(bits < zero, zero - magnitude, magnitude));
}

} // namespace spardial::compiler
