// The weights of all four heads at an entry are computed as one vector.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "multihead_spmm"
// CHECK-LABEL: func.func @multihead_spmm(
// CHECK:         arith.mulf {{.*}} : vector<4xf32>
// CHECK:         math.fma {{.*}} : vector<8xf32>

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!heads = tensor<?x4x8xf32>

func.func @aggregate(%A: tensor<?x?xf32, #csr>, %W: tensor<?x4xf32>, %H: !heads, %O: !heads) -> !heads {
  %zero = arith.constant 0.0 : f32
  %cleared = linalg.fill ins(%zero : f32) outs(%O : !heads) -> !heads
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j, h, k) -> (i, j)>, affine_map<(i, j, h, k) -> (j, h)>,
                       affine_map<(i, j, h, k) -> (j, h, k)>, affine_map<(i, j, h, k) -> (i, h, k)>],
      iterator_types = ["parallel", "reduction", "parallel", "parallel"]}
      ins(%A, %W, %H : tensor<?x?xf32, #csr>, tensor<?x4xf32>, !heads) outs(%cleared : !heads) {
  ^bb0(%a: f32, %w: f32, %feature: f32, %partial: f32):
    %weight = arith.mulf %a, %w : f32
    %term = arith.mulf %weight, %feature : f32
    %sum = arith.addf %partial, %term : f32
    linalg.yield %sum : f32
  } -> !heads
  return %r : !heads
}
