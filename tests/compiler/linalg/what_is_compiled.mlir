// The Linalg that explain prints is the compiler's input, so a change to it changes the kernel.
// DEFINE: %{linalg} = spardial explain "ij,j->i" --stage linalg
// DEFINE: %{lower} = spardial-opt --spardial-schedule=target=avx2
// RUN: %{linalg} | %{lower} | FileCheck %s --check-prefix=AS-IT-IS --implicit-check-not=arith.divf
// RUN: %{linalg} | sed s/arith.mulf/arith.divf/ | %{lower} | FileCheck %s --check-prefix=EDITED

// AS-IT-IS: func.func @spmv(
// AS-IT-IS:   math.fma

// EDITED:     func.func @spmv(
// EDITED-NOT:   math.fma
// EDITED:       arith.divf {{.*}} : vector<4xf64>
