// A schedule is a rewrite pattern on Linalg with sparse encodings. It emits better loops than the
// sparsifier for the operations that it matches. Both of its functions see an operation, with the
// producer that is fused into it, as linalg/reader.hpp reads them from the IR.
#pragma once

#include "compiler/emit/kernel_function.hpp"

namespace spardial::kernels {

struct Schedule {
  const char* name;
  bool (*matches)(const detail::Statement& statement);
  /// Writes the body of the function for one of the kernel's phases, or for one launch on a device.
  void (*emit)(compiler::KernelFunction& function, compiler::Phase phase);
  /// Whether the sparsifier cannot lower what it matches, so that it applies with schedules off
  /// too.
  bool is_required = false;
  /// How many launches a device's kernel without a symbolic phase takes.
  int launches = 1;
  /// Whether it has a symbolic phase that checks the result's given pattern.
  bool checks_pattern = false;
  /// Whether it stores one entry at a time, and has vectors only around that.
  bool scatters = false;
};

/// The `emit` of a schedule that has one phase, which a class writes.
template <class Writer>
void emit_with(compiler::KernelFunction& function, compiler::Phase /*phase*/) {
  Writer(function).emit();
}

} // namespace spardial::kernels
