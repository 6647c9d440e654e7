"""Each module's captured programs, and the choice among them for a call."""

import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

from ._capture import Capture, is_capturing, refuse_other_modes
from ._sparse import Inspection, inspect
from ._state import ModuleState
from ._tracer import with_data

_MAX_CAPTURES = 16
_PLAIN = bool | int | float | complex | str | torch.dtype | torch.device | None
_PLAIN_TENSORS = {torch.Tensor, torch.nn.Parameter}


class _Call:
    __slots__ = ("inspected", "key", "tensors")

    def __init__(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self.tensors = arguments
        self.inspected: dict[int, Inspection] = {}
        leaves: Sequence[Any] = arguments
        structure = None
        if keywords or not _PLAIN_TENSORS.issuperset(map(type, arguments)):
            leaves, structure = pytree.tree_flatten(with_data((arguments, keywords)))
            self.tensors = tuple(x for x in leaves if isinstance(x, torch.Tensor))
        self.key = [torch.is_grad_enabled(), structure, *map(self.signature, leaves)]

    def signature(self, value: Any) -> object:
        """All that a program may rely on, unless it reads the storage."""
        if not isinstance(value, torch.Tensor):
            # Anything but a plain value may hide tensors or change, and so equals nothing.
            return (type(value), value) if isinstance(value, _PLAIN) else object()
        if value.layout is torch.strided:
            return value.shape, value.dtype, value.requires_grad
        inspection = self.inspected[id(value)] = self.inspected.get(id(value)) or inspect(value)
        return inspection.signature, value.requires_grad

    def storage(self, tensor: torch.Tensor) -> object:
        if tensor.layout is torch.strided:
            return tensor.stride()
        entries = self.inspected[id(tensor)].listing.pattern.values_shape
        return tensor._nnz(), entries, tensor.is_sparse and tensor.is_coalesced()


class _Captured:
    """A program, and the conditions under which it does what the module would."""

    def __init__(self, call: _Call, state: ModuleState, capture: Capture, results: Any) -> None:
        ((self._program, operands),) = capture.programs
        held = operands[len(call.tensors) :]
        self._key, self._state = call.key, state
        self._finders = [state.finder(tensor) for tensor in held]
        self._signatures = [*map(call.signature, held)]
        self._storage = [*map(call.storage, operands)] if capture.reads_storage else None
        self._results = None if results.is_leaf() else results

    def operands_for(self, call: _Call) -> Sequence[torch.Tensor] | None:
        if call.key != self._key or not self._state.holds():
            return None
        operands = call.tensors
        if self._finders:
            held = [find() for find in self._finders]
            if [*map(call.signature, held)] != self._signatures:
                return None
            operands = (*operands, *held)
        if self._storage is not None and self._storage != [*map(call.storage, operands)]:
            return None
        return operands

    def __call__(self, call: _Call, operands: Sequence[torch.Tensor]) -> Any:
        leaves = self._program(operands, call.inspected)
        return leaves[0] if self._results is None else pytree.tree_unflatten(leaves, self._results)


_captured: weakref.WeakKeyDictionary[torch.nn.Module, list[_Captured]] = weakref.WeakKeyDictionary()


def capture(
    module: torch.nn.Module, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[Any, Capture]:
    """Runs the module while capturing it, and keeps the program if it can serve again."""
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"expected a torch.nn.Module, but got {type(module).__name__}")
    arguments, keywords = with_data((arguments, keywords))
    state = ModuleState(module)
    recording = Capture(state.name_of)
    leaves, structure = recording.run(lambda x: module(*x[0], **x[1]), (arguments, keywords))
    if recording.is_whole and all(isinstance(x, torch.Tensor | _PLAIN) for x in leaves):
        newest = _Captured(_Call(arguments, keywords), state, recording, structure)
        _captured[module] = [newest, *_captured.get(module, ())][:_MAX_CAPTURES]
    return pytree.tree_unflatten(leaves, structure), recording


def run(module: torch.nn.Module, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if is_capturing():
        return module(*arguments, **keywords)
    refuse_other_modes()
    call = _Call(arguments, keywords)
    for captured in _captured.get(module, ()):
        operands = captured.operands_for(call)
        if operands is not None:
            return captured(call, operands)
    return capture(module, arguments, keywords)[0]
