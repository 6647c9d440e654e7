// A dense product that a sparse tensor only masks is sampled by the library.
// RUN: spardial-opt --spardial-schedule=target=cusparse %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "cusparse_sddmm"
// CHECK-LABEL: func.func @cusparse_sddmm(
// CHECK:         gpu.sddmm async {{[^{]*}}, {{[^{,]*}}{ TRANSPOSE},

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf32, #csr>
!panel = tensor<?x?xf32>

func.func @sample(%A: !matrix, %U: !panel, %V: !panel) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %A, %c0 : !matrix
  %cols = tensor.dim %A, %c1 : !matrix
  %empty = tensor.empty(%rows, %cols) : !matrix
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, j)>, affine_map<(i, j, k) -> (i, k)>,
                       affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%A, %U, %V : !matrix, !panel, !panel) outs(%empty : !matrix) {
  ^bb0(%a: f32, %u: f32, %v: f32, %partial: f32):
    %term = sparse_tensor.unary %a : f32 to f32
      present = {
      ^bb0(%stored: f32):
        %uv = arith.mulf %u, %v : f32
        sparse_tensor.yield %uv : f32
      } absent = {}
    %sum = arith.addf %partial, %term : f32
    linalg.yield %sum : f32
  } -> !matrix
  return %r : !matrix
}
