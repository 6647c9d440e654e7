"""Values at a graph's edges, from a gather on, which stay formulas until they are aggregated."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch

from .._core import Ends
from ._ambient import is_plain, is_shared_with_numpy
from ._call import Call
from ._edge_formulas import Formula, leaves_of, numbered, substitute
from ._edge_kernels import Edges, Extremum, Term, extreme, total
from ._edges import nodes_of
from ._lazy import (
    Operand,
    Pending,
    blank,
    bypassing,
    operand_of,
    pending_of,
    require_unchanged,
    thread,
    value_of,
)
from ._private import version
from ._types import FLOATS

if TYPE_CHECKING:
    from ._scope import Scope

# Derivatives grow faster than their formulas.
_MAX_OPERATORS = 12


@dataclasses.dataclass(eq=False, slots=True)
class Leaf:
    tensor: torch.Tensor
    #: Its rows are gathered by these, or else there is one for each edge, or one for all.
    ends: Ends | None
    is_constant: bool
    #: The shape of a row, with as many dimensions as the message's.
    row: tuple[int, ...]
    known_version: int = -1

    def __post_init__(self) -> None:
        if self.known_version < 0:
            self.known_version = version(self.tensor)


class Message(Pending):
    """A tensor with a row for each edge, of one or two dimensions."""

    def __init__(
        self,
        name: str,
        shape: tuple[int, ...],
        replay: Callable[..., torch.Tensor],
        operands: Sequence[Operand],
        formula: Formula,
        names: Sequence[str] = (),
    ) -> None:
        self.formula = formula
        self.leaves: tuple[Leaf, ...] = tuple(leaves_of(formula, {}))
        super().__init__(name, shape, self.leaves[0].tensor.dtype, replay, operands)
        #: The operators that its formula stands for.
        self.names = (*names, name)

    @property
    def is_gather(self) -> bool:
        return isinstance(self.formula, tuple) and self.formula[0] == "input"

    def reads(self) -> Sequence[Operand]:
        return [leaf.tensor for leaf in self.leaves]

    def release(self) -> None:
        super().release()
        self.formula, self.leaves = 0.0, ()

    def compute(self) -> torch.Tensor:
        if self.is_view or self.is_gather:
            return super().compute()
        bound = Bound(self.formula, self.shape)
        result = total(bound.edges, bound.term, "e" + bound.dense, bound.tensors)
        if thread.log:
            thread.log.step(self, f"kernel[{', '.join(self.names)}]", self.reads())
        return with_shape(result, self.shape)


def with_shape(tensor: torch.Tensor, shape: Sequence[int]) -> torch.Tensor:
    return tensor if tensor.shape == tuple(shape) else tensor.reshape(shape)


def ends_among(leaves: Sequence[Leaf], *more: Ends) -> list[Ends]:
    return list(dict.fromkeys([*more, *(leaf.ends for leaf in leaves if leaf.ends)]))


class Bound:
    """A formula as the kernels take it. The `target`, with its count of nodes, becomes i."""

    def __init__(
        self, formula: Formula, shape: Sequence[int], target: tuple[Ends, int] | None = None
    ) -> None:
        formula, leaves = numbered(formula)
        labels = "hk"[3 - len(shape) :]
        extents = {label: n for label, n in zip(labels, shape[1:], strict=True) if n != 1}
        #: The subscripts of the dimensions of a row that have an extent other than 1.
        self.dense = "".join(extents)
        extents["e"] = shape[0]
        found = ends_among(leaves, *target[:1] if target else ())
        for label, ends in zip("ij", found, strict=False):
            counts = [leaf.tensor.shape[0] for leaf in leaves if leaf.ends is ends]
            extents[label] = target[1] if target and ends is target[0] else min(counts)
        self.edges = Edges(dict(zip("ij", found, strict=False)), extents)
        self.tensors: list[torch.Tensor] = []
        inputs = []
        for leaf in leaves:
            require_unchanged(leaf.tensor, leaf.known_version)
            rows = "" if leaf.is_constant else "ij"[found.index(leaf.ends)] if leaf.ends else "e"
            own = rows + "".join([c for c, n in zip(labels, leaf.row, strict=True) if n != 1])
            tensor = _with_rows(leaf.tensor, extents[rows]) if leaf.ends else leaf.tensor
            self.tensors.append(with_shape(tensor, [extents[label] for label in own]))
            inputs.append(own)
        self.term = Term(formula, tuple(inputs))


def _with_rows(tensor: torch.Tensor, count: int) -> torch.Tensor:
    """No edge reads the rows that this drops or adds."""
    rows, *row = tensor.shape
    if rows >= count:
        return tensor if rows == count else tensor[:count]
    return torch.cat([tensor, tensor.new_zeros(count - rows, *row)])


def aggregate(
    formula: Formula, shape: Sequence[int], ends: Ends, rows: int, how: Extremum | None = None
) -> torch.Tensor:
    """The sum, or an extremum, of the messages of that shape that end at each of the rows."""
    bound = Bound(formula, shape, (ends, rows))
    output = "i" + bound.dense
    if how is None:
        result = total(bound.edges, bound.term, output, bound.tensors)
    else:
        if isinstance(how.start, torch.Tensor):
            extents = [bound.edges.extents[label] for label in output]
            how = how._replace(start=with_shape(how.start, extents))
        result = extreme(bound.edges, bound.term, output, how, bound.tensors)
    return with_shape(result, (rows, *shape[1:]))


def message_of(value: Any) -> Message | None:
    pending = pending_of(value)
    return pending if isinstance(pending, Message) else None


def is_features(tensor: Any) -> bool:
    """Whether a kernel can read it as rows of one or two dimensions."""
    return (
        isinstance(tensor, torch.Tensor)
        and tensor.dtype in FLOATS
        and 1 < tensor.dim() < 4
        and tensor.layout is torch.strided
        and tensor.numel() > 0
        and (pending_of(tensor) is not None or is_plain(tensor))
    )


def _kept(tensor: torch.Tensor) -> torch.Tensor:
    """The tensor as it is now, for a formula to read later."""
    tensor = value_of(tensor)
    if not torch.is_grad_enabled():
        tensor = tensor.detach()
    return tensor.clone() if is_shared_with_numpy(tensor) else tensor


def formula_of(message: Message) -> Formula:
    """What an operator in the present mode of autograd makes of the message."""
    if torch.is_grad_enabled() or not message.requires_grad:
        return message.formula
    return _detached(message)


def _changed(message: Message, change: Callable[[Leaf], dict[str, Any]]) -> Formula:
    changed = {leaf: dataclasses.replace(leaf, **change(leaf)) for leaf in message.leaves}
    return substitute(message.formula, changed.__getitem__)


def _detached(message: Message) -> Formula:
    return _changed(message, lambda leaf: {"tensor": leaf.tensor.detach()})


def _gather(scope: Scope, name: str, source: Any, index: Any, rank: int = 1) -> Any:
    if not (is_features(source) and scope.may_defer(source.requires_grad)):
        return NotImplemented
    ends = scope.ends.find(value_of(index), source.shape[0], rank)
    if ends is None:
        return NotImplemented
    source = _kept(source)
    row = tuple(source.shape[1:])
    formula = "input", Leaf(source, ends, False, row)
    message = Message(
        name, (len(ends), *row), lambda x: x.index_select(0, nodes_of(ends)), [source], formula
    )
    return scope.defer(message, [source])


def is_first(tensor: Any, dim: Any) -> bool:
    return isinstance(tensor, torch.Tensor) and type(dim) is int and dim in (0, -tensor.dim())


def _index_select(scope: Scope, call: Call, input: Any, dim: Any, index: Any) -> Any:
    return _gather(scope, call.name, input, index) if is_first(input, dim) else NotImplemented


def _gather_rows(scope: Scope, call: Call, input: Any, dim: Any, index: Any) -> Any:
    if not (is_first(input, dim) and type(index) is torch.Tensor and index.dtype is torch.int64):
        return NotImplemented
    if index.dim() != input.dim() or index.shape[1:] != input.shape[1:]:
        return NotImplemented
    return _gather(scope, call.name, input, index, index.dim())


def _getitem(scope: Scope, call: Call, input: Any, key: Any) -> Any:
    if input.dtype not in FLOATS:
        return NotImplemented
    if type(key) is tuple and key and all(x is ... or is_all(x) for x in key[1:]):
        if len(key) <= input.dim() and sum(x is ... for x in key) < 2:
            key = key[0]
    if isinstance(key, torch.Tensor):
        return _gather(scope, call.name, input, key)
    parts = key if type(key) is tuple else (key,)
    is_view = all(x is None or x is ... or is_all(x) for x in parts)
    return _view(scope, call, input, key) if is_view else NotImplemented


def is_all(key: Any) -> bool:
    return type(key) is slice and key.start is key.stop is key.step is None


def nodes_of_segments(counts: torch.Tensor) -> torch.Tensor:
    return torch.repeat_interleave(counts.int())


def _repeat_interleave(
    scope: Scope, call: Call, input: Any, repeats: Any, dim: Any = None, *, output_size: Any = None
) -> Any:
    """PyTorch Geometric's softmax gathers so, where its edges are sorted."""
    if not (is_features(input) and is_first(input, dim) and scope.ends.has_count(output_size)):
        return NotImplemented
    if type(repeats) is not torch.Tensor or repeats.shape != input.shape[:1]:
        return NotImplemented
    if repeats.dtype not in (torch.int32, torch.int64) or repeats.sum() != output_size:
        return NotImplemented
    return _gather(scope, call.name, input, nodes_of_segments(repeats))


