"""The tensors that a module is given while it is captured."""

from collections.abc import Callable
from typing import Any

import torch
from torch import fx
from torch.utils import _pytree as pytree


class Tracer(torch.Tensor):
    """Names a node of the graph. Once the graph has run, it acts as the node's value."""

    node: fx.Node
    value: torch.Tensor | None = None

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs = with_data((args, kwargs or {}))
        with torch._C.DisableTorchFunctionSubclass():
            return function(*args, **kwargs)


def real(value: Any) -> Any:
    """A module may have kept a tracer, which PyTorch's C++ would not see through."""
    return value.value if type(value) is Tracer and value.value is not None else value


def with_data(tree: Any) -> Any:
    return map_tensors(real, tree)


def map_tensors(function: Callable[[Any], Any], tree: Any) -> Any:
    def visit(item: Any) -> Any:
        if isinstance(item, slice):
            return slice(*map(visit, (item.start, item.stop, item.step)))
        return function(item) if isinstance(item, torch.Tensor) else item

    return pytree.tree_map(visit, tree, is_leaf=lambda item: isinstance(item, torch.Size))
