// What no schedule takes becomes the sparsifier's loops, on the caller's buffers.
// RUN: spardial-opt --spardial-sparsify %s \
// RUN:   | FileCheck %s --implicit-check-not="linalg.matvec"

// CHECK:       "spardial.launch"{{.*}}schedule = "general"
// CHECK-LABEL: func.func @general(%{{.*}}: memref
// CHECK:         scf.for {{.*}} iter_args({{.*}}) -> (f64)
// CHECK-NOT:     sparse_tensor.
// CHECK:         memref.store

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf64, #csr>
!vector = tensor<?xf64>

func.func @product(%A: !matrix, %x: !vector, %y: !vector) -> !vector {
  %zero = arith.constant 0.0 : f64
  %cleared = linalg.fill ins(%zero : f64) outs(%y : !vector) -> !vector
  %r = linalg.matvec ins(%A, %x : !matrix, !vector) outs(%cleared : !vector) -> !vector
  return %r : !vector
}
