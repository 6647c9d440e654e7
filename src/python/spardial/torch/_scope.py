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

from . import (
    _aggregation,
    _indexing,
    _messages,
    _neighbour_sums,
    _node_products,
    _sparse_calls,
    _vector_products,
)
from ._ambient import has_saving_hooks, is_rewriting, storages_of
from ._call import Call, operator_name
from ._edges import KnownEnds
from ._lazy import (
    Lazy,
    Pending,
    call_on_lazy,
    force_all,
    pending_of,
    thread,
    value_of,
)
from ._private import is_in_custom_function
from ._trees import map_tensors

_RULE_TABLES = (
    _indexing.RULES,
    _messages.RULES,
    _aggregation.RULES,
    _neighbour_sums.RULES,
    _node_products.RULES,
)
_GETITEM = torch.Tensor.__getitem__
#: These may write to any of their tensors, or let others do so, though their names do not say it.
_HIDDEN_WRITERS = {
    *("array", "backward", "data_ptr", "dlpack", "embedding", "embedding_bag"),
    *("instance_norm", "numpy", "storage", "untyped_storage"),
}
# PyTorch cannot describe a lazy tensor with more elements.
_MAX_LAZY_ELEMENTS = 2**58
_MAX_ELEMENTS_AFTER_ERROR = 2**26

#: The modules that have multiplied the entries of a sparse tensor by a dense one.
_samplers: weakref.WeakSet[Any] = weakref.WeakSet()


class _Operator(NamedTuple):
    name: str
    in_place: bool = False
    writes_any: bool = False
    #: Those for dense tensors. Each takes the scope, the call, and then the call's arguments.
    rules: Sequence[Callable[..., Any]] = ()
    has_sparse_rule: bool = False
    #: Whether it gathers or scatters, and so is offered to its rules whatever its tensors.
    moves_rows: bool = False
    #: Whether it matters only if it has a lazy tensor, or keywords.
    is_passive: bool = False


@functools.lru_cache(maxsize=4096)
def _operator(function: Any) -> _Operator:
    name, in_place = operator_name(function)
    home = getattr(function, "__module__", None) or "torch"
    if home.startswith("torch._ops") or home.partition(".")[0] not in ("torch", "spardial"):
        # Nothing is known of it, whatever its name.
        return _Operator(name, writes_any=True)
    writes_any = name in _HIDDEN_WRITERS or "batch_norm" in name or (in_place and "foreach" in name)
    rules = [table[name] for table in _RULE_TABLES if name in table]
    has_sparse_rule = name in _sparse_calls.NAMES
    moves_rows = name in _messages.GATHERS or name in _aggregation.SCATTERS
    is_passive = not (in_place or writes_any or has_sparse_rule or moves_rows)
    return _Operator(name, in_place, writes_any, rules, has_sparse_rule, moves_rows, is_passive)


