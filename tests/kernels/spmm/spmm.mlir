// A named matmul of CSR keeps a row of 16 floats in two vectors, and stores them after its last entry.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "spmm"
// CHECK-LABEL: func.func @spmm(
// CHECK:         scf.for {{.*}} -> (vector<8xf32>, vector<8xf32>
// CHECK-NOT:       store
// CHECK:           math.fma {{.*}} : vector<8xf32>
// CHECK:         vector.store

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf32, #csr>
!panel = tensor<?x16xf32>

func.func @product(%A: !matrix, %B: !panel, %C: !panel) -> !panel {
  %zero = arith.constant 0.0 : f32
  %cleared = linalg.fill ins(%zero : f32) outs(%C : !panel) -> !panel
  %r = linalg.matmul ins(%A, %B : !matrix, !panel) outs(%cleared : !panel) -> !panel
  return %r : !panel
}
