"""Copies, other formats and other dtypes; and views, which share their base's memory."""

import operator
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.lib.array_utils import normalize_axis_tuple

from ... import expression as ex
from ..._operands import Packed, example_of, shares_memory
from .. import lowering
from ..results import in_its_format
from ..tracer import Tracer
from ..values import Array, Declined, Known, Value
from .entries import on_same_entries


def _require_cast(source: np.dtype[Any], target: np.dtype[Any]) -> None:
    # NumPy warns of these, or leaves their result to the processor.
    if source.kind in "fc" and (target.kind in "iu" or (source.kind, target.kind) == ("c", "f")):
        raise Declined(f"no kernel casts {source} to {target}")


def astype(tracer: Tracer, a: Value, dtype: Value, *others: Value, **options: Value) -> Array:
    _require_cast(tracer.array(a).dtype, np.dtype(tracer.constant(dtype)))
    return convert(tracer, a)


def convert(tracer: Tracer, a: Value, /, *others: Value, **options: Value) -> Array:
    """Whatever the arguments ask for, the example shows."""
    array = tracer.array(a)
    if "out" in options or "order" in options:
        raise Declined("no kernel takes these arguments")
    if "dtype" in options and tracer.constant(options["dtype"]) is not None:
        _require_cast(array.dtype, np.dtype(tracer.constant(options["dtype"])))
    example = tracer.example()
    if example is array.example and not (array.known and isinstance(array.known.value, Packed)):
        return array
    if array.is_sparse and sp.issparse(example):
        return _between_sparse(tracer, array, example)
    if example.shape != array.example.shape:
        raise Declined("no kernel gives a result of that shape")
    if not (array.is_sparse or sp.issparse(example)) and np.may_share_memory(
        example, array.example
    ):
        return tracer.replayed(tracer.result(array.node, example, base=array))
    if getattr(example, "format", "") == "bsr":
        raise Declined("SciPy chooses the blocks from the values")
    tracer.passes += example.dtype != array.dtype
    node = lowering.densified(tracer.summed(array).node) if array.is_sparse else array.node
    return tracer.result(
        ex.stored(node, "csr" if node.shape[1:] else "coo") if sp.issparse(example) else node,
        example,
    )


def _between_sparse(tracer: Tracer, matrix: Array, example: Any, block: Any = None) -> Array:
    formats = matrix.format, example.format
    if example.format == "bsr" and matrix.format != "bsr" and not block:
        raise Declined("SciPy chooses the blocks from the values")
    if example.format == "dia" or (matrix.ndim != 2 and formats[0] != formats[1]):
        raise Declined("it has no kernel")
    is_cast = example.dtype != matrix.dtype
    if shares_memory(example.data, matrix.example) and not block:
        traits = {"sources": matrix.sources, "drops_zeros": matrix.drops_zeros, "base": matrix}
        return tracer.replayed(tracer.result(matrix.node, example, matrix.block, **traits))
    if formats[0] == "coo" != formats[1] and not is_cast and not block:
        if matrix.known and matrix.sources and tracer.unordered_sources(matrix):
            # SciPy believes this flag, and then sums no repeats.
            if tracer.decide("{}.has_canonical_format", matrix.known):
                raise Declined("the indices are unsorted or repeat")
        return tracer.result(tracer.summed(matrix).node, example, drops_zeros=matrix.drops_zeros)
    if is_cast or block:
        tracer.rely_on_order(matrix)
    # A list of entries has the order of the format that it comes from.
    node = (
        in_its_format(matrix)
        if formats[1] == "coo" and formats[0] in ("csc", "bsr") and not matrix.known
        else matrix.node
    )
    if block:
        node = ex.stored(node, "bsr", block=block)
    keeps_nonzeros = np.can_cast(matrix.dtype, example.dtype) and (
        "bsr" not in formats or (formats[0] == formats[1] and not block)
    )
    return on_same_entries(
        tracer,
        matrix,
        node,
        keeps_nonzeros=keeps_nonzeros,
        block=block or matrix.block,
        diagonal=None if is_cast else matrix.diagonal,
    )


def tobsr(tracer: Tracer, a: Value, blocksize: Value) -> Array:
    matrix = tracer.array(a)
    rows, cols = map(operator.index, tracer.constant(blocksize))
    if matrix.format in ("bsr", "dia") or matrix.ndim != 2:
        raise Declined("it has no kernel")
    if min(rows, cols) < 1 or matrix.shape[0] % rows or matrix.shape[1] % cols:
        raise ValueError(f"invalid blocksize {rows, cols}")
    tracer.pins_extents = True
    tracer.stand_in(blocksize, (1, 1))
    return _between_sparse(tracer, matrix, tracer.example(), (rows, cols))


def transpose(tracer: Tracer, a: Value, *order: Value, axes: Any = None) -> Array:
    array = tracer.operand(a)
    assert isinstance(array, Array)
    given = [tracer.constant(axis) for axis in order or [axes]]
    given = given[0] if len(given) == 1 else given
    own = range(array.ndim)[::-1] if given is None else normalize_axis_tuple(given, array.ndim)
    example = tracer.example()
    if example is array.example:
        return array
    if array.format in ("bsr", "dia") and array.diagonal is None:
        # SciPy copies these.
        node = lowering.permuted(array.node, own)
        return on_same_entries(tracer, array, node, keeps_nonzeros=True, block=array.block[::-1])
    traits = {
        name: getattr(array, name) for name in ("sources", "drops_zeros", "diagonal", "is_for_blas")
    }
    return tracer.replayed(
        tracer.result(lowering.permuted(array.node, own), example, base=array, **traits)
    )


def reshape(tracer: Tracer, a: Value, /, *others: Value, **options: Value) -> Array:
    """Anything of NumPy's that adds or drops extents of 1, in a view or a copy."""
    array = tracer.array(a)
    if array.is_sparse:
        raise Declined("no kernel reshapes a sparse array")
    if options.keys() - {"axis", "shape"}:
        return convert(tracer, a, *others, **options)
    for value in others:
        for part in tracer.items(value) or [value]:
            if isinstance(part, Known) and not part.is_constant and tracer.guard_type(part) is int:
                tracer.size(part)
                tracer.stand_in(part, part.value)
            elif isinstance(part, Known) and type(part.value) is int:
                tracer.pins_extents |= part.value > 1
    # Its pages are never touched, unless the operation copies.
    whole = np.empty(array.shape, array.dtype).view(type(array.example))
    tracer.stand_in(array, whole)
    made = tracer.example()
    if made is whole:
        return array
    if made.dtype != array.dtype or made.ndim == 0:
        tracer.stand_in(array, array.example)
        _require_cast(array.dtype, made.dtype)
        return convert(tracer, a)
    node = lowering.reshaped(array.node, made.shape)
    example = example_of(made)
    if np.may_share_memory(made, whole):
        return tracer.replayed(tracer.result(node, example, base=array))
    return tracer.result(node, example)
