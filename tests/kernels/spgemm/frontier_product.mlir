// A sparse vector times CSR makes its sums while it counts them.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|mul|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "frontier_product"
// CHECK-LABEL: func.func @frontier_product(
// CHECK-NOT:     math.fma
// CHECK-LABEL: func.func @frontier_product_symbolic(
// CHECK:         math.fma

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
#list = #sparse_tensor.encoding<{map = (i) -> (i : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf64, #csr>
!vector = tensor<?xf64, #list>

func.func @step(%f: !vector, %A: !matrix) -> !vector {
  %c1 = arith.constant 1 : index
  %cols = tensor.dim %A, %c1 : !matrix
  %empty = tensor.empty(%cols) : !vector
  %r = linalg.vecmat ins(%f, %A : !vector, !matrix) outs(%empty : !vector) -> !vector
  return %r : !vector
}
