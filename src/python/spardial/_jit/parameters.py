"""The arguments of a segment: real arrays, numbers and ranges, as leaves of its graph."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from .. import _core
from .. import expression as ex
from .._core import Node
from .._operands import example_of, is_readable, readable, shares_memory, source_of
from . import lowering
from .prologue import Prologue
from .values import (
    Array,
    Declined,
    Known,
    NeedsValue,
    Operand,
    Preferred,
    Value,
)

NUMBERS = {bool, int, float, complex, *(np.dtype(code).type for code in "?bhilqBHILQefdFD")}


@dataclass
class Parameter:
    """An argument of the segment's executable."""

    known: Known
    source: str
    node: Node
    #: The array that it stands for, unless it is a number or a range.
    array: Array | None = None
    relies_on_order: bool = False
    is_written: bool = False


class Parameters(Prologue):
    """With `is_direct`, the operations are the library's own, and need not mimic SciPy's."""

    def __init__(self, is_direct: bool) -> None:
        super().__init__()
        self.is_direct = is_direct
        self.graph = _core.Graph()
        self.parameters: list[Parameter] = []
        #: Whether the kernels might refuse their operands. They must then have written nothing.
        self.may_fail = False
        self.may_warn = False
        self.pins_extents = False
        #: Whether the operation may take a dia matrix as CSR.
        self.converts_diagonals = False
        self.remarks: list[str] = []
        self._arrays: dict[int, Array] = {}
        #: For an extent, the expression that gives it.
        self._extents: dict[int, tuple[str, Known]] = {}
        self._computed_extents: set[int] = set()
        self._nodes: dict[str, Node] = {}
        #: What takes an input's place when the operation is tried on examples.
        self._stand_ins: dict[Value, Any] = {}

    def _written(self) -> list[Any]:
        return [parameter.known.value for parameter in self.parameters if parameter.is_written]

    def require_no_writes(self) -> None:
        if self._written():
            raise NeedsValue("it has to follow a write")

    def fallible(self) -> None:
        self.require_no_writes()
        self.may_fail = True

    def operand(self, value: Value) -> Operand:
        if isinstance(value, Array):
            if value.is_right:
                raise NeedsValue("an operand has to be known")
            return value
        if not isinstance(value, Known):
            raise Declined("no kernel takes a list or a tuple here")
        if self.guard_type(value) in NUMBERS:
            self._stand_ins[value] = value.value
            return value
        if array := self._arrays.get(id(value.value)):
            assert array.known
            self.guard("{} is {}", value, array.known)
        else:
            array = self._arrays[id(value.value)] = self._add_array(value)
        self._stand_ins[value] = array
        return array

    def array(self, value: Value) -> Array:
        """An operand that is no number, and whose node may be read."""
        operand = self.operand(value)
        if not isinstance(operand, Array) or operand.ndim == 0:
            raise Declined("no kernel takes a number here")
        if operand.is_for_blas:
            raise NeedsValue("a dense product has to be known")
        return operand

    def _require_dtype(self, dtype: np.dtype[Any]) -> None:
        # NumPy rounds a half after each operation, and the kernels only when they store it.
        if not self.is_direct and (
            dtype.char in "egG" or dtype.kind not in "biufc" or not dtype.isnative
        ):
            raise Declined(f"no kernel computes in {dtype}")

    def _add_array(self, known: Known) -> Array:
        value = known.value
        if not source_of(value):
            raise Declined(f"no kernel takes a {type(value).__name__}")
        self._require_dtype(value.dtype)
        if not self.is_direct and (0 in value.shape or value.ndim == 0):
            raise Preferred("the array is empty or has no dimensions")
        if any(shares_memory(written, value) for written in self._written()):
            raise NeedsValue("it reads what has just been written")
        if sp.issparse(value) and value.format == "dia":
            return self._add_diagonals(known)
        own = known if is_readable(value) else self.derive("{}({})", readable, known)
        node = self.graph.argument(_core.read(own.value, source_of(value), False).type)
        array = Array(known.name, node=node, example=example_of(value), known=known)
        array.block = node.type.block
        array.sources = frozenset([array] if sp.issparse(value) else [])
        self.parameters.append(Parameter(own, source_of(value), node, array))
        for dimension, extent in enumerate(node.shape):
            self._note_extent(extent, f"{{}}.shape[{dimension}]", known)
        return array

    def is_banded(self, value: Value) -> bool:
        """Whether it is a real dia matrix with more than its main diagonal."""
        if not isinstance(value, Known) or source_of(value.value) != "dia":
            return False
        self.guard_type(value)
        return not self.decide(_is_main_diagonal, value)

    def meet(self, *values: Value) -> None:
        """Beside a matrix in another format, SciPy converts a dia matrix too."""
        examples = [
            a.value if isinstance(a, Known) else getattr(a, "example", None) for a in values
        ]
        self.converts_diagonals = any(source_of(a) not in ("", "dense", "dia") for a in examples)

    def _add_diagonals(self, known: Known) -> Array:
        traits = {"example": example_of(known.value), "known": known}
        if not self.is_banded(known):
            vector = self.array(self.derive("{}.data[0]", known)).node
            node = ex.diagonal_matrix(vector)
            return Array(known.name, node=node, diagonal=vector, drops_zeros=True, **traits)
        if not self.converts_diagonals:
            raise Preferred("SciPy works on the diagonals as dense arrays")
        self.require_no_writes()
        self.remarks.append("SciPy converts a dia matrix to CSR for the kernels")
        return Array(known.name, node=self.array(self.derive("{}.tocsr()", known)).node, **traits)

    def number(self, operand: Operand, dtype: str) -> Node:
        """A real number stays real, so that it cannot turn a complex infinity into a NaN."""
        if isinstance(operand, Array):
            own = dtype if operand.dtype.kind == "c" else lowering.real_dtype(dtype)
            return lowering.converted(operand.node, own)
        own = dtype if np.iscomplexobj(operand.value) else lowering.real_dtype(dtype)
        kind = np.dtype(own).type
        if operand.is_constant:
            return ex.number(self.graph, kind(operand.value))
        if type(operand.value) is not kind and (type(operand.value), own) != (float, "float64"):
            operand = self.derive("{}({})", kind, operand)
        if operand.name not in self._nodes:
            self._nodes[operand.name] = node = self.graph.argument(_core.Type("dense", own, ()))
            self.parameters.append(Parameter(operand, "dense", node))
        return self._nodes[operand.name]

    def nodes(self, operands: Sequence[Operand], dtype: str) -> list[Node]:
        """Nodes that the library's promotion takes to `dtype`, as NumPy's does."""
        self.may_warn = True
        return lowering.widened(
            [
                a.node if isinstance(a, Array) and a.ndim else self.number(a, dtype)
                for a in operands
            ],
            dtype,
        )

    # Extents. The segment guards which of them are equal, and otherwise takes any.

    def _note_extent(self, extent: int, template: str, known: Known) -> None:
        self._extents.setdefault(extent, (template, known))

    def computes_extents(self, node: Node) -> Node:
        self.fallible()
        self._computed_extents.update(node.shape)
        return node

    def extent(self, extent: int) -> Known:
        if extent > 1 and extent in self._extents and extent not in self._computed_extents:
            return self.derive(*self._extents[extent])
        self.pins_extents |= extent > 1
        return self.bind(extent)

    def range_of(self, known: Known) -> Node:
        """A `range` with a step of 1, whose length is one more of the segment's extents."""
        if known.name not in self._nodes:
            span = known.value
            self._nodes[known.name] = node = self.graph.range(len(span), span.start, True)
            self.parameters.append(Parameter(known, "range", node))
            self._note_extent(len(span), "{}.__len__()", known)
        return self._nodes[known.name]

    def range(self, extent: int) -> Node:
        known = self.extent(extent)
        if known.is_constant:
            return self.graph.range(extent)
        return self.range_of(self.derive("{}({})", range, known))

    def size(self, value: Value) -> int:
        """A positive integer that serves as an extent."""
        if not isinstance(value, Known):
            raise NeedsValue("an extent has to be known")
        if not issubclass(self.guard_type(value), int | np.integer) or not self.decide(
            "{} > 0", value
        ):
            raise Declined("an extent is no positive integer")
        self._stand_ins[value] = min(value.value, 2)
        return self.range_of(self.derive("{}({})", range, value)).shape[0]


def _is_main_diagonal(matrix: Any) -> bool:
    rows, cols = matrix.shape
    return bool(rows == cols and matrix.data.shape == (1, rows) and matrix.offsets[0] == 0)
