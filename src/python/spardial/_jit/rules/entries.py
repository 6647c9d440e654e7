"""SciPy's element-wise operations, each with the pattern that SciPy would store."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import expression as ex
from ..._core import Node
from .. import lowering
from ..tracer import Tracer
from ..ufuncs import FORMULAS
from ..values import (
    Array,
    Declined,
    Known,
    NeedsValue,
    Operand,
    Preferred,
    Value,
    is_number,
    is_sparse,
)
from . import dense

#: The ufuncs that are methods of sparse arrays too, and keep 0.
UFUNC_METHODS = "ceil deg2rad expm1 floor log1p rad2deg rint sign sin sqrt tan tanh trunc".split()
_COMPARISONS: dict[np.ufunc, Callable[..., Any]] = {
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.maximum: np.maximum,
    np.minimum: np.minimum,
}


def on_same_entries(
    tracer: Tracer, matrix: Array, node: Node, *, keeps_nonzeros: bool = False, **traits: Any
) -> Array:
    """A result that SciPy gives the matrix's own entries, in their order, repeats and all.
    `keeps_nonzeros` tells that an entry becomes 0 just if it was."""
    if matrix.drops_zeros and not keeps_nonzeros and matrix.diagonal is None:
        raise NeedsValue("the stored entries have to be known")
    if matrix.format == "coo" and matrix.base:
        raise NeedsValue("the order of the entries has to be known")
    example = tracer.example()
    if matrix.drops_zeros and not keeps_nonzeros and example.format != "dia":
        node = ex.mask(tracer.with_scipys_zeros(matrix), node)
    drops_zeros = matrix.drops_zeros and (keeps_nonzeros or example.format == "dia")
    result = tracer.result(
        node,
        example,
        traits.pop("block", matrix.block),
        sources=matrix.sources,
        drops_zeros=drops_zeros,
        **traits,
    )
    if tracer.unordered_sources(tracer.summed(matrix)):
        return tracer.replayed(result, Declined("the indices are unsorted or repeat"))
    return result


def _each(
    tracer: Tracer, matrix: Array, function: Callable[[Array], Node], keeps_nonzeros: bool
) -> Array:
    """`function` maps the stored values of a sparse or a dense array."""
    if matrix.format != "dia":
        return on_same_entries(tracer, matrix, function(matrix), keeps_nonzeros=keeps_nonzeros)
    if matrix.diagonal is None:
        raise Preferred("SciPy changes the values of a dia matrix as one dense array")
    vector = function(Array("", node=matrix.diagonal, example=None))
    return on_same_entries(tracer, matrix, ex.diagonal_matrix(vector), diagonal=vector)


def apply(tracer: Tracer, ufunc: np.ufunc, value: Value) -> Array:
    matrix = tracer.array(value)
    if ufunc not in (np.negative, np.conjugate):
        tracer.rely_on_order(matrix)
    if matrix.dtype.kind in "biu" and ufunc is np.conjugate:
        raise Preferred("it is a copy")
    keeps_nonzeros = ufunc in (np.negative, np.conjugate, np.absolute, np.sign, np.sqrt)
    return _each(tracer, matrix, lambda own: dense.ufunc_node(tracer, ufunc, [own]), keeps_nonzeros)


def power(tracer: Tracer, value: Value, n: Value) -> Array:
    matrix, exponent = tracer.array(value), tracer.operand(n)
    if not isinstance(exponent, Known):
        raise (
            NeedsValue("the exponent has to be known")
            if exponent.ndim == 0
            else Declined("it has no kernel")
        )
    if tracer.decide("{} == 0", exponent):
        raise Declined("it has no kernel")
    tracer.rely_on_order(matrix)
    return _each(tracer, matrix, lambda own: dense.power(tracer, own, exponent), False)


def scale(tracer: Tracer, matrix: Array, factor: Operand) -> Array:
    dtype = tracer.example().dtype.name
    # A smaller factor may turn a tiny value into a zero that SciPy stores.
    least = 1e-9 if dtype == "float64" else 0.5
    is_regular = isinstance(factor, Known) and tracer.decide(
        "{} <= {}({}) < 1e9", least, abs, factor
    )
    keeps_nonzeros = is_regular and np.dtype(dtype).kind == "f"

    def scaled(own: Array) -> Node:
        return lowering.mapped(FORMULAS[np.multiply], tracer.nodes([own, factor], dtype))

    return _each(tracer, matrix, scaled, keeps_nonzeros)


def _reciprocal(tracer: Tracer, divisor: Operand) -> Operand:
    if isinstance(divisor, Known):
        return tracer.derive("1 / {}", divisor)
    if divisor.is_for_blas:
        raise NeedsValue("a dense product has to be known")
    node = dense.ufunc_node(tracer, np.divide, [tracer.bind(1), divisor])
    return Array("", node=node, example=divisor.example)


def divide(tracer: Tracer, left: Value, right: Value) -> Array:
    """SciPy multiplies by the reciprocal."""
    matrix, divisor = tracer.array(left), tracer.operand(right)
    if not matrix.is_sparse or is_sparse(divisor):
        raise Declined("the quotient would be dense")
    if matrix.dtype not in (np.float64, np.complex128):
        tracer.rely_on_order(matrix)
    return _multiply(tracer, matrix, _reciprocal(tracer, divisor))


def multiply(tracer: Tracer, left: Value, right: Value) -> Array:
    tracer.meet(left, right)
    a, b = tracer.operand(left), tracer.operand(right)
    matrix, other = (a, b) if is_sparse(a) else (b, a)
    assert isinstance(matrix, Array)
    return _multiply(tracer, matrix, other)


def _is_crowded(matrix: Any) -> bool:
    return bool(10 * matrix.nnz > matrix.shape[0] * matrix.shape[1] > 100_000)


def _multiply(tracer: Tracer, matrix: Array, other: Operand) -> Array:
    if is_number(other):
        return scale(tracer, matrix, other)
    assert isinstance(other, Array)
    if other is matrix and matrix.format in ("csr", "csc") and not tracer.unordered_sources(matrix):
        # The pattern needs no search for its own entries.
        tracer.rely_on_order(matrix)
        return _combine(tracer, lambda a, _: ex.map(lambda v: v * v, a), matrix, matrix)
    if other.is_sparse:
        return _combine(tracer, ex.hadamard, matrix, other, is_product=True)
    if (
        matrix.ndim != 2
        or 1 in matrix.shape
        or other.ndim > 2
        or max(other.shape) == 1
        or matrix.format == "dia"
    ):
        raise Declined("no kernel broadcasts such operands")
    if other.is_for_blas and matrix.known and tracer.decide(_is_crowded, matrix.known):
        raise NeedsValue("BLAS computes the whole product sooner")
    a, b = lowering.broadcast(
        tracer.nodes([matrix, other], tracer.example().dtype.name), tracer.range
    )
    return on_same_entries(tracer, matrix, ex.hadamard(a, b))


def _combine(
    tracer: Tracer,
    function: Callable[[Node, Node], Node],
    a: Array,
    b: Array,
    dtype: str = "",
    is_product: bool = False,
) -> Array:
    """Of two sparse arrays. SciPy sums any repeats, and stores no zero."""
    if a.shape != b.shape or a.ndim > 2:
        raise Declined("no kernel broadcasts sparse arrays")
    if a.format == b.format == "dia":
        raise Preferred("SciPy combines dia matrices as dense arrays")
    example = tracer.example()
    dtype = dtype or example.dtype.name
    node = function(*tracer.nodes([tracer.summed(a, dtype), tracer.summed(b, dtype)], dtype))
    if is_product:
        tracer.product_of(node, a, b)
    block = (b if a.format == "dia" else a).block
    return tracer.result(node, example, block, drops_zeros=True, takes_any_order=True)


def add(tracer: Tracer, ufunc: np.ufunc, left: Value, right: Value) -> Array:
    tracer.meet(left, right)
    a, b = tracer.array(left), tracer.array(right)
    function = ex.add if ufunc is np.add else ex.subtract
    if a.is_sparse and b.is_sparse:
        return _combine(tracer, function, a, b)
    example = tracer.example()
    nodes = tracer.nodes([tracer.summed(a), tracer.summed(b)], example.dtype.name)
    return tracer.result(function(*lowering.broadcast(nodes, tracer.range)), example)


def compare(tracer: Tracer, ufunc: np.ufunc, left: Value, right: Value) -> Array:
    """Also a maximum or a minimum."""
    operands = a, b = tracer.operand(left), tracer.operand(right)
    matrices = [operand for operand in operands if isinstance(operand, Array)]
    if not all(matrix.is_sparse for matrix in matrices):
        is_pending = any(matrix.ndim == 0 for matrix in matrices)
        raise (
            NeedsValue("the number has to be known")
            if is_pending
            else Declined("the result is dense")
        )
    if any(matrix.ndim > 2 or matrix.format == "bsr" and len(matrices) > 1 for matrix in matrices):
        raise Declined("no kernel compares such arrays")
    sides = [operand if isinstance(operand, Known) else 0 for operand in operands]
    if tracer.decide(_COMPARISONS[ufunc], *sides):
        raise Declined("absent entries would not stay absent")
    dtype = dense.loop_dtype(ufunc, operands)
    if isinstance(a, Array) and isinstance(b, Array):
        return _combine(
            tracer,
            lambda x, y: ex.prune(ex.map(FORMULAS[ufunc], *lowering.on_one_pattern(x, y))),
            a,
            b,
            dtype,
        )
    tracer.rely_on_order(matrices[0])
    number = a if isinstance(a, Known) else b
    if tracer.decide("{0} != {0}", number):
        raise Declined("no kernel compares with NaN")
    node = lowering.mapped(FORMULAS[ufunc], tracer.nodes(operands, dtype))
    return tracer.result(ex.prune(node), tracer.example())
