// A named matmul of two CSR matrices has a symbolic phase, which multiplies nothing.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}phases = [@spgemm_symbolic, @spgemm]
// CHECK-LABEL: func.func @spgemm(
// CHECK:         math.fma
// CHECK-LABEL: func.func @spgemm_symbolic(
// CHECK-NOT:     {{fma|mulf}}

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
