"""Keeps lazy tensors in autograd's graph, though kernels and their gradients pass them by.

Each has a node that normally gets no gradient, and so has each kernel's result. Once the program
needs a tensor that was passed by, all the nodes around it are settled: their operators run in
PyTorch, and the gradient takes that way.
"""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._ambient import untraced
from ._trees import map_tensors

_serials = itertools.count()


class Link:
    """An operator in autograd's graph. `replay` computes it from its operands' values."""

    __slots__ = (
        *("__weakref__", "_children", "_context", "_inputs", "_parents", "_serial", "_value"),
        *("bypasses", "owner", "replay", "was_passed"),
    )

    _context: Callable[[], Any]

    def __init__(
        self, replay: Callable[..., torch.Tensor], bypasses: bool, owner: Any = None
    ) -> None:
        self.replay = replay
        #: Whether it is computed from its operands' formulas, and not from their tensors.
        self.bypasses = bypasses
        #: Its `adopt` takes the settled value, and gives the tensor that stands for that.
        self.owner = owner and weakref.ref(owner)
        #: Whether a backward pass has reached it.
        self.was_passed = False
        self._serial = next(_serials)
        self._children: list[weakref.ref[Link]] = []
        self._value: torch.Tensor | None = None

    def attach(self, result: Any, operands: Sequence[torch.Tensor], parents: Sequence[Any]) -> Any:
        """Gives the result, or what that function makes, the link's node. An operand's parent is
        its link, a function that gives its value, or None if it has memory."""
        self._parents = parents
        for parent in parents:
            if type(parent) is Link:
                parent._children.append(weakref.ref(self))
        return _Node.apply(self, result, *operands)

    def _living_children(self) -> list[Link]:
        return [child for held in self._children if (child := held()) is not None]

    @property
    def has_children(self) -> bool:
        return bool(self._living_children())

    @property
    def is_bypassed(self) -> bool:
        return any([x.bypasses or x.is_bypassed for x in self._living_children()])

    def settle(self, with_descendants: bool = True) -> bool:
        """Does nothing, and gives False, if a backward pass has freed some of the graph."""
        links, unvisited = {self}, [self]
        while unvisited:
            link = unvisited.pop()
            children = link._living_children() if with_descendants else ()
            for other in (*link._parents, *children):
                if type(other) is Link and other not in links and other._value is None:
                    links.add(other)
                    unvisited.append(other)
        if any(link._is_spent() for link in links):
            return False
        attached: dict[Link, torch.Tensor] = {}
        for link in sorted(links, key=lambda link: link._serial):
            value = link._run(attached)
            owner = link.owner and link.owner()
            attached[link] = owner.adopt(value) if owner else value
        return True

    def _is_spent(self) -> bool:
        try:
            _ = self.was_passed and self._context().saved_tensors
        except RuntimeError:
            return True
        return False

    def _run(self, attached: dict[Link, torch.Tensor]) -> torch.Tensor:
        def operand(parent: Any, saved: torch.Tensor) -> torch.Tensor:
            if type(parent) is Link:
                return attached.get(parent, parent._value)
            return saved if parent is None else parent()

        operands = [*map(operand, self._parents, self._context().saved_tensors)]
        # The program may write to any of them from now on.
        self._inputs = [x.clone() for x in operands]
        self._value = self.replay(*operands)
        return self._value

    def gradients(self, gradient: torch.Tensor) -> list[torch.Tensor | None]:
        if self._value is None:
            # A custom Function took the lazy tensor, and never read it.
            with torch.enable_grad():
                self.settle(with_descendants=False)
        wanted = [x.requires_grad for x in self._inputs]
        return replayed_gradients(self.replay, self._inputs, wanted, gradient)


def replayed_gradients(
    replay: Callable[..., torch.Tensor],
    operands: Sequence[torch.Tensor],
    wanted: Sequence[bool],
    gradient: torch.Tensor,
) -> list[torch.Tensor | None]:
    """The gradients of some operands of a function, by running it again."""
    is_differentiable = torch.is_grad_enabled()
    with torch.enable_grad():
        # Copies keep the derivatives partial, where one operand was computed from another.
        pairs = zip(operands, wanted, strict=True)
        copies = [x.clone().requires_grad_() if has else x for x, has in pairs]
        result = replay(*copies)
    inputs = [x for x, has in zip(copies, wanted, strict=True) if has]
    found = iter(
        torch.autograd.grad(
            result, inputs, gradient, create_graph=is_differentiable, allow_unused=True
        )
    )
    return [next(found) if has else None for has in wanted]


class _Node(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, link: Link, result: Any, *operands: torch.Tensor) -> torch.Tensor:
        context.set_materialize_grads(False)
        context.link, link._context = link, weakref.ref(context)
        pairs = zip(operands, link._parents, strict=True)
        context.save_for_backward(*[None if parent else x for x, parent in pairs])
        return result.detach() if isinstance(result, torch.Tensor) else result()

    @staticmethod
    @untraced
    def backward(context: Any, gradient: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        link = context.link
        link.was_passed = True
        if gradient is None or (context.needs_input_grad[1] and link._value is None):
            return None, gradient, *[None] * len(link._parents)
        return None, None, *link.gradients(gradient)


class Settled(torch.Tensor):
    """A lazy tensor that has its value, but must stay the tensor that autograd knows."""

    content: torch.Tensor

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        reads_memory = function in _READERS_OF_MEMORY

        def operand(x: Any) -> Any:
            if type(x) is Settled and x.content.layout is not torch.strided:
                return x.content
            return plain(x) if reads_memory else x

        args, kwargs = map_tensors(operand, (args, kwargs or {}))
        result = _natively(function, *args, **kwargs)
        if args and type(settled := args[0]) is Settled:
            if function == _SET_DATA:
                settled.content = plain(args[1]).detach()
            elif result is settled:
                # An operator in place may have changed the shape.
                settled.show_content()
        return result

    def show_content(self) -> None:
        """Code in C++ may read the memory without calling an operator."""
        if self.content.layout is torch.strided:
            _natively(_SET_DATA, self, self.content)

    @classmethod
    def __torch_dispatch__(cls, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        def operand(x: Any) -> Any:
            return x.content if type(x) is Settled else x

        args, kwargs = map_tensors(operand, (args, kwargs or {}))
        return function(*args, **kwargs)


def _natively(function: Any, *args: Any, **kwargs: Any) -> Any:
    return torch.Tensor.__torch_function__(function, (), args, kwargs)


_SET_DATA = torch.Tensor.data.__set__
_READERS_OF_MEMORY = {
    getattr(torch.Tensor, name)
    for name in (
        *("__array__", "__deepcopy__", "__dlpack__", "__format__", "__reduce_ex__", "__repr__"),
        *("data_ptr", "numpy", "tolist", "untyped_storage"),
    )
}


def plain(tensor: Any) -> Any:
    """A plain tensor with the same memory, whose gradient goes to the settled one."""
    if type(tensor) is not Settled:
        return tensor
    is_view = tensor.content.layout is torch.strided and tensor.requires_grad
    return tensor.view_as(tensor) if is_view else tensor.content
