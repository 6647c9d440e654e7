// Each format reaches the sparsifier as its own encoding.

// RUN: spardial explain "ij,j->i" --formats csr,dense | FileCheck %s --check-prefix=CSR
// CSR: #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed), posWidth = 32, crdWidth = 32 }>

// RUN: spardial explain "ij,j->i" --formats csc,dense | FileCheck %s --check-prefix=CSC
// CSC: -> (d1 : dense, d0 : compressed)

// RUN: spardial explain "ij,i->j" --formats coo,dense | FileCheck %s --check-prefix=COO
// COO: -> (d0 : compressed(nonunique), d1 : singleton(soa))

// RUN: spardial explain "ij,i->j" --formats dcsr,dense | FileCheck %s --check-prefix=DCSR
// DCSR: -> (d0 : compressed, d1 : compressed)

// RUN: spardial explain "ijk,k->ij" --formats csf,dense | FileCheck %s --check-prefix=CSF
// CSF: -> (d0 : compressed, d1 : compressed, d2 : compressed)

// RUN: spardial explain "i,i->" --formats sparse,dense | FileCheck %s --check-prefix=VECTOR
// VECTOR: map = (d0) -> (d0 : compressed)

// RUN: spardial explain "ij,j->i" --formats bsr:2x3,dense | FileCheck %s --check-prefix=BSR
// BSR: -> (d0 floordiv 2 : dense, d1 floordiv 3 : compressed, d0 mod 2 : dense, d1 mod 3 : dense)

// RUN: spardial explain "ij,j->i" --formats bsc:2x3,dense | FileCheck %s --check-prefix=BSC
// BSC: -> (d1 floordiv 3 : dense, d0 floordiv 2 : compressed, d0 mod 2 : dense, d1 mod 3 : dense)

// RUN: spardial explain "ij,j->i" --formats 2:4,dense | FileCheck %s --check-prefix=TWO-OF-FOUR
// TWO-OF-FOUR: -> (d0 : dense, d1 floordiv 4 : dense, d1 mod 4 : structured[2, 4])

// RUN: spardial explain "ij,j->i" --formats dense,dense | FileCheck %s --check-prefix=DENSE \
// RUN:   --implicit-check-not=sparse_tensor
// DENSE: linalg.generic

// RUN: spardial explain "ij,j->i" --type f32 --index i64 | FileCheck %s --check-prefix=TYPES
// TYPES: posWidth = 64, crdWidth = 64
// TYPES: tensor<?x?xf32, #sparse>
