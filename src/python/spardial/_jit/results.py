"""Turns a segment's arrays into the objects that SciPy would have returned."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import expression as ex
from .._core import Node
from .values import Array


def in_its_format(result: Array) -> Node:
    if not result.is_sparse:
        return result.node
    # The library's sparse vector is a list of indices, which SciPy's two kinds both hold.
    format = "coo" if result.ndim == 1 else result.format
    node = result.node
    # The matrix classes narrow their indices. If too many entries forbid that, SciPy takes over.
    index = "int32" if result.is_matrix_class and max(result.shape) < 2**31 else node.index
    own = node.type.format, node.type.index, node.type.block
    if node.is_operation("materialize") and own == (format, index, result.block):
        return node
    return ex.stored(node, format, index=index, block=result.block)


def sparse_maker(result: Array) -> Callable[..., Any]:
    """It takes what a Segment lists for the result. SciPy's own constructors take ten times as long
    as a small kernel, and may copy the indices."""
    kind, format, is_vector = type(result.example), result.format, result.ndim == 1
    has_unit_blocks = format == "bsr" and result.block == (1, 1)
    ordered = vars(result.example.copy())
    ordered.pop("_has_canonical_format", None)
    ordered.pop("_has_sorted_indices", None)
    # Without its flags, SciPy looks at the indices when it needs to know.
    unknown = ordered | ({"has_canonical_format": False} if format == "coo" else {})
    flags = (
        ["has_canonical_format"]
        if format == "coo"
        else ["_has_canonical_format", "_has_sorted_indices"]
    )
    ordered |= dict.fromkeys(flags, True)

    def make(
        arrays: tuple[Any, ...], shape: tuple[int, ...], is_sorted: bool, has_zero: bool
    ) -> Any:
        matrix: Any = object.__new__(kind)
        own = matrix.__dict__
        own.update(ordered if is_sorted else unknown, _shape=shape, data=arrays[-1])
        if format == "coo":
            own["coords"] = arrays[:-1]
        else:
            own["indices"] = indices = arrays[-2]
            own["indptr"] = np.array([0, indices.size], indices.dtype) if is_vector else arrays[0]
        if has_unit_blocks:
            own["data"] = arrays[-1].reshape(-1, 1, 1)
        if has_zero:
            matrix.eliminate_zeros()
        return matrix

    return make
