"""Matrix products and contractions."""

import itertools
from typing import Any

import numpy as np
import scipy.sparse as sp

from ... import expression as ex
from ..._core import Node
from ..._operands import small_ones
from .. import lowering
from ..tracer import Tracer
from ..values import Array, Declined, Known, NeedsValue, Preferred, Value, is_number, is_sparse
from . import dense, entries
from .indexing import QUICKLY_CHECKED

# Ctrl-C is seen between segments, so none holds more of these.
_MAX_SPARSE_PRODUCTS = 4
_MAX_DIAGONALS = 9


def _reads_few_rows(left: Any, right: Any) -> bool:
    return bool(16 * left.nnz < right.shape[0] and right.nnz > QUICKLY_CHECKED)


def _of_sparse(tracer: Tracer, a: Array, b: Array, dtype: str) -> Node:
    if a.ndim == 1 and a.format == "coo":
        raise Declined("the format of SciPy's result depends on its entries")
    if a.format == b.format == "dia":
        raise Preferred("SciPy multiplies dia matrices as dense arrays")
    for side, other, scaled in ((a, b, ex.scale_rows), (b, a, ex.scale_cols)):
        if side.diagonal is not None and other.ndim == 2:
            return scaled(*lowering.widened([other.node, side.diagonal], dtype))
    if (
        a.known
        and b.known
        and b.format == "csr"
        and b.sources
        and tracer.decide(_reads_few_rows, a.known, b.known)
    ):
        raise Preferred("checking all the indices would take longer than the product")
    if tracer.sparse_products >= _MAX_SPARSE_PRODUCTS:
        raise NeedsValue("earlier products have to come first")
    tracer.sparse_products += 1
    return lowering.matmul(*lowering.widened([a.node, b.node], dtype))


def _banded(tracer: Tracer, matrix: Known, vector: Array) -> Array:
    """Between the rows at which diagonals start or end, it is a sum of dense products."""
    (rows, cols), width = matrix.value.shape, matrix.value.data.shape[1]
    layout = tracer.derive("({0}.shape, {0}.data.shape, *{0}.offsets.tolist())", matrix)
    tracer.guard("{} == {}", layout, layout.value)
    offsets = layout.value[2:]
    if not 0 < len(offsets) <= _MAX_DIAGONALS or vector.shape != (cols,):
        raise Declined(f"kernels multiply vectors by at most {_MAX_DIAGONALS} diagonals")
    tracer.pins_extents = True
    tracer.stand_in(matrix, type(matrix.value)(small_ones((rows, cols), matrix.value.dtype)))
    example = tracer.example()
    spans = [(max(0, -offset), min(rows, min(cols, width) - offset)) for offset in offsets]
    diagonals = [
        tracer.array(tracer.derive(f"{{}}.data[{k}]", matrix)) for k in range(len(offsets))
    ]
    *stored, x = tracer.nodes([*diagonals, vector], example.dtype.name)
    parts = []
    for first, end in itertools.pairwise(sorted({0, rows, *itertools.chain(*spans)})):
        terms = []
        for diagonal, offset, (start, stop) in zip(stored, offsets, spans, strict=True):
            if start <= first and end <= stop:
                window = tracer.graph.range(end - first, first + offset)
                terms.append(ex.hadamard(ex.sliced(diagonal, window), ex.sliced(x, window)))
        if not terms:
            raise Declined("some rows lie on no diagonal")
        while len(terms) > 1:
            terms[:2] = [ex.add(*terms[:2])]
        parts += terms
    tracer.passes += 2
    return tracer.result(ex.stack("vstack", parts), example)


def matmul(tracer: Tracer, left: Value, right: Value) -> Array:
    tracer.meet(left, right)
    if tracer.is_banded(left) and not tracer.converts_diagonals:
        assert isinstance(left, Known)
        return _banded(tracer, left, tracer.array(right))
    a, b = tracer.operand(left), tracer.operand(right)
    if not (isinstance(a, Array) and isinstance(b, Array) and a.ndim and b.ndim):
        raise Declined("no kernel takes a number here")
    example = tracer.example()
    dtype = example.dtype.name
    if not (a.is_sparse or b.is_sparse) and (
        max(a.ndim, b.ndim) > 1 or a.is_for_blas or b.is_for_blas
    ):
        node = lowering.matmul(*lowering.widened([a.node, b.node], dtype))
        reason = Preferred("a product of dense arrays goes to NumPy's BLAS")
        return tracer.replayed(tracer.result(node, example, is_for_blas=True), reason)
    a, b = (tracer.summed(tracer.array(operand), dtype) for operand in (a, b))
    if not (a.is_sparse and b.is_sparse):
        tracer.passes += 1
        node = lowering.matmul(*lowering.widened([a.node, b.node], dtype))
        return tracer.result(tracer.product_of(node, a, b), example)
    is_blocked = getattr(example, "format", "") == "bsr"
    if is_blocked and (
        b.format != "bsr" or a.block[1] != b.block[0] or a.drops_zeros or b.drops_zeros
    ):
        raise Declined("no kernel multiplies such blocks")
    node = tracer.product_of(_of_sparse(tracer, a, b, dtype), a, b)
    drops_zeros = sp.issparse(example) and not is_blocked
    return tracer.result(node, example, (a.block[0], b.block[1]), drops_zeros=drops_zeros)


