"""Sparse tensors with batch or dense dimensions."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import torch

from ._call import Call
from ._lazy import thread, with_values
from ._messages import Leaf
from ._neighbour_sums import Neighbours
from ._private import stored_indices
from ._sparse import MAX_RANK, InvalidIndices
from ._trees import map_tensors
from ._types import FLOATS

if TYPE_CHECKING:
    from ._scope import Scope


def _entries(tensor: torch.Tensor) -> tuple[list[torch.Tensor], torch.Tensor]:
    """The coordinates in the batch and sparse dimensions, and a row of values for each entry."""
    if tensor.is_sparse:
        tensor = tensor.coalesce()
        return list(tensor.indices()), tensor.values()
    offsets, inner = stored_indices(tensor)
    batch, count = inner.shape[:-1], inner.shape[-1]
    lengths = offsets.diff()
    if (lengths < 0).any() or (lengths.sum(-1) != count).any():
        raise InvalidIndices(f"the offsets of a {tensor.layout} tensor do not cover its entries")
    segments = torch.repeat_interleave(lengths.flatten().long())
    *batches, outer = torch.unravel_index(segments, lengths.shape)
    is_by_rows = tensor.layout in (torch.sparse_csr, torch.sparse_bsr)
    pair = [outer, inner.flatten().long()][:: 1 if is_by_rows else -1]
    values = tensor.values().flatten(0, len(batch))
    if tensor.layout in (torch.sparse_bsr, torch.sparse_bsc):
        batches, pair = _spread(batches, values.shape[1:3])[0], _in_blocks(pair, values.shape[1:3])
        values = values.flatten(0, 2)
    return [*batches, *pair], values


def _spread(
    coordinates: list[torch.Tensor], shape: torch.Size
) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
    """The coordinates for each element of the entries' dense parts, and those within the parts."""
    size, count = shape.numel(), len(coordinates[0]) if coordinates else 0
    within = torch.unravel_index(torch.arange(size), shape) if shape else ()
    return [x.repeat_interleave(size) for x in coordinates], [x.repeat(count) for x in within]


def _in_blocks(pair: list[torch.Tensor], block: torch.Size) -> list[torch.Tensor]:
    return [x * side + within for x, within, side in zip(*_spread(pair, block), block, strict=True)]


def _has_other_dimensions(tensor: torch.Tensor) -> bool:
    return tensor.layout is not torch.strided and tensor.sparse_dim() != tensor.dim()


def _product(scope: Scope, matrices: torch.Tensor, dense: torch.Tensor) -> Any:
    """A batch of products is one, with the matrices along a diagonal."""
    *batch, height, depth = matrices.shape
    if dense.dim() < 2 or dense.shape[:-1] not in ((depth,), (*batch, depth)):
        return NotImplemented
    (*batches, rows, columns), values = _entries(matrices)
    number = torch.zeros_like(rows)
    for coordinates, extent in zip(batches, batch, strict=True):
        number = number * extent + coordinates
    if len(rows) and not all(
        0 <= x.min() <= x.max() < n for x, n in ((rows, height), (columns, depth))
    ):
        raise InvalidIndices(f"an index of a {matrices.layout} tensor is out of range")
    features, count = dense.flatten(0, -2), math.prod(batch) * height
    targets = scope.ends.find(number * height + rows, count)
    sources = scope.ends.find(columns + number * depth * (dense.dim() > 2), len(features))
    if targets is None or sources is None:
        return NotImplemented
    gathered = Leaf(features, sources, False, dense.shape[-1:])
    result = Neighbours(gathered, targets, count, Leaf(values, None, False, (1,))).sum()
    result = result.view(*batch, height, -1)
    if thread.log:
        thread.log.step(result, "kernel[matmul]", (matrices, dense))
    return result


def take(scope: Scope, call: Call) -> Any:
    args, kwargs = with_values((call.args, call.kwargs))
    if call.in_place:
        return NotImplemented
    if call.name in ("matmul", "bmm") and len(args) == len(call.tensors) == 2:
        left, right = args
        is_batch = _has_other_dimensions(left) and left.dense_dim() == 0
        is_batch = is_batch and (call.name == "matmul" or left.dim() == right.dim() == 3)
        if is_batch and right.layout is torch.strided and right.numel() > 0:
            if left.dtype is right.dtype in FLOATS:
                if (result := _product(scope, left, right)) is not NotImplemented:
                    return result
    sparse = [x for x in with_values(call.tensors) if x.layout is not torch.strided]
    fits_kernels = all(x.sparse_dim() > 0 and x.dim() <= MAX_RANK for x in sparse)
    # PyTorch's sums and products of two such compressed tensors are malformed.
    is_garbled = len(sparse) > 1 and all(not x.is_sparse for x in sparse)
    if not (is_garbled and fits_kernels and call.name in ("add", "sub", "mul")):
        try:
            return call.function(*args, **kwargs)
        except RuntimeError:
            if not fits_kernels:
                raise

    def as_coordinates(tensor: torch.Tensor) -> torch.Tensor:
        """Every operator with a kernel takes COO of any rank."""
        if not _has_other_dimensions(tensor):
            return tensor
        coordinates, values = _entries(tensor)
        indices = torch.stack([x for own in _spread(coordinates, values.shape[1:]) for x in own])
        return torch.sparse_coo_tensor(
            indices, values.flatten(), tensor.shape, check_invariants=True
        )

    args, kwargs = map_tensors(as_coordinates, (args, kwargs))
    return scope.call(call.function, *args, **kwargs)
