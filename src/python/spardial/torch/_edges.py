"""The ends of a graph's edges, as a forward pass meets them."""

from typing import Any

import numpy as np
import torch

from .._core import Ends, find_ends
from ._ambient import PLAIN_CLASSES
from ._sparse import to_array

_MAX_REMEMBERED = 4


def nodes_of(ends: Ends) -> torch.Tensor:
    return torch.from_numpy(ends.nodes()).long()


def degrees(ends: Ends, rows: int) -> torch.Tensor:
    return torch.from_numpy(ends.offsets(rows)).diff()


class KnownEnds:
    """The last few of a forward pass. Its layers mostly build equal indices anew."""

    def __init__(self) -> None:
        self._known: list[Ends] = []

    def has_count(self, count: int) -> bool:
        return any(len(ends) == count for ends in self._known)

    def find(self, index: Any, extent: int, rank: int = 1) -> Ends | None:
        """None unless the index is a vector of nodes below the extent, expanded to that rank.
        PyTorch then does the operator, or says what is wrong."""
        if not isinstance(index, torch.Tensor) or index.dtype not in (torch.int64, torch.int32):
            return None
        if index.dim() != rank or index.layout is not torch.strided or not index.is_cpu:
            return None
        if type(index) not in PLAIN_CLASSES:
            if rank > 1:
                return None
            index = torch.empty(index.shape, dtype=index.dtype, device="cpu").copy_(index)
        return self._find(to_array(index), extent)

    def with_loops(self, ends: Ends, nodes: int) -> Ends | None:
        return self._find(np.concatenate([ends.nodes(), np.arange(nodes, dtype=np.int32)]), nodes)

    def _find(self, array: Any, extent: int) -> Ends | None:
        ends = find_ends(array, extent, self._known)
        if ends is not None and ends not in self._known:
            self._known = [ends, *self._known][:_MAX_REMEMBERED]
        return ends
