// Where the entries that the sparsifier inserts go: the code for each kind of Output.
#pragma once

#include "compiler/emit/kernel_function.hpp"

namespace spardial::compiler {

/// One dense row, which of its elements are set, and those elements' coordinates.
struct Workspace {
  Val values;
  Val filled;
  Val added;
};

class ResultWriter {
public:
  ResultWriter(KernelFunction& function, Phase phase)
      : f_(function), e_(function.emitter()), statement_(function.statement()), phase_(phase) {}

  /// Emits the arrival of an entry. Its coordinates are in the order of the loops.
  void insert(const Vals& coordinates, Val value);

  /// The workspace, which is cleared once, at the function's start.
  Workspace workspace();

  /// Emits the arrival of the `count` entries in the workspace, and leaves it clear.
  void compress(const Vals& outer_coordinates, Val count);

  /// Ends one pass over the result's entries. The next writes the same ones again.
  void restart() { cursor_ = {}; }

private:
  Val rounded(Val value);
  /// Indices that LLVM keeps in registers, set at the function's start.
  Val local_array(int length, const std::function<Val()>& initial);
  void insert_into_fibres(const Vals& coordinates, Val value);
  void insert_into_pattern(Val row, Val column, Val value);
  Val next_place(const Vals& coordinates);
  void gather_by_pattern(Val row);
  void sort_added(Val count);

  KernelFunction& f_;
  Emitter& e_;
  const Statement& statement_;
  Phase phase_;
  Val cursor_;
  Val last_coordinates_;
  Workspace workspace_;
};

} // namespace spardial::compiler
