// In every format, only loops over the caller's buffers are left: no tensor, Linalg op or heap block.
// DEFINE: %{loops} = env SPARDIAL_SCHEDULES=off spardial explain --stage loops
// DEFINE: %{check} = FileCheck %s --implicit-check-not="{{memref\.(re|de)?alloc[( ]}}" \
// DEFINE:   --implicit-check-not="{{ linalg\.}}" --implicit-check-not=tensor

// RUN: %{loops} "ij,jk->ik" --formats csr,dense | %{check}
// RUN: %{loops} "ij,jk->ik" --formats csr,strided | %{check}
// RUN: %{loops} "ij,ik,jk->ij" --formats csr,dense,colmajor | %{check}
// RUN: %{loops} "ij,j->i" --formats csc,dense | %{check}
// RUN: %{loops} "ij,j->i" --formats coo,dense | %{check}
// RUN: %{loops} "ij,j->i" --formats dcsr,dense | %{check}
// RUN: %{loops} "ij,j->i" --formats bsr:2x3,dense | %{check}
// RUN: %{loops} "ij,j->i" --formats bsc:2x3,dense | %{check}
// RUN: %{loops} "ij,j->i" --formats 2:4,dense | %{check}
// RUN: %{loops} "ijk,jr,kr->ir" --formats csf,dense,dense | %{check}
// RUN: %{loops} "i,i->" --formats sparse,sparse | %{check}
// RUN: %{loops} "ij,jk->ik" --formats csr,csr | %{check}

// CHECK: schedule: general
// CHECK: scf.{{for|while}}
