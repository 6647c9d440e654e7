// A search of a row ends at its first true term.
// RUN: spardial-opt --spardial-schedule=target=avx2 %s | FileCheck %s --implicit-check-not=linalg.generic

// CHECK:       "spardial.launch"{{.*}}schedule = "any_in_row"
// CHECK-LABEL: func.func @any_in_row(
// CHECK:         scf.while

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>

func.func @reach(%A: tensor<?x?xi1, #csr>, %x: tensor<?xi1>, %y: tensor<?xi1>) -> tensor<?xi1> {
  %false = arith.constant false
  %cleared = linalg.fill ins(%false : i1) outs(%y : tensor<?xi1>) -> tensor<?xi1>
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%A, %x : tensor<?x?xi1, #csr>, tensor<?xi1>) outs(%cleared : tensor<?xi1>) {
  ^bb0(%link: i1, %known: i1, %partial: i1):
    %term = arith.andi %link, %known : i1
    %any = sparse_tensor.reduce %partial, %term, %false : i1 {
    ^bb0(%a: i1, %b: i1):
      %either = arith.ori %a, %b : i1
      sparse_tensor.yield %either : i1
    }
    linalg.yield %any : i1
  } -> tensor<?xi1>
  return %r : tensor<?xi1>
}
