// A matrix that is packed in groups of rows prefetches the rows of the dense operand that lie far apart.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "grouped_spmm"
// CHECK-LABEL: func.func @grouped_spmm(
// CHECK-DAG:     memref.prefetch
// CHECK-DAG:     math.fma {{.*}} : vector<8xf32>

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf32, #csr>
!panel = tensor<?x16xf32>

func.func @product(%A: !matrix {spardial.packing = "row_groups"}, %B: !panel, %C: !panel) -> !panel {
  %zero = arith.constant 0.0 : f32
  %cleared = linalg.fill ins(%zero : f32) outs(%C : !panel) -> !panel
  %r = linalg.matmul ins(%A, %B : !matrix, !panel) outs(%cleared : !panel) -> !panel
  return %r : !panel
}
