// An operation that is not one kernel stays as it is under the schedules, and is refused at its line.
// RUN: spardial-opt --spardial-schedule --spardial-sparsify --split-input-file --verify-diagnostics %s

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!matrix = tensor<?x?xf64, #csr>
!dense = tensor<?x?xf64>

func.func @exponential(%A: !matrix, %out: !dense) -> !dense {
  // expected-error @+1 {{needs a dense copy of a sparse tensor}}
  %r = linalg.exp ins(%A : !matrix) outs(%out : !dense) -> !dense
  return %r : !dense
}

// -----

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
#csc = #sparse_tensor.encoding<{map = (i, j) -> (j : dense, i : compressed), posWidth = 32, crdWidth = 32}>
!dense = tensor<?x?xf64>

func.func @rows_and_columns(%A: tensor<?x?xf64, #csr>, %B: tensor<?x?xf64, #csc>, %out: !dense) -> !dense {
  // expected-error @+1 {{no order of its loops suits all its sparse operands}}
  %r = linalg.mul ins(%A, %B : tensor<?x?xf64, #csr>, tensor<?x?xf64, #csc>) outs(%out : !dense) -> !dense
  return %r : !dense
}

// -----

func.func @unknown(%x: tensor<?xf64>) -> tensor<?xf64> {
  %r = linalg.map ins(%x : tensor<?xf64>) outs(%x : tensor<?xf64>) (%value: f64, %old: f64) {
    // expected-error @+1 {{math.erf cannot be run}}
    %error = math.erf %value : f64
    linalg.yield %error : f64
  }
  return %r : tensor<?xf64>
}
