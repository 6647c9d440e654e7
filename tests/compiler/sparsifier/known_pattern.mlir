// A result on an operand's pattern needs no count.
// RUN: env SPARDIAL_SCHEDULES=off spardial explain "ij,ik,jk->ij" --stage loops \
// RUN:   | FileCheck %s --implicit-check-not=_symbolic

// CHECK: result on the operand's pattern
// CHECK: func.func @general(
