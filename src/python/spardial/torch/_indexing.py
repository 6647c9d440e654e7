"""Indexing of a list of edges, for which PyTorch has quicker operators than the one it calls."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch

from ._call import Call
from ._messages import is_all

if TYPE_CHECKING:
    from ._scope import Scope


def _is_vector(key: Any, dtype: torch.dtype) -> bool:
    return type(key) is torch.Tensor and key.dtype is dtype and key.dim() == 1 and key.is_cpu


def _getitem(scope: Scope, _: Call, input: Any, key: Any) -> Any:
    if type(input) is not torch.Tensor or type(key) is int or input.requires_grad:
        return NotImplemented
    if not (input.is_cpu and input.layout is torch.strided and scope.may_run(False)):
        return NotImplemented
    if input.dim() == 1 and _is_vector(key, torch.int64):
        try:
            return input.index_select(0, key)
        except (IndexError, RuntimeError):
            return NotImplemented
    # Removing loops keeps every edge of most graphs.
    if type(key) is tuple and len(key) == 2 == input.dim() and is_all(key[0]):
        mask = key[1]
        if _is_vector(mask, torch.bool) and mask.shape == input.shape[1:] and input.is_contiguous():
            if mask.count_nonzero() == mask.shape[0]:
                return input.clone()
            return input.gather(1, mask.nonzero().view(1, -1).expand(input.shape[0], -1))
    return NotImplemented


#: Each takes the scope, the call, and then the call's arguments.
RULES: dict[str, Callable[..., Any]] = {"getitem": _getitem}
