// A dense matmul keeps a tile of sums in registers.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "dense_product"
// CHECK-LABEL: func.func @dense_product(
// CHECK-COUNT-8: math.fma {{.*}} : vector<8xf32>
// CHECK-NOT:     store
// CHECK:         scf.yield

!matrix = tensor<?x?xf32>
!panel = tensor<?x?xf32>

func.func @product(%A: !matrix, %B: !panel, %C: !panel) -> !panel {
  %zero = arith.constant 0.0 : f32
  %cleared = linalg.fill ins(%zero : f32) outs(%C : !panel) -> !panel
  %r = linalg.matmul ins(%A, %B : !matrix, !panel) outs(%cleared : !panel) -> !panel
  return %r : !panel
}
