// y = y0 + A x, as a named operation.
#CSR = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
func.func @matvec(%A: tensor<?x?xf64, #CSR>, %x: tensor<?xf64>, %y0: tensor<?xf64>) -> tensor<?xf64> {
  %y = linalg.matvec ins(%A, %x : tensor<?x?xf64, #CSR>, tensor<?xf64>)
      outs(%y0 : tensor<?xf64>) -> tensor<?xf64>
  return %y : tensor<?xf64>
}
