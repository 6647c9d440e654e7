// The product that only a top_k reads becomes part of its kernel.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not=linalg.matmul --implicit-check-not=spgemm

// CHECK:       "spardial.launch"{{.*}}schedule = "top_k"
// CHECK-LABEL: func.func @top_k(
// CHECK:         vector.shuffle {{.*}} vector<16xi64>

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf64, #csr>

func.func @neighbours(%A: !matrix, %B: !matrix, %k: tensor<?xi64>, %rows: index, %cols: index) -> !matrix {
  %none = tensor.empty(%rows, %cols) : !matrix
  %product = linalg.matmul ins(%A, %B : !matrix, !matrix) outs(%none : !matrix) -> !matrix
  %empty = tensor.empty(%rows, %cols) : !matrix
  %N = "spardial.top_k"(%product, %k, %empty)
      {loops = [array<i32: 0, 2>, array<i32: 3>, array<i32: 0, 2>]}
      : (!matrix, tensor<?xi64>, !matrix) -> !matrix
  return %N : !matrix
}
