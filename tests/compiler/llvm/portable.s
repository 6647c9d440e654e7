# Portable kernels use SSE2 and nothing later, and call nothing.
# REQUIRES: x86
# DEFINE: %{asm} = spardial explain --stage asm --cpu portable
# DEFINE: %{check} = FileCheck %s --implicit-check-not=call --implicit-check-not="{{[yz]mm}}" \
# DEFINE:   --implicit-check-not="{{^[[:space:]]v[a-z]+}}"
# RUN: %{asm} "ij,j->i" | %{check}
# RUN: %{asm} "ij,jk->ik" --type f32 | %{check} --check-prefixes=CHECK,TILED
# RUN: %{asm} "ij,jk->ik" --type f64 --width 37 | %{check} --check-prefixes=CHECK,TILED
# RUN: %{asm} "ij,ik,jk->ij" --type f32 | %{check} --check-prefixes=CHECK,TILED
# RUN: env SPARDIAL_SCHEDULES=off %{asm} "ij,jk->ik" | %{check}

# CHECK: target: portable
# CHECK: spardial_run:
# TILED: mulp{{[sd].*}}xmm
