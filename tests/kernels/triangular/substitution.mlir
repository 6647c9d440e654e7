// A sweep has only its schedule, so that applies where the others are off. It sums in four chains.
// RUN: spardial-opt --spardial-schedule-required=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}" \
// RUN:       --implicit-check-not=spardial.substitute

// CHECK:       "spardial.launch"{{.*}}schedule = "substitution"
// CHECK-LABEL: func.func @substitution(
// CHECK:         scf.for {{.*}} -> (f64, f64, f64, f64)

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!vector = tensor<?xf64>

func.func @solve(%S: tensor<?x?xf64, #csr>, %inverse: !vector, %x: !vector) -> !vector {
  %r = "spardial.substitute"(%S, %inverse, %x) {backward = true}
      : (tensor<?x?xf64, #csr>, !vector, !vector) -> !vector
  return %r : !vector
}
