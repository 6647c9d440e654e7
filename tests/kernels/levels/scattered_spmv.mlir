// SpMV on CSC sums single precision in double, in parts that are then joined.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|mul|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "scattered_spmv"
// CHECK-LABEL: func.func @scattered_spmv(
// CHECK:         math.fma {{.*}} : f64
// CHECK:         arith.truncf {{.*}} : vector<4xf64> to vector<4xf32>

#csc = #sparse_tensor.encoding<{map = (i, j) -> (j : dense, i : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf32, #csc>
!vector = tensor<?xf32>

func.func @product(%A: !matrix, %x: !vector, %y: !vector) -> !vector {
  %r = linalg.matvec ins(%A, %x : !matrix, !vector) outs(%y : !vector) -> !vector
  return %r : !vector
}
