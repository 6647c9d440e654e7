// SpGEMM counts and then writes, scanning its marks 64 at a time. It neither allocates nor calls a sort.
// DEFINE: %{check} = FileCheck %s --implicit-check-not=memref.alloc --implicit-check-not=call
// RUN: spardial explain "ij,jk->ik" --formats csr,csr --stage loops | %{check}
// RUN: spardial explain "ij,jk->ik" --formats csr,csr --type c128 --stage loops | %{check}

// CHECK-LABEL: func.func @spgemm(
// CHECK:         vector.load {{.*}}, vector<64xi8>
// CHECK-LABEL: func.func @spgemm_symbolic(
// CHECK-NOT:     {{fma|mulf|complex.mul}}
// CHECK:         math.ctpop

// Rows that repeat are summed four at a time, and counted by comparing whole vectors of indices.
// RUN: spardial explain "ij,jk->ik" --formats csr,csr --stage loops | FileCheck %s --check-prefix=REPEATS
// REPEATS:     func.func @spgemm(
// REPEATS:       vector.from_elements {{.*}} : vector<4xf64>
// REPEATS:       vector.store {{.*}}, vector<4xf64>
// REPEATS:     func.func @spgemm_symbolic(
// REPEATS:       arith.cmpi ne, {{.*}} : vector<{{[0-9]+}}xi32>

// A third operand over the result's indices masks the product, whose marks are bytes. Counting multiplies nothing.
// RUN: spardial explain "ij,jk,ik->ik" --formats csr,csr,csr --stage loops | FileCheck %s --check-prefix=MASKED
// MASKED:     func.func @masked_product(
// MASKED:       memref.store {{.*}} : memref<?xi8>
// MASKED:     func.func @masked_product_symbolic(
// MASKED-NOT:   {{fma|mulf}}
// MASKED:       return
