// SpGEMM counts and then writes, scanning its marks 64 at a time. It neither allocates nor calls a sort.
// DEFINE: %{check} = FileCheck %s --implicit-check-not=memref.alloc --implicit-check-not=call
// RUN: spardial explain "ij,jk->ik" --formats csr,csr --stage loops | %{check}
// RUN: spardial explain "ij,jk->ik" --formats csr,csr --type c128 --stage loops | %{check}

// CHECK-LABEL: func.func @spgemm(
// CHECK:         vector.load {{.*}}, vector<64xi8>
// CHECK-LABEL: func.func @count(
// CHECK-NOT:     {{fma|mulf|complex.mul}}
// CHECK:         math.ctpop

// A third operand over the result's indices masks the product, which merges no rows.
// RUN: spardial explain "ij,jk,ik->ik" --formats csr,csr,csr --stage loops | FileCheck %s --check-prefix=MASKED
// MASKED:     func.func @masked_product(
// MASKED-NOT:   scf.while
// MASKED:     func.func @count(
