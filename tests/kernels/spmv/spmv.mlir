// A named matvec on CSR sums each long row in vectors, and adds the old y once, at the end.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "spmv"
// CHECK-LABEL: func.func @spmv(
// CHECK:         math.fma {{.*}} : vector<4xf64>
// CHECK:         arith.addf {{.*}} : f64
// CHECK:         memref.store
// CHECK-NOT:     memref.store

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf64, #csr>
!vector = tensor<?xf64>

func.func @product(%A: !matrix, %x: !vector, %y: !vector) -> !vector {
  %r = linalg.matvec ins(%A, %x : !matrix, !vector) outs(%y : !vector) -> !vector
  return %r : !vector
}
