"""Tensors between PyTorch and the engine.

Between kernels a sparse tensor is a pattern and a dense tensor of values. PyTorch's autograd sees
only the values, so it needs no sparse operator of its own.
"""

import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.dlpack import to_dlpack

from .. import engine
from .. import expression as ex
from .._core import Node, StructureError
from ._private import stored_indices, stored_values, version
from ._types import LAYOUT_NAMES, TensorType, block_of, name_of

MAX_RANK = 8


class InvalidIndices(StructureError, RuntimeError, IndexError):
    """It is also what eager PyTorch raises, where that checks a sparse tensor's indices."""


def to_array(tensor: torch.Tensor) -> Any:
    """A DLPack capsule, for one use. A NumPy view would stop the tensor from being resized."""
    if tensor.is_conj() or tensor.is_neg():
        tensor = tensor.resolve_conj().resolve_neg()
    return to_dlpack(tensor)


def values_of(tensor: engine.Tensor, dtype: torch.dtype) -> torch.Tensor:
    values = torch.from_numpy(tensor.arrays()[-1])
    return values.view(dtype).detach() if dtype is torch.bfloat16 else values


def indices_of(tensor: engine.Tensor) -> list[torch.Tensor]:
    return [torch.from_numpy(array) for array in tensor.arrays()[:-1]]


class Pattern:
    """Sorted, unique indices that the engine has checked."""

    def __init__(self, tensor: engine.Tensor, borrowed: Sequence[torch.Tensor] = ()) -> None:
        self.tensor = tensor
        #: The user's arrays, if they are read in place. A backward pass saves them to see a change.
        self.borrowed = tuple(borrowed)

    @property
    def values_shape(self) -> tuple[int, ...]:
        return tuple(self.tensor.arrays()[-1].shape)

    def with_values(self, values: torch.Tensor) -> engine.Tensor:
        return self.tensor.with_values(to_array(values.contiguous()))


class Sparse:
    __slots__ = ("has_own_indices", "pattern", "tensor", "values")

    def __init__(
        self, pattern: Pattern, values: torch.Tensor, tensor: engine.Tensor | None = None
    ) -> None:
        self.pattern = pattern
        self.values = values
        #: The engine's view of the pattern and the values.
        self.tensor = pattern.with_values(values) if tensor is None else tensor
        #: A kernel's result has indices of its own, even where they equal an operand's.
        self.has_own_indices = tensor is not None


def padded(pattern: Node, value: Node) -> Node:
    """A sparse value whose entries lie within a pattern, with zeros for the rest of that."""
    return ex.add(value, ex.map(lambda _: 0, pattern))


def _keys(type: TensorType, indices: Sequence[torch.Tensor]) -> torch.Tensor:
    """A sort key for each stored entry or block."""
    if type.layout == "coo":
        keys = torch.zeros_like(indices[0])
        for extent, coordinates in zip(type.shape, indices, strict=True):
            keys = keys * extent + coordinates
        return keys
    offsets, inner = indices
    return torch.repeat_interleave(offsets.diff().long()) * max(type.shape) + inner


class Listing:
    """A user's arrays of indices, which may be in any order and have repeats."""

    def __init__(
        self, type: TensorType, indices: Sequence[torch.Tensor], values: torch.Tensor
    ) -> None:
        is_contiguous = all(array.is_contiguous() for array in indices)
        arrays = [to_array(array.detach().contiguous()) for array in (*indices, values)]
        try:
            if type.layout == "coo":
                given = engine.coordinates(type.shape, arrays[:-1], arrays[-1])
            else:
                given = engine.compressed(type.layout, type.shape, *arrays)
        except StructureError as error:
            raise InvalidIndices(str(error)) from None
        #: Where each of the user's values belongs in the pattern, unless they are in place.
        self.places = None if given.ordered else _keys(type, indices).unique(True, True)[1]
        if given.ordered and type.format == type.layout and is_contiguous:
            self.pattern = Pattern(given, [array.detach() for array in indices])
        else:
            index = name_of(type.index_dtype)
            self.pattern = Pattern(
                engine.convert(given, type.format, index=index, block=type.block)
            )

    def arrange(self, values: torch.Tensor) -> torch.Tensor:
        if values.shape[1:] == (1, 1):
            # The engine takes such blocks as plain entries.
            values = values.flatten()
        if self.places is None:
            return values
        return values.new_zeros(self.pattern.values_shape).index_add(0, self.places, values)


def index_arrays(tensor: torch.Tensor) -> Sequence[torch.Tensor]:
    """The coordinates of COO, one dimension at a time, or the offsets and the indices."""
    arrays = stored_indices(tensor)
    return arrays[0].unbind() if tensor.is_sparse else arrays


class Inspection:
    """What is remembered of a PyTorch sparse tensor, so that its indices are checked once."""

    def __init__(self, tensor: torch.Tensor, state: tuple[int, ...]) -> None:
        self.state = state
        self.values = stored_values(tensor).detach()
        indices = index_arrays(tensor)
        block = block_of(self.values.shape)
        layout = LAYOUT_NAMES[tensor.layout]
        self.type = TensorType(tuple(tensor.shape), tensor.dtype, layout, indices[0].dtype, block)
        self.kind = self.type.with_small_extents()
        self.listing = Listing(self.type, indices, self.values)
        # The user may write to the values at any time, so only a view of them can be kept.
        is_view = self.listing.places is None and self.values.is_contiguous()
        is_view = is_view and not (self.values.is_conj() or self.values.is_neg())
        self._view = self._arranged() if is_view else None
        # A write to the array that a tensor was built from leaves its version as it is.
        converted = () if self.listing.pattern.borrowed else indices
        views = [engine.dense(to_array(array.detach())).arrays()[0] for array in converted]
        self._copies = [(view, view.copy()) for view in views]

    def has_same_indices(self) -> bool:
        return not self._copies or all(np.array_equal(*pair) for pair in self._copies)

    def _arranged(self) -> Sparse:
        return Sparse(self.listing.pattern, self.listing.arrange(self.values))

    def sparse(self) -> Sparse:
        return self._view or self._arranged()


_inspections: dict[int, Inspection] = {}


def inspect(tensor: torch.Tensor) -> Inspection | None:
    """None if the tensor has batch or dense dimensions, or more than the kernels take."""
    values = stored_values(tensor)
    # Assigning to `data` leaves the version as it is, but brings other values.
    state = version(tensor), values.data_ptr(), values.numel()
    known = _inspections.get(id(tensor))
    if known is not None and known.state == state and known.has_same_indices():
        return known
    if not 0 < tensor.sparse_dim() == tensor.dim() <= MAX_RANK:
        return None
    _inspections[id(tensor)] = inspection = Inspection(tensor, state)
    if known is None:
        weakref.finalize(tensor, _inspections.pop, id(tensor), None)
    return inspection
