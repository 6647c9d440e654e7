// SpMV is one generic over a zeroed result. Its extents are dynamic, so one kernel serves all sizes.
// RUN: spardial explain "ij,j->i" --formats csr,dense --stage linalg \
// RUN:   | FileCheck %s --implicit-check-not=linalg.generic --implicit-check-not=scf.

// CHECK-DAG:   #[[MATRIX:map[0-9]*]] = affine_map<(d0, d1) -> (d0, d1)>
// CHECK-DAG:   #[[COLUMN:map[0-9]*]] = affine_map<(d0, d1) -> (d1)>
// CHECK-DAG:   #[[ROW:map[0-9]*]] = affine_map<(d0, d1) -> (d0)>
// CHECK:       func.func
// CHECK:         linalg.fill
// CHECK:         linalg.generic
// CHECK-SAME:      indexing_maps = [#[[MATRIX]], #[[COLUMN]], #[[ROW]]]
// CHECK-SAME:      iterator_types = ["parallel", "reduction"]
// CHECK-SAME:      tensor<?x?xf64, #sparse>, tensor<?xf64>)
// CHECK:           arith.mulf
// CHECK:           arith.addf
