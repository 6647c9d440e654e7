// Writing a result by rows whose lengths are counted first, as range_workspace.hpp has it.
#pragma once

#include "compiler/emit/ranges.hpp"
#include "compiler/emit/segments.hpp"
#include "ir/range_workspace.hpp"

namespace spardial::compiler {

class RowOutput {
public:
  explicit RowOutput(KernelFunction& function)
      : f_(function), e_(function.emitter()), type_(function.statement().result().type) {}

  [[nodiscard]] Range rows() const { return {e_.index(0), f_.extent(0)}; }

  /// The number of the range's first row in the whole result.
  [[nodiscard]] Val first_row() const { return f_.index_parameter({Parameter::Role::first_row}); }

  /// The symbolic phase, given the length of each row.
  void count(const std::function<Val(Val row)>& length) {
    set_total(count(rows(), e_.index(0), length));
  }

  /// The same for some of the rows, which follow `before` entries. Returns the entries so far.
  Val count(Range own, Val before, const std::function<Val(Val row)>& length);
  void set_total(Val entries);
  void set_end(Val row, Val end);

  /// A word for each row, which the symbolic phase hands to the numeric one.
  void set_note(Val row, Val word);
  Val note(Val row);

  /// Where the range's entries start. Its first offset belongs to another range.
  Val start();
  Val end() { return Segments(f_, 0).start(f_.extent(0)); }

  /// The numeric phase. It visits the rows in order, each with the places of its entries.
  using RowBody = std::function<void(Val row, Range places)>;
  void write(const RowBody& body) { write(rows(), start(), body); }
  Val write(Range own, Val first_place, const RowBody& body);

  /// One entry, or a vector of them. `type` is the value's.
  void store(Val place, Val column, Val value, ElementType type);

  /// Copies entries, with `shift` added to their columns, and their values times any `factor` in
  /// the result's type. It may overwrite the later places of the range.
  void copy(const Segments& source, Range entries, Val place, Val shift, Val factor = {});

private:
  KernelFunction& f_;
  Emitter& e_;
  const detail::TensorType& type_;
};

} // namespace spardial::compiler
