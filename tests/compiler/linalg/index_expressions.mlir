// An offset in a map and a gather in a body are loads at computed coordinates.
// RUN: spardial-opt --spardial-sparsify --convert-linalg-to-loops --canonicalize %s | FileCheck %s

// CHECK-LABEL: func.func @general(
// CHECK:         scf.for %[[I:[a-z0-9]+]]
// CHECK-DAG:       arith.addi {{.*}}%c1
// CHECK-DAG:       memref.load {{.*}} : memref<?xi32
// CHECK:           arith.subf

func.func @differences(%x: tensor<?xf64>, %p: tensor<?xi32>, %y: tensor<?xf64>) -> tensor<?xf64> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i + 1)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%x, %p : tensor<?xf64>, tensor<?xi32>) outs(%y : tensor<?xf64>) {
  ^bb0(%next: f64, %where: i32, %unused: f64):
    %index = arith.index_cast %where : i32 to index
    %other = tensor.extract %x[%index] : tensor<?xf64>
    %difference = arith.subf %next, %other : f64
    linalg.yield %difference : f64
  } -> tensor<?xf64>
  return %r : tensor<?xf64>
}
