// The zeros of a dense matrix are skipped a vector at a time.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s | FileCheck %s --implicit-check-not=linalg.generic

// CHECK: "spardial.launch"{{.*}}schedule = "dense_filter"
// CHECK: arith.cmpf une, {{.*}} : vector<8xf32>
// CHECK: math.ctpop

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
#same = affine_map<(i, j) -> (i, j)>

func.func @nonzeros(%X: tensor<?x?xf32>) -> tensor<?x?xf32, #csr> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %X, %c0 : tensor<?x?xf32>
  %cols = tensor.dim %X, %c1 : tensor<?x?xf32>
  %empty = tensor.empty(%rows, %cols) : tensor<?x?xf32, #csr>
  %r = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]}
      ins(%X : tensor<?x?xf32>) outs(%empty : tensor<?x?xf32, #csr>) {
  ^bb0(%x: f32, %out: f32):
    %kept = sparse_tensor.select %x : f32 {
    ^bb0(%value: f32):
      %zero = arith.constant 0.0 : f32
      %is_entry = arith.cmpf une, %value, %zero : f32
      sparse_tensor.yield %is_entry : i1
    }
    linalg.yield %kept : f32
  } -> tensor<?x?xf32, #csr>
  return %r : tensor<?x?xf32, #csr>
}
