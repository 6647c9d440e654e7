// The symbolic phase has the library compute the product, and the numeric phase copies it out.
// RUN: spardial-opt --spardial-schedule=target=cusparse %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "cusparse_spgemm"
// CHECK-LABEL: func.func @cusparse_spgemm(
// CHECK:         gpu.spgemm_copy
// CHECK-LABEL: func.func @cusparse_spgemm_symbolic(
// CHECK:         WORK_ESTIMATION}
// CHECK-NEXT:    COMPUTE}

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf64, #csr>

func.func @product(%A: !matrix, %B: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %A, %c0 : !matrix
  %cols = tensor.dim %B, %c1 : !matrix
  %empty = tensor.empty(%rows, %cols) : !matrix
  %r = linalg.matmul ins(%A, %B : !matrix, !matrix) outs(%empty : !matrix) -> !matrix
  return %r : !matrix
}
