"""The graph of one trace. Its arguments are the function's, then the arrays that it captured."""

import zlib
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._core import Node
from ._operands import readable, source_of


def _checksums(value: Any) -> list[int]:
    if source_of(value) == "tensor":
        return []
    arrays = _core.read(value, source_of(value), False).arrays()
    return [zlib.crc32(np.ascontiguousarray(array).data) for array in arrays]


class _Captured(NamedTuple):
    #: The object is held so that no other takes its id.
    original: Any
    argument: Node
    array: Any
    checksums: list[int]


class Recording:
    def __init__(self) -> None:
        self.graph = _core.Graph()
        self.objects: list[Any] = []
        self.arguments: list[Node] = []
        #: False if it reads a copy of a captured array, which a later call would find stale.
        self.is_reusable = True
        self._captured: dict[int, _Captured] = {}

    def add(self, value: Any) -> Node:
        self.objects.append(value)
        self.arguments.append(self.graph.argument(_core.read(value, source_of(value), False).type))
        return self.arguments[-1]

    def capture(self, value: Any) -> tuple[Node, Any]:
        """The argument that stands for an array from elsewhere, and the array that it reads."""
        if value is NotImplemented:
            raise TypeError(
                "spardial_jit: a method of a sparse array from an enclosing scope cannot take a "
                "traced value; pass the array as an argument"
            )
        if isinstance(value, list | tuple):
            value = np.asarray(value)
        if not source_of(value):
            raise TypeError(f"spardial_jit: a {type(value).__name__} cannot be an operand")
        if known := self._captured.get(id(value)):
            self._require_unchanged(known)
            return known.argument, known.array
        array = readable(value)
        self.is_reusable = self.is_reusable and array is value
        self._captured[id(value)] = _Captured(value, self.add(array), array, _checksums(array))
        return self.arguments[-1], array

    def finish(self) -> None:
        for known in self._captured.values():
            self._require_unchanged(known)

    @staticmethod
    def _require_unchanged(known: _Captured) -> None:
        """The kernels run after the function has, and would see only the last contents."""
        if _checksums(readable(known.original)) != known.checksums:
            raise TypeError(
                "spardial_jit: the function changes an array after using it with a traced value; "
                "make a new array instead"
            )
