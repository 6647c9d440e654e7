// A message is weighted and added in registers, and a later edge's features are prefetched.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)|memref\.alloc}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "message_passing"
// CHECK-LABEL: func.func @message_passing(
// CHECK:         memref.prefetch
// CHECK:         math.fma {{.*}} : vector<8xf32>

#edges = #sparse_tensor.encoding<{map = (i, e, j) -> (i : dense, e : compressed(nonunique), j : singleton(soa)), posWidth = 32, crdWidth = 32}>
!features = tensor<?x16xf32>

func.func @aggregate(%T: tensor<?x?x?xi32, #edges>, %W: tensor<?xf32>, %X: !features, %O: !features) -> !features {
  %zero = arith.constant 0.0 : f32
  %cleared = linalg.fill ins(%zero : f32) outs(%O : !features) -> !features
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, e, j, k) -> (i, e, j)>, affine_map<(i, e, j, k) -> (e)>,
                       affine_map<(i, e, j, k) -> (j, k)>, affine_map<(i, e, j, k) -> (i, k)>],
      iterator_types = ["parallel", "reduction", "reduction", "parallel"]}
      ins(%T, %W, %X : tensor<?x?x?xi32, #edges>, tensor<?xf32>, !features) outs(%cleared : !features) {
  ^bb0(%t: i32, %w: f32, %feature: f32, %partial: f32):
    %count = arith.sitofp %t : i32 to f32
    %weight = arith.mulf %count, %w : f32
    %term = arith.mulf %weight, %feature : f32
    %sum = arith.addf %partial, %term : f32
    linalg.yield %sum : f32
  } -> !features
  return %r : !features
}