def star(tracer: Tracer, left: Value, right: Value) -> Array:
    """A matrix product for the matrix classes, where a sparse operand's class decides."""
    tracer.meet(left, right)
    operands = tracer.operand(left), tracer.operand(right)
    arrays = [operand for operand in operands if isinstance(operand, Array)]
    deciding = [array for array in arrays if array.is_sparse][:1] or arrays
    if not any(map(is_number, operands)) and any(array.is_matrix_class for array in deciding):
        if not deciding[0].is_sparse and any(array.ndim == 1 for array in arrays):
            raise Declined("no kernel takes a vector for a matrix")
        return matmul(tracer, left, right)
    if any(map(is_sparse, operands)):
        return entries.multiply(tracer, left, right)
    return dense.elementwise(tracer, np.multiply, left, right)


def matrix_power(tracer: Tracer, matrix: Array, exponent: Value) -> Array:
    count = tracer.constant(exponent)
    if not matrix.is_sparse or matrix.format in ("bsr", "dia") or count not in (2, 3):
        raise Declined("kernels take a sparse matrix only to the power 2 or 3")
    example, power = tracer.example(), tracer.summed(matrix)
    for _ in range(int(count) - 1):
        node = tracer.product_of(ex.product(matrix.node, power.node), matrix, power)
        power = tracer.result(node, example, drops_zeros=True)
    return power


def dot(tracer: Tracer, a: Value, b: Value) -> Array:
    """NumPy's function, which does not know sparse arrays."""
    dense.dense_operands(tracer, [a, b])
    return matmul(tracer, a, b)


def vdot(tracer: Tracer, a: Value, b: Value, /) -> Array:
    operands = dense.dense_operands(tracer, [tracer.array(a), tracer.array(b)])
    example = tracer.example()
    tracer.passes += 1
    return tracer.result(ex.dot(*tracer.nodes(operands, example.dtype.name)), example)


def outer(tracer: Tracer, a: Value, b: Value) -> Array:
    left, right = tracer.array(a), tracer.array(b)
    if left.ndim != 1 or right.ndim != 1:
        raise Declined("kernels take the outer product of vectors only")
    example = tracer.example()
    x, y = tracer.nodes(dense.dense_operands(tracer, [left, right]), example.dtype.name)
    nodes = lowering.broadcast([lowering.reshaped(x, (*x.shape, 1)), y], tracer.range)
    return tracer.replayed(tracer.result(ex.hadamard(*nodes), example, is_for_blas=True))


def einsum(tracer: Tracer, subscripts: Value, *values: Value) -> Array:
    """SparDial's own, which takes sparse arrays."""
    operands = [tracer.operand(value) for value in values]
    arrays = [tracer.summed(tracer.array(a)) for a in operands if not is_number(a)]
    if any(array.is_sparse for array in arrays) and not tracer.is_direct:
        for array in arrays:
            tracer.with_scipys_zeros(array)
    dtype = np.result_type(*(a.dtype if isinstance(a, Array) else a.value for a in operands))
    node = ex.einsum(tracer.constant(subscripts), *tracer.nodes(operands, dtype.name))
    example = small_ones(node.shape, dtype)[()]
    if node.sparse:
        first = next(array for array in arrays if array.is_sparse)
        format = "coo" if example.ndim != 2 else "csc" if first.format == "csc" else "csr"
        kind = "matrix" if example.ndim == 2 and first.is_matrix_class else "array"
        example = getattr(sp, f"{format}_{kind}")(example)
    tracer.passes += 2
    return tracer.result(node, example)


def dense_einsum(tracer: Tracer, subscripts: Value, *values: Value) -> Array:
    """NumPy's."""
    operands = dense.dense_operands(tracer, [tracer.array(value) for value in values])
    inputs, arrow, output = tracer.constant(subscripts).replace(" ", "").partition("->")
    first, *others = inputs.split(",")
    if not arrow or {*others} != {first} or len({*first}) != len(first) or output != first[:-1]:
        raise Declined("kernels take only sums of products along the last axis")
    example = tracer.example()
    tracer.passes += 2
    return tracer.result(
        ex.einsum(f"{inputs}->{output}", *tracer.nodes(operands, example.dtype.name)), example
    )


def _stores_no_zero(result: Any) -> bool:
    return not result[-1]


def top_k(tracer: Tracer, A: Value, k: Value) -> Array:
    tracer.converts_diagonals = True
    matrix = tracer.operand(A)
    if not isinstance(matrix, Array) or matrix.ndim != 2:
        raise TypeError("top_k: it takes a matrix")
    tracer.rely_on_order(matrix)
    node = ex.row_top_k(matrix.node, tracer.range(tracer.size(k)))
    kind = sp.csr_matrix if matrix.is_matrix_class else sp.csr_array
    result = tracer.result(node, kind(matrix.example))
    if matrix.drops_zeros:
        # A sum that has cancelled is no entry, and must not take the place of a negative one.
        result.drops_zeros, result.is_right = True, _stores_no_zero
    return result
