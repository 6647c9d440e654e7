// The rows of a CSR tensor, or the columns of a CSC one, windowed or not.
#pragma once

#include "compiler/emit/kernel_function.hpp"

#include <utility>

namespace spardial::compiler {

class Segments {
public:
  Segments(KernelFunction& function, int tensor) : f_(function), tensor_(tensor) {}

  [[nodiscard]] int tensor() const { return tensor_; }
  [[nodiscard]] const Access& access() const { return f_.statement().tensors[tensor_]; }

  [[nodiscard]] Val start(Val row) const {
    return f_.emitter().to_index(f_.emitter().load(f_.offsets(tensor_, 1), row));
  }

  /// Where a row ends, given where it and the next start.
  [[nodiscard]] Val end(Val row, Val begin, Val next) const {
    Emitter& e = f_.emitter();
    return access().layout.windowed ? begin + e.to_index(e.load(f_.counts(tensor_), row)) : next;
  }

  [[nodiscard]] std::pair<Val, Val> bounds(Val row) const {
    const Val begin = start(row);
    return {begin, end(row, begin, start(row + 1))};
  }

  [[nodiscard]] Val column(Val entry) const {
    const Val stored = f_.emitter().to_index(f_.emitter().load(f_.indices(tensor_, 1), entry));
    return access().layout.windowed ? stored - f_.origin(tensor_) : checked(stored);
  }

  /// An index, or a vector of them as they are stored. In an unchecked matrix, any that is out of
  /// range is noted, and becomes 0.
  [[nodiscard]] Val checked(Val columns) const;

  /// Among sorted entries, of which there is at least one: the last whose column is at most the
  /// wanted one, or else the first.
  [[nodiscard]] Val nearest(Val begin, Val end, Val wanted) const {
    return bisect(begin, end - begin, [&](Val entry) { return column(entry) <= wanted; });
  }

private:
  KernelFunction& f_;
  int tensor_;
};

} // namespace spardial::compiler
