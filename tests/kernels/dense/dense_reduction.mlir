// A named dot runs in four vectors of partial sums.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}"

// CHECK:       "spardial.launch"{{.*}}schedule = "dense_reduction"
// CHECK-LABEL: func.func @dense_reduction(
// CHECK-COUNT-4: math.fma {{.*}} : vector<4xf64>
// CHECK-NEXT:    scf.yield

func.func @inner(%x: tensor<?xf64>, %y: tensor<?xf64>, %s: tensor<f64>) -> tensor<f64> {
  %r = linalg.dot ins(%x, %y : tensor<?xf64>, tensor<?xf64>) outs(%s : tensor<f64>) -> tensor<f64>
  return %r : tensor<f64>
}
