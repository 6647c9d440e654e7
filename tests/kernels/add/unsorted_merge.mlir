// Unsorted rows are summed as they are.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|mul|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "unsorted_merge"
// CHECK-LABEL: func.func @unsorted_merge(
// CHECK:         arith.addf
// CHECK-LABEL: func.func @unsorted_merge_symbolic(
// CHECK-NOT:     arith.addf

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf64, #csr>

func.func @f(%A: !matrix {spardial.unordered}, %B: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %A, %c0 : !matrix
  %cols = tensor.dim %B, %c1 : !matrix
  %empty = tensor.empty(%rows, %cols) : !matrix
  %r = linalg.add ins(%A, %B : !matrix, !matrix) outs(%empty : !matrix) -> !matrix
  return %r : !matrix
}
