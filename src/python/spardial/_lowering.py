"""NumPy's broadcasting, promotion and reductions, in the library's operations.

`dtype` is the type in which NumPy would compute. An operand is a Node or a constant number.
"""

import functools
import math
import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import expression as ex
from ._core import Graph, Node, ShapeError, promote
from ._ufuncs import FORMULAS, REAL_ONLY, repeated_product
from .expression import Scalar

_MAX_REPEATED_PRODUCTS = 16


def _real(dtype: str) -> str:
    return np.finfo(dtype).dtype.name if dtype.startswith("complex") else dtype


def converted(value: Node, dtype: str) -> Node:
    if value.dtype == dtype:
        return value
    if value.dtype.startswith("complex") and not dtype.startswith("complex"):
        value = ex.map(lambda v: ex.call("not_equal", v, 0) if dtype == "bool" else real(v), value)
    return ex.stored(value, dtype=dtype)


def real(value: ex.Symbol) -> ex.Symbol:
    return ex.call("real", value)


def _is_number(operand: Any) -> bool:
    return not isinstance(operand, Node) or operand.shape == ()


def _number(graph: Graph, operand: Any, dtype: str) -> Node:
    """A real number stays real, so that it cannot turn a complex infinity into a NaN."""
    if isinstance(operand, Node):
        is_complex = operand.dtype.startswith("complex")
        return converted(operand, dtype if is_complex else _real(dtype))
    own = np.dtype(dtype if np.iscomplexobj(operand) else _real(dtype))
    return ex.number(graph, own.type(operand))


def _widened(operands: Sequence[Any], dtype: str, graph: Graph | None = None) -> list[Node]:
    """Operands that C++'s promotion takes to `dtype` too. Widening by a factor of 1 fuses."""
    graph = graph or ex.graph_of(operands)
    values = [_number(graph, a, dtype) if _is_number(a) else a for a in operands]
    if functools.reduce(promote, (a.dtype for a in values), "int32") == promote(dtype, "int32"):
        return values
    one = np.dtype(_real(dtype)).type(1)
    return [a if _real(a.dtype) == _real(dtype) else ex.map(lambda v: v * one, a) for a in values]


def densified(value: Node) -> Node:
    return ex.stored(value, "dense") if value.sparse else value


def reshaped(value: Node, shape: Sequence[int]) -> Node:
    """Reshapes only by adding and dropping dimensions of extent 1."""
    if value.shape == tuple(shape):
        return value
    long = [k for k, extent in enumerate(value.shape) if extent != 1]
    if [value.shape[k] for k in long] != [extent for extent in shape if extent != 1]:
        raise TypeError(
            f"spardial_jit cannot reshape {value.shape} to {tuple(shape)}: "
            "it only adds and drops dimensions of extent 1"
        )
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


def _broadcast(name: str, operands: Sequence[Node]) -> list[Node]:
    """Broadcasts the tensors together, and leaves the numbers as they are."""
    try:
        shape = ex.broadcast_shapes(*(a.shape for a in operands))
    except ShapeError as error:
        raise ShapeError(f"{name}: {error}") from None
    return [a if a.shape == () else ex.broadcast(a, shape) for a in operands]


def mapped(formula: Callable[..., Scalar], operands: Sequence[Node]) -> Node:
    """An `ex.map` whose operands may include numbers."""
    tensors = [k for k, a in enumerate(operands) if a.shape != ()] or [0]

    def with_numbers(*symbols: ex.Symbol) -> Scalar:
        inputs = dict(zip(tensors, symbols, strict=True))
        return formula(*(inputs.get(k, a) for k, a in enumerate(operands)))

    return ex.map(with_numbers, *(operands[k] for k in tensors))


def _on_one_pattern(a: Node, b: Node) -> list[Node]:
    """Pads each matrix with zeros where only the other has an entry."""
    return [ex.add(own, ex.map(lambda _: 0, other)) for own, other in ((a, b), (b, a))]


def keeps_zero(ufunc: np.ufunc, operands: Sequence[Any]) -> bool:
    """Whether the result is 0 wherever the sparse operands store nothing."""
    if any(isinstance(a, Node) and not a.sparse for a in operands):
        return False
    with np.errstate(all="ignore"):
        return bool(ufunc(*(0.0 if isinstance(a, Node) else a for a in operands)) == 0)


