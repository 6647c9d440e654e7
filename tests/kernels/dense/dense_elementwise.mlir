// A logarithm runs on two vectors at a time and then on masked ones, and leaves no call.
// RUN: spardial-opt --spardial-schedule=target=avx2 --spardial-expand-functions=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|log)}}" --implicit-check-not=math.log

// CHECK:       "spardial.launch"{{.*}}schedule = "dense_elementwise"
// CHECK-LABEL: func.func @dense_elementwise(
// CHECK:         math.fma {{.*}} : vector<8xf64>
// CHECK:         vector.maskedstore {{.*}} vector<4xf64>

#same = affine_map<(i) -> (i)>

func.func @logarithms(%x: tensor<?xf64>, %y: tensor<?xf64>) -> tensor<?xf64> {
  %r = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
      ins(%x : tensor<?xf64>) outs(%y : tensor<?xf64>) {
  ^bb0(%a: f64, %unused: f64):
    %logarithm = math.log %a : f64
    linalg.yield %logarithm : f64
  } -> tensor<?xf64>
  return %r : tensor<?xf64>
}
