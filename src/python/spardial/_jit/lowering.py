"""NumPy's broadcasting, promotion and reductions, in the library's operations.

`dtype` is the type in which NumPy would compute.
"""

import functools
import string
from collections.abc import Callable, Sequence

import numpy as np

from .. import expression as ex
from .._core import Node, promote
from ..expression import Ranges, Scalar
from .values import Declined


def real_dtype(dtype: str) -> str:
    return np.finfo(dtype).dtype.name if dtype.startswith("complex") else dtype


def converted(value: Node, dtype: str) -> Node:
    if value.dtype == dtype:
        return value
    if value.dtype.startswith("complex") and not dtype.startswith("complex"):
        value = ex.map(lambda v: ex.call("not_equal", v, 0) if dtype == "bool" else real(v), value)
    return ex.stored(value, dtype=dtype)


def real(value: ex.Symbol) -> ex.Symbol:
    return ex.call("real", value)


def widened(values: list[Node], dtype: str) -> list[Node]:
    """Operands that C++'s promotion takes to `dtype` too. Widening by a factor of 1 fuses."""
    if functools.reduce(promote, (a.dtype for a in values), "int32") == promote(dtype, "int32"):
        return values
    one = np.dtype(real_dtype(dtype)).type(1)
    return [
        a if real_dtype(a.dtype) == real_dtype(dtype) else ex.map(lambda v: v * one, a)
        for a in values
    ]


def densified(value: Node) -> Node:
    while (
        value.sparse and value.is_operation("materialize") and value.dtype == value.inputs[0].dtype
    ):
        value = value.inputs[0]
    return ex.stored(value, "dense") if value.sparse else value


def reshaped(value: Node, shape: Sequence[int]) -> Node:
    """Reshapes only by adding and dropping dimensions of extent 1."""
    if value.shape == tuple(shape):
        return value
    long = [k for k, extent in enumerate(value.shape) if extent != 1]
    if [value.shape[k] for k in long] != [extent for extent in shape if extent != 1]:
        raise Declined("kernels reshape only by adding and dropping extents of 1")
    if value.is_operation("view") and value.inputs[0].shape == tuple(shape):
        if sum(extent != 1 for extent in shape) <= 1:
            return value.inputs[0]
    return ex.view(value, shape, [-1 if extent == 1 else long.pop(0) for extent in shape])


def permuted(value: Node, axes: Sequence[int]) -> Node:
    if list(axes) == sorted(axes):
        return value
    if len(axes) == 2 and (value.sparse or not ex.is_in_memory(value)):
        return ex.transpose(value)
    if not value.sparse:
        return ex.view(value, [value.shape[k] for k in axes], axes)
    letters = string.ascii_letters
    return ex.einsum(f"{letters[: len(axes)]}->{''.join(letters[k] for k in axes)}", value)


def broadcast(operands: Sequence[Node], ranges: Ranges) -> list[Node]:
    """Broadcasts the tensors together, and leaves the numbers as they are."""
    shape = ex.broadcast_shapes(*(a.shape for a in operands))
    return [a if a.shape == () else ex.broadcast(a, shape, ranges) for a in operands]


def mapped(formula: Callable[..., Scalar], operands: Sequence[Node]) -> Node:
    """An `ex.map` whose operands may include numbers, and one tensor several times."""
    tensors = list(dict.fromkeys(a for a in operands if a.shape != ())) or [operands[0]]

    def with_numbers(*symbols: ex.Symbol) -> Scalar:
        inputs = dict(zip(tensors, symbols, strict=True))
        return formula(*(inputs.get(a, ex.Symbol(a, a.dtype)) for a in operands))

    return ex.map(with_numbers, *tensors)


def on_one_pattern(a: Node, b: Node) -> list[Node]:
    """Pads each matrix with zeros where only the other has an entry."""
    return [ex.add(own, ex.map(lambda _: 0, other)) for own, other in ((a, b), (b, a))]


def matmul(a: Node, b: Node) -> Node:
    if max(len(a.shape), len(b.shape)) > 2:
        raise Declined("kernels multiply only matrices and vectors; spardial.einsum takes more")
    if not len(a.shape) == len(b.shape) == 1:
        return ex.product(a, b)
    # The library's dot conjugates its first operand, and NumPy's does not.
    is_complex = a.dtype.startswith("complex")
    return ex.dot(ex.map(lambda v: ex.call("conj", v), a) if is_complex else a, b)


def reduced(value: Node, axes: Sequence[int], function: str) -> Node:
    """Over the stored entries."""
    rank = len(value.shape)
    if not axes:
        return value
    if len(axes) == rank:
        return ex.reduce_all(value, function)
    if rank == 2:
        return (ex.reduce_rows if axes[0] == 1 else ex.reduce_cols)(value, function)
    if function != "add":
        raise Declined(f"kernels take the {function} along an axis of matrices only")
    letters = string.ascii_letters[:rank]
    kept = "".join(letter for k, letter in enumerate(letters) if k not in axes)
    return ex.einsum(f"{letters}->{kept}", value)
