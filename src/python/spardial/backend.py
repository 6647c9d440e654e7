"""Runs a PyTorch module once, and gives NumPy arrays."""

from typing import Any

import torch

from .torch import _scope
from .torch._private import stored_indices, stored_values
from .torch._trees import map_tensors

__all__ = ["spardial_jit"]


def _as_arrays(tensor: torch.Tensor) -> Any:
    if tensor.layout is torch.strided:
        return tensor.numpy(force=True)
    return tuple(map(_as_arrays, (*stored_indices(tensor), stored_values(tensor))))


def spardial_jit(net: torch.nn.Module, *inputs: Any, **keywords: Any) -> Any:
    """`net(*inputs)` without gradients, with its sparse operators as generated kernels.

    A dense result is a NumPy array. A sparse one is the arrays that PyTorch's constructor takes:
    `(crow_indices, col_indices, values)` for CSR and BSR, `(ccol_indices, row_indices, values)`
    for CSC and BSC, and `(indices, values)` for COO.
    """
    with torch.no_grad():
        result = _scope.run(net, inputs, keywords)
    return map_tensors(_as_arrays, result)
