"""Tensors whose values are computed when they are first needed, so that operators can fuse."""

from __future__ import annotations

import contextlib
import functools
import operator
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import torch
from torch.autograd.graph import saved_tensors_hooks

from ._ambient import has_saving_hooks
from ._links import Link, Settled, plain
from ._private import is_in_custom_function, version, wrapper
from ._trees import map_tensors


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
    #: Whether it is computed from its operands' formulas, and not from their tensors.
    bypasses = False
    link: Link | None = None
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
        self._versions = [None if isinstance(x, Pending) else version(x) for x in operands]
        self.requires_grad: bool = self.modes[0] and any([x.requires_grad for x in operands])
        self.value: torch.Tensor | None = None
        self._handle: Callable[[], torch.Tensor | None] = _nothing
        self._views: list[weakref.ref[Pending]] = []

    def compute(self) -> torch.Tensor:
        """Gives a tensor object that nothing else refers to."""
        self.check_operands()
        operands = [*map(forced, self.operands)]
        if thread.log:
            thread.log.step(self, self.name, self.operands)
        return self.replay(*operands)

    def check_operands(self) -> None:
        for operand, known in zip(self.operands, self._versions, strict=False):
            if known is not None:
                require_unchanged(operand, known)

    def recompute(self) -> Callable[..., torch.Tensor]:
        """The operator as a function of real tensors, with a gradient."""
        return self.replay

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
        make = functools.partial(wrapper, Lazy, self.shape, self.dtype)
        if self.requires_grad:
            self.link = Link(self.recompute(), self.bypasses, self)
            lazy: Any = self.link.attach(make, given, [*map(_parent, given)])
        else:
            lazy = make()
        lazy.pending, self._handle = self, weakref.ref(lazy)
        return lazy

    def force(self) -> torch.Tensor:
        if self.value is None:
            # A custom Function has attached its gradient to the lazy tensor's node already.
            is_attached = is_in_custom_function()
            self.in_own_modes(lambda: self._take_value(is_attached))
            for view in self._views:
                if (living := view()) is not None and not living._is_forcing:
                    living.force()
        return self.value

    def _take_value(self, is_attached: bool) -> None:
        lazy, link = self._handle(), self.link
        if lazy is not None and link and (is_attached or link.is_bypassed) and link.settle():
            return
        if lazy is None:
            self._become(self.compute())
        elif self.bypasses and link is not None:
            self._place(lazy, bypassing(self.compute(), torch.clone, [lazy]))
        else:
            self._place(lazy, self.compute())

    def _place(self, lazy: Any, value: torch.Tensor) -> None:
        if self.value is not None:
            # Computing an operand has settled it.
            return
        self._handle = _nothing
        if exchange(lazy, value):
            self._become(lazy)
            return
        self._handle = weakref.ref(lazy)
        if self.link is None or not self.link.settle():
            self._handle = _nothing
            self._become(_settled(lazy, value))

    def adopt(self, value: torch.Tensor) -> torch.Tensor:
        """Takes the value that its link was settled with."""
        lazy, self._handle = self._handle(), _nothing
        if self.value is not None:
            return value
        if lazy is not None:
            # Where nothing was computed from it, it can be a plain tensor.
            is_last = self.layout is torch.strided and not (self.link and self.link.has_children)
            is_plain = is_last and exchange(lazy, value.view_as(value))
            value = lazy if is_plain else _settled(lazy, value)
        self._become(value)
        return value

    def _become(self, value: torch.Tensor) -> None:
        self.value = value
        if thread.log:
            thread.log.alias(value, self)
        self.release()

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
    """Turns the object into the value, unless PyTorch itself holds it."""
    try:
        torch.utils.swap_tensors(lazy, value)
    except RuntimeError:
        return False
    vars(lazy).update({name: own for name, own in vars(value).items() if name != "pending"})
    return True


def _settled(lazy: Any, value: torch.Tensor) -> torch.Tensor:
    del lazy.pending
    lazy.__class__ = Settled
    lazy.content = value.detach().contiguous() if value.layout is torch.strided else value
    lazy.show_content()
    return plain(lazy)


def _parent(tensor: Any) -> Any:
    return (tensor.pending.link or tensor.pending.force) if type(tensor) is Lazy else None


def bypassing(
    result: torch.Tensor, replay: Callable[..., torch.Tensor], given: Sequence[torch.Tensor]
) -> torch.Tensor:
    """A kernel's result, which `replay` would compute from the tensors that it has passed by."""
    if not (result.requires_grad and any([type(x) is Lazy and x.pending.link for x in given])):
        return result
    return Link(replay, bypasses=True).attach(result, given, [*map(_parent, given)])


def require_unchanged(tensor: torch.Tensor, known_version: int) -> None:
    if version(tensor) != known_version:
        raise RuntimeError(
            "an operand of a fused operator was written before the operator ran, by another "
            "thread, TorchScript or an extension; give the writer a clone"
        )


def forced(operand: Operand) -> torch.Tensor:
    return operand.force() if isinstance(operand, Pending) else operand


def pending_of(value: Any) -> Pending | None:
    return value.pending if type(value) is Lazy else None


def operand_of(value: Any) -> Any:
    """A lazy tensor's pending value. Anything else stays."""
    return value.pending if type(value) is Lazy else value


def value_of(tensor: Any) -> Any:
    """A plain tensor, if this one is or was lazy."""
    return tensor.pending.force() if type(tensor) is Lazy else plain(tensor)


def with_values(tree: Any) -> Any:
    return map_tensors(value_of, tree)


def force_all(*trees: Any) -> None:
    """Afterwards none of the tensors is lazy."""
    map_tensors(lambda x: type(x) is Lazy and x.pending.force(), trees)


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
        force_all(args)
        return function(*args, **kwargs)
    return pending.absorb(function, args, kwargs)


def _attribute(name: str) -> Any:
    def assign(lazy: Any, value: Any) -> None:
        lazy.pending.force()
        setattr(lazy, name, value)

    return property(operator.attrgetter(f"pending.{name}"), assign)


class Lazy(torch.Tensor):
    """What the program holds for a pending value. It becomes a plain tensor when that is forced."""

    pending: Pending

    # These are asked for so often that they go past PyTorch's overrides.
    shape, dtype, layout, requires_grad = map(
        _attribute, ("shape", "dtype", "layout", "requires_grad")
    )
    device, is_cpu, is_cuda, is_nested = torch.device("cpu"), True, False, False
    ndim = property(lambda lazy: len(lazy.shape))
    is_leaf = property(lambda lazy: not lazy.requires_grad)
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
            force_all(args, kwargs)
            return function(*args, **(kwargs or {}))
        return result

    @classmethod
    def __torch_dispatch__(cls, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        """Serves callers in C++, such as TorchScript, which autograd has already seen."""
        with torch.overrides.enable_reentrant_dispatch():
            force_all(args, kwargs)
        return Settled.__torch_dispatch__(function, (), args, kwargs)
