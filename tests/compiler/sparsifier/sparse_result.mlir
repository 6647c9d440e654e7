// A sparse result is counted and then filled, so that its arrays are allocated once. The count
// neither writes nor sorts indices.
// DEFINE: %{loops} = env SPARDIAL_SCHEDULES=off spardial explain --stage loops --formats csr,csr
// RUN: %{loops} "ij,ij->ij" | FileCheck %s
// RUN: %{loops} "ij,jk->ik" | FileCheck %s

// CHECK:       result counted, then filled
// CHECK-LABEL: func.func @general(
// CHECK:         arith.mulf
// CHECK-DAG:     memref.store {{.*}} : memref<?xf64>
// CHECK-DAG:     memref.store {{.*}} : memref<?xi32>
// CHECK-LABEL: func.func @general_symbolic(
// CHECK-NOT:     memref.store {{.*}} : memref<?xi32>
// CHECK-NOT:     sort
// CHECK:         memref.store {{.*}} : memref<?xindex>
// CHECK-NOT:     memref.store {{.*}} : memref<?xi32>
// CHECK-NOT:     sort
