"""A rule turns an operator of PyTorch's into a Value. These find the types of their results."""

from collections.abc import Callable, Sequence

import torch

from .. import expression as ex
from .._core import ShapeError
from ._types import TensorType
from ._values import (
    Converted,
    Value,
)

Rule = Callable[..., Value]
Operand = Value | complex

RULES: dict[str, Rule] = {}


class Unsupported(Exception):
    """No kernel computes the operator in the way that this describes, so PyTorch runs it."""


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


def is_sparse_operand(operand: Operand) -> bool:
    return isinstance(operand, Value) and operand.type.sparse


def tensors_among(*operands: Operand) -> list[Value]:
    if not all(isinstance(operand, Value | int | float | complex) for operand in operands):
        raise Unsupported("with an operand that is neither a tensor nor a number")
    return [operand for operand in operands if isinstance(operand, Value)]


def promoted(*operands: Operand, floating: bool = False) -> torch.dtype:
    first, *others = (
        torch.empty(x.type.shape, dtype=x.type.dtype, device="meta") if isinstance(x, Value) else x
        for x in operands
    )
    dtype = torch.result_type(first, others[0] if others else first)
    is_inexact = dtype.is_floating_point or dtype.is_complex
    return torch.get_default_dtype() if floating and not is_inexact else dtype


def broadcast_shape(tensors: Sequence[Value]) -> tuple[int, ...]:
    return ex.broadcast_shapes(*(tensor.type.shape for tensor in tensors))


def in_layout(type: TensorType, layout: str, block: tuple[int, int] = (1, 1)) -> TensorType:
    index = torch.int64 if layout in ("coo", "dense") else type.index_dtype
    return type._replace(layout=layout, index_dtype=index, block=block)


def sparse_type(shape: tuple[int, ...], dtype: torch.dtype, sparse: Sequence[Value]) -> TensorType:
    """A type in the first operand's layout. It has blocks only if all have the same ones."""
    first = sparse[0].type
    is_wide = any(operand.type.index_dtype is torch.int64 for operand in sparse)
    type = TensorType(shape, dtype, first.layout, torch.int64 if is_wide else torch.int32)
    if first.blocked and any(operand.type.block != first.block for operand in sparse):
        return in_layout(type, "csr")
    return in_layout(type, first.layout, first.block)


def converted(value: Value, layout: str, block: tuple[int, int] = (1, 1)) -> Value:
    return Converted(in_layout(value.type, layout, block), (value,))


def as_dtype(value: Value, dtype: torch.dtype | None) -> Value:
    if dtype in (None, value.type.dtype):
        return value
    if value.type.dtype.is_complex and not dtype.is_complex:
        raise Unsupported("from complex numbers to real ones")
    return Converted(value.type._replace(dtype=dtype), (value,))


def dense_if_broadcast(value: Value, shape: tuple[int, ...]) -> Value:
    return converted(value, "dense") if value.type.sparse and value.type.shape != shape else value


def require_shape(value: Value, shape: tuple[int, ...]) -> None:
    if value.type.shape != shape:
        raise ShapeError(f"the shapes {list(value.type.shape)} and {list(shape)} must be equal")
