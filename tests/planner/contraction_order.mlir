// A B x is two SpMVs, and never forms A B.
// RUN: spardial explain "ij,jk,k->i" --formats csr,csr,dense \
// RUN:   | FileCheck %s --implicit-check-not="// step"

// CHECK: // step 1: kernel {{.*}} to temporary 1: dense<f64>
// CHECK: schedule: spmv
// CHECK: // step 2: kernel {{.*}} to the result: dense<f64>
// CHECK: schedule: spmv
