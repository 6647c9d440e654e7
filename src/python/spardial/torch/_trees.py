"""The tensors among nested arguments or results."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import torch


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
