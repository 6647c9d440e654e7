// Each stored entry is moved down by its row's least, and then divided by the row's sum plus that
// least. The minima are read twice.
#CSR = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!sparse = tensor<?x?xf64, #CSR>
!vector = tensor<?xf64>
#entry = affine_map<(r, c) -> (r, c)>
#row = affine_map<(r, c) -> (r)>
func.func @row_normalise(%A: !sparse) -> !sparse {
  %first = arith.constant 0 : index
  %second = arith.constant 1 : index
  %rows = tensor.dim %A, %first : !sparse
  %cols = tensor.dim %A, %second : !sparse
  %infinity = arith.constant 0x7FF0000000000000 : f64
  %blank = tensor.empty(%rows) : !vector
  %start = linalg.fill ins(%infinity : f64) outs(%blank : !vector) -> !vector
  %least = linalg.generic {indexing_maps = [#entry, #row], iterator_types = ["parallel", "reduction"]}
      ins(%A : !sparse) outs(%start : !vector) {
  ^bb0(%a: f64, %so_far: f64):
    %next = sparse_tensor.reduce %so_far, %a, %infinity : f64 {
    ^bb0(%u: f64, %v: f64):
      %smaller = arith.minimumf %u, %v : f64
      sparse_tensor.yield %smaller : f64
    }
    linalg.yield %next : f64
  } -> !vector
  %totals = linalg.reduce {arith.addf} ins(%A : !sparse) outs(%least : !vector) dimensions = [1]
  %out = tensor.empty(%rows, %cols) : !sparse
  %B = linalg.generic {indexing_maps = [#entry, #row, #row, #entry], iterator_types = ["parallel", "parallel"]}
      ins(%A, %least, %totals : !sparse, !vector, !vector) outs(%out : !sparse) {
  ^bb0(%a: f64, %low: f64, %total: f64, %ignored: f64):
    %share = sparse_tensor.unary %a : f64 to f64
      present = {
      ^bb0(%stored: f64):
        %above = arith.subf %stored, %low : f64
        %quotient = arith.divf %above, %total : f64
        sparse_tensor.yield %quotient : f64
      } absent = {}
    linalg.yield %share : f64
  } -> !sparse
  return %B : !sparse
}
