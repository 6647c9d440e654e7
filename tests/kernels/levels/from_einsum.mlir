// Products in the other formats get schedules that use the target's vectors and allocate nothing.
// REQUIRES: x86
// DEFINE: %{loops} = spardial explain --stage loops --cpu avx2 --type f32
// DEFINE: %{check} = FileCheck %s --implicit-check-not=memref.alloc
// RUN: %{loops} "ij,ik->jk" | %{check} -DNAME=scattered_product
// RUN: %{loops} "ijk,ir,jr->kr" --formats csf,dense,dense | %{check} -DNAME=scattered_product
// RUN: %{loops} "ijk,jr,kr->ir" --formats csf,dense,dense | %{check} -DNAME=fibre_product
// RUN: %{loops} "ij,jk->ik" --formats coo,dense | %{check} -DNAME=fibre_product
// RUN: %{loops} "ij,jk->ik" --formats bsr:3x3,dense | %{check} -DNAME=block_product
// RUN: %{loops} "ij,j->i" --formats bsr:4x8,dense | %{check} -DNAME=block_product

// CHECK: func.func @[[NAME]](
// CHECK:   math.fma {{.*}} : vector<8xf32>
