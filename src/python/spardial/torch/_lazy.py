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
    #: Whether a lazy tensor of the scope could not become its value.
    has_forwarders = False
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
        self.name, self.shape, self.dtype = name, torch.Size(shape), dtype
        self.replay, self.operands = replay, operands
        self.modes = _modes()
        self.requires_grad: bool = self.modes[0] and any([x.requires_grad for x in operands])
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
            self.value = lazy if lazy is not None and exchange(lazy, value) else value
            if thread.log:
                thread.log.alias(self.value, self)
            self.release()
            for view in self._views:
                if (living := view()) is not None and not living._is_forcing:
                    living.force()
        return self.value

    def is_in_own_modes(self) -> bool:
        """Whether autograd and autocast are now as they were at its call."""
        return self.modes == _modes()

    def in_own_modes(self, function: Callable[[], Any]) -> Any:
        was_computing, thread.is_computing, self._is_forcing = thread.is_computing, True, True
        try:
            has_hooks = self.requires_grad and not was_computing and has_saving_hooks()
            if self.is_in_own_modes() and not has_hooks:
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
        thread.has_forwarders = True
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


def value_of(tensor: Any) -> Any:
    return tensor.pending.force() if type(tensor) is Lazy else tensor


def with_values(tree: Any) -> Any:
    return map_tensors(value_of, tree)


#: These read only the shape and the dtype of the argument in that position.
_MEASURING = {
    getattr(torch.Tensor, name): position
    for position, names in enumerate(
        [("new_zeros", "new_ones", "new_full", "new_empty"), ("expand_as", "view_as", "type_as")]
    )
    for name in names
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
    if function in _MEASURING and pending.layout is torch.strided:
        args = [*args[:position], blank(pending), *args[position + 1 :]]
        return function(*with_values(args), **kwargs)
    return pending.absorb(function, args, kwargs)


def _attribute(name: str) -> Any:
    return property(
        lambda lazy: getattr(operand_of(lazy), name),
        lambda lazy, value: setattr(lazy.pending.force(), name, value),
    )


class Lazy(torch.Tensor):
    """What the program holds for a pending value. It becomes a plain tensor when that is forced."""

    pending: Pending

    # These are asked for so often that they go past PyTorch's overrides.
    shape, dtype, layout, requires_grad = map(
        _attribute, ("shape", "dtype", "layout", "requires_grad")
    )
    device, is_cpu, is_cuda, is_nested = torch.device("cpu"), True, False, False
    ndim = property(lambda lazy: len(lazy.shape))
    is_sparse = property(lambda lazy: lazy.layout is torch.sparse_coo)
    is_sparse_csr = property(lambda lazy: lazy.layout is torch.sparse_csr)

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def dim(self) -> int:
        return len(self.shape)

    def numel(self) -> int:
        return self.shape.numel()

    def is_floating_point(self) -> bool:
        return self.dtype.is_floating_point

    def __len__(self) -> int:
        return self.shape[0] if self.shape else len(self.pending.force())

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
