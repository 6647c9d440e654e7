"""Reading and writing parts of an array."""

from typing import Any

import numpy as np

from ... import expression as ex
from ..._core import Node
from ..._operands import small_ones, source_of, with_arrays
from .. import lowering, segments
from ..tracer import Tracer
from ..values import Array, Declined, Items, Known, NeedsValue, Operand, Preferred, Value
from . import conversions

#: Checking this many indices takes no longer than one of SciPy's calls on a small matrix.
QUICKLY_CHECKED = 300_000
# Of a larger matrix, SciPy takes a smaller share of the rows before all the indices are checked.
_MIN_SHARE = 12


def _keys(tracer: Tracer, key: Value) -> list[Value]:
    is_tuple = (
        key.kind is tuple
        if isinstance(key, Items)
        else isinstance(key, Known) and tracer.guard_type(key) is tuple
    )
    return (tracer.items(key) or []) if is_tuple else [key]


def _is_whole(tracer: Tracer, key: Value) -> bool:
    return (
        isinstance(key, Known)
        and tracer.guard_type(key) is slice
        and tracer.decide("{} == {}", key, slice(None))
    )


def _selector(
    tracer: Tracer, key: Value, extent: int, is_outer: bool, checked: Known | None
) -> Node | None:
    """`is_outer` tells that the key comes from np.ix_, and `checked` is any real matrix among whose
    segments it chooses."""
    if _is_whole(tracer, key):
        return None
    if not isinstance(key, Known):
        raise NeedsValue("the indices have to be known")
    whole = tracer.extent(extent)
    if tracer.guard_type(key) is slice:
        chosen = tracer.derive("{}({})[{}]", range, whole, key)
        if not tracer.decide("{}.step == 1", chosen):
            raise Declined("no kernel slices with a step")
    elif type(key.value) in (np.ndarray, list):
        chosen = tracer.derive("{}({})" + ".ravel()" * is_outer, np.asarray, key)
        if tracer.decide("{0}.dtype == {1} and {0}.shape == ({2},)", chosen, np.bool_, whole):
            chosen = tracer.derive("{}({})", np.flatnonzero, chosen)
        if not tracer.decide("{0}.ndim == 1 and {0}.dtype.kind == 'i'", chosen):
            raise Declined("kernels take a vector of signed integers, or a mask")
    else:
        raise Preferred("SciPy finds one row or entry sooner")
    least = checked and tracer.derive(
        "{} // {} * ({}.nnz > {})", whole, _MIN_SHARE, checked, QUICKLY_CHECKED
    )
    if not tracer.decide("{}({}) > {}", len, chosen, least or 0):
        raise Preferred("checking all the indices would take longer than the slice")
    return tracer.range_of(chosen) if type(chosen.value) is range else tracer.array(chosen).node


def _is_grid(rows: Any, cols: Any) -> bool:
    return bool(rows.shape[1:] == cols.shape[:-1] == (1,))


def _sparse_item(tracer: Tracer, matrix: Array, keys: list[Value]) -> Array:
    if matrix.format not in ("csr", "csc") or matrix.ndim != 2 or not 0 < len(keys) <= 2:
        raise Declined("kernels slice only CSR and CSC matrices")
    tracer.fallible()
    if not all(isinstance(key, Known) for key in keys):
        raise NeedsValue("the indices have to be known")
    kinds = [tracer.guard_type(key) for key in keys if isinstance(key, Known)]
    is_outer = len(keys) == 2 and slice not in kinds
    if is_outer and not (kinds == [np.ndarray] * 2 and tracer.decide(_is_grid, *keys)):
        raise Preferred("SciPy finds single entries sooner")
    major = matrix.format == "csc"
    real = (matrix.base or matrix).known
    selectors = [
        _selector(tracer, key, matrix.shape[k], is_outer, real if k == major else None)
        for k, key in enumerate([*keys, tracer.bind(slice(None))][:2])
    ]
    tracer.rely_on_order(matrix)
    node = ex.sliced(matrix.node, *selectors) if any(selectors) else matrix.node
    example = type(matrix.example)(small_ones(node.shape, matrix.dtype))
    return tracer.checks_indices(tracer.result(node, example, drops_zeros=matrix.drops_zeros))


def _segments_of(matrix: Any, chosen: slice) -> Any:
    """Some rows of CSR, or columns of CSC, over the matrix's own entries."""
    major = matrix.format == "csc"
    span = range(matrix.shape[major])[chosen]
    offsets = matrix.indptr[span.start : span.stop + 1]
    entries = slice(offsets[0], offsets[-1])
    part = with_arrays(
        matrix, (offsets - offsets[0], matrix.indices[entries], matrix.data[entries])
    )
    part._shape = (matrix.shape[0], len(span)) if major else (len(span), matrix.shape[1])
    return part


def _windowed(tracer: Tracer, whole: Value, keys: list[Value]) -> Value:
    """A range of a real matrix's segments is an operand of its own, so that no others are checked.
    Its key then becomes the whole."""
    if not isinstance(whole, Known) or source_of(whole.value) not in ("csr", "csc"):
        return whole
    tracer.guard_type(whole)
    major = whole.value.format == "csc"
    key = keys[major] if major < len(keys) else None
    if not isinstance(key, Known) or tracer.guard_type(key) is not slice or _is_whole(tracer, key):
        return whole
    if not tracer.decide(
        f"{{0}}.ndim == 2 and {{1}}.step is None and {{2}}({{0}}.shape[{major}])[{{1}}]",
        whole,
        key,
        range,
    ):
        return whole
    keys[major] = tracer.bind(slice(None))
    return tracer.derive("{}({}, {})", _segments_of, whole, key)