def _derived(
    scope: Scope, call: Call, shape: tuple[int, ...], formula: Formula, is_view: bool = False
) -> Any:
    operands = [*map(operand_of, call.tensors)]
    names = [name for x in operands if isinstance(x, Message) for name in x.names]
    message = Message(call.name, shape, call.replay(), operands, formula, names)
    message.requires_grad &= call.name != "detach"
    message.is_view, message.bypasses = is_view, not is_view
    if is_view:
        operands[0].add_view(message)
    return scope.defer(message, call.tensors)


def _view(scope: Scope, call: Call, input: Any, *_: Any, **__: Any) -> Any:
    message = message_of(input)
    if message is None or len(call.tensors) > 1 or call.in_place:
        return NotImplemented
    if not scope.may_defer(message.requires_grad) or not message.is_in_own_modes():
        return NotImplemented
    viewed = call.function(blank(message), *call.args[1:], **call.kwargs)
    shape, old = tuple(viewed.shape), message.shape[1:]
    if shape[:1] != message.shape[:1] or not 1 < len(shape) < 4 or viewed.dtype != message.dtype:
        return NotImplemented
    if any(math.prod(leaf.row) > 1 and leaf.row != old for leaf in message.leaves):
        return NotImplemented
    ones = (1,) * (len(shape) - 1)
    formula = _changed(message, lambda leaf: {"row": shape[1:] if leaf.row == old else ones})
    return _derived(scope, call, shape, formula, is_view=True)


