// A product that keeps the outer level of DCSR holds a row of the result in vectors.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "fibre_product"
// CHECK-LABEL: func.func @fibre_product(
// CHECK:         math.fma {{.*}} : vector<8xf32>

#dcsr = #sparse_tensor.encoding<{map = (i, j) -> (i : compressed, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf32, #dcsr>
!panel = tensor<?x16xf32>

func.func @product(%A: !matrix, %B: !panel, %C: !panel) -> !panel {
  %zero = arith.constant 0.0 : f32
  %cleared = linalg.fill ins(%zero : f32) outs(%C : !panel) -> !panel
  %r = linalg.matmul ins(%A, %B : !matrix, !panel) outs(%cleared : !panel) -> !panel
  return %r : !panel
}
