// Only the pass that scatters the entries prefetches.
// RUN: spardial explain "ij->ij" --formats csr --result csc --stage loops | FileCheck %s
// CHECK:       schedule: transposition
// CHECK-LABEL: func.func @transposition(
// CHECK-COUNT-3: memref.prefetch
// CHECK-LABEL: func.func @transposition_symbolic(
// CHECK-NOT:   memref.prefetch
