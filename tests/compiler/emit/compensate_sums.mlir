// The pass adds Kahan's compensation to a schedule's long sums, which have none before it.
// DEFINE: %{lower} = spardial-opt --spardial-schedule --canonicalize %s
// RUN: %{lower} | FileCheck %s --check-prefix=BEFORE --implicit-check-not=arith.subf
// RUN: %{lower} | spardial-opt --spardial-compensate-sums | FileCheck %s --check-prefix=AFTER

// BEFORE: func.func @dense_reduction(
// AFTER:  func.func @dense_reduction(
// AFTER:    arith.subf

func.func @inner(%x: tensor<?xf64>, %y: tensor<?xf64>, %s: tensor<f64>) -> tensor<f64> {
  %r = linalg.dot ins(%x, %y : tensor<?xf64>, tensor<?xf64>) outs(%s : tensor<f64>) -> tensor<f64>
  return %r : tensor<f64>
}
