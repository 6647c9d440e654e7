"""Lets a pruned Linear wait for the activation that its parent module applies next."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any

import torch
from torch.nn import functional

from ._layer_kernels import PackedWeight, can_fuse
from ._lazy import Pending
from ._private import is_in_custom_function

#: The activation of each function, and whether it is in place.
_FUNCTIONS: dict[Any, tuple[str, bool]] = {
    **dict.fromkeys([functional.relu, torch.relu, torch.Tensor.relu], ("relu", False)),
    **dict.fromkeys([torch.relu_, torch.Tensor.relu_], ("relu", True)),
    functional.gelu: ("gelu", False),
    functional.silu: ("silu", False),
}


class _Thread(threading.local):
    def __init__(self) -> None:
        #: The parents whose `forward` is running, each with the outputs that may still wait, and
        #: the frame that calls its hooks.
        self.parents: list[tuple[torch.nn.Module, list[Pending], FrameType]] = []


_thread = _Thread()


class _Output(Pending):
    def __init__(
        self,
        packed: PackedWeight,
        x: torch.Tensor,
        bias: torch.Tensor | None,
        when_unfused: Callable[[], None],
    ) -> None:
        # The copies hide later writes. They cost less than a pass over the output would.
        operands = [x.clone(memory_format=torch.contiguous_format)]
        operands += [] if bias is None else [bias.clone()]
        shape = (*x.shape[:-1], packed.outputs)
        super().__init__("linear", shape, packed.dtype, packed.apply, operands)
        self._when_unfused = when_unfused
        self._activation: str | None = None

    def compute(self) -> torch.Tensor:
        if self._activation is None:
            self._when_unfused()
        return self.replay(*self.operands, activation=self._activation)

    def absorb(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        activation, in_place = _FUNCTIONS.get(function, ("", False))
        options = dict(kwargs)
        if activation != "gelu":
            in_place = options.pop("inplace", in_place)
        elif options.get("approximate") in ("none", "tanh"):
            activation = "gelu_tanh" if options.pop("approximate") == "tanh" else "gelu"
        if options or len(args) != 1 or not can_fuse(activation, self.dtype):
            return NotImplemented
        if in_place:
            self._activation = activation
            self.force()
            return args[0]
        return self.replay(*self.operands, activation=activation)


def _has_running_parent() -> bool:
    """An interrupt ends a parent's call without its hook."""
    parents = _thread.parents
    while parents:
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame is not parents[-1][2]:
            frame = frame.f_back
        if frame is not None:
            return True
        parents.pop()
    return False


def can_wait() -> bool:
    """A custom Function would attach its gradient to the lazy tensor, and not to the value."""
    return _has_running_parent() and not is_in_custom_function()


def waiting_output(
    packed: PackedWeight,
    x: torch.Tensor,
    bias: torch.Tensor | None,
    when_unfused: Callable[[], None],
) -> torch.Tensor:
    """A lazy tensor, which is computed by the end of the parent's `forward`."""
    output = _Output(packed, x, bias, when_unfused)
    _thread.parents[-1][1].append(output)
    return output.tensor(())


def _enter(parent: torch.nn.Module, _args: Any) -> None:
    if not torch.compiler.is_compiling():
        _thread.parents.append((parent, [], sys._getframe(1)))


def _leave(parent: torch.nn.Module, _args: Any, _result: Any) -> None:
    if torch.compiler.is_compiling():
        return
    # Above it lie any children whose interrupt the parent has caught.
    while any(own[0] is parent for own in _thread.parents):
        module, outputs, _ = _thread.parents.pop()
        for output in outputs:
            if output.is_held:
                output.force()
        if module is parent:
            return


def _may_activate(parent: torch.nn.Module) -> bool:
    """A guess from names. It spares other parents the cost of hooks."""
    members = (*parent.children(), *filter(callable, vars(parent).values()))
    names = [getattr(member, "__name__", type(member).__name__) for member in members]
    names += getattr(getattr(parent.forward, "__code__", None), "co_names", ())
    return any(word in name.lower() for name in names for word in ("relu", "gelu", "silu"))


def watch_parent(parent: torch.nn.Module) -> bool:
    """Gives the parent the hooks that let its layers wait, if that may pay."""
    if not _may_activate(parent):
        return False
    if not getattr(parent, "_spardial_fuses", False):
        parent.register_forward_pre_hook(_enter)
        parent.register_forward_hook(_leave, prepend=True, always_call=True)
        parent._spardial_fuses = True
    return True
