"""What a slot holds while a segment is traced."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from .._core import Node
from .operation import Operation


class Declined(Exception):
    """The operation is not added to the segment."""

    #: Whether that is for want of a kernel, and not because NumPy or SciPy is the better choice.
    is_fallback = True


class Preferred(Declined):
    is_fallback = False


class NeedsValue(Preferred):
    """The segment has to end first. The operation may then start the next."""


@dataclass(eq=False)
class Known:
    """A real object, which the step has in a variable before its kernels run."""

    name: str
    value: Any
    is_constant: bool = False
    #: The parts of a tuple, list or slice that the same step has built.
    items: list[Value] | None = None


@dataclass(eq=False)
class Pending:
    """An object that exists only after the kernels have run."""

    name: str
    #: If set, the object is made by this operation on these inputs, and not by a kernel.
    replay: tuple[Operation, list[Value]] | None = None


@dataclass(eq=False)
class Items(Pending):
    """A tuple, list or slice with a pending part."""

    kind: type = tuple
    items: list[Value] = field(default_factory=list)


@dataclass(eq=False, kw_only=True)
class Method(Pending):
    receiver: Value
    attribute: str


@dataclass(eq=False, kw_only=True)
class Array(Pending):
    """A dense or sparse array, or one of NumPy's scalars, as a node of the graph."""

    node: Node
    #: It has the class, format and dtype, and extents of at most 2.
    example: Any
    block: tuple[int, int] = (1, 1)
    #: The real array, if this is an operand of the segment.
    known: Known | None = None
    #: The array whose memory it shares.
    base: Array | None = None
    #: The operands whose order of entries, and repeats, SciPy would have kept in it.
    sources: frozenset[Array] = frozenset()
    #: Whether SciPy would have left out the zeros that the node may store.
    drops_zeros: bool = False
    #: Whether it may list its entries in an operand's order.
    takes_any_order: bool = False
    #: The vector on its diagonal, if it has no other entries.
    diagonal: Node | None = None
    #: Whether it comes from a product of dense matrices. Only a sparse factor reads its node.
    is_for_blas: bool = False
    #: Asked about the kernel's result. If it is false, the segment is run again in SciPy.
    is_right: Callable[[Any], bool] | None = None
    #: Why it is replayed, if `explain` should tell.
    reason: Declined | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.node.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.node.dtype)

    @property
    def is_sparse(self) -> bool:
        return self.node.sparse

    @property
    def format(self) -> str:
        return str(self.example.format) if self.is_sparse else "dense"

    @property
    def is_matrix_class(self) -> bool:
        return isinstance(self.example, sp.spmatrix | np.matrix)


Value: TypeAlias = Known | Pending
#: A Known one is a number.
Operand: TypeAlias = Array | Known


def is_sparse(operand: Value) -> bool:
    return isinstance(operand, Array) and operand.is_sparse


def is_number(operand: Operand) -> bool:
    return isinstance(operand, Known) or operand.ndim == 0


def needed_for(values: list[Value]) -> Iterator[Pending]:
    """The pending values among these, and those that their replays read. Each comes once."""
    seen: set[Pending] = set()
    waiting = list(values)
    while waiting:
        value = waiting.pop()
        if isinstance(value, Pending) and value not in seen:
            seen.add(value)
            yield value
            waiting += value.replay[1] if value.replay else []
