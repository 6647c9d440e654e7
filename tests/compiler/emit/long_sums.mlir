// A short row is summed by the schedule's own loop. A long one goes in blocks, each from 0, whose
// sums are added with compensation.
// RUN: spardial explain "ij,jk->ik" --type f32 --width 1 --cpu portable --stage loops | FileCheck %s
// CHECK-LABEL: func.func @spmm(
// CHECK:         scf.if
// CHECK:           scf.for
// CHECK:             scf.for
// CHECK:             arith.subf
// CHECK:         } else {
// CHECK-NEXT:      scf.for
// CHECK-NOT:       arith.subf

// Integers are exact in any order.
// RUN: spardial explain "ij,jk->ik" --type i64 --cpu portable --stage loops \
// RUN:   | FileCheck %s --check-prefix=EXACT --implicit-check-not=scf.if
// EXACT: func.func @spmm(
