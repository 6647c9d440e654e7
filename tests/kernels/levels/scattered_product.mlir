// The loops of a matmul are reordered for CSC, whose entries add vectors into the result.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "scattered_product"
// CHECK-LABEL: func.func @scattered_product(
// CHECK:         math.fma {{.*}} : vector<8xf32>
// CHECK:         vector.store

#csc = #sparse_tensor.encoding<{map = (i, j) -> (j : dense, i : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf32, #csc>
!panel = tensor<?x16xf32>

func.func @product(%A: !matrix, %B: !panel, %C: !panel) -> !panel {
  %zero = arith.constant 0.0 : f32
  %cleared = linalg.fill ins(%zero : f32) outs(%C : !panel) -> !panel
  %r = linalg.matmul ins(%A, %B : !matrix, !panel) outs(%cleared : !panel) -> !panel
  return %r : !panel
}
