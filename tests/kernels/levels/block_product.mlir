// Each row of a BSR block is one vector.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "block_product"
// CHECK-LABEL: func.func @block_product(
// CHECK-COUNT-4: math.fma {{.*}} : vector<8xf32>

#bsr = #sparse_tensor.encoding<{map = (i, j) -> (i floordiv 4 : dense, j floordiv 8 : compressed, i mod 4 : dense, j mod 8 : dense), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf32, #bsr>
!vector = tensor<?xf32>

func.func @product(%A: !matrix, %x: !vector, %y: !vector) -> !vector {
  %r = linalg.matvec ins(%A, %x : !matrix, !vector) outs(%y : !vector) -> !vector
  return %r : !vector
}
