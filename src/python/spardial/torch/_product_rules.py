"""The products."""

import string
from typing import Any

import torch

from .._core import ShapeError
from ._arithmetic_rules import add, pointwise, scaled
from ._attention import Attention
from ._rules import (
    Unsupported,
    as_dtype,
    converted,
    in_layout,
    require_shape,
    rule,
    sparse_type,
)
from ._types import TensorType
from ._values import (
    Product,
    Value,
)


def _product(left: Value, right: Value, labels: tuple[str, str, str]) -> Value:
    extents: dict[str, int] = {}
    for operand, own in zip((left, right), labels, strict=False):
        is_ranked = len(own) == len(operand.type.shape)
        pairs = zip(own, operand.type.shape, strict=False)
        if not is_ranked or any(extents.setdefault(c, extent) != extent for c, extent in pairs):
            shapes = f"{list(left.type.shape)} and {list(right.type.shape)}"
            raise ShapeError(f"tensors of shapes {shapes} cannot be multiplied")
    shape = tuple(extents[label] for label in labels[2])
    type = TensorType(shape, torch.promote_types(left.type.dtype, right.type.dtype))
    if left.type.sparse and right.type.sparse and shape:
        type = sparse_type(shape, type.dtype, [left, right])
        type = in_layout(type, "coo" if left.type.layout == "coo" or len(shape) != 2 else "csr")
    return Product(type, (left, right), labels)


@rule("matmul")
def _matmul(input: Value, other: Value) -> Value:
    ranks = len(input.type.shape), len(other.type.shape)
    if min(ranks) > 2 and input.type.shape[:-2] != other.type.shape[:-2]:
        raise Unsupported("where it would broadcast batches")
    left, right = (string.ascii_uppercase[: max(rank - 2, 0)] for rank in ranks)
    rows, columns = "i" * (ranks[0] > 1), "k" * (ranks[1] > 1)
    labels = f"{left}{rows}j", f"{right}j{columns}", f"{left or right}{rows}{columns}"
    return _product(input, other, labels)


@rule("rmatmul")
def _rmatmul(input: Value, other: Value) -> Value:
    return _matmul(other, input)


@rule("mm", "spmm", "dsmm")
def _mm(input: Value, mat2: Value) -> Value:
    return _product(input, mat2, ("ij", "jk", "ik"))


@rule("sparse_mm")
def _sparse_mm(sparse: Value, dense: Value) -> Value:
    product = _mm(sparse, dense)
    is_by_columns = sparse.type.layout == dense.type.layout == "csc"
    return converted(product, "csc") if is_by_columns else product


@rule("mv")
def _mv(input: Value, vec: Value) -> Value:
    return _product(input, vec, ("ij", "j", "i"))


@rule("bmm")
def _bmm(input: Value, mat2: Value) -> Value:
    return _product(input, mat2, ("bij", "bjk", "bik"))


@rule("linear")
def _linear(input: Value, weight: Value, bias: Value | None = None) -> Value:
    batch = string.ascii_uppercase[: len(input.type.shape) - 1]
    product = _product(input, weight, (f"{batch}j", "kj", f"{batch}k"))
    return product if bias is None else add(product, bias)


@rule("einsum")
def _einsum(equation: str, *operands: Any) -> Value:
    operands = tuple(operands[0]) if isinstance(operands[0], list | tuple) else operands
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    labels = (*inputs.split(","), output)
    letters = "".join(labels)
    is_plain = all(len(set(own)) == len(own) for own in labels) and letters.isalpha()
    if len(operands) != 2 or not arrow or not is_plain or min(map(letters.count, letters)) < 2:
        raise Unsupported('but for a product of two tensors with "->", such as "ij,jk->ik"')
    return _product(operands[0], operands[1], (labels[0], labels[1], output))


def _accumulated(input: Value, product: Value, beta: complex, alpha: complex) -> Value:
    product = scaled(product, alpha)
    return product if beta == 0 else add(scaled(input, beta), product)


@rule("addmm", "sparse_addmm")
def _addmm(
    input: Value, mat1: Value, mat2: Value, *, beta: complex = 1, alpha: complex = 1
) -> Value:
    return _accumulated(input, _mm(mat1, mat2), beta, alpha)


@rule("addmv")
def _addmv(input: Value, mat: Value, vec: Value, *, beta: complex = 1, alpha: complex = 1) -> Value:
    return _accumulated(input, _mv(mat, vec), beta, alpha)


@rule("sparse_sampled_addmm")
def _sampled_addmm(
    input: Value, mat1: Value, mat2: Value, *, beta: complex = 1, alpha: complex = 1
) -> Value:
    if not input.type.sparse or mat1.type.sparse or mat2.type.sparse:
        raise Unsupported("unless it samples a product of dense matrices at a sparse one")
    operands = input, _mm(mat1, mat2)
    require_shape(operands[1], input.type.shape)
    if beta == 0:
        return pointwise(operands, lambda _, b: b * alpha, lambda g: g * 0, lambda g: g * alpha)
    return pointwise(
        operands, lambda a, b: a * beta + b * alpha, lambda g: g * beta, lambda g: g * alpha
    )


@rule("graph_attention")
def _graph_attention(
    adjacency: Value, targets: Value, sources: Value, features: Value, negative_slope: float
) -> Value:
    dtype = features.type.dtype
    shape = (*targets.type.shape, features.type.shape[2])
    operands = adjacency, as_dtype(targets, dtype), as_dtype(sources, dtype), features
    return Attention(TensorType(shape, dtype), operands, negative_slope)
