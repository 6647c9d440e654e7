// X * transpose(A) with a packed A keeps its vectors along the rows of X. It transposes by shuffles,
// and neither gathers nor allocates.
// RUN: spardial-opt --spardial-schedule=target=avx512 %s \
// RUN:   | FileCheck %s -DLANES=16 --implicit-check-not=vector.gather --implicit-check-not="memref.alloc(" \
// RUN:       --implicit-check-not=linalg.generic
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s -DLANES=8 --implicit-check-not=vector.gather

// CHECK:       "spardial.launch"{{.*}}schedule = "layer_product"
// CHECK-LABEL: func.func @layer_product(
// CHECK:         vector.shuffle {{.*}} : vector<[[LANES]]xf32>, vector<[[LANES]]xf32>
// CHECK:         math.fma {{.*}} : vector<[[LANES]]xf32>
// CHECK:         vector.shuffle {{.*}} : vector<[[LANES]]xf32>, vector<[[LANES]]xf32>
// CHECK:         vector.store {{.*}} : memref<?xf32>, vector<[[LANES]]xf32>

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf32, #csr>
!dense = tensor<?x?xf32>

func.func @layer(%X: !dense, %A: !matrix {spardial.packing = "row_groups"}, %Y: !dense) -> !dense {
  %zero = arith.constant 0.0 : f32
  %cleared = linalg.fill ins(%zero : f32) outs(%Y : !dense) -> !dense
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j, t) -> (t, j)>, affine_map<(i, j, t) -> (i, j)>,
                       affine_map<(i, j, t) -> (t, i)>],
      iterator_types = ["parallel", "reduction", "parallel"]}
      ins(%X, %A : !dense, !matrix) outs(%cleared : !dense) {
  ^bb0(%x: f32, %a: f32, %y: f32):
    %term = arith.mulf %x, %a : f32
    %sum = arith.addf %y, %term : f32
    linalg.yield %sum : f32
  } -> !dense
  return %r : !dense
}
