; A kernel is one function behind the calling convention, and a second if it counts first.
; DEFINE: %{llvm} = spardial explain --stage llvm
; DEFINE: %{check} = FileCheck %s --implicit-check-not="{{^define void}}" --implicit-check-not=@malloc
; RUN: %{llvm} "ij,j->i" | %{check}
; RUN: %{llvm} "ij,jk->ik" | %{check}
; RUN: %{llvm} "ij,ik,jk->ij" | %{check}
; RUN: %{llvm} "ij,i->j" --formats coo,dense | %{check}
; RUN: %{llvm} "ij,ij->ij" --formats csr,csr | %{check} --check-prefixes=CHECK,COUNTED

; CHECK:   {{^}}; step 1: kernel
; CHECK:   define void @spardial_run(ptr {{.*}}, i64 {{.*}}, i64
; COUNTED: define void @spardial_symbolic(ptr {{.*}}, i64 {{.*}}, i64
