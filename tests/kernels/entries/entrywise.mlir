// The exponentials of a row's entries are computed a vector at a time, without a call.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}" \
// RUN:       --implicit-check-not=math.exp

// CHECK:       "spardial.launch"{{.*}}schedule = "entrywise"
// CHECK-LABEL: func.func @entrywise(
// CHECK:         arith.subf {{.*}} : vector<8xf32>

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf32, #csr>

func.func @weights(%A: !matrix, %tops: tensor<?xf32>) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %A, %c0 : !matrix
  %cols = tensor.dim %A, %c1 : !matrix
  %empty = tensor.empty(%rows, %cols) : !matrix
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%A, %tops : !matrix, tensor<?xf32>) outs(%empty : !matrix) {
  ^bb0(%a: f32, %top: f32, %unused: f32):
    %weight = sparse_tensor.unary %a : f32 to f32
      present = {
      ^bb0(%score: f32):
        %shifted = arith.subf %score, %top : f32
        %power = math.exp %shifted : f32
        sparse_tensor.yield %power : f32
      } absent = {}
    linalg.yield %weight : f32
  } -> !matrix
  return %r : !matrix
}
