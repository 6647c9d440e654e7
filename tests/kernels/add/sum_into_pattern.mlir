// A sum into a given pattern checks that first, and then stores only values.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|mul|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "sum_into_pattern"
// CHECK-LABEL: func.func @sum_into_pattern(
// CHECK:         arith.addf {{.*}} : vector<4xf64>
// CHECK-NOT:     vector.store {{.*}} vector<8xi32>
// CHECK-LABEL: func.func @sum_into_pattern_symbolic(
// CHECK-NOT:     arith.addf

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf64, #csr>

func.func @f(%A: !matrix, %B: !matrix, %S: !matrix {spardial.given_pattern}) -> !matrix {
  %r = linalg.add ins(%A, %B : !matrix, !matrix) outs(%S : !matrix) -> !matrix
  return %r : !matrix
}
