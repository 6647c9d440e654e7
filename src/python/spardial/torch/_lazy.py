"""Tensors whose values are computed when they are first needed, so that operators can fuse."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import torch
from torch.autograd.graph import saved_tensors_hooks

from ._ambient import has_saving_hooks
from ._private import wrapper


class _Thread(threading.local):
    #: While a pending value is being computed, its operators go straight to PyTorch.
    is_computing = False
    has_scope = False
    #: What `explain` listens with.
    log: Any = None


thread = _Thread()


def _modes() -> tuple[bool, bool, bool]:
    return (
        torch.is_grad_enabled(),
        torch.is_inference_mode_enabled(),
        torch.is_autocast_enabled("cpu"),
    )


class Pending:
    """An operator that has been called, but has not run. `replay` runs it in PyTorch."""

    layout = torch.strided
    #: Whether its value is to share the memory of its first operand.
    is_view = False
    #: Whether its tensor could not become the value, and passes calls on to that.
    is_forwarding = False
    # A view forces its base, which must not come back to it.
    _is_forcing = False

    def __init__(
        self,
        name: str,
        shape: tuple[int, ...],
        dtype: torch.dtype,
        replay: Callable[..., torch.Tensor],
        operands: Sequence[Operand],
    ) -> None:
        self.name, self.shape, self.dtype = name, shape, dtype
        self.replay, self.operands = replay, operands
        self.modes = _modes()
        self.requires_grad: bool = self.modes[0] and any(x.requires_grad for x in operands)
        self.value: torch.Tensor | None = None
        self._handle: Callable[[], torch.Tensor | None] = _nothing
        self._views: list[weakref.ref[Pending]] = []

    def compute(self) -> torch.Tensor:
        """Gives a tensor object that nothing else refers to."""
        operands = [*map(forced, self.operands)]
        if thread.log:
            thread.log.step(self, self.name, self.operands)
        return self.replay(*operands)

    def absorb(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """The result of a call on its tensor, or NotImplemented if that needs the value."""
        return NotImplemented

    def reads(self) -> Sequence[Operand]:
        """What must not be written before it is computed."""
        return self.operands

    def release(self) -> None:
        """Lets go of what only the computation needed."""
        self.operands = ()

    @property
    def is_held(self) -> bool:
        """Whether the program still has its tensor."""
        return self._handle() is not None

    @property
    def has_views(self) -> bool:
        return any(view() for view in self._views)

    def add_view(self, view: Pending) -> None:
        """A view is computed with its base, so that it sees every write to that."""
        self._views.append(weakref.ref(view))

    def tensor(self, given: Sequence[torch.Tensor]) -> torch.Tensor:
        """Its lazy tensor. `given` has the operands as the caller passed them."""
        if self.requires_grad:
            lazy: Any = _Escaped.apply(self, *given)
        else:
            lazy = wrapper(Lazy, self.shape, self.dtype)
        lazy.pending, self._handle = self, weakref.ref(lazy)
        return lazy

    def force(self) -> torch.Tensor:
        if self.value is None:
            value = self.in_own_modes(self.compute)
            lazy, self._handle = self._handle(), _nothing
            self.is_forwarding = lazy is not None and not exchange(lazy, value)
            self.value = value if lazy is None or self.is_forwarding else lazy
            if thread.log:
                thread.log.alias(self.value, self)
            self.release()
            for view in self._views:
                if (living := view()) is not None and not living._is_forcing:
                    living.force()
        return self.value

    def in_own_modes(self, function: Callable[[], Any]) -> Any:
        was_computing, thread.is_computing, self._is_forcing = thread.is_computing, True, True
        try:
            has_hooks = self.requires_grad and not was_computing and has_saving_hooks()
            if self.modes == _modes() and not has_hooks:
                return function()
            with _restored(*self.modes[:2], has_hooks):
                return function()
        finally:
            thread.is_computing, self._is_forcing = was_computing, False

    def hand_over(self, lazy: torch.Tensor, result: torch.Tensor) -> bool:
        """Makes its own tensor the result of an operator in place, if PyTorch allows that."""
        self._handle = _nothing
        heir = pending_of(result)
        if heir is not None:
            heir._handle = _nothing
        is_done = exchange(lazy, result)
        if heir is not None:
            heir._handle = weakref.ref(lazy if is_done else result)
        if not is_done:
            self._handle = weakref.ref(lazy)
        return is_done


Operand: TypeAlias = torch.Tensor | Pending


def _nothing() -> None:
    return None


@contextlib.contextmanager
def _restored(has_grad: bool, is_inference: bool, has_hooks: bool) -> Iterator[None]:
    with (
        torch.inference_mode(is_inference),
        torch.set_grad_enabled(has_grad),
        torch.autocast("cpu", enabled=False),
        saved_tensors_hooks(torch.detach, lambda x: x) if has_hooks else contextlib.nullcontext(),
    ):
        yield


def exchange(lazy: torch.Tensor, value: torch.Tensor) -> bool:
    """Turns the object into the value. One that PyTorch itself holds stays, and passes calls on."""
    try:
        torch.utils.swap_tensors(lazy, value)
    except RuntimeError:
        return False
    return True


def forced(operand: Operand) -> torch.Tensor:
    return operand.force() if isinstance(operand, Pending) else operand


def pending_of(value: Any) -> Pending | None:
    return value.pending if type(value) is Lazy and value.pending.value is None else None


def operand_of(value: Any) -> Any:
    """A lazy tensor's pending value, or its value once it has one. Anything else stays."""
    if type(value) is not Lazy:
        return value
    return value.pending if value.pending.value is None else value.pending.value