def _unchanged(_: Scope, call: Call, input: Any, *__: Any, **___: Any) -> Any:
    """A conversion to what a message already is."""
    message = message_of(input)
    if message is None or not message.is_in_own_modes():
        return NotImplemented
    model = torch.empty((1,) * len(message.shape), dtype=message.dtype, device="cpu")
    others = [blank(x.pending) if pending_of(x) else x for x in call.args[1:]]
    if "memory_format" in call.kwargs or call.function(model, *others, **call.kwargs) is not model:
        return NotImplemented
    return input


def _detach(scope: Scope, call: Call, input: Any) -> Any:
    message = message_of(input)
    if message is None or call.in_place or not scope.may_defer(False):
        return NotImplemented
    return _derived(scope, call, message.shape, _detached(message), is_view=True)


def _dropout(_: Scope, __: Call, input: Any, p: Any = 0.5, training: Any = True) -> Any:
    is_identity = isinstance(p, int | float) and (p == 0 or (0 < p <= 1 and training is False))
    return input if is_identity and pending_of(input) else NotImplemented


def _pointwise(scope: Scope, call: Call, build: Callable[..., Formula], *operands: Any) -> Any:
    messages = [message for x in operands if (message := message_of(x))]
    if not messages or (call.in_place and not scope.may_replace(operands[0])):
        return NotImplemented
    tensors = [x for x in operands if isinstance(x, torch.Tensor)]
    if not (
        all(type(x) in (int, float) or _can_join(x, messages[0].dtype) for x in operands)
        and scope.may_defer(any(x.requires_grad for x in tensors))
    ):
        return NotImplemented
    shapes = [tuple(operand_of(x).shape) for x in tensors]
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(own)) + own for own in shapes]
    shape = tuple(map(max, zip(*padded, strict=True)))
    if any(n not in (1, m) for own in padded for n, m in zip(own, shape, strict=True)):
        return NotImplemented
    if call.in_place and shape != shapes[0]:
        return NotImplemented

    def operand(x: Any) -> Formula:
        if not isinstance(x, torch.Tensor):
            return float(x)
        if message := message_of(x):
            return formula_of(message)
        own = (1,) * (rank - x.dim()) + tuple(x.shape)
        return "input", Leaf(_kept(x), None, own[0] != shape[0], own[1:])

    for message in messages:
        is_aligned = len(message.shape) == rank and message.shape[0] == shape[0]
        # Broadcasting a formula would compute it many times.
        if not is_aligned or (message.shape != shape and not message.is_gather):
            message.force()
    while pending := [message for message in messages if message.value is None]:
        leaves = [leaf for message in pending for leaf in message.leaves]
        if len(ends_among(leaves)) <= 2 and sum(len(m.names) for m in pending) < _MAX_OPERATORS:
            return _derived(scope, call, shape, build(*map(operand, operands)))
        min(pending, key=lambda message: math.prod(message.shape)).force()
    return NotImplemented


