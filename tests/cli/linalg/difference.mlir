// d(i) = x(i + 1) - x(i), which is one shorter than x.
func.func @difference(%x: tensor<?xf64>) -> tensor<?xf64> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %n = tensor.dim %x, %zero : tensor<?xf64>
  %shorter = arith.subi %n, %one : index
  %out = tensor.empty(%shorter) : tensor<?xf64>
  %d = linalg.generic {indexing_maps = [affine_map<(i) -> (i + 1)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<?xf64>) outs(%out : tensor<?xf64>) {
  ^bb0(%next: f64, %ignored: f64):
    %i = linalg.index 0 : index
    %here = tensor.extract %x[%i] : tensor<?xf64>
    %step = arith.subf %next, %here : f64
    linalg.yield %step : f64
  } -> tensor<?xf64>
  return %d : tensor<?xf64>
}