def map_tensors(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, torch.Tensor):
        return function(tree)
    if type(tree) in (tuple, list):
        return type(tree)([map_tensors(function, item) for item in tree])
    if type(tree) in (dict, OrderedDict):
        return type(tree)({key: map_tensors(function, item) for key, item in tree.items()})
    if isinstance(tree, tuple) and hasattr(tree, "_make"):
        return tree._make([map_tensors(function, item) for item in tree])
    return tree


def with_values(tree: Any) -> Any:
    return map_tensors(lambda x: x.pending.force() if type(x) is Lazy else x, tree)


_TENSOR = torch.Tensor
_ATTRIBUTES: dict[Any, Callable[[Pending], Any]] = {
    getattr(_TENSOR, name).__get__: read
    for name, read in {
        "shape": lambda pending: torch.Size(pending.shape),
        "ndim": lambda pending: len(pending.shape),
        "dtype": lambda pending: pending.dtype,
        "device": lambda _: torch.device("cpu"),
        "layout": lambda pending: pending.layout,
        "requires_grad": lambda pending: pending.requires_grad,
        "is_sparse": lambda pending: pending.layout is torch.sparse_coo,
        "is_sparse_csr": lambda pending: pending.layout is torch.sparse_csr,
        "is_cpu": lambda _: True,
        "is_cuda": lambda _: False,
        "is_nested": lambda _: False,
    }.items()
}
#: These read only the shape and the dtype of the argument in that position.
_MEASURING = {
    **dict.fromkeys([_TENSOR.size, _TENSOR.dim, _TENSOR.numel, _TENSOR.__len__], 0),
    **dict.fromkeys([_TENSOR.is_floating_point, _TENSOR.is_complex, torch.is_floating_point], 0),
    **dict.fromkeys([_TENSOR.new_zeros, _TENSOR.new_ones, _TENSOR.new_full, _TENSOR.new_empty], 0),
    **dict.fromkeys([_TENSOR.expand_as, _TENSOR.view_as, _TENSOR.type_as], 1),
}


def blank(pending: Pending) -> torch.Tensor:
    """A dense tensor of that shape and dtype, with memory for one element."""
    strides = [0] * len(pending.shape)
    return torch.empty_strided(pending.shape, strides, dtype=pending.dtype, device="cpu")


def call_on_lazy(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Answers from the pending values if they can, and otherwise gives NotImplemented."""
    position = _MEASURING.get(function, 0)
    pending = pending_of(args[position]) if len(args) > position else None
    if pending is None:
        return NotImplemented
    if function in _ATTRIBUTES:
        return _ATTRIBUTES[function](pending)
    is_dense = pending.layout is torch.strided
    if function in _MEASURING and (is_dense or not function.__name__.startswith(("new", "type"))):
        args = [*args[:position], blank(pending), *args[position + 1 :]]
        return function(*with_values(args), **kwargs)
    return pending.absorb(function, args, kwargs)


class Lazy(torch.Tensor):
    """What the program holds for a pending value. It becomes a plain tensor when that is forced."""

    pending: Pending

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = call_on_lazy(function, args, kwargs or {})
        if result is NotImplemented:
            return function(*with_values(args), **with_values(kwargs or {}))
        return result

    @classmethod
    def __torch_dispatch__(cls, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        """Serves callers in C++, such as TorchScript, which autograd has already seen."""
        with torch.overrides.enable_reentrant_dispatch():
            args, kwargs = with_values((args, kwargs or {}))
        return function(*args, **kwargs)


class _Escaped(torch.autograd.Function):
    """The gradient of a lazy tensor that reached autograd unseen, as a custom Function's input."""

    @staticmethod
    def forward(context: Any, pending: Pending, *_: torch.Tensor) -> torch.Tensor:
        context.replay, context.operands = pending.replay, pending.operands
        return wrapper(Lazy, pending.shape, pending.dtype)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        operands = [*map(forced, context.operands)]
        wanted = context.needs_input_grad[1:]
        return None, *replayed_gradients(context.replay, operands, wanted, gradient)


def replayed_gradients(
    replay: Callable[..., torch.Tensor],
    operands: Sequence[torch.Tensor],
    wanted: Sequence[bool],
    gradient: torch.Tensor,
) -> list[torch.Tensor | None]:
    """The gradients of some operands of a function, by running it again in PyTorch."""
    is_differentiable = torch.is_grad_enabled()
    with torch.enable_grad():
        # Copies keep the derivatives partial, where one operand was computed from another.
        copies = [
            (x.clone().requires_grad_() if has else x)
            for x, has in zip(operands, wanted, strict=True)
        ]
        inputs = [x for x, has in zip(copies, wanted, strict=True) if has]
        found = iter(
            torch.autograd.grad(
                replay(*copies), inputs, gradient, create_graph=is_differentiable, allow_unused=True
            )
        )
    return [next(found) if has else None for has in wanted]
