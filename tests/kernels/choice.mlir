// The three kernels get their schedules in any type and layout, unless schedules are off.

// RUN: spardial explain "ij,j->i" | FileCheck %s -DNAME=spmv
// RUN: spardial explain "ij,j->i" --formats csr,strided --type f32 --index i64 | FileCheck %s -DNAME=spmv
// RUN: spardial explain "ji,j->i" --formats csc,dense | FileCheck %s -DNAME=spmv
// RUN: spardial explain "ij,jk->ik" | FileCheck %s -DNAME=spmm
// RUN: spardial explain "ij,jk->ik" --formats csr,colmajor | FileCheck %s -DNAME=spmm
// RUN: spardial explain "ij,jk->ik" --formats csr,strided --width 7 | FileCheck %s -DNAME=spmm
// RUN: spardial explain "ij,ik,jk->ij" | FileCheck %s -DNAME=sddmm
// RUN: spardial explain "ij,ik,kj->ij" --formats csr,dense,colmajor | FileCheck %s -DNAME=sddmm

// RUN: env SPARDIAL_SCHEDULES=off spardial explain "ij,j->i" | FileCheck %s -DNAME=general
// RUN: env SPARDIAL_SCHEDULES=off spardial explain "ij,jk->ik" | FileCheck %s -DNAME=general
// RUN: env SPARDIAL_SCHEDULES=off spardial explain "ij,ik,jk->ij" | FileCheck %s -DNAME=general

// CHECK: schedule: [[NAME]]{{$}}
