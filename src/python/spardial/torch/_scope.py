"""Sees every operator that a module's own Python calls, and takes over those that have kernels.

Nothing is captured, so nothing can be stale. An operator may wait for those that follow it, but
never past a write to what it reads, nor past the end of the scope.
"""

import functools
import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode

from . import _aggregation, _messages, _sparse_calls
from ._ambient import has_saving_hooks, is_rewriting, storages_of
from ._call import Call, operator_name
from ._edges import KnownEnds
from ._lazy import (
    Lazy,
    Pending,
    call_on_lazy,
    forced,
    map_tensors,
    operand_of,
    pending_of,
    thread,
    with_values,
)
from ._private import is_in_custom_function

_EDGE_RULES = _messages.RULES | _aggregation.RULES
#: These may write to any of their tensors, or let others do so, though their names do not say it.
_HIDDEN_WRITERS = {
    *("array", "backward", "batch_norm", "data_ptr", "dlpack", "embedding", "embedding_bag"),
    *("instance_norm", "numpy", "storage", "untyped_storage"),
}
# PyTorch cannot describe a lazy tensor with more elements.
_MAX_LAZY_ELEMENTS = 2**58


class _Operator(NamedTuple):
    name: str
    in_place: bool
    writes_any: bool
    edge_rule: Callable[..., Any] | None
    has_sparse_rule: bool
    #: Whether a rule may take it when none of its tensors is lazy.
    begins: bool


@functools.lru_cache(maxsize=4096)
def _operator(function: Any) -> _Operator:
    name, in_place = operator_name(function)
    home = getattr(function, "__module__", None) or "torch"
    if home.startswith("torch._ops") or home.partition(".")[0] not in ("torch", "spardial"):
        # Nothing is known of it, whatever its name.
        return _Operator(name, False, True, None, False, False)
    has_sparse_rule = name in _sparse_calls.NAMES
    begins = has_sparse_rule or name in _messages.GATHERS or name in _aggregation.SCATTERS
    writes_any = name in _HIDDEN_WRITERS or (in_place and name.startswith("foreach"))
    return _Operator(name, in_place, writes_any, _EDGE_RULES.get(name), has_sparse_rule, begins)


class Scope(TorchFunctionMode):
    def __init__(self) -> None:
        self.ends = KnownEnds()
        self._pending: list[weakref.ref[Pending]] = []

    def may_run(self, requires_grad: bool) -> bool:
        """Whether a kernel may stand in for an operator now."""
        if is_rewriting():
            return False
        return not (requires_grad and torch.is_grad_enabled() and has_saving_hooks())

    def may_defer(self, requires_grad: bool) -> bool:
        """A custom Function would attach its gradient to the lazy tensor, and not to the value."""
        return self.may_run(requires_grad) and not is_in_custom_function()

    def may_replace(self, tensor: Any) -> bool:
        """Whether an operator in place can give the tensor a new value without computing it."""
        pending = pending_of(tensor)
        if pending is None or pending.is_view or pending.has_views:
            return False
        return pending.modes[0] == torch.is_grad_enabled()

    def defer(self, pending: Pending, given: Sequence[torch.Tensor]) -> torch.Tensor:
        self._pending.append(weakref.ref(pending))
        return pending.tensor(given)

    def offer(self, pending: Pending, given: Sequence[torch.Tensor]) -> torch.Tensor:
        """A lazy tensor where there can be one, and otherwise the value."""
        is_too_large = math.prod(pending.shape) > _MAX_LAZY_ELEMENTS
        if pending.value is not None or is_too_large or is_in_custom_function():
            return pending.force()
        return self.defer(pending, given)

    def _waiting(self) -> list[Pending]:
        waiting = [x for held in self._pending if (x := held()) is not None and x.value is None]
        self._pending = [*map(weakref.ref, waiting)]
        return waiting

    def before_write(self, written: Any) -> None:
        waiting = self._waiting()
        if not waiting:
            return
        storages: set[int] = set()
        map_tensors(lambda x: storages.update(storages_of(x)), written)

        def is_stale(pending: Pending) -> bool:
            for operand in pending.reads() if pending.value is None else ():
                tensor = operand.value if isinstance(operand, Pending) else operand
                if is_stale(operand) if tensor is None else storages & storages_of(tensor):
                    return True
            return False

        # The last ones go first, since they may take the others into their kernels.
        for pending in reversed(waiting):
            if pending.is_held and is_stale(pending):
                pending.force()

    def _replace(self, target: torch.Tensor, result: torch.Tensor) -> torch.Tensor:
        """Completes an operator in place, of which a rule has made the result."""
        pending = pending_of(target)
        if pending is None or not self.may_replace(target) or not pending.hand_over(target, result):
            self.before_write(value := forced(operand_of(target)))
            value.copy_(forced(operand_of(result)))
        elif thread.log:
            thread.log.alias(target, result)
        return target

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if thread.is_computing:
            return function(*args, **(kwargs or {}))
        operator, has_lazy = _operator(function), Lazy in types
        kwargs = kwargs or {}
        if thread.log:
            return thread.log.call(operator.name, args, kwargs, self._call, function, has_lazy)
        if operator.begins or has_lazy or self._pending:
            return self._call(function, has_lazy, args, kwargs)
        return function(*args, **kwargs)

    def call(self, function: Any, *args: Any, **kwargs: Any) -> Any:
        """For a rule that is made of other operators."""
        return self._call(function, Lazy in map(type, (*args, *kwargs.values())), args, kwargs)

    def _call(self, function: Any, has_lazy: bool, args: Any, kwargs: dict[str, Any]) -> Any:
        name, in_place, writes_any, edge_rule, has_sparse_rule, begins = _operator(function)
        if kwargs:
            in_place = in_place or kwargs.get("inplace") is True
        is_taken = has_lazy or (
            _sparse_calls.may_begin(name, args, kwargs) if has_sparse_rule else begins
        )
        if is_taken and (edge_rule or has_sparse_rule) and kwargs.get("out") is None:
            call = Call(function, name, in_place, args, kwargs)
            call = call.resolved() if has_lazy else call
            result = NotImplemented
            if edge_rule and (has_lazy or not has_sparse_rule):
                result = call.apply(edge_rule, self, call)
            if result is NotImplemented and has_sparse_rule:
                result = _sparse_calls.take(self, call)
            if result is not NotImplemented:
                if not in_place or result is call.args[0]:
                    return args[0] if in_place else result
                return self._replace(args[0], result)
        if has_lazy:
            result = call_on_lazy(function, args, kwargs)
            if result is not NotImplemented:
                return result
            args, kwargs = with_values(args), with_values(kwargs)
        if self._pending:
            if writes_any or (in_place and not args):
                self.before_write((args, kwargs))
            elif in_place or "out" in kwargs:
                self.before_write(args[0] if in_place else kwargs["out"])
        if thread.log:
            thread.log.is_eager = True
        return function(*args, **kwargs)

    def finish(self, result: Any) -> Any:
        """Computes whatever the program still holds."""
        is_forwarding = False
        for pending in self._waiting():
            if pending.is_held:
                pending.force()
                is_forwarding = is_forwarding or pending.is_forwarding
        return with_values(result) if is_forwarding or type(result) is Lazy else result


def run(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Calls the function in a scope, unless one is open already."""
    if thread.has_scope:
        return function(*args, **kwargs)
    scope, thread.has_scope = Scope(), True
    try:
        with scope:
            result = function(*args, **kwargs)
        return scope.finish(result)
    finally:
        thread.has_scope = False
