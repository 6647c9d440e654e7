"""SciPy's constructors: diagonals, stacks, Kronecker products, triangles, and lists of entries."""

import functools
import math
import operator
from typing import Any

import numpy as np
import scipy.sparse as sp

from ... import expression as ex
from ..._core import Node
from ..._operands import with_arrays
from .. import lowering
from ..tracer import Tracer
from ..values import Array, Declined, Known, NeedsValue, Preferred, Value
from . import conversions


def _diagonal(tracer: Tracer, vector: Node) -> Array:
    example = tracer.example()
    vector = lowering.converted(vector, example.dtype.name)
    if example.format not in ("dia", "csr", "csc", "coo"):
        raise Declined(f"no kernel writes the format {example.format}")
    return tracer.result(ex.diagonal_matrix(vector), example, diagonal=vector, drops_zeros=True)


def _require_main_diagonal(tracer: Tracer, offsets: Any) -> None:
    if np.ravel(tracer.constant(offsets)).tolist() != [0]:
        raise Preferred("SciPy only copies the diagonals")


def diags(
    tracer: Tracer,
    diagonals: Value,
    offsets: Any = 0,
    shape: Any = None,
    format: Any = None,
    dtype: Any = None,
) -> Array:
    _require_main_diagonal(tracer, offsets)
    (first,) = tracer.items(diagonals) or [diagonals]
    vector = tracer.array(first)
    sides = [tracer.size(side) for side in (shape and tracer.items(shape)) or []]
    # SciPy warns where it turns integers into floats.
    is_cast = vector.dtype.kind not in "fc" or not np.can_cast(
        vector.dtype, tracer.constant(dtype) or vector.dtype
    )
    if vector.is_sparse or vector.ndim != 1 or {*sides} - {*vector.shape} or is_cast:
        raise Preferred("SciPy only copies the diagonal")
    return _diagonal(tracer, vector.node)


def spdiags(
    tracer: Tracer, data: Value, diags: Value, m: Value, n: Value, format: Any = None
) -> Array:
    _require_main_diagonal(tracer, diags)
    vector = tracer.array(data)
    if vector.is_sparse or not vector.shape == (tracer.size(m),) == (tracer.size(n),):
        raise Preferred("SciPy only copies the diagonal")
    return _diagonal(tracer, vector.node)


def eye(
    tracer: Tracer, m: Value, n: Any = None, k: Any = 0, dtype: Any = None, format: Any = None
) -> Array:
    side = tracer.size(m)
    _require_main_diagonal(tracer, k)
    if n is not None and tracer.size(n) != side:
        raise Preferred("SciPy only fills the diagonal")
    one = ex.number(tracer.graph, tracer.example().dtype.type(1))
    result = _diagonal(tracer, ex.broadcast(one, [side], tracer.range))
    # SciPy's own is as quick as a kernel.
    result.drops_zeros = False
    return tracer.replayed(result)


def identity(tracer: Tracer, n: Value, dtype: Any = None, format: Any = None) -> Array:
    return eye(tracer, n)


def _block(tracer: Tracer, value: Value, allows_dense: bool = True) -> Array:
    tracer.converts_diagonals = True
    block = tracer.array(value)
    if block.ndim != 2 or block.format == "bsr" or not (block.is_sparse or allows_dense):
        raise Declined("kernels join only matrices without blocks")
    tracer.rely_on_order(block)
    return block


def _as_sparse(tracer: Tracer, block: Array, dtype: str) -> Node:
    node = tracer.with_scipys_zeros(block) if block.is_sparse else ex.stored(block.node, "csr")
    if not np.can_cast(block.dtype, dtype):
        raise Declined(f"no kernel joins {block.dtype} into {dtype}")
    return lowering.converted(node, dtype)


def _listed(tracer: Tracer, value: Value) -> list[Value]:
    if not (items := tracer.items(value)):
        raise Declined("kernels take the blocks in a list or a tuple")
    return items


def _require_plain_format(example: Any) -> None:
    if getattr(example, "format", "") not in ("csr", "csc", "coo"):
        raise Declined("no kernel writes that format")


def _joined(tracer: Tracer, node: Node, example: Any) -> Array:
    _require_plain_format(example)
    return tracer.result(tracer.computes_extents(node), example)


def stack(tracer: Tracer, kind: str, blocks: Value, format: Any = None, dtype: Any = None) -> Array:
    # block_diag stores the zeros of a dense block.
    parts = [_block(tracer, item, kind != "block_diagonal") for item in _listed(tracer, blocks)]
    example = tracer.example()
    nodes = [_as_sparse(tracer, part, example.dtype.name) for part in parts]
    return _joined(tracer, ex.stack(kind, nodes), example)


