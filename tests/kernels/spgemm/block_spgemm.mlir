// Each line of a product of two blocks is one vector.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|mul|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "block_spgemm"
// CHECK-LABEL: func.func @block_spgemm(
// CHECK-COUNT-16: math.fma {{.*}} : vector<4xf64>
// CHECK-LABEL: func.func @block_spgemm_symbolic(
// CHECK-NOT:     math.fma

#bsr = #sparse_tensor.encoding<{map = (i, j) -> (i floordiv 4 : dense, j floordiv 4 : compressed, i mod 4 : dense, j mod 4 : dense), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf64, #bsr>

func.func @f(%A: !matrix, %B: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %A, %c0 : !matrix
  %cols = tensor.dim %B, %c1 : !matrix
  %empty = tensor.empty(%rows, %cols) : !matrix
  %r = linalg.matmul ins(%A, %B : !matrix, !matrix) outs(%empty : !matrix) -> !matrix
  return %r : !matrix
}
