"""Turns an executable's arrays into the objects that SciPy would have returned."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import expression as ex
from ._core import Node
from ._operands import with_arrays
from ._traced import Traced

#: Takes a result's arrays, and whether its indices are known to be sorted and unique.
Maker = Callable[[tuple[Any, ...], bool], Any]


def in_its_format(result: Traced) -> Node:
    if not result.is_sparse:
        return result.node
    # The library's sparse vector is a list of indices, which SciPy's two kinds both hold.
    return ex.stored(result.node, "coo" if result.ndim == 1 else result.format, block=result.block)


def _sparse_maker(result: Traced) -> Maker:
    if result.format == "bsr":
        empty = type(result.example)(result.shape, dtype=result.dtype, blocksize=result.block)
    else:
        empty = type(result.example)(result.shape, dtype=result.dtype)
    # The empty array is kept for its attributes, and needs no offsets.
    unknown = with_arrays(empty, (None, None, None))
    # Without these attributes, SciPy looks at the indices when it needs to know.
    vars(unknown).pop("_has_canonical_format", None)
    vars(unknown).pop("_has_sorted_indices", None)
    if result.format == "coo":
        unknown.has_canonical_format = False
    empty.has_canonical_format = True
    like = unknown, with_arrays(empty, (None, None, None))
    if result.format == "csr" and result.ndim == 1:
        return lambda own, is_sorted: with_arrays(
            like[is_sorted], (np.array([0, own[0].size], own[0].dtype), *own)
        )
    if result.format == "bsr" and result.block == (1, 1):
        return lambda own, is_sorted: with_arrays(
            like[is_sorted], (*own[:2], own[2].reshape(-1, 1, 1))
        )
    return lambda own, is_sorted: with_arrays(like[is_sorted], own)


def maker(result: Traced) -> Maker:
    if result.is_sparse:
        return _sparse_maker(result)
    if isinstance(result.example, np.matrix):
        return lambda own, _: own[0].view(np.matrix)
    if isinstance(result.example, np.ndarray):
        return lambda own, _: own[0]
    if isinstance(result.example, np.generic):
        return lambda own, _: own[0][()]
    return lambda own, _: own[0].item()
