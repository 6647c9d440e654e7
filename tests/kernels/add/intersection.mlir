// An element-wise product multiplies whole vectors where the patterns agree.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|mul|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "intersection"
// CHECK-LABEL: func.func @intersection(
// CHECK:         arith.mulf {{.*}} : vector<4xf64>
// CHECK-LABEL: func.func @intersection_symbolic(
// CHECK-NOT:     arith.mulf

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf64, #csr>

func.func @f(%A: !matrix, %B: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %A, %c0 : !matrix
  %cols = tensor.dim %B, %c1 : !matrix
  %empty = tensor.empty(%rows, %cols) : !matrix
  %r = linalg.mul ins(%A, %B : !matrix, !matrix) outs(%empty : !matrix) -> !matrix
  return %r : !matrix
}
