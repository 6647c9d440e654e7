"""Sums of the features of each node's neighbours, which take in the steps that follow them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

from .._core import Ends
from ._ambient import are_plain
from ._call import Call
from ._lazy import Operand, Pending, bypassing, pending_of, thread, value_of
from ._messages import Leaf, aggregate
from ._types import name_of

if TYPE_CHECKING:
    from ._scope import Scope


class Neighbours(NamedTuple):
    #: A matrix, gathered by the edges' sources.
    features: Leaf
    targets: Ends
    rows: int
    #: A factor for each target, or for each edge.
    factors: Leaf | None = None

    def sum(self) -> torch.Tensor:
        formula: Any = "input", self.features
        if self.factors is not None:
            formula = "mul", ("input", self.factors), formula
        return aggregate(formula, (len(self.targets), *self.features.row), self.targets, self.rows)


class NeighbourSum(Pending):
    bypasses = True

    def __init__(
        self, call: Call, neighbours: Neighbours, replay: Any, operands: list[Operand], names: Any
    ) -> None:
        features = neighbours.features
        shape = neighbours.rows, *features.row
        super().__init__(call.name, shape, features.tensor.dtype, replay, operands)
        self.neighbours, self.names = neighbours, (*names, call.name)

    def reads(self) -> list[Operand]:
        return [self.neighbours.features.tensor]

    def release(self) -> None:
        super().release()
        del self.neighbours

    def compute(self) -> torch.Tensor:
        result = self.neighbours.sum()
        if thread.log:
            thread.log.step(self, f"kernel[{', '.join(self.names)}]", self.reads())
        return result


def _pending_sum(scope: Scope, tensor: Any) -> NeighbourSum | None:
    pending = pending_of(tensor)
    if not (isinstance(pending, NeighbourSum) and pending.is_in_own_modes()):
        return None
    return pending if scope.may_defer(True) else None


def _div(scope: Scope, call: Call, input: Any, other: Any) -> Any:
    """A mean is a sum over each node's count of edges."""
    pending = _pending_sum(scope, input)
    if pending is None or pending.neighbours.factors is not None or call.in_place:
        return NotImplemented
    if not are_plain(other) or other.dtype is not pending.dtype or other.requires_grad:
        return NotImplemented
    is_expanded = other.shape == pending.shape and other.stride(1) == 0
    if not (is_expanded or other.shape == (pending.shape[0], 1)):
        return NotImplemented
    counts = other.select(1, 0)
    if not counts.min() >= 1:
        return NotImplemented
    factors = counts.reciprocal()
    neighbours = pending.neighbours._replace(
        factors=Leaf(factors, pending.neighbours.targets, False, (1,))
    )
    mean = NeighbourSum(call, neighbours, lambda x: x * factors[:, None], [pending], pending.names)
    return scope.defer(mean, [input])


class _Multiple(Pending):
    """A number times the features whose neighbours are being summed."""

    factor = 1.0


def _mul(scope: Scope, call: Call, input: Any, other: Any) -> Any:
    sums = [x for x in scope.waiting() if isinstance(x, NeighbourSum)]
    for factor, features in (input, other), (other, input):
        if call.in_place or not any(x.neighbours.features.tensor is features for x in sums):
            continue
        if are_plain(factor) and factor.shape in ((), (1,)) and not factor.requires_grad:
            factor = factor.item() if factor.dtype is features.dtype else None
        if type(factor) in (int, float) and scope.may_defer(True):
            replay = functools.partial(torch.mul, other=factor)
            multiple = _Multiple("mul", features.shape, features.dtype, replay, [features])
            multiple.factor = factor
            return scope.defer(multiple, [features])
    return NotImplemented


def _add(scope: Scope, call: Call, input: Any, other: Any) -> Any:
    """A multiple of a node's own features is the message of a loop."""
    for sum, own in (input, other), (other, input):
        pending, multiple = _pending_sum(scope, sum), pending_of(own)
        if pending is None or not isinstance(multiple, _Multiple) or not multiple.is_in_own_modes():
            continue
        features, targets, rows, factors = pending.neighbours
        if call.in_place or factors or multiple.operands[0] is not features.tensor:
            continue
        if multiple.shape != pending.shape or features.ends is None:
            continue
        ends, sources = (scope.ends.with_loops(x, rows) for x in (targets, features.ends))
        if ends is None or sources is None:
            continue
        weights = np.ones(len(ends), name_of(pending.dtype))
        weights[-rows:] = multiple.factor
        neighbours = Neighbours(
            Leaf(features.tensor, sources, False, features.row),
            ends,
            rows,
            Leaf(torch.from_numpy(weights), None, False, (1,)),
        )
        total = NeighbourSum(call, neighbours, torch.add, [pending, multiple], pending.names)
        return scope.defer(total, [sum, own])
    return NotImplemented


def _linear(scope: Scope, call: Call, input: Any, weight: Any, bias: Any = None) -> Any:
    """A layer that narrows the features goes first, so that the edges carry less."""
    pending = _pending_sum(scope, input)
    if pending is None:
        return NotImplemented
    neighbours = pending.neighbours
    features, parameters = neighbours.features, call.tensors[1:]
    if not are_plain(features.tensor, *parameters) or weight.shape[1:] != features.row:
        return NotImplemented
    width = weight.shape[0]
    if not 0 < 2 * width <= features.row[0] or features.tensor.shape[0] > 2 * neighbours.rows:
        return NotImplemented
    if bias is not None and bias.shape != (width,):
        return NotImplemented
    narrow = value_of(scope.call(functional.linear, features.tensor, weight))
    features = Leaf(narrow, features.ends, False, (width,))
    result = neighbours._replace(features=features).sum()
    result = result if bias is None else result.add_(bias)
    result = bypassing(result, call.replay(), call.tensors)
    if thread.log:
        thread.log.step(result, f"kernel[linear, {', '.join(pending.names)}]", pending.reads())
    return result


#: Each takes the scope, the call, and then the call's arguments.
RULES: dict[str, Callable[..., Any]] = {
    "add": _add,
    "mul": _mul,
    "div": _div,
    "truediv": _div,
    "linear": _linear,
}
