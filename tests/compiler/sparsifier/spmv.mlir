// The general path stores each row's sum once, allocates nothing and leaves no Linalg op.
// RUN: env SPARDIAL_SCHEDULES=off spardial explain "ij,j->i" --formats csr,dense --stage loops \
// RUN:   | FileCheck %s --implicit-check-not=memref.alloc --implicit-check-not="{{ linalg\.}}" \
// RUN:       --implicit-check-not=tensor

// CHECK:       schedule: general
// CHECK-LABEL: func.func
// CHECK:         scf.for {{.*}} iter_args({{.*}}) -> (f64)
// CHECK-NOT:       store
// CHECK:           scf.yield
// CHECK:         memref.store
// CHECK-NOT:     store
