"""FileCheck tests of a module's operators, their encodings, their fusion and their Linalg."""

import os
import shutil
import subprocess

import pytest
import torch
from torch_support import Function, dense, holed, in_layout

import spardial
from spardial.models import GCN, GraphAttention
from spardial.models.kernels import MMNet, SDDMMNet


@pytest.fixture
def file_check(tmp_path):
    folders = os.pathsep.join([os.environ["PATH"], "/usr/lib/llvm-22/bin"])
    program = os.environ.get("FILECHECK") or shutil.which("FileCheck", path=folders)
    assert program, "FileCheck is missing; put it on PATH, or name it in FILECHECK"

    def check(stage, module, *inputs, expected):
        (tmp_path / "expected").write_text(expected)
        text = spardial.torch.explain(module, *inputs, stage=stage)
        subprocess.run([program, tmp_path / "expected"], input=text, text=True, check=True)

    return check


def matrix(layout, rows=6):
    return in_layout(holed(rows, 8), layout)


def test_the_graph_has_inputs_parameters_and_operators(file_check):
    expected = """
    CHECK:      [[X:.*]]: dense float64[8, 5]
    CHECK-NEXT: [[A:.*]]: csr float64[8, 8]
    CHECK-NEXT: first_weight: dense float64[5, 3]
    CHECK-NEXT: [[XW:.*]] = matmul([[X]], first_weight)
    CHECK-NEXT: [[AXW:.*]] = matmul([[A]], [[XW]])
    CHECK:      add([[AXW]], first_bias)
    CHECK-NOT:  dropout
    CHECK:      return log_softmax
    """
    net = GCN(5, 3, 3).double().eval()
    file_check("graph", net, dense(8, 5), matrix("csr", 8), expected=expected)


def test_encodings_are_propagated(file_check):
    def function(A, B, x):
        return (A.t() @ B).relu(), (2 * B).t(), A + A, (A * x) @ x, A.sum(1)

    expected = """
    CHECK: t: csc float64[8, 6] =
    CHECK: matmul: csr float64[8, 8] =
    CHECK: relu: csr float64[8, 8] =
    CHECK: mul: bsr 2x2 float64[6, 8] =
    CHECK: t_1: bsc 2x2 float64[8, 6] =
    CHECK: add: csr float64[6, 8] =
    CHECK: mul_1: csr float64[6, 8] =
    CHECK: matmul_1: dense float64[6] =
    CHECK: coo float64[6] = sum(
    """
    inputs = matrix("csr"), matrix("bsr"), dense(8)
    file_check("encodings", Function(function), *inputs, expected=expected)


def test_epilogues_join_the_sparse_product_and_dense_products_stay(file_check):
    expected = """
    CHECK: = matmul({{.*}}, first_weight)
    CHECK: = kernel[matmul, add, relu](
    CHECK: = dropout(
    CHECK: = matmul({{.*}}, second_weight)
    CHECK: = kernel[matmul, add](
    CHECK: = log_softmax(
    """
    file_check("fused", GCN(5, 3, 3).double(), dense(8, 5), matrix("csr", 8), expected=expected)


def test_the_linalg_has_the_operands_encoding(file_check):
    expected = """
    CHECK: #sparse_tensor.encoding<{{.*}}d1 : dense, d0 : compressed
    CHECK: linalg.generic
    CHECK: arith.mulf
    """
    file_check("linalg", MMNet(), matrix("csc"), dense(8, 3), expected=expected)


def test_a_sampled_product_is_one_sddmm_kernel(file_check):
    expected = """
    CHECK:     kernel[mm, mul]
    CHECK:     schedule{{.*}}sddmm
    CHECK:     linalg.generic
    CHECK-NOT: schedule
    """
    file_check("linalg", SDDMMNet(), matrix("coo"), dense(6, 3), dense(3, 8), expected=expected)


@torch.no_grad()
def test_attention_computes_its_heads_as_one_vector_with_no_exponential_for_an_edge(file_check):
    expected = """
    CHECK:     kernel[graph_attention, add]
    CHECK:     schedule{{.*}}multihead_spmm
    CHECK-NOT: math.exp
    CHECK:     arith.mulf {{.*}} vector<2xf64>
    CHECK-NOT: math.exp
    """
    layer = GraphAttention(5, 3, heads=3).double()
    file_check("loops", layer, dense(8, 5), matrix("csr", 8), expected=expected)


def test_a_tall_dense_product_is_a_kernel_unless_it_needs_a_gradient(file_check):
    layer, x = torch.nn.Linear(5, 4).double(), dense(1030, 5)
    file_check("fused", layer, x, expected="CHECK: = linear(")
    with torch.no_grad():
        file_check("linalg", layer, x, expected="CHECK: schedule: dense_product")
        torch.testing.assert_close(spardial.torch.compile(layer)(x), layer(x))
