// A slice has only its schedule, so that applies where the others are off. It copies by vectors.
// RUN: spardial-opt --spardial-schedule-required=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not=spardial.slice

// CHECK:       "spardial.launch"{{.*}}schedule = "slice"
// CHECK-LABEL: func.func @slice(
// CHECK:         vector.store {{.*}} vector<8xf64>
// CHECK-LABEL: func.func @slice_symbolic(
// CHECK-NOT:     memref<?xf64>

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf64, #csr>

func.func @rows(%A: !matrix, %rows: tensor<?xi64>, %height: index, %width: index) -> !matrix {
  %empty = tensor.empty(%height, %width) : !matrix
  %B = "spardial.slice"(%A, %rows, %empty)
      {loops = [array<i32: 2, 1>, array<i32: 0>, array<i32: 0, 1>]}
      : (!matrix, tensor<?xi64>, !matrix) -> !matrix
  return %B : !matrix
}
