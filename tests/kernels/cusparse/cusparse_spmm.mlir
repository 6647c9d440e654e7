// A named matmul describes both dense matrices by rows, on the caller's arrays.
// RUN: spardial-opt --spardial-schedule=target=cusparse %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "cusparse_spmm"
// CHECK-LABEL: func.func @cusparse_spmm(
// CHECK-COUNT-2: gpu.create_dn_tensor {{.*}} strided<[?, 1]>>
// CHECK:         gpu.spmm async {{[^{]*}} into f32

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf32, #csr>
!panel = tensor<?x16xf32>

func.func @product(%A: !matrix, %B: !panel, %C: !panel) -> !panel {
  %zero = arith.constant 0.0 : f32
  %cleared = linalg.fill ins(%zero : f32) outs(%C : !panel) -> !panel
  %r = linalg.matmul ins(%A, %B : !matrix, !panel) outs(%cleared : !panel) -> !panel
  return %r : !panel
}
