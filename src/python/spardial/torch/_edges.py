"""A graph's edges, as the kernels of message passing read them."""

from __future__ import annotations

import functools
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from .. import _core, engine
from .. import expression as ex
from ._ambient import PLAIN_CLASSES
from ._sparse import to_array

Indices: TypeAlias = NDArray[np.int32]

MAX_COUNT = 2**31 - 1
_MAX_REMEMBERED = 4


@functools.cache
def _transposer() -> engine.Executable:
    type = engine.Type("csr", "int32", (2, 3))
    transposer = engine.compile(lambda matrix: [ex.stored(matrix, "csc")], type)
    transposer.accept_any_extents()
    return transposer


class Ends:
    """One node for each edge. It is a copy, so no later write reaches a kernel."""

    def __init__(self, nodes: NDArray[Any], bound: int) -> None:
        self.nodes: Indices = nodes.astype(np.int32)
        self._given = nodes.tobytes()
        #: One more than the greatest node.
        self.bound = bound
        # Two Ends that referred to each other would wait for the garbage collector.
        self.identity = object()
        self.incidences: dict[object, engine.Tensor] = {}
        self._groups: dict[tuple[int, object], tuple[Indices, ...]] = {}

    def __len__(self) -> int:
        return len(self.nodes)

    def equals(self, nodes: NDArray[Any]) -> bool:
        is_alike = len(nodes) == len(self.nodes) and nodes.nbytes == len(self._given)
        return is_alike and self._given.startswith(nodes.data)

    def tensor(self) -> torch.Tensor:
        return torch.from_numpy(self.nodes).long()

    @functools.cached_property
    def counting(self) -> Indices:
        """0, 1, and so on up to the number of edges."""
        return np.arange(len(self) + 1, dtype=np.int32)

    def groups(self, rows: int, other: Ends | None) -> tuple[Indices, ...]:
        """The edges by their nodes here, in their own order: offsets, numbers and other ends."""
        if other is None:
            for (count, _), (offsets, edges, _) in self._groups.items():
                if count == rows:
                    return offsets, edges, edges
        key = rows, other and other.identity
        if key not in self._groups:
            # Transposing the matrix of edges by nodes is a counting sort.
            values = self.counting[:-1] if other is None else other.nodes
            matrix = engine.compressed("csr", (len(self), rows), self.counting, self.nodes, values)
            self._groups[key] = _transposer()(matrix)[0].arrays()
        return self._groups[key]

    def degrees(self, rows: int) -> torch.Tensor:
        return torch.from_numpy(np.diff(self.groups(rows, None)[0]))


def by_nodes(rows: int, ends: Ends, columns: int, other: Ends | None) -> engine.Tensor:
    """T(node, edge, other node). With no other ends, the third index is the edge again."""
    key = rows, columns, other and other.identity
    if key not in ends.incidences:
        shape = rows, len(ends), len(ends) if other is None else columns
        ends.incidences[key] = _core.incidence(shape, *ends.groups(rows, other))
    return ends.incidences[key]


def by_edges(rows: int, ends: Ends, columns: int, other: Ends) -> engine.Tensor:
    """T(edge, node, other node)."""
    return _core.incidence((len(ends), rows, columns), ends.counting, ends.nodes, other.nodes)


class KnownEnds:
    """The last few Ends of a forward pass. Its layers mostly build equal indices anew."""

    def __init__(self) -> None:
        self._known: list[Ends] = []

    def has_count(self, count: int) -> bool:
        return any(len(ends) == count for ends in self._known)

    def find(self, index: Any, extent: int) -> Ends | None:
        """None unless the index is a vector of nodes below the extent. PyTorch reports why not."""
        if not (
            isinstance(index, torch.Tensor)
            and index.dtype in (torch.int64, torch.int32)
            and index.layout is torch.strided
            and index.is_cpu
            and index.dim() == 1
            and 0 < index.shape[0] < MAX_COUNT
            and extent < MAX_COUNT
        ):
            return None
        if type(index) not in PLAIN_CLASSES:
            index = torch.empty(len(index), dtype=index.dtype, device="cpu").copy_(index)
        (nodes,) = engine.dense(to_array(index)).arrays()
        nodes = np.ascontiguousarray(nodes)
        for ends in self._known:
            if ends.equals(nodes):
                return ends if ends.bound <= extent else None
        # Without its sign, a negative index is too great.
        bound = int(nodes.view(f"u{nodes.itemsize}").max()) + 1
        if bound > extent:
            return None
        self._known = [Ends(nodes, bound), *self._known][:_MAX_REMEMBERED]
        return self._known[0]
