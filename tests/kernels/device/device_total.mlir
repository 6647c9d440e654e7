// A dot takes two launches: one for partial sums, and one that adds them.
// RUN: spardial-opt --spardial-schedule=target=sm_80 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "device_total"
// CHECK-LABEL: func.func @spardial_device_total_{{.*}}_0(
// CHECK:         math.fma
// CHECK-LABEL: func.func @spardial_device_total_{{.*}}_1(
// CHECK-NOT:     math.fma
// CHECK:         gpu.shuffle xor

func.func @inner(%x: tensor<?xf64>, %y: tensor<?xf64>, %s: tensor<f64>) -> tensor<f64> {
  %r = linalg.dot ins(%x, %y : tensor<?xf64>, tensor<?xf64>) outs(%s : tensor<f64>) -> tensor<f64>
  return %r : tensor<f64>
}
