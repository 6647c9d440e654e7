"""The operators that reduce messages to their nodes."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch

from .._core import Ends
from ._call import Call
from ._edge_kernels import Extremum
from ._edges import degrees, nodes_of
from ._lazy import Pending, bypassing, pending_of, thread, value_of
from ._messages import (
    Leaf,
    aggregate,
    ends_among,
    formula_of,
    is_features,
    is_first,
    message_of,
    nodes_of_segments,
)
from ._neighbour_sums import Neighbours, NeighbourSum

if TYPE_CHECKING:
    from ._scope import Scope


class _Zeros(Pending):
    """A destination for messages, which an aggregation need neither clear nor add to."""


def _new_zeros(scope: Scope, _: Call, input: Any, *size: Any) -> Any:
    message = message_of(input)
    shape = tuple(size[0]) if len(size) == 1 and isinstance(size[0], tuple | list) else size
    if message is None or not all(type(n) is int and n > 0 for n in shape) or len(shape) < 2:
        return NotImplemented
    if not scope.may_defer(False):
        return NotImplemented
    dtype = message.dtype
    zeros = _Zeros("zeros", shape, dtype, lambda: torch.zeros(shape, dtype=dtype, device="cpu"), ())
    return scope.defer(zeros, ())


def _aggregate(
    name: str, source: torch.Tensor, ends: Ends, rows: int, how: Extremum | None = None
) -> torch.Tensor:
    shape = source.shape

    def from_memory(messages: torch.Tensor) -> torch.Tensor:
        return aggregate(("input", Leaf(messages, None, False, shape[1:])), shape, ends, rows, how)

    message = message_of(source)
    if message is not None and len(ends_among(message.leaves, ends)) <= 2:
        names, read = message.names, message.reads()
        result = aggregate(formula_of(message), shape, ends, rows, how)
        result = bypassing(result, from_memory, [source])
    else:
        names, read = (), [value_of(source)]
        result = from_memory(read[0])
    if thread.log:
        thread.log.step(result, f"kernel[{', '.join([*names, name])}]", read)
    return result


def _counts(ends: Ends, like: torch.Tensor) -> torch.Tensor:
    return degrees(ends, like.shape[0]).to(like.dtype).view(-1, *[1] * (like.dim() - 1))


def _neighbour_sum(scope: Scope, call: Call, source: Any, neighbours: Neighbours) -> torch.Tensor:
    message, targets, shape = source.pending, neighbours.targets, (neighbours.rows, source.shape[1])

    def replay(messages: torch.Tensor) -> torch.Tensor:
        return messages.new_zeros(shape).index_add_(0, nodes_of(targets), messages)

    return scope.defer(NeighbourSum(call, neighbours, replay, [message], message.names), [source])


def _reduce_into(
    scope: Scope,
    call: Call,
    input: Any,
    index: Any,
    source: Any,
    reduce: str = "sum",
    include_self: bool = True,
) -> Any:
    if not (is_features(input) and is_features(source) and input.dtype is source.dtype):
        return NotImplemented
    shape, is_zeros = tuple(source.shape), isinstance(pending_of(input), _Zeros)
    if input.shape[1:] != shape[1:] or reduce not in ("sum", "mean", "amax", "amin"):
        return NotImplemented
    if input.requires_grad and (reduce, include_self) != ("sum", True):
        return NotImplemented
    if not scope.may_run(source.requires_grad):
        return NotImplemented
    ends = scope.ends.find(index, input.shape[0], index.dim())
    if ends is None or len(ends) != shape[0]:
        return NotImplemented
    message = message_of(source)
    if is_zeros and reduce == "sum" and message and message.is_gather and len(shape) == 2:
        if message.is_in_own_modes() and scope.may_defer(False):
            return _neighbour_sum(
                scope, call, source, Neighbours(message.leaves[0], ends, len(input))
            )
    start = None if is_zeros else value_of(input)
    if reduce in ("amax", "amin"):
        how = Extremum(reduce, 0.0 if start is None else start.clone(), include_self)
        result = _aggregate(call.name, source, ends, input.shape[0], how)
    else:
        result = _aggregate(call.name, source, ends, input.shape[0])
        if start is not None and call.in_place and (reduce, include_self) == ("sum", True):
            scope.before_write(start)
            start.add_(result)
            return input
        if start is not None:
            result = result + (start if include_self else start.where(_counts(ends, start) == 0, 0))
        if reduce == "mean":
            result = result / (_counts(ends, result) + include_self).clamp_(min=1)
    return result


def _scatter_reduce(
    scope: Scope,
    call: Call,
    input: Any,
    dim: Any,
    index: Any,
    src: Any,
    reduce: str = "sum",
    *,
    include_self: bool = True,
) -> Any:
    if not (is_first(input, dim) and type(index) is torch.Tensor and isinstance(src, torch.Tensor)):
        return NotImplemented
    if index.shape != src.shape or index.dtype is not torch.int64:
        return NotImplemented
    return _reduce_into(scope, call, input, index, src, reduce, include_self)


def _scatter_add(scope: Scope, call: Call, input: Any, dim: Any, index: Any, src: Any) -> Any:
    return _scatter_reduce(scope, call, input, dim, index, src)


def _index_reduce(
    scope: Scope,
    call: Call,
    input: Any,
    dim: Any,
    index: Any,
    source: Any,
    reduce: str,
    *,
    include_self: bool = True,
) -> Any:
    if not (is_first(input, dim) and isinstance(index, torch.Tensor) and index.dim() == 1):
        return NotImplemented
    if reduce == "sum" and call.name == "index_reduce":
        return NotImplemented
    return _reduce_into(scope, call, input, value_of(index), source, reduce, include_self)


def _index_add(scope: Scope, call: Call, input: Any, dim: Any, index: Any, source: Any) -> Any:
    return _index_reduce(scope, call, input, dim, index, source, "sum")


def _index_put(
    scope: Scope, call: Call, input: Any, indices: Any, values: Any, accumulate: bool = False
) -> Any:
    if accumulate is not True or not isinstance(indices, tuple | list) or len(indices) != 1:
        return NotImplemented
    return _index_add(scope, call, input, 0, indices[0], values)


def _segment_reduce(
    scope: Scope, call: Call, data: Any, reduce: str, *, offsets: Any, initial: Any = None
) -> Any:
    """PyTorch Geometric's softmax reduces so, where its edges are sorted."""
    if not (message_of(data) and isinstance(offsets, torch.Tensor) and offsets.dim() == 1):
        return NotImplemented
    # PyTorch shares the gradient of a maximum among ties in a way of its own here.
    is_maximum = reduce in ("max", "amax") and not data.requires_grad
    if initial is not None or not (is_maximum or reduce == "sum") or len(offsets) < 2:
        return NotImplemented
    if offsets.is_floating_point() or offsets[0] != 0 or offsets[-1] != len(data):
        return NotImplemented
    counts = offsets.diff()
    if counts.min() < 0 or not scope.may_run(data.requires_grad):
        return NotImplemented
    ends = scope.ends.find(nodes_of_segments(counts), len(counts))
    if ends is None:
        return NotImplemented
    how = Extremum("amax", -math.inf) if is_maximum else None
    return _aggregate(call.name, data, ends, len(counts), how)


#: Each takes the scope, the call, and then the call's arguments.
RULES: dict[str, Callable[..., Any]] = {
    "new_zeros": _new_zeros,
    "scatter_add": _scatter_add,
    "scatter_reduce": _scatter_reduce,
    "index_add": _index_add,
    "index_put": _index_put,
    "index_reduce": _index_reduce,
    "segment_reduce": _segment_reduce,
}
#: The operators that also take messages which are in memory.
SCATTERS = {"scatter_add", "scatter_reduce", "index_add"}