def item(tracer: Tracer, whole: Value, key: Value) -> Array:
    keys = [*_keys(tracer, key)]
    array = tracer.array(_windowed(tracer, whole, keys))
    if array.is_sparse:
        return _sparse_item(tracer, array, keys)
    first = keys[0]
    if len(keys) == 1 and isinstance(first, Known) and tracer.guard_type(first) is np.ndarray:
        indices = tracer.array(first)
        if indices.dtype.kind != "i" or indices.ndim != 1 or array.is_matrix_class:
            raise Declined("kernels gather only by a vector of signed integers")
        if array.known and tracer.decide("{}.size < {}", first, segments.MIN_DENSE_SIZE):
            raise Preferred("the indices are few")
        if not array.known and array.node.is_operation("product"):
            raise NeedsValue("rows that repeat would be computed again")
        tracer.fallible()
        node = ex.sliced(array.node, indices.node, *[None] * (array.ndim - 1))
        tracer.passes += 1 + (indices.dtype != np.intp)
        example = small_ones(node.shape, array.dtype)
        return tracer.checks_indices(tracer.result(node, example))
    parts = [tracer.constant(part) for part in keys]
    if any(part not in (None, ..., slice(None)) for part in parts):
        raise Declined("no kernel takes such a key")
    return conversions.reshape(tracer, whole)


def _assigned(tracer: Tracer, array: Array, value: Value) -> Operand:
    new = tracer.operand(value)
    source = new.dtype if isinstance(new, Array) else np.dtype(type(new.value))
    if not np.can_cast(source, array.dtype, "same_kind"):
        raise Declined(f"no kernel writes {source} into {array.dtype}")
    if isinstance(new, Array) and new.ndim and tracer.array(new).is_sparse:
        raise Declined("no kernel writes a sparse array into a dense one")
    return new


def set_item(tracer: Tracer, value: Value, whole: Value, key: Value) -> Known:
    keys = _keys(tracer, key)
    if isinstance(whole, Known) and tracer.guard_type(whole) is np.ndarray:
        if all(isinstance(part, Known) and tracer.guard_type(part) is slice for part in keys):
            whole, keys = tracer.derive("{}[{}]", whole, key), []
    array = tracer.array(whole)
    if array.is_sparse:
        raise Declined("it has no kernel")
    new = _assigned(tracer, array, value)
    is_number = not (isinstance(new, Array) and new.ndim)
    node = tracer.number(new, array.dtype.name) if is_number else tracer.array(new).node
    if all(_is_whole(tracer, part) for part in keys) and len(keys) <= array.ndim:
        node = ex.broadcast(node, array.shape, tracer.range)
    else:
        mask = tracer.array(key)
        if mask.dtype != np.bool_ or mask.shape != array.shape or mask.is_sparse or not is_number:
            raise Declined("kernels write only a number through a mask")
        node = lowering.mapped(ex.select, [mask.node, node, array.node])
        tracer.passes += 1
    tracer.assign(array, node)
    tracer.passes += 1
    return tracer.bind(None)


def _pending_matrix(tracer: Tracer, value: Value) -> Array:
    matrix = tracer.array(value)
    if matrix.known or matrix.base:
        raise Preferred("SciPy changes the matrix's own arrays")
    if matrix.format not in ("csr", "csc") or matrix.ndim != 2:
        raise Declined("kernels change only CSR and CSC matrices")
    tracer.rely_on_order(matrix)
    return matrix


def setdiag(tracer: Tracer, a: Value, values: Value) -> Known:
    matrix = _pending_matrix(tracer, a)
    new = _assigned(tracer, matrix, values)
    if isinstance(new, Array) and new.ndim:
        diagonal = lowering.converted(new.node, matrix.dtype.name)
    else:
        diagonal = tracer.number(new, matrix.dtype.name)
    node = ex.prune(matrix.node) if matrix.drops_zeros else matrix.node
    tracer.assign(matrix, ex.with_diagonal(node, diagonal))
    matrix.drops_zeros = False
    return tracer.bind(None)


def eliminate_zeros(tracer: Tracer, a: Value) -> Known:
    matrix = _pending_matrix(tracer, a)
    tracer.assign(matrix, ex.prune(matrix.node))
    matrix.drops_zeros = False
    return tracer.bind(None)


def sort_indices(tracer: Tracer, a: Value) -> Known:
    """Also sum_duplicates."""
    _pending_matrix(tracer, a).takes_any_order = False
    return tracer.bind(None)


def scale_in_place(tracer: Tracer, symbol: str, matrix: Array, number: Operand) -> Array:
    """SciPy changes `data`, and multiplies it by a divisor's reciprocal."""
    if not isinstance(number, Known):
        raise NeedsValue("the number has to be known")
    tracer.example()
    factor = tracer.derive("1.0 / {}", number) if symbol == "/" else number
    if matrix.known or matrix.base or matrix.format == "dia":
        raise Preferred("SciPy changes the values as one dense array")
    dtype = np.result_type(matrix.dtype, factor.value).name
    if matrix.drops_zeros:
        raise NeedsValue("the stored entries have to be known")
    tracer.rely_on_order(matrix)
    tracer.assign(
        matrix, lowering.mapped(lambda v, a: v * a, tracer.nodes([matrix, factor], dtype))
    )
    return matrix