class Scope(TorchFunctionMode):
    def __init__(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self._module = getattr(function, "__self__", function)
        self._inputs = args, kwargs
        self._pending: list[weakref.ref[Pending]] = []
        self._log = thread.log

    @functools.cached_property
    def ends(self) -> KnownEnds:
        return KnownEnds()

    @functools.cached_property
    def expects_sampling(self) -> bool:
        """Whether a dense product should wait, in case only some of its elements are needed."""
        if self._module in _samplers or self._log is not None:
            return True
        layouts = {torch.strided}
        map_tensors(lambda x: layouts.add(x.layout), self._inputs)
        return len(layouts) > 1

    def note_sampling(self) -> None:
        _samplers.add(self._module)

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
        return pending.is_in_own_modes()

    def defer(self, pending: Pending, given: Sequence[torch.Tensor]) -> torch.Tensor:
        self._pending.append(weakref.ref(pending))
        return pending.tensor(given)

    def offer(self, pending: Pending, given: Sequence[torch.Tensor]) -> torch.Tensor:
        """A lazy tensor where there can be one, and otherwise the value."""
        is_too_large = math.prod(pending.shape) > _MAX_LAZY_ELEMENTS
        if pending.value is not None or is_too_large or is_in_custom_function():
            return pending.force()
        return self.defer(pending, given)

    def waiting(self) -> list[Pending]:
        waiting = [x for held in self._pending if (x := held()) is not None and x.value is None]
        self._pending = [*map(weakref.ref, waiting)]
        return waiting

    def before_write(self, written: Any) -> None:
        waiting = self.waiting()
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
            self.before_write(value := value_of(target))
            value.copy_(value_of(result))
        elif thread.log:
            thread.log.alias(target, result)
        return target

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        operator, has_lazy = _operator(function), Lazy in types
        if operator.is_passive and not (has_lazy or kwargs or self._log):
            return function(*args)
        kwargs = kwargs or {}
        if thread.is_computing:
            return function(*args, **kwargs)
        if self._log:
            return self._log.call(operator.name, args, kwargs, self._call, function, has_lazy)
        if function is _GETITEM and type(args[1]) is int and not has_lazy:
            return function(*args)
        if function in _vector_products.FUNCTIONS and len(args) == 2 and not kwargs:
            if (result := _vector_products.product(*args)) is not None:
                return result
        return self._call(function, has_lazy, args, kwargs)

    def call(self, function: Any, *args: Any, **kwargs: Any) -> Any:
        """For a rule that is made of other operators."""
        return self._call(function, Lazy in map(type, (*args, *kwargs.values())), args, kwargs)

    def _call(self, function: Any, has_lazy: bool, args: Any, kwargs: dict[str, Any]) -> Any:
        name, in_place, writes_any, rules, has_sparse_rule, moves_rows, _ = _operator(function)
        if kwargs:
            in_place = in_place or kwargs.get("inplace") is True
        tries_rules = rules and (
            has_lazy
            or moves_rows
            or (name == "mul" and self._pending)
            or _node_products.may_begin(name, args)
        )
        tries_sparse = has_sparse_rule and (
            has_lazy or _sparse_calls.may_begin(self, name, args, kwargs)
        )
        if (tries_rules or tries_sparse) and kwargs.get("out") is None:
            call, result = Call(function, name, in_place, args, kwargs), NotImplemented
            for rule in rules if tries_rules else ():
                if (result := call.apply(rule, self, call)) is not NotImplemented:
                    break
            if result is NotImplemented and tries_sparse:
                result = _sparse_calls.take(self, call)
            if result is not NotImplemented:
                return (
                    self._replace(args[0], result) if in_place and result is not args[0] else result
                )
        if has_lazy:
            result = call_on_lazy(function, args, kwargs)
            if result is not NotImplemented:
                return result
            force_all(args, kwargs)
        if self._pending:
            if name == "backward":
                # It adds to the gradients of tensors that it is not given.
                self.finish()
            elif writes_any or (in_place and not args):
                self.before_write((args, kwargs))
            elif in_place or "out" in kwargs:
                self.before_write(args[0] if in_place else kwargs["out"])
        if thread.log:
            thread.log.is_eager = True
        return function(*args, **kwargs)

    def finish(self, max_elements: float = math.inf) -> None:
        """Computes whatever the program still holds."""
        for pending in self.waiting() if self._pending else ():
            if pending.is_held and pending.shape.numel() <= max_elements:
                pending.force()


def run(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Calls the function in a scope, unless one is open already."""
    if thread.has_scope:
        return function(*args, **kwargs)
    scope, thread.has_scope = Scope(function, args, kwargs), True
    try:
        with scope:
            result = function(*args, **kwargs)
    except Exception:
        # The traceback holds every variable, also those that would never have been computed.
        scope.finish(_MAX_ELEMENTS_AFTER_ERROR)
        raise
    finally:
        thread.has_scope = False
    scope.finish()
    return result
