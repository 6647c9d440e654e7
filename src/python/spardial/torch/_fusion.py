"""Pending operators on sparse tensors, and which of them share a Region.

Beside those operators, a Region takes two kinds of dense ones: cheap functions of its own results,
and whatever is only read at the entries of a sparse tensor. The C++ planner cuts it into kernels.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import torch

from ._conversion import from_torch, to_torch
from ._lazy import Operand, Pending, forced, thread
from ._region import Region
from ._sparse import Inspection, Sparse
from ._types import LAYOUTS, TensorType
from ._values import Input, Pointwise, Transposed, Value

# This bounds the size of a region's tree, and the depth of every recursion over it.
MAX_OPERATORS = 24
_RETRY_PERIOD = 32


def _read_elementwise(value: Value, kind: type[Value]) -> Iterator[int]:
    """The operands that a value reads only at the element that it is computing."""
    if isinstance(value, Input):
        yield value.source
    elif value.is_elementwise and isinstance(value, kind):
        for operand in value.operands:
            if operand.type.shape == value.type.shape:
                yield from _read_elementwise(operand, kind)


class Operation:
    """An operator with all its arguments, for tensors of given types."""

    def __init__(
        self,
        name: str,
        formula: Value,
        types: Sequence[TensorType],
        replay: Callable[..., torch.Tensor],
        structure: object,
    ) -> None:
        self.name, self.types, self.replay = name, types, replay
        #: The sources of its inputs count the tensors among the arguments.
        self.formula, self.type = formula, formula.type
        #: It is equal for operations that differ only in extents above 1.
        self.structure = structure
        self.has_sparse_operand = any(type.sparse for type in types)
        self.is_dense = not (self.type.sparse or self.has_sparse_operand)
        self.is_transpose = isinstance(formula, Transposed) and isinstance(
            formula.operands[0], Input
        )
        self.is_linear = formula.is_linear
        self.elementwise = set(_read_elementwise(formula, Value))
        self.pointwise = set(_read_elementwise(formula, Pointwise))
        #: How often in a row it has waited, or would have, and no later kernel has read it.
        self.vain_waits = 0

    def should_wait(self) -> bool:
        """Where waiting has gained nothing, it is tried again only now and then."""
        self.vain_waits += 1
        return self.is_dense or self.is_transpose or self.vain_waits % _RETRY_PERIOD < 3


#: An operation, and for each operand its tree, or None where that is an input of the region.
Tree: TypeAlias = tuple[Any, ...]


def _formula(tree: Tree, numbers: Iterator[int]) -> Value:
    operation, *operands = tree
    values = [
        _formula(operand, numbers) if operand else Input(type, (), next(numbers))
        for operand, type in zip(operands, operation.types, strict=True)
    ]
    return operation.formula.substitute(lambda value: values[value.source])


def _replay(tree: Tree, numbers: Iterator[int], tensors: dict[int, torch.Tensor]) -> torch.Tensor:
    def input(type: TensorType) -> torch.Tensor:
        tensor = tensors.get(next(numbers))
        return torch.zeros(type.shape, dtype=type.dtype) if tensor is None else tensor

    operation, *operands = tree
    pairs = zip(operands, operation.types, strict=True)
    return operation.replay(
        *[_replay(x, numbers, tensors) if x else input(type) for x, type in pairs]
    )


def _structure(tree: Tree | None) -> object:
    return tree and (tree[0].structure, *map(_structure, tree[1:]))


def _names(tree: Tree | None) -> list[str]:
    return [*(name for own in tree[1:] for name in _names(own)), tree[0].name] if tree else []


@functools.lru_cache(maxsize=1024)
def _region(tree: Tree) -> Region:
    return Region(
        _formula(tree, itertools.count()),
        _structure(tree),
        lambda tensors: _replay(tree, itertools.count(), tensors),
    )


def run_tree(tree: Tree, inputs: Sequence[Any], inspected: dict[int, Inspection]) -> Any:
    """Gives a dense tensor, or the pattern and values of a sparse one."""
    region, operands = _region(tree), []
    for source in region.sources:
        operand = inputs[source]
        if isinstance(operand, Typed) and operand.type.sparse and operand.value is None:
            operand = operand.parts()
        operand = forced(operand)
        if isinstance(operand, torch.Tensor) and operand.layout is not torch.strided:
            operand = from_torch(operand, inspected)
        operands.append(operand)
    return region(*operands)


def _run_alone(operation: Operation, *operands: torch.Tensor) -> torch.Tensor:
    result = run_tree((operation, *[None] * len(operands)), operands, {})
    return to_torch(result, operation.type) if operation.type.sparse else result


def log_tree(result: Any, tree: Tree, inputs: Sequence[Any]) -> None:
    thread.log.step(result, f"kernel[{', '.join(_names(tree))}]", inputs)


class Typed(Pending):
    """A sparse value stays a pattern and values for as long as only kernels read it."""

    def __init__(
        self,
        name: str,
        type: TensorType,
        replay: Callable[..., torch.Tensor],
        operands: Sequence[Operand],
        parts: Sparse | None = None,
    ) -> None:
        super().__init__(name, type.shape, type.dtype, replay, operands)
        self.type, self.layout, self._parts = type, LAYOUTS[type.layout], parts

    def parts(self) -> Sparse:
        assert self._parts is not None
        return self._parts

    def reads(self) -> Sequence[Operand]:
        return (*self.operands, *(self._parts.pattern.borrowed if self._parts else ()))

    def release(self) -> None:
        super().release()
        self._parts = None

    def compute(self) -> torch.Tensor:
        return to_torch(self.parts(), self.type)


class Fused(Typed):
    def __init__(
        self, operation: Operation, operands: Sequence[Operand], inspected: dict[int, Inspection]
    ) -> None:
        super().__init__(operation.name, operation.type, operation.replay, operands)
        self.operation, self._inspected = operation, inspected
        self.is_view = operation.is_transpose
        self._users = 0
        waiting = [x for x in operands if isinstance(x, Fused) and x.is_waiting]
        if sum([x.size for x in waiting]) >= MAX_OPERATORS:
            for operand in waiting:
                operand.evaluate()
            waiting = []
        self.size: int = 1 + sum([x.size for x in waiting])
        #: Whether it is all dense, so that a sparse tensor can have it computed at its entries.
        self.is_sampleable: bool = operation.is_dense and all(x.is_sampleable for x in waiting)
        for operand in waiting:
            operand._users += 1
            operand.operation.vain_waits = 0

    @property
    def is_waiting(self) -> bool:
        return self.value is None and self._parts is None

    def _takes(self, operand: Fused, position: int, is_sampled: bool) -> bool:
        """Whether the operand is computed in the same region."""
        own, other = self.operation, operand.operation
        if not operand.is_waiting or operand.modes[0] != self.modes[0]:
            return False
        if operand.is_sampleable:
            return (is_sampled or own.type.sparse) and position in own.pointwise
        if other.is_transpose and not isinstance(operand.operands[0], Pending):
            return True
        if other.type.sparse and not other.has_sparse_operand:
            # The backward pass would search for the entries again.
            return False
        # A region is one node for autograd, so only its inputs and its result can be saved.
        if operand.is_held or operand._users > 1 or (operand.requires_grad and not other.is_linear):
            return False
        return other.type.sparse or position in own.elementwise

    def _tree(
        self, inputs: list[Operand], inspected: dict[int, Inspection], is_sampled: bool = False
    ) -> Tree:
        self.check_operands()
        inspected.update(self._inspected)
        trees: list[Tree | None] = []
        for position, operand in enumerate(self.operands):
            if isinstance(operand, Fused) and self._takes(operand, position, is_sampled):
                trees.append(operand._tree(inputs, inspected, operand.is_sampleable))
            else:
                trees.append(None)
                inputs.append(operand)
        return self.operation, *trees

    def _run(self) -> Any:
        inputs: list[Operand] = []
        inspected: dict[int, Inspection] = {}
        tree = self._tree(inputs, inspected)
        if self.operation.is_dense and not any(tree[1:]):
            return Pending.compute(self)
        result = run_tree(tree, inputs, inspected)
        if thread.log:
            log_tree(self, tree, inputs)
        return result

    def recompute(self) -> Callable[..., torch.Tensor]:
        operation = self.operation
        return self.replay if operation.is_dense else functools.partial(_run_alone, operation)

    def evaluate(self) -> None:
        """Runs its kernels now."""
        if self.type.sparse:
            self.parts()
        else:
            self.force()

    def parts(self) -> Sparse:
        if self._parts is None:
            self._parts = self.in_own_modes(self._run)
            self._inspected = {}
            if not self.is_view:
                self.operands = ()
        return super().parts()

    def release(self) -> None:
        super().release()
        self._inspected = {}

    def compute(self) -> torch.Tensor:
        if not self.type.sparse:
            return self._run()
        if self.is_view and not self.requires_grad:
            # PyTorch's transpose shares the memory, as the program may expect.
            return forced(self.operands[0]).detach().t()
        return super().compute()
