"""Where a kernel's gradient would not be eager PyTorch's, so that PyTorch runs the operator.

A kernel gives a sparse tensor's gradient at its entries. `torch.mm` and others give it everywhere.
"""

import math
import os
import warnings
from typing import Any

import torch

from ._call import Call
from ._lazy import pending_of, value_of
from ._operators import signature
from ._trees import map_tensors

#: PyTorch too confines the gradients of these to the entries.
_MASKED = {
    *("sparse_mm", "sparse_addmm", "sparse_sampled_addmm", "sparse_softmax", "sparse_sum"),
    *("dropout", "graph_attention"),
}
#: The nodes of autograd that read a gradient only at their result's entries.
_SAMPLERS = ("SparseCooTensor", "SparseCompressedTensor", "_ToTorch")
# A product that is only to be sampled is not formed beyond this size.
MAX_FORMED_ELEMENTS = 2**24
# PyTorch has no answer where the whole gradient outgrows this.
_MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")

_differentiable: dict[object, bool] = {}


def _shows_whole_gradient(tensor: torch.Tensor) -> bool:
    if pending_of(tensor) or tensor.layout is torch.strided or not tensor.requires_grad:
        return False
    return tensor.grad_fn is None or not tensor.grad_fn.name().startswith(_SAMPLERS)


def _example(tensor: torch.Tensor) -> torch.Tensor:
    example = torch.ones([min(n, 2) for n in tensor.shape], dtype=tensor.dtype, device="cpu")
    if tensor.layout is not torch.strided:
        block = (1, 1) if tensor.layout in (torch.sparse_bsr, torch.sparse_bsc) else None
        dense_dim = 0 if pending_of(tensor) else tensor.dense_dim()
        example = example.to_sparse(layout=tensor.layout, blocksize=block, dense_dim=dense_dim)
    return example.requires_grad_(tensor.requires_grad)


def _succeeds(call: Call, has_dense_gradient: bool) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            result = call.replay()(*map(_example, call.tensors))
            gradient = result.detach()
            result.backward(gradient.to_dense() if has_dense_gradient else gradient)
    except (RuntimeError, IndexError):
        return False
    return True


def _can_differentiate(call: Call) -> bool:
    """PyTorch lacks many pairs of operator and layout, so it is asked on a tiny example."""
    tensors = [(x.layout, x.dim(), x.dtype, x.requires_grad) for x in call.tensors]
    key = call.function, signature(call.args), signature(call.kwargs), *tensors
    if key not in _differentiable:
        if len(_differentiable) >= 1024:
            _differentiable.clear()
        is_transpose = call.name in ("t", "transpose")
        _differentiable[key] = _succeeds(call, False) or (is_transpose and _succeeds(call, True))
    return _differentiable[key]


def needs_pytorch(call: Call) -> bool:
    """For a call whose result needs a gradient."""
    if call.name in _MASKED:
        return False
    sparsifies = call.name.startswith("to_sparse") and call.tensors[0].layout is torch.strided
    if not (sparsifies or any(map(_shows_whole_gradient, call.tensors))):
        return False
    for tensor in call.tensors:
        if call.name == "mul" and pending_of(tensor) and tensor.numel() > MAX_FORMED_ELEMENTS:
            return False
        if tensor.requires_grad and math.prod(tensor.shape) * tensor.dtype.itemsize > _MEMORY:
            return False
    return _can_differentiate(call)


class _DenseGradient(torch.autograd.Function):
    """A dense factor of a sparse tensor is given a sparse gradient, which few operators take."""

    @staticmethod
    def forward(_: Any, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.view_as(tensor)

    @staticmethod
    def backward(_: Any, gradient: torch.Tensor) -> torch.Tensor:
        return gradient.to_dense()


def run(call: Call) -> Any:
    def operand(tensor: torch.Tensor) -> torch.Tensor:
        tensor = value_of(tensor)
        is_factor = call.name == "mul" and tensor.layout is torch.strided
        return _DenseGradient.apply(tensor) if is_factor and tensor.grad_fn else tensor

    args, kwargs = map_tensors(operand, (call.args, call.kwargs))
    return call.function(*args, **kwargs)
