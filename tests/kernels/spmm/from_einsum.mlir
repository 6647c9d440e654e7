// The SpMM schedule holds a tile of the result in vectors of the target's width, and stores it only
// after the row's last entry.
// REQUIRES: x86
// DEFINE: %{loops} = spardial explain "ij,jk->ik" --stage loops
// DEFINE: %{check} = FileCheck %s --implicit-check-not=memref.alloc --implicit-check-not=tensor
// RUN: %{loops} --cpu avx512 --type f32 | %{check} -DVECTOR="vector<16xf32>"
// RUN: %{loops} --cpu avx512 --type f64 | %{check} -DVECTOR="vector<8xf64>"
// RUN: %{loops} --cpu avx2 --type f32 | %{check} -DVECTOR="vector<8xf32>"
// RUN: %{loops} --cpu avx2 --type f64 | %{check} -DVECTOR="vector<4xf64>"
// RUN: %{loops} --cpu portable --type f32 | %{check} -DVECTOR="vector<4xf32>"
// RUN: %{loops} --cpu portable --type f64 | %{check} -DVECTOR="vector<2xf64>"

// A width too large to be static is tiled all the same.
// RUN: %{loops} --cpu avx2 --type f32 --width 1000 | %{check} -DVECTOR="vector<8xf32>"

// CHECK-LABEL: func.func @spmm(
// CHECK:         scf.for {{.*}} iter_args({{.*}}) -> ({{.*}}[[VECTOR]], [[VECTOR]]
// CHECK-NOT:       store
// CHECK:           vector.load {{.*}}, [[VECTOR]]
// CHECK-NOT:       store
// CHECK:           scf.yield {{.*}}[[VECTOR]], [[VECTOR]]
// CHECK:         vector.store {{.*}}, [[VECTOR]]
