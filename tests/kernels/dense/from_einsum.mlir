// Dense products keep a tile of sums in registers, and dense sums run in several vectors.
// REQUIRES: x86
// RUN: spardial explain "ij,jk->ik" --formats dense,dense --type f32 --cpu avx2 --stage loops \
// RUN:   | FileCheck %s --check-prefix=PRODUCT
// RUN: spardial explain "i,i->" --formats dense,dense --cpu avx2 --stage loops | FileCheck %s --check-prefix=DOT

// PRODUCT-LABEL:   func.func @dense_product(
// PRODUCT-COUNT-8:   math.fma {{.*}} : vector<8xf32>
// PRODUCT-NOT:       store
// PRODUCT:           scf.yield
// PRODUCT:         vector.maskedstore
// PRODUCT-COUNT-8:   math.fma {{.*}} : vector<8xf32>
// PRODUCT-NOT:       store
// PRODUCT:           scf.yield

// DOT-LABEL:   func.func @dense_reduction(
// DOT-COUNT-4:   math.fma {{.*}} : vector<4xf64>
// DOT-NEXT:      scf.yield
