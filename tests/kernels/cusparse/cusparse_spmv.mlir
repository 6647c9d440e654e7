// The scale factor and the transposition of the user's own operation become those of the call.
// RUN: spardial-opt --spardial-schedule=target=cusparse %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "cusparse_spmv"
// CHECK-LABEL: func.func @cusparse_spmv(
// CHECK:         memref.load
// CHECK:         call @spardial_cusparse_scale(
// CHECK:         gpu.create_csr
// CHECK:         gpu.spmv async {{[^,]*}}{ TRANSPOSE},

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!vector = tensor<?xf64>

func.func @product(%alpha: f64, %A: tensor<?x?xf64, #csr>, %x: !vector, %y: !vector) -> !vector {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%A, %x : tensor<?x?xf64, #csr>, !vector) outs(%y : !vector) {
  ^bb0(%a: f64, %b: f64, %partial: f64):
    %ab = arith.mulf %a, %b : f64
    %term = arith.mulf %alpha, %ab : f64
    %sum = arith.addf %partial, %term : f64
    linalg.yield %sum : f64
  } -> !vector
  return %r : !vector
}
