"""One call of an operator, as the capture sees it."""

import dataclasses
from typing import Any

import torch
from torch import fx
from torch.overrides import resolve_name

from ._graph import info_of
from ._operators import lower
from ._values import Input, Value

_ASSIGNMENTS = {"iadd", "isub", "imul", "idiv", "itruediv", "ifloordiv", "imod", "ipow"}
_ASSIGNMENTS |= {"iand", "ior", "ixor", "ilshift", "irshift"}


def operator_name(function: Any, keywords: dict[str, Any]) -> tuple[str, bool]:
    """The operator's plain name, and whether it writes to its first operand."""
    name = getattr(function, "__name__", str(function))
    if name == "__get__":
        attribute = function.__self__
        return getattr(attribute, "__name__", None) or attribute.fget.__name__, False
    plain = name.strip("_")
    if name.endswith("__"):
        return (plain[1:], True) if plain in _ASSIGNMENTS else (plain, plain == "setitem")
    return plain, name.endswith("_") or bool(keywords.get("inplace"))


@dataclasses.dataclass
class Call:
    function: Any
    name: str
    in_place: bool
    #: The arguments and keywords have nodes in place of tensors.
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    nodes: list[fx.Node]

    @property
    def requires_grad(self) -> bool:
        meta_tensors = (info_of(node).meta_tensor for node in self.nodes)
        return torch.is_grad_enabled() and any(
            meta_tensor.requires_grad for meta_tensor in meta_tensors
        )

    def lower(self) -> Value:
        def as_input(node: fx.Node) -> Input:
            return Input(info_of(node).type, (), node)

        keywords = {key: value for key, value in self.keywords.items() if key != "inplace"}
        arguments, keywords = fx.node.map_arg((self.arguments, keywords), as_input)
        return lower(self.name, arguments, keywords)

    def refuse(self, reason: object) -> NotImplementedError:
        name = (resolve_name(self.function) or self.name).removesuffix(".__get__")
        types = ", ".join(str(info_of(node).type) for node in self.nodes)
        return NotImplementedError(f"{name} is not supported {reason}; its operands are {types}")
