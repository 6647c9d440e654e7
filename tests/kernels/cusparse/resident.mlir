// Each product is a sparse operation of the gpu dialect, with no allocation, copy or wait.
// DEFINE: %{loops} = spardial explain --target cusparse --stage loops
// DEFINE: %{check} = FileCheck %s --implicit-check-not="gpu.{{alloc|dealloc|memcpy|wait|destroy}}" \
// DEFINE:   --implicit-check-not=buffer_size --implicit-check-not=memref.alloc \
// DEFINE:   --implicit-check-not=sparse_tensor
// RUN: %{loops} "ij,j->i" | %{check} --check-prefix=SPMV
// RUN: %{loops} "ij,jk->ik" | %{check} --check-prefix=SPMM
// RUN: %{loops} "ij,ik,jk->ij" | %{check} --check-prefix=SDDMM
// RUN: %{loops} "ij,jk->ik" --formats csr,csr --result csr | %{check} --check-prefix=SPGEMM

// SPMV-LABEL: func.func @cusparse_spmv(
// SPMV:         call @spardial_cusparse_scale(
// SPMV:         %[[A:[a-z_0-9]+]], {{.*}} = gpu.create_csr async
// SPMV:         %[[X:[a-zA-Z_0-9]+]], {{.*}} = gpu.create_dn_tensor async
// SPMV:         %[[Y:[a-zA-Z_0-9]+]], {{.*}} = gpu.create_dn_tensor async
// SPMV:         gpu.spmv async [{{.*}}] %[[A]], %[[X]], %[[Y]], {{.*}} into f64

// SPMM-LABEL: func.func @cusparse_spmm(
// SPMM-COUNT-2: gpu.create_dn_tensor {{.*}} strided<[?, 1]>>
// SPMM-NOT:     TRANSPOSE
// SPMM:         gpu.spmm async {{[^{]*}} into f64

// cuSPARSE samples U * transpose(V), and a generated kernel multiplies that by the values of S.
// SDDMM-LABEL: func.func @cusparse_sddmm(
// SDDMM:         gpu.sddmm async {{[^{]*}}, {{[^{,]*}}{ TRANSPOSE},
// SDDMM:       t0(i) = multiply(t1(i), t2(i))

// SPGEMM-LABEL: func.func @cusparse_spgemm(
// SPGEMM-NOT:     gpu.spgemm_work_estimation_or_compute
// SPGEMM:         gpu.spgemm_copy
// SPGEMM-LABEL: func.func @cusparse_spgemm_symbolic(
// SPGEMM:         gpu.spgemm_work_estimation_or_compute {{.*}} WORK_ESTIMATION}
// SPGEMM-NEXT:    gpu.spgemm_work_estimation_or_compute {{.*}} COMPUTE}
// SPGEMM-NEXT:    return
