// A third sparse operand that only says where terms count is a mask, whose marks are bytes.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "masked_product"
// CHECK-LABEL: func.func @masked_product(
// CHECK:         memref.store {{.*}} : memref<?xi8>
// CHECK-LABEL: func.func @masked_product_symbolic(
// CHECK-NOT:     {{fma|mulf}}

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf64, #csr>

func.func @triangles(%A: !matrix, %B: !matrix, %M: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %A, %c0 : !matrix
  %cols = tensor.dim %B, %c1 : !matrix
  %empty = tensor.empty(%rows, %cols) : !matrix
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, k, j) -> (i, k)>, affine_map<(i, k, j) -> (k, j)>,
                       affine_map<(i, k, j) -> (i, j)>, affine_map<(i, k, j) -> (i, j)>],
      iterator_types = ["parallel", "reduction", "parallel"]}
      ins(%A, %B, %M : !matrix, !matrix, !matrix) outs(%empty : !matrix) {
  ^bb0(%a: f64, %b: f64, %m: f64, %partial: f64):
    %ab = arith.mulf %a, %b : f64
    %term = sparse_tensor.binary %m, %ab : f64, f64 to f64
      overlap = {
      ^bb0(%mark: f64, %product: f64):
        sparse_tensor.yield %product : f64
      } left = {} right = {}
    %sum = arith.addf %partial, %term : f64
    linalg.yield %sum : f64
  } -> !matrix
  return %r : !matrix
}
