// An operand is copied only where the plan says so.
// DEFINE: %{check} = FileCheck %s --implicit-check-not="// step"

// RUN: spardial explain "ij,j->i" --formats csc,dense | %{check} --check-prefix=NONE
// RUN: spardial explain "ij,jk->ik" --formats csr,colmajor --width 3 | %{check} --check-prefix=NONE
// RUN: spardial explain "ij,ji->ij" --formats csr,csc | %{check} --check-prefix=NONE
// NONE: // step 1: kernel from {{.*}} to the result

// Vectors along a row need it contiguous.
// RUN: spardial explain "ij,jk->ik" --formats csr,colmajor | %{check} --check-prefix=ROWS
// ROWS: // step 1: {{.*}} to temporary 1: dense<f64>
// ROWS: // step 2: kernel from ({{.*}}temporary 1{{.*}}) to the result

// No loop order suits both rows and columns.
// RUN: spardial explain "ij,ij->ij" --formats csr,csc | %{check} --check-prefix=OPERAND
// OPERAND: // step 1: conversion {{.*}} to temporary 1: {{csr|csc}}<f64
// OPERAND: // step 2: kernel from ({{.*}}temporary 1{{.*}}) to the result

// RUN: spardial explain "ij->ij" --formats csr --result csc | %{check} --check-prefix=RESULT
// RESULT: // step 1: conversion {{.*}} to the result: csc<f64, i32, i32>
