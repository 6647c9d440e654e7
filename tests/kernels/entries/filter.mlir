// A filter tests vectors of values once, and moves the kept lanes together.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|mul|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "filter"
// CHECK-LABEL: func.func @filter(
// CHECK-NOT:     arith.cmpf
// CHECK:         call @llvm.x86.avx2.permd
// CHECK-LABEL: func.func @filter_symbolic(
// CHECK:         arith.cmpf {{.*}} : vector<8xf64>

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf64, #csr>

func.func @above(%A: !matrix, %least: f64) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %A, %c0 : !matrix
  %cols = tensor.dim %A, %c1 : !matrix
  %empty = tensor.empty(%rows, %cols) : !matrix
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%A : !matrix) outs(%empty : !matrix) {
  ^bb0(%a: f64, %unused: f64):
    %kept = sparse_tensor.select %a : f64 {
      ^bb0(%value: f64):
        %is_above = arith.cmpf ogt, %value, %least : f64
        sparse_tensor.yield %is_above : i1
    }
    linalg.yield %kept : f64
  } -> !matrix
  return %r : !matrix
}
