"""Transposes, sums, softmaxes and conversions."""

import functools
from typing import Any

import numpy as np
import torch

from .._core import ShapeError
from ._rules import (
    RULES,
    Unsupported,
    as_dtype,
    converted,
    in_layout,
    rule,
)
from ._types import LAYOUT_NAMES
from ._values import (
    Converted,
    Softmax,
    Summed,
    Transposed,
    Value,
)


def _axis(value: Value, dim: int) -> int:
    rank = len(value.type.shape)
    if not -rank <= dim < rank:
        raise IndexError(f"dimension {dim} is out of range for a tensor with {rank}")
    return dim % rank


@rule("t", "T", "mT")
def _t(input: Value) -> Value:
    type = input.type
    if not type.sparse or len(type.shape) != 2:
        raise Unsupported("on a sparse tensor that is not a matrix")
    layout = {"csr": "csc", "csc": "csr", "bsr": "bsc", "bsc": "bsr", "coo": "coo"}[type.layout]
    turned = in_layout(type, layout, (type.block[1], type.block[0]))
    return Transposed(turned._replace(shape=type.shape[::-1]), (input,))


@rule("transpose", "swapaxes", "swapdims")
def _transpose(input: Value, dim0: int, dim1: int) -> Value:
    return _itself(input) if _axis(input, dim0) == _axis(input, dim1) else _t(input)


@rule("permute")
def _permute(input: Value, *dims: Any) -> Value:
    axes = [_axis(input, dim) for dim in np.ravel(dims).tolist()]
    return _itself(input) if axes == sorted(set(axes)) else _t(input)


@rule("sum", "sparse_sum")
def _sum(
    input: Value, dim: Any = None, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Value:
    type = input.type
    if not type.sparse:
        raise Unsupported("on a dense tensor")
    dims = np.ravel([] if dim is None else dim).tolist() or range(len(type.shape))
    axes = tuple(sorted({_axis(input, dim) for dim in dims}))
    is_inexact = type.dtype.is_floating_point or type.dtype.is_complex
    input = as_dtype(input, dtype or (type.dtype if is_inexact else torch.int64))
    shape = [1 if k in axes else n for k, n in enumerate(type.shape) if keepdim or k not in axes]
    layout = "dense" if not shape else "csr" if keepdim and type.layout != "coo" else "coo"
    result = in_layout(input.type._replace(shape=tuple(shape)), layout)
    return Summed(result, (input,), axes)


def _softmax(is_logarithm: bool, input: Value, dim: int, dtype: torch.dtype | None = None) -> Value:
    input = as_dtype(input, dtype)
    if not input.type.sparse or len(input.type.shape) != 2:
        raise Unsupported("unless the tensor is a sparse matrix")
    if not input.type.dtype.is_floating_point:
        raise Unsupported(f"on {input.type.dtype}")
    if _axis(input, dim) == 0:
        return _t(_softmax(is_logarithm, _t(input), 1))
    return Softmax(input.type, (input,), is_logarithm)


RULES["sparse_softmax"] = functools.partial(_softmax, False)
RULES["sparse_log_softmax"] = functools.partial(_softmax, True)


@rule("coalesce", "contiguous", "cpu", "positive", "pos")
def _itself(input: Value) -> Value:
    return Converted(input.type, (input,))


@rule("to_dense")
def _to_dense(input: Value, *, masked_grad: bool | None = None) -> Value:
    return converted(input, "dense")


def _to_layout(layout: str, input: Value, blocksize: Any = None) -> Value:
    shape = input.type.shape
    if not shape or (len(shape) != 2 and layout != "coo"):
        raise Unsupported(f"on a tensor with {len(shape)} dimensions")
    if layout not in ("bsr", "bsc"):
        return converted(input, layout)
    rows, columns = np.broadcast_to(blocksize or input.type.block, 2).tolist()
    if min(rows, columns) < 1 or shape[0] % rows or shape[1] % columns:
        raise ShapeError(f"blocks of {rows}x{columns} do not divide the shape {list(shape)}")
    return converted(input, layout, (rows, columns))


for _layout in ("coo", "csr", "csc", "bsr", "bsc"):
    RULES[f"to_sparse_{_layout}"] = functools.partial(_to_layout, _layout)


@rule("to_sparse")
def _to_sparse(input: Value, *, layout: torch.layout | None = None, blocksize: Any = None) -> Value:
    return _to_layout(LAYOUT_NAMES[layout or torch.sparse_coo], input, blocksize)


@rule("to", "type", "type_as")
def _to(input: Value, *targets: Any, **options: Any) -> Value:
    if not targets and not options:
        raise Unsupported("without a dtype")
    dtype = None
    for target in (*targets, options.get("dtype"), options.get("device")):
        if isinstance(target, torch.dtype | Value):
            dtype = target.type.dtype if isinstance(target, Value) else target
        elif not (isinstance(target, bool | None) or str(target).startswith("cpu")):
            raise Unsupported(f'with "{target}"')
    return _itself(as_dtype(input, dtype))


for _name in ("half", "bfloat16", "float", "double", "int", "long", "bool"):
    RULES[_name] = functools.partial(_to, dtype=getattr(torch, _name))
