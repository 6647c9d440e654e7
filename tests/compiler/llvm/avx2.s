# AVX2 kernels multiply in 256-bit registers, use nothing of AVX-512, and call nothing.
# REQUIRES: x86
# DEFINE: %{asm} = spardial explain --stage asm --cpu avx2
# DEFINE: %{check} = FileCheck %s --implicit-check-not=call --implicit-check-not=zmm \
# DEFINE:   --implicit-check-not="{{[%]k[0-7]}}"
# RUN: %{asm} "ij,j->i" | %{check}
# RUN: %{asm} "ij,jk->ik" --type f32 | %{check} --check-prefixes=CHECK,TILED
# RUN: %{asm} "ij,jk->ik" --type f64 --width 37 | %{check} --check-prefixes=CHECK,TILED
# RUN: %{asm} "ij,ik,jk->ij" --type f32 | %{check} --check-prefixes=CHECK,TILED
# RUN: env SPARDIAL_SCHEDULES=off %{asm} "ij,jk->ik" | %{check}

# CHECK: target: avx2
# CHECK: spardial_run:
# TILED: vfmadd{{[0-9]+p[sd].*}}ymm
