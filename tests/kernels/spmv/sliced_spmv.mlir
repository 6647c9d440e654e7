// A matrix that is packed in slices is multiplied several rows at a time.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "sliced_spmv"
// CHECK-LABEL: func.func @sliced_spmv(
// CHECK-SAME:    memref<?xi16>
// CHECK:         math.fma {{.*}} : vector<{{[48]}}xf64>

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf64, #csr>
!vector = tensor<?xf64>

func.func @product(%A: !matrix {spardial.packing = "slices"}, %x: !vector, %y: !vector) -> !vector {
  %r = linalg.matvec ins(%A, %x : !matrix, !vector) outs(%y : !vector) -> !vector
  return %r : !vector
}
