// The loops follow the order in which the sparse operand is stored.

// RUN: spardial explain "ij,jk->ik" --formats csr,dense | FileCheck %s --check-prefix=SPMM
// SPMM: iterator_types = ["parallel", "reduction", "parallel"]

// RUN: spardial explain "ij,j->i" --formats csc,dense | FileCheck %s --check-prefix=BY-COLUMNS
// BY-COLUMNS: iterator_types = ["reduction", "parallel"]

// RUN: spardial explain "ij,ik,jk->ij" --formats csr,dense,dense | FileCheck %s --check-prefix=SDDMM
// SDDMM: iterator_types = ["parallel", "parallel", "reduction"]
// SDDMM: return %{{.*}} : tensor<?x?xf64, #sparse{{[0-9]*}}>

// RUN: spardial explain "ijk,jr,kr->ir" --formats csf,dense,dense | FileCheck %s --check-prefix=MTTKRP
// MTTKRP: iterator_types = ["parallel", "reduction", "reduction", "parallel"]
