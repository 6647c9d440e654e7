# AVX-512 kernels multiply in 512-bit registers, and call nothing.
# REQUIRES: x86
# DEFINE: %{asm} = spardial explain --stage asm --cpu avx512
# DEFINE: %{check} = FileCheck %s --implicit-check-not=call
# RUN: %{asm} "ij,j->i" | %{check}
# RUN: %{asm} "ij,jk->ik" --type f32 | %{check} --check-prefixes=CHECK,TILED
# RUN: %{asm} "ij,jk->ik" --type f64 --width 37 | %{check} --check-prefixes=CHECK,TILED
# RUN: %{asm} "ij,ik,jk->ij" --type f32 | %{check} --check-prefixes=CHECK,TILED
# RUN: env SPARDIAL_SCHEDULES=off %{asm} "ij,jk->ik" | %{check}

# CHECK: target: avx512
# CHECK: spardial_run:
# TILED: vfmadd{{[0-9]+p[sd].*}}zmm