def _can_join(x: Any, dtype: torch.dtype) -> bool:
    if not isinstance(x, torch.Tensor):
        return False
    x = operand_of(x)
    is_fit = x.dtype is dtype and x.layout is torch.strided and 0 not in x.shape
    return is_fit and (isinstance(x, Pending) or is_plain(x))


def _unary(name: str) -> Callable[..., Any]:
    return lambda scope, call, input: _pointwise(scope, call, lambda a: (name, a), input)


def _binary(name: str, is_swapped: bool = False) -> Callable[..., Any]:
    def rule(scope: Scope, call: Call, input: Any, other: Any) -> Any:
        def build(a: Formula, b: Formula) -> Formula:
            return (name, b, a) if is_swapped else (name, a, b)

        return _pointwise(scope, call, build, input, other)

    return rule


def _leaky_relu(scope: Scope, call: Call, input: Any, negative_slope: Any = 0.01) -> Any:
    return _binary("leaky_relu")(scope, call, input, negative_slope)


def _square(scope: Scope, call: Call, input: Any, exponent: Any = 2) -> Any:
    if type(exponent) not in (int, float) or exponent != 2:
        return NotImplemented
    return _pointwise(scope, call, lambda a: ("mul", a, a), input)


def _sum(scope: Scope, call: Call, input: Any, dim: Any, keepdim: bool = False) -> Any:
    """A sum within each row, as in a score of attention."""
    message = message_of(input)
    if message is None or type(dim) is not int or not scope.may_run(message.requires_grad):
        return NotImplemented
    shape = message.shape
    if not 0 < abs(dim) < len(shape):
        return NotImplemented
    axis = dim % len(shape)
    bound = Bound(formula_of(message), shape)
    output = "e" + bound.dense.replace("hk"[axis - len(shape)], "")
    result = total(bound.edges, bound.term, output, bound.tensors)
    result = with_shape(result, shape[:axis] + (1,) * keepdim + shape[axis + 1 :])
    result = bypassing(result, call.replay(), [input])
    if thread.log:
        thread.log.step(result, f"kernel[{', '.join(message.names)}, sum]", message.reads())
    return result


#: Each takes the scope, the call, and then the call's arguments.
RULES: dict[str, Callable[..., Any]] = {
    "index_select": _index_select,
    "gather": _gather_rows,
    "getitem": _getitem,
    "repeat_interleave": _repeat_interleave,
    **dict.fromkeys(["view", "reshape", "unsqueeze", "squeeze", "unflatten"], _view),
    **dict.fromkeys(["contiguous", "cpu", "double", "float", "to", "type_as"], _unchanged),
    "detach": _detach,
    "dropout": _dropout,
    **{name: _unary(name) for name in ("neg", "exp", "tanh", "sqrt", "abs", "sigmoid", "relu")},
    **{name: _binary(name) for name in ("add", "sub", "mul", "div")},
    "truediv": _binary("div"),
    "rsub": _binary("sub", is_swapped=True),
    "rdiv": _binary("div", is_swapped=True),
    "leaky_relu": _leaky_relu,
    **dict.fromkeys(["square", "pow"], _square),
    "sum": _sum,
}
#: The operators that begin a message, or may.
GATHERS = {"gather", "index_select", "getitem", "repeat_interleave"}
