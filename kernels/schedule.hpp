// A schedule emits better loops than the sparsifier for the programs that it matches.
#pragma once

#include "compiler/emit/kernel_function.hpp"

namespace spardial::kernels {

struct Schedule {
  const char* name;
  bool (*matches)(const detail::Program& program);
  /// Writes the body of the function for one of the kernel's passes.
  void (*emit)(compiler::KernelFunction& function, compiler::Phase phase);
};

/// The `emit` of a schedule that has one pass, which a class writes.
template <class Writer>
void emit_with(compiler::KernelFunction& function, compiler::Phase /*phase*/) {
  Writer(function).emit();
}

extern const Schedule sliced_spmv;
extern const Schedule grouped_spmm;
extern const Schedule spmv;
extern const Schedule spmm;
extern const Schedule multihead_spmm;
extern const Schedule sddmm;
extern const Schedule entrywise;
extern const Schedule block_product;
extern const Schedule fibre_product;
extern const Schedule scattered_product;
extern const Schedule spgemm;
extern const Schedule masked_product;
extern const Schedule sparse_sum;
extern const Schedule transposition;
extern const Schedule dense_product;
extern const Schedule dense_reduction;

/// Not among the choices below: its programs have no other path.
extern const Schedule substitution;

/// The first that matches, or null for the general path.
inline const Schedule* find_schedule(const detail::Program& program) {
  for (const Schedule* schedule :
       {&sliced_spmv, &grouped_spmm, &spmv, &spmm, &multihead_spmm, &sddmm, &entrywise,
        &block_product, &fibre_product, &scattered_product, &spgemm, &masked_product, &sparse_sum,
        &transposition, &dense_product, &dense_reduction}) {
    if (schedule->matches(program)) {
      return schedule;
    }
  }
  return nullptr;
}

} // namespace spardial::kernels