def _power(base: Any, exponent: Any, dtype: str) -> Node:
    if isinstance(exponent, int | np.integer) and 0 < exponent <= _MAX_REPEATED_PRODUCTS:
        return ex.map(repeated_product(int(exponent)), *_widened([base], dtype))
    if np.dtype(dtype).kind not in "fc":
        raise TypeError(
            f"spardial_jit takes integers only to constant powers of 1 to {_MAX_REPEATED_PRODUCTS}"
        )
    return mapped(FORMULAS[np.power], _broadcast("power", _widened([base, exponent], dtype)))


def elementwise(ufunc: np.ufunc, operands: Sequence[Any], dtype: str) -> Node:
    if ufunc in REAL_ONLY and dtype.startswith("complex"):
        raise TypeError(f"spardial_jit does not support {ufunc.__name__} of complex numbers")
    if ufunc is np.power:
        return _power(operands[0], operands[1], dtype)
    values = _broadcast(ufunc.__name__, _widened(operands, dtype))
    a, b = values[0], values[-1]
    if ufunc is np.negative:
        return ex.negate(a)
    if ufunc is np.multiply and a.shape != b.shape:
        return ex.scale(a, b) if b.shape == () else ex.scale(b, a)
    if ufunc is np.multiply:
        return ex.hadamard(a, b)
    if ufunc is np.divide and not b.sparse:
        return ex.divide(a, b) if b.shape == () else mapped(FORMULAS[ufunc], values)
    if ufunc in (np.add, np.subtract) and a.shape == b.shape:
        return ex.add(a, b) if ufunc is np.add else ex.subtract(a, b)
    if not (any(v.sparse for v in values) and keeps_zero(ufunc, operands)):
        return mapped(FORMULAS[ufunc], [densified(v) for v in values])
    if len(values) == 1:
        return mapped(FORMULAS[ufunc], values)
    # A comparison's result should not store its False.
    return ex.prune(
        mapped(FORMULAS[ufunc], _on_one_pattern(a, b) if a.shape == b.shape else values)
    )


def where(operands: Sequence[Any], dtype: str) -> Node:
    values = [converted(operands[0], "bool"), *_widened(operands[1:], dtype, operands[0].graph)]
    return mapped(ex.select, _broadcast("where", values))


def matmul(left: Node, right: Node, dtype: str) -> Node:
    if max(len(left.shape), len(right.shape)) > 2:
        raise TypeError("spardial_jit multiplies only matrices and vectors; use spardial.einsum")
    a, b = _widened([left, right], dtype)
    try:
        if not len(a.shape) == len(b.shape) == 1:
            return ex.product(a, b)
        # The library's dot conjugates its first operand, and NumPy's does not.
        return ex.dot(ex.map(FORMULAS[np.conjugate], a) if a.dtype.startswith("complex") else a, b)
    except ShapeError as error:
        raise ShapeError(f"{error}; the shapes are {a.shape} and {b.shape}") from None


def einsum(subscripts: str, operands: Sequence[Any], dtype: str) -> Node:
    return ex.einsum(subscripts, *_widened(operands, dtype))


def _reduced(value: Node, axes: Sequence[int], function: str) -> Node:
    rank = len(value.shape)
    if not axes:
        return value
    if len(axes) == rank:
        return ex.reduce_all(value, function)
    if rank == 2:
        return (ex.reduce_rows if axes[0] == 1 else ex.reduce_cols)(value, function)
    if function != "add":
        raise TypeError(f"spardial_jit takes the {function} along an axis of matrices only")
    letters = string.ascii_letters[:rank]
    kept = "".join(letter for k, letter in enumerate(letters) if k not in axes)
    return ex.einsum(f"{letters}->{kept}", value)


def reduction(name: str, value: Node, axes: Sequence[int], dtype: str) -> Node:
    """The sum, mean, max or min, in which absent entries count as 0."""
    count = math.prod(value.shape[k] for k in axes)
    if name in ("sum", "mean"):
        if not np.can_cast(value.dtype, dtype):
            value = converted(value, dtype)
        total = _reduced(_widened([value], dtype)[0], axes, "add")
        return total if name == "sum" else ex.divide(total, _number(value.graph, count, dtype))
    best = _reduced(value, axes, name)
    if not value.sparse:
        return best
    stored = _reduced(ex.map(lambda _: np.int64(1), value), axes, "add")
    return ex.map(lambda v, n: ex.select(n < count, ex.call(name, v, 0), v), best, stored)
