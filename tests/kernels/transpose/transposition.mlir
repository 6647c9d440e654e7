// A conversion from CSR to CSC is a counting sort that prefetches its scattered stores.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s \
// RUN:   | FileCheck %s --implicit-check-not="{{linalg\.(generic|mat|dot|add|reduce)}}" \
// RUN:       --implicit-check-not=sparse_tensor.convert

// CHECK:       "spardial.launch"{{.*}}schedule = "transposition"
// CHECK-LABEL: func.func @transposition(
// CHECK-COUNT-3: memref.prefetch
// CHECK-LABEL: func.func @transposition_symbolic(
// CHECK-NOT:     memref.prefetch

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
#csc = #sparse_tensor.encoding<{map = (i, j) -> (j : dense, i : compressed), posWidth = 32, crdWidth = 32}>

func.func @by_columns(%A: tensor<?x?xf64, #csr>) -> tensor<?x?xf64, #csc> {
  %r = sparse_tensor.convert %A : tensor<?x?xf64, #csr> to tensor<?x?xf64, #csc>
  return %r : tensor<?x?xf64, #csc>
}
