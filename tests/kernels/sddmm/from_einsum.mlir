// The SDDMM schedule takes its dot products in vectors of the target's width. It writes values
// only: the pattern is the operand's.
// REQUIRES: x86
// DEFINE: %{loops} = spardial explain "ij,ik,jk->ij" --stage loops
// DEFINE: %{check} = FileCheck %s --implicit-check-not=memref.alloc --implicit-check-not=_symbolic \
// DEFINE:   --implicit-check-not="store {{.*}} memref<?xi{{32|64}}>"
// RUN: %{loops} --cpu avx512 --type f32 | %{check} -DVECTOR="vector<16xf32>"
// RUN: %{loops} --cpu avx512 --type f64 | %{check} -DVECTOR="vector<8xf64>"
// RUN: %{loops} --cpu avx2 --type f32 | %{check} -DVECTOR="vector<8xf32>"
// RUN: %{loops} --cpu avx2 --type f64 | %{check} -DVECTOR="vector<4xf64>"
// RUN: %{loops} --cpu portable --type f32 | %{check} -DVECTOR="vector<4xf32>"
// RUN: %{loops} --cpu portable --type f64 | %{check} -DVECTOR="vector<2xf64>"

// CHECK-LABEL: func.func @sddmm(
// CHECK:         vector.load {{.*}}, [[VECTOR]]
// CHECK:         {{fma|mulf}} {{.*}} : [[VECTOR]]
// CHECK:         store
