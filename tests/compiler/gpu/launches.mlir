// A kernel for a device is one launch that allocates nothing. SpMV shares a row among a warp's
// threads; SpMM gives each element a thread, so nothing passes between them.
// DEFINE: %{check} = FileCheck %s --implicit-check-not=memref.alloc --implicit-check-not=scf.parallel
// RUN: spardial explain "ij,j->i" --target nvptx --stage loops | %{check} --check-prefixes=CHECK,SPMV
// RUN: spardial explain "ij,j->i" --target spirv --stage loops | %{check} --check-prefixes=CHECK,SPMV
// RUN: spardial explain "ij,jk->ik" --target rocdl --stage loops \
// RUN:   | %{check} --implicit-check-not=gpu.shuffle
// RUN: env SPARDIAL_SCHEDULES=off spardial explain "ij,j->i" --target nvptx --stage loops \
// RUN:   | %{check} --implicit-check-not=gpu.shuffle

// CHECK: path: a generated kernel
// CHECK: gpu.launch_func
// CHECK: gpu.func {{.*}} kernel
// CHECK:   gpu.thread_id
// CHECK:   scf.for
// SPMV:      gpu.shuffle xor
// CHECK:     memref.store