def block_array(tracer: Tracer, blocks: Value, format: Any = None, dtype: Any = None) -> Array:
    def read(item: Value) -> Array | None:
        is_absent = isinstance(item, Known) and tracer.guard_type(item) is type(None)
        return None if is_absent else _block(tracer, item)

    grid = [[*map(read, _listed(tracer, row))] for row in _listed(tracer, blocks)]
    example = tracer.example()
    widths = [next(filter(None, column)).shape[1] for column in zip(*grid, strict=True)]
    rows = []
    for row in grid:
        height = next(filter(None, row)).shape[0]
        nodes = [
            _as_sparse(tracer, part, example.dtype.name)
            if part
            else ex.zeros(*map(tracer.range, (height, width)))
            for part, width in zip(row, widths, strict=True)
        ]
        if [node.shape[1] for node in nodes] != widths:
            raise ValueError("the blocks do not fit")
        rows.append(ex.stack("hstack", nodes))
    return _joined(tracer, ex.stack("vstack", rows), example)


def _is_thin(matrix: Any) -> bool:
    return bool(2 * matrix.nnz < math.prod(matrix.shape))


def kron(tracer: Tracer, A: Value, B: Value, format: Any = None) -> Array:
    a, b = _block(tracer, A, False), _block(tracer, B, False)
    if tracer.constant(format) is None:
        # For a fuller second factor, SciPy stores dense blocks.
        if b.diagonal is None and not b.known:
            raise NeedsValue("the number of entries has to be known")
        if not (
            tracer.decide(_is_thin, b.known)
            if b.known
            else tracer.decide("{} > 2", tracer.extent(b.shape[0]))
        ):
            raise Declined("no kernel writes the Kronecker product in blocks")
    example = tracer.example()
    example = example.tocoo() if tracer.constant(format) is None else example
    nodes = [_as_sparse(tracer, factor, example.dtype.name) for factor in (a, b)]
    result = _joined(tracer, ex.kron(*nodes), example)
    if example.dtype != np.float64:
        # SciPy gives an empty product as float64.
        result.is_right = _has_entries
    return result


def _has_entries(result: Any) -> bool:
    return bool(result[0][-1].size)


def triangle(tracer: Tracer, name: str, A: Value, k: Any = 0, format: Any = None) -> Array:
    matrix, example = _block(tracer, A, False), tracer.example()
    node = getattr(ex, name)(matrix.node, tracer.constant(k))
    _require_plain_format(example)
    return tracer.result(node, example, drops_zeros=matrix.drops_zeros)


def _listed_entries(like: Any, values: Any, rows: Any, cols: Any, *shape: int) -> Any:
    entries = with_arrays(like, (rows, cols, values))
    entries._shape = shape
    return entries


def _lie_within(values: Any, rows: Any, cols: Any, *shape: int) -> bool:
    # As unsigned, a negative index is a large one.
    largest = (axis.view(f"u{axis.itemsize}").max() for axis in (rows, cols))
    return len(values) == len(rows) == len(cols) and all(map(operator.lt, largest, shape))


def construct(
    tracer: Tracer, kind: type, arg1: Value, shape: Any = None, **options: Value
) -> Array:
    """A call of a sparse class."""
    parts = tracer.items(arg1)
    if parts is None and shape is None:
        return conversions.convert(tracer, arg1, **options)
    if parts is None:
        raise Declined("it has no kernel")
    coordinates = tracer.items(parts[1]) if len(parts) == 2 else None
    if not coordinates or kind.__name__[:3] not in ("csr", "csc"):
        raise Preferred("SciPy takes the arrays as they are")
    if options.keys() - {"dtype"} or len(coordinates) != 2:
        raise Declined("no kernel takes these arguments")
    arrays = [tracer.array(value) for value in (parts[0], *coordinates)]
    if not all(array.known for array in arrays):
        raise NeedsValue("the entries have to be known")
    if any(array.ndim != 1 for array in arrays) or {array.dtype.char for array in arrays[1:]} - {
        "i",
        "l",
    }:
        raise Declined("its kernel takes vectors, and indices of int32 or int64")
    tracer.fallible()
    given = (
        _listed(tracer, shape)
        if shape
        else [tracer.derive("{}.max().item() + 1", array.known) for array in arrays[1:]]
    )
    sides = [tracer.extent(tracer.size(side)) for side in given]
    if not tracer.decide(_lie_within, *(array.known for array in arrays), *sides):
        raise ValueError("the coordinates do not fit")
    for value, array, side in zip(coordinates, arrays[1:], sides, strict=True):
        tracer.stand_in(value, np.full_like(array.example, side.value > 1))
    example = tracer.example()
    if example.dtype != arrays[0].dtype:
        raise Declined("its kernel does not cast the values")
    make = functools.partial(_listed_entries, sp.coo_array((1, 1)))
    entries = tracer.array(
        tracer.derive(f"{{}}({'{}, ' * 5})", make, *(array.known for array in arrays), *sides)
    )
    node = ex.stored(entries.node, example.format, index=example.indices.dtype.name)
    return tracer.result(node, example)
