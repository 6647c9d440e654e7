"""Listens to a scope, and describes what it did."""

import collections
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import engine
from ._lazy import Pending, operand_of
from ._private import stored_values
from ._trees import map_tensors
from ._types import LAYOUT_NAMES, TensorType, block_of

STAGES = ("graph", "encodings", "fused", "linalg", "loops", "llvm", "asm")


class _Name(str):
    def __repr__(self) -> str:
        return self


def _type(value: Any) -> TensorType:
    if isinstance(type := getattr(value, "type", None), TensorType):
        return type
    layout = LAYOUT_NAMES.get(value.layout, "dense")
    block = block_of(stored_values(value).shape) if layout in ("bsr", "bsc") else (1, 1)
    return TensorType(tuple(value.shape), value.dtype, layout, block=block)


class Log:
    def __init__(self, module: torch.nn.Module, inputs: Sequence[Any], stage: str) -> None:
        self._stage = stage
        self._shows_calls = stage in ("graph", "encodings")
        self._lines: list[str] = []
        self._code: list[str] = []
        self._counts: collections.Counter[str] = collections.Counter()
        # Each value is kept, so that no other takes its id.
        self._names: dict[int, tuple[_Name, Any]] = {}
        held = (*module.named_parameters(), *module.named_buffers())
        self._held = {id(tensor): name.replace(".", "_") for name, tensor in held}
        #: Whether PyTorch ran the present call.
        self.is_eager = False
        self._present = ""
        map_tensors(self._name, tuple(inputs))

    def _new_name(self, value: Any, stem: str) -> _Name:
        if id(value) not in self._names:
            count = self._counts[stem] = self._counts[stem] + 1
            is_numbered = count > 1 or stem == "input"
            name = f"{stem}_{count - (stem != 'input')}" if is_numbered else stem
            self._names[id(value)] = _Name(name), value
        return self._names[id(value)][0]

    def _name(self, value: Any) -> _Name:
        value = operand_of(value)
        if id(value) not in self._names:
            name = self._new_name(value, self._held.get(id(value), "input"))
            self._write(f"{name}: {_type(value)}", self._stage in STAGES[:3])
        return self._names[id(value)][0]

    def _write(self, line: str, is_shown: bool) -> None:
        if is_shown:
            self._lines.append(line)

    def _assignment(self, result: Any, stem: str, operator: str, operands: Sequence[str]) -> str:
        type = "" if self._stage == "graph" else f": {_type(result)}"
        return f"{self._new_name(result, stem)}{type} = {operator}({', '.join(operands)})"

    def alias(self, value: Any, original: Any) -> None:
        if known := self._names.get(id(operand_of(original))):
            self._names[id(operand_of(value))] = known[0], operand_of(value)

    def call(self, name: str, args: Any, kwargs: Any, run: Callable[..., Any], *first: Any) -> Any:
        """Makes a call of the module's."""
        named_args, named_kwargs = map_tensors(self._name, (args, kwargs))
        listed = [*map(repr, named_args), *(f"{k}={v!r}" for k, v in named_kwargs.items())]
        self.is_eager, self._present = False, name
        result = run(*first, args, kwargs)
        results = result if isinstance(result, tuple) else (result,)
        for tensor in results:
            if isinstance(tensor, torch.Tensor) and not (name == "dropout" and tensor is args[0]):
                line = self._assignment(operand_of(tensor), name, name, listed)
                self._write(line, self._shows_calls or (self.is_eager and self._stage == "fused"))
        return result

    def launch(self, executable: engine.Executable, tensors: Sequence[Any]) -> None:
        if self._stage in STAGES[3:]:
            self._code.append(executable.explain(tuple(tensors), self._stage))

    def step(self, result: Any, operator: str, operands: Sequence[Any]) -> None:
        """Notes that kernels, or PyTorch, have computed a value that a scope took over."""
        stem = result.name if isinstance(result, Pending) else self._present
        line = self._assignment(result, stem, operator, [*map(self._name, operands)])
        self._write(line, self._stage == "fused")
        if self._code:
            self._lines += [f"// {self._name(result)} = {operator}", *self._code]
            self._code = []

    def text(self, result: Any) -> str:
        names: list[str] = []
        map_tensors(lambda tensor: names.append(self._name(tensor)), result)
        self._write(f"return {', '.join(names)}", self._stage in STAGES[:3])
        return "\n".join(self._lines) + "\n"
