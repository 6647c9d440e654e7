"""Notices when a module is no longer as it was captured, and finds its tensors for each call."""

import operator
from collections.abc import Callable
from typing import Any

import torch

from ._tracer import real

_BOOKKEEPING = set(vars(torch.nn.Module())) - {"training", "_parameters", "_buffers", "_modules"}
_HOOKS = ("_forward_hooks", "_forward_pre_hooks")
# Looking at each item of a large container would cost every call more than its kernels.
_MAX_WATCHED_LENGTH = 256
_MAX_WATCHED_DEPTH = 2


class ModuleState:
    """The attributes of a module and its submodules, and the globals that their forward methods
    name. A tensor may be replaced by another; all else must stay the same object."""

    def __init__(self, module: torch.nn.Module) -> None:
        self._containers: list[Any] = []
        self._owners: list[Any] = []
        self._keys: list[Any] = []
        self._values: list[Any] = []
        #: By the id of a tensor: its name, and each container and key that has it.
        self._places: dict[int, tuple[str, list[tuple[Any, Any]]]] = {}
        self._ties: list[tuple[Any, Any, Any, Any]] = []
        for path, part in module.named_modules():
            prefix = f"{path}." if path else ""
            attributes = vars(part)
            self._containers += [attributes, *(attributes[hooks] for hooks in _HOOKS)]
            for key in attributes.keys() - _BOOKKEEPING:
                self._watch(attributes, key, prefix, _MAX_WATCHED_DEPTH)
            code = getattr(part.forward, "__code__", None)
            if code is not None and not part.forward.__module__.startswith("torch."):
                for key in part.forward.__globals__.keys() & code.co_names:
                    self._watch(part.forward.__globals__, key, "", 0)
        self._lengths = list(map(len, self._containers))

    def _watch(self, owner: Any, key: Any, prefix: str, depth: int) -> None:
        value = owner[key]
        is_registry = key in ("_parameters", "_buffers", "_modules")
        if isinstance(value, torch.Tensor):
            value = real(value)
            self._places.setdefault(id(value), (f"{prefix}{key}", []))[1].append((owner, key))
            return
        if not is_registry:
            self._owners.append(owner)
            self._keys.append(key)
            self._values.append(value)
        if not callable(value) and hasattr(value, "__dict__") and not isinstance(value, dict):
            value = vars(value)
        is_container = isinstance(value, dict | list | tuple)
        if is_registry or (depth and is_container and len(value) <= _MAX_WATCHED_LENGTH):
            self._containers.append(value)
            for item in value if isinstance(value, dict) else range(len(value)):
                self._watch(value, item, prefix if is_registry else f"{prefix}{key}.", depth - 1)

    def name_of(self, tensor: torch.Tensor) -> str:
        return self._places[id(tensor)][0] if id(tensor) in self._places else "constant"

    def finder(self, tensor: torch.Tensor) -> Callable[[], Any]:
        """Gives whatever is then where the tensor is now."""
        if id(tensor) not in self._places:
            return lambda: tensor
        (owner, key), *others = self._places[id(tensor)][1]
        self._ties += [(owner, key, *other) for other in others]
        return lambda: real(owner[key])

    def holds(self) -> bool:
        if list(map(len, self._containers)) != self._lengths:
            return False
        try:
            now = map(operator.getitem, self._owners, self._keys)
            return all(map(operator.is_, now, self._values)) and (
                not self._ties or all(a[key] is b[other] for a, key, b, other in self._ties)
            )
        except KeyError:
            return False
