"""Adds consecutive operations of a block to one graph. The rules are written with this.

An operation happens twice. On small examples, SciPy or NumPy decides the result's class, format
and dtype, or refuses. On nodes, it is added to the graph.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from .. import expression as ex
from .._core import Node
from .._operands import example_of, is_ordered, shares_memory, source_of
from . import lowering
from .operation import Run
from .parameters import Parameters
from .values import (
    Array,
    Declined,
    Items,
    Known,
    Method,
    NeedsValue,
    Preferred,
    Value,
    needed_for,
)


class Tracer(Parameters):
    def __init__(self, run: Run, is_direct: bool) -> None:
        super().__init__(is_direct)
        self.run = run
        self.values: dict[int, Value] = {}
        self.position = 0
        self.inputs: list[Value] = []
        #: How often NumPy would go over a dense array.
        self.passes = 0
        self.sparse_products = 0
        #: Products in which a zero that SciPy has dropped may have met a NaN or an infinity.
        self.suspects: set[Node] = set()
        #: Results whose indices may be in error, which has to show even if nothing reads them.
        self.checked: list[Array] = []
        self._orders: dict[Array, bool] = {}

    # Repeats, order and stored zeros

    def _is_ordered(self, source: Array) -> bool:
        assert source.known
        if source not in self._orders:
            self._orders[source] = is_ordered(source.known.value)
        return self._orders[source]

    def unordered_sources(self, array: Array) -> list[Array]:
        return [] if self.is_direct else [a for a in array.sources if not self._is_ordered(a)]

    def rely_on_order(self, array: Array) -> None:
        """For an operation that sees repeated entries apart, or that makes SciPy sort in place."""
        for source in self.unordered_sources(array):
            self.decide(is_ordered, source.known)
            raise Declined("the indices are unsorted or repeat")
        for parameter in self.parameters:
            parameter.relies_on_order |= parameter.array in array.sources and not self.is_direct

    def summed(self, array: Array, dtype: Any = None) -> Array:
        """For an operation that is linear in the array, and blind to its stored zeros. The kernels
        sum repeats in the array's own dtype, and SciPy in that of the result, if it is given."""
        if narrow := [source.dtype for source in array.sources if source.dtype.kind not in "fc"]:
            if dtype is None or any(own != dtype for own in narrow) or self._written():
                self.rely_on_order(array)
            else:
                self.fallible()
        return array

    def with_scipys_zeros(self, array: Array) -> Node:
        if array.drops_zeros and array.diagonal is None:
            raise NeedsValue("the stored entries have to be known")
        return ex.prune(array.node) if array.drops_zeros else array.node

    def product_of(self, node: Node, *factors: Array) -> Node:
        """The segment will look for NaNs in what comes from the product, and then ask SciPy."""
        # SciPy's product of a dia matrix and a dense array does not skip zeros either.
        droppers = [a for a in factors if a.drops_zeros and (node.sparse or a.format != "dia")]
        if droppers and np.dtype(node.dtype).kind in "fc" and not self.is_direct:
            self.fallible()
            self.suspects.add(node)
        return node

    def is_suspect(self, node: Node) -> bool:
        return bool(self.suspects and self.suspects.intersection(self.graph.ancestors([node])))

    def require_settled(self, node: Node) -> Node:
        """For a value in which a NaN would no longer show."""
        if self.is_suspect(node):
            raise NeedsValue("a product has to be known")
        return node

    # Results

    def stand_in(self, value: Value, example: Any) -> None:
        self._stand_ins[value] = example

    def example_of(self, value: Value) -> Any:
        if value in self._stand_ins:
            stand_in = self._stand_ins[value]
            return self.example_of(stand_in) if isinstance(stand_in, Value) else stand_in
        if isinstance(value, Array):
            is_changed = self.operation.kind == "in_place" or "out" in self.operation.keywords
            return value.example.copy() if is_changed else value.example
        if isinstance(value, Method):
            return getattr(self.example_of(value.receiver), value.attribute)
        if isinstance(value, Items):
            items = map(self.example_of, value.items)
            return slice(*items) if value.kind is slice else value.kind(items)
        if isinstance(value, Known) and (parts := self.items(value)) is not None:
            return type(value.value)(map(self.example_of, parts))
        return self.constant(value)

    def example(self) -> Any:
        """The operation's result on examples. Inputs that are no operands become constants."""
        return self.operation.as_function({})(*map(self.example_of, self.inputs))

    def begin(self, position: int) -> list[Value]:
        self.position, self.operation = position, self.run.operations[position]
        self.inputs = [self.values[slot] for slot in self.operation.inputs]
        self._stand_ins, self.converts_diagonals = {}, False
        return self.inputs

    @property
    def result_name(self) -> str:
        return f"__v{self.operation.result}"

    def replayed(self, array: Array, reason: Declined | None = None) -> Array:
        """If the array outlives the segment, the operation itself makes it."""
        return replace(array, replay=(self.operation, self.inputs), reason=reason)

    def result(
        self, node: Node, example: Any, block: tuple[int, int] = (1, 1), **traits: Any
    ) -> Array:
        """Gives the node the example's rank, dtype and sparseness."""
        if not (isinstance(example, np.generic) or source_of(example)):
            raise Declined(f"no kernel gives a {type(example).__name__}")
        self._require_dtype(example.dtype)
        if example.dtype.kind not in "fc":
            self.require_settled(node)
        long = [extent for extent in node.shape if extent != 1]
        if len(long) != sum(side != 1 for side in example.shape):
            raise Declined("no kernel gives a result of that shape")
        node = lowering.reshaped(node, [1 if side == 1 else long.pop(0) for side in example.shape])
        node = lowering.converted(node, example.dtype.name)
        if node.sparse != sp.issparse(example):
            format = "dense" if node.sparse else "csr" if example.ndim == 2 else "coo"
            node = ex.stored(node, format)
        array = Array(self.result_name, node=node, example=example_of(example), **traits)
        array.block = block if array.format == "bsr" else (1, 1)
        if array.format == "dia" and array.diagonal is not None:
            return self.replayed(array)
        if array.is_sparse and array.format not in ("csr", "csc", "coo", "bsr"):
            raise Declined(f"no kernel writes the format {array.format}")
        if array.is_right or (array.is_sparse and not array.base):
            self.fallible()
        return array

    def checks_indices(self, result: Array) -> Array:
        self.checked.append(replace(result, name="__unread"))
        return result

    # Writes

    def live_values(self) -> list[Value]:
        """Those that an operation after this one may read."""
        after = self.position + 1
        return [value for slot, value in self.values.items() if self.run.is_read_from(slot, after)]

    def assign(self, target: Array, node: Node) -> None:
        """Changes an array in place."""
        node = lowering.converted(node, target.dtype.name)
        others = list(needed_for([value for value in self.live_values() if value is not target]))
        if target.known:
            self._write(target, node, [value for value in others if value is not target])
            return
        sharing = [target]
        while sharing[-1].base:
            sharing.append(sharing[-1].base)
        if sharing[-1].known or sharing[-1].replay or any(value in sharing for value in others):
            raise NeedsValue("another array shares its memory")
        target.node, target.replay, target.base, target.diagonal = node, None, None, None

    def _write(self, target: Array, node: Node, others: list[Any]) -> None:
        parameter = next(own for own in self.parameters if own.array is target)
        if target.dtype.kind not in "fc" or parameter.known is not target.known:
            # Integers might be the indices of a sparse operand.
            raise Preferred("NumPy changes such an array")
        if not self.decide("{}.flags.writeable", target.known):
            raise Declined("the array is read-only")
        memory = parameter.known.value
        held = [own.known.value for own in self.parameters if own.array not in (None, target)]
        if any(shares_memory(memory, other) for other in held):
            raise Preferred("another operand shares its memory")
        # Every other result is stored after the write, and so must not read the old elements.
        later = [a for a in others if isinstance(a, Array) and not a.known]
        is_replayed_late = any(a.replay and a.ndim and not a.base for a in later)
        read = self.graph.ancestors([a.node for a in later])
        if self.may_fail or is_replayed_late or target.node in read:
            raise NeedsValue("earlier operations have to come first")
        parameter.is_written = True
        target.node = self.graph.store(node, parameter.node)
