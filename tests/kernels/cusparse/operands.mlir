// What the sparsifier alone leaves on the CPU, or gets wrong.
// DEFINE: %{loops} = spardial explain --target cusparse --stage loops

// RUN: %{loops} "ji,j->i" | FileCheck %s --check-prefix=TRANSPOSED
// RUN: %{loops} "ij,j->i" --formats csc,dense --type c128 | FileCheck %s --check-prefix=TRANSPOSED
// TRANSPOSED: gpu.create_csr
// TRANSPOSED: gpu.spmv async {{[^,]*}}{ TRANSPOSE},

// Dense times sparse is the transpose of sparse times dense.
// RUN: %{loops} "ij,jk->ik" --formats dense,csc | FileCheck %s --check-prefix=ON-THE-RIGHT
// ON-THE-RIGHT-COUNT-2: gpu.create_dn_tensor {{.*}} strided<[1, ?]>>
// ON-THE-RIGHT:         gpu.spmm async {{[^{]*}} into f64

// RUN: %{loops} "ij,j->i" --formats coo,dense --type f16 --index i64 \
// RUN:   | FileCheck %s --check-prefix=HALVES
// HALVES: gpu.create_coo {{.*}} : memref<?xi64>, memref<?xi64>, memref<?xf16>
// HALVES: gpu.spmv {{.*}} into f32

// RUN: %{loops} "ij,jk->ik" --formats bsr:4x4,dense | FileCheck %s --check-prefix=BLOCKS
// BLOCKS: gpu.create_bsr {{.*}}, %c4, %c4,
// BLOCKS: gpu.spmm
