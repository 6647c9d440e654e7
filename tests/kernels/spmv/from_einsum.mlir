// The SpMV schedule keeps its sums in registers, and avoids what is slow on the target.
// REQUIRES: x86
// DEFINE: %{loops} = spardial explain "ij,j->i" --stage loops --type f64
// DEFINE: %{check} = FileCheck %s --implicit-check-not=memref.alloc --implicit-check-not=tensor
// RUN: %{loops} --cpu avx512 | %{check}
// RUN: %{loops} --cpu avx2 | %{check} --implicit-check-not=vector.gather
// RUN: %{loops} --cpu portable | %{check} --implicit-check-not=vector.gather \
// RUN:   --implicit-check-not="{{math|vector}}.fma"

// CHECK-LABEL: func.func @spmv(
// CHECK:         scf.{{for|while}} {{.*}} -> ({{.*}}f64
// CHECK:         store
