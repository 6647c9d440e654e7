; A schedule's vectors reach LLVM whole, and are fused only where the target has the instruction.
; REQUIRES: x86
; DEFINE: %{llvm} = spardial explain "ij,jk->ik" --type f32 --stage llvm

; RUN: %{llvm} --cpu avx512 | FileCheck %s --check-prefix=AVX512
; AVX512: call {{.*}}<16 x float> @llvm.{{fma|fmuladd}}.
; AVX512: "prefer-vector-width"="512"

; RUN: %{llvm} --cpu avx2 | FileCheck %s --check-prefix=AVX2 --implicit-check-not="<16 x float>"
; AVX2: call {{.*}}<8 x float> @llvm.{{fma|fmuladd}}.

; RUN: %{llvm} --cpu portable | FileCheck %s --check-prefix=PORTABLE --implicit-check-not=@llvm.fma.
; PORTABLE: <4 x float>
