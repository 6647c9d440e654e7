"""Sums, extremes, norms and counts. Absent entries count as 0."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ... import expression as ex
from ..._core import Node
from .. import lowering
from ..tracer import Tracer
from ..values import Array, Declined, Known, Preferred, Value


def _axes(tracer: Tracer, array: Array, axis: Any) -> tuple[int, ...]:
    own = tracer.constant(axis)
    return tuple(range(array.ndim)) if own is None else normalize_axis_tuple(own, array.ndim)


def _prefer_values_alone(array: Array, axes: tuple[int, ...]) -> None:
    if array.known and array in array.sources and len(axes) == array.ndim:
        raise Preferred("SciPy reads only the values")


def _count(tracer: Tracer, array: Array, axes: tuple[int, ...]) -> Known:
    extents = [tracer.extent(array.shape[axis]) for axis in axes]
    return tracer.derive(f"{{}}([{'{}, ' * len(axes)}])", math.prod, *extents)


def _stored(node: Node, axes: tuple[int, ...]) -> Node:
    return lowering.reduced(ex.map(lambda _: np.int64(1), node), axes, "add")


def total(
    tracer: Tracer,
    name: str,
    a: Value,
    axis: Any = None,
    dtype: Any = None,
    *,
    keepdims: Any = None,
) -> Array:
    """A sum or a mean."""
    array = tracer.summed(tracer.array(a))
    axes, example = _axes(tracer, array, axis), tracer.example()
    if name == "sum":
        _prefer_values_alone(array, axes)
    if array.is_sparse and (len(axes) == array.ndim or array.ndim > 2):
        tracer.rely_on_order(array)
    if not axes or not np.can_cast(array.dtype, example.dtype):
        raise Declined("no kernel sums in a narrower type, or over no axis")
    if name == "mean" and example.dtype.kind not in "fc":
        raise Declined("no kernel takes a mean in integers")
    node = lowering.reduced(lowering.widened([array.node], example.dtype.name)[0], axes, "add")
    if name == "mean":
        node = ex.divide(node, tracer.number(_count(tracer, array, axes), example.dtype.name))
    tracer.passes += 1
    return tracer.result(node, example)


def extreme(
    tracer: Tracer, name: str, a: Value, axis: Any = None, *, keepdims: Any = None
) -> Array:
    array = tracer.array(a)
    axes, example = _axes(tracer, array, axis), tracer.example()
    _prefer_values_alone(array, axes)
    tracer.rely_on_order(array)
    node = lowering.reduced(array.node, axes, name)
    if array.is_sparse:
        count = tracer.number(_count(tracer, array, axes), "int64")
        node = lowering.mapped(
            lambda best, stored, all: ex.select(stored < all, ex.call(name, best, 0), best),
            [node, _stored(array.node, axes), count],
        )
    tracer.passes += 1
    return tracer.result(node, example)


def truth(tracer: Tracer, name: str, a: Value, axis: Any = None, *, keepdims: Any = None) -> Array:
    """Any, all or count_nonzero of a dense array."""
    array = tracer.array(a)
    axes, example = _axes(tracer, array, axis), tracer.example()
    one, zero = np.int64(1), np.int64(0)
    is_counted = "equal" if name == "all" else "not_equal"
    counted = ex.map(lambda v: ex.select(ex.call(is_counted, v, 0), one, zero), array.node)
    node = lowering.reduced(counted, axes, "add")
    if name != "count_nonzero":
        node = ex.map(lambda count: ex.call(is_counted, count, 0), node)
    tracer.passes += 1
    return tracer.result(node, example)


def _is_settled(places: Any) -> bool:
    return bool(places.min() >= 0)


def place_of_extreme(tracer: Tracer, name: str, a: Value, axis: Any = None) -> Array:
    matrix = tracer.array(a)
    axes = _axes(tracer, matrix, axis)
    if not matrix.is_sparse or matrix.ndim != 2 or len(axes) != 1 or matrix.dtype.kind not in "fi":
        raise Declined("kernels search only along an axis of a real sparse matrix")
    tracer.rely_on_order(matrix)
    node = tracer.with_scipys_zeros(matrix)
    if name == "argmin":
        node = ex.negate(node) if matrix.dtype.kind == "f" else ex.map(lambda v: -1 - v, node)
    zero = -1 if name == "argmin" and matrix.dtype.kind == "i" else 0

    def formula(place: ex.Symbol, best: ex.Symbol, stored: ex.Symbol, all: ex.Symbol) -> ex.Scalar:
        # Where an absent entry wins in a row that has others, SciPy is asked.
        return ex.select(stored < 1, 0, ex.select((best > zero) | (stored >= all), place, -1))

    count = tracer.number(_count(tracer, matrix, axes), "int64")
    parts = [
        ex.argmax(node, axes[0]),
        lowering.reduced(node, axes, "max"),
        _stored(node, axes),
        count,
    ]
    return tracer.result(lowering.mapped(formula, parts), tracer.example(), is_right=_is_settled)


def getnnz(tracer: Tracer, a: Value, axis: Any = None) -> Array:
    matrix = tracer.array(a)
    axes = _axes(tracer, matrix, axis)
    by_offsets = axes == ((1,) if matrix.format == "csr" else (0,)) and matrix.format in (
        "csr",
        "csc",
    )
    if len(axes) != 1 or (matrix.known and by_offsets):
        raise Preferred("SciPy reads it from the offsets")
    if matrix.format not in ("csr", "csc", "coo") or (by_offsets and matrix.node.index != "int32"):
        raise Declined("it has no kernel")
    tracer.rely_on_order(matrix)
    return tracer.result(ex.count(tracer.with_scipys_zeros(matrix), axes[0]), tracer.example())


def norm(
    tracer: Tracer, x: Value, ord: Any = None, axis: Any = None, keepdims: Any = None
) -> Array:
    array, order = tracer.array(x), tracer.constant(ord)
    axes, example = _axes(tracer, array, axis), tracer.example()
    tracer.rely_on_order(array)
    if order not in ((None, 1, 2, np.inf) if len(axes) == 1 else (None, "fro")):
        raise Declined(f"no kernel takes the norm of order {order}")
    if order in (1, np.inf) or len(axes) < array.ndim:
        sizes = ex.map(
            lambda v: ex.call("abs", v),
            *lowering.widened([array.node], np.result_type(array.dtype, example.dtype).name),
        )
        if order in (1, np.inf):
            node = lowering.reduced(sizes, axes, "add" if order == 1 else "max")
        else:
            squares = lowering.reduced(ex.map(lambda v: v * v, sizes), axes, "add")
            node = ex.map(lambda v: ex.call("sqrt", v), squares)
    else:
        node = ex.norm(array.node)
    tracer.passes += 1
    return tracer.result(node, example)


def diagonal(tracer: Tracer, name: str, a: Value) -> Array:
    """Or its sum, the trace."""
    matrix = tracer.summed(tracer.array(a))
    if matrix.ndim != 2 or matrix.format == "dia" or (matrix.format, name) == ("dense", "diagonal"):
        raise Preferred("the diagonal is a view")
    node, example = ex.diagonal(matrix.node), tracer.example()
    if matrix.shape[0] != matrix.shape[1]:
        tracer.computes_extents(node)
    if name == "trace":
        node = ex.reduce_all(lowering.widened([node], example.dtype.name)[0])
    return tracer.result(node, example)
