"""PyTorch's sparse tensors as patterns and values, and back, with the gradients of both ways."""

import functools
from typing import Any

import torch

from .. import engine
from .. import expression as ex
from .._core import Node
from ._sparse import Inspection, Sparse, indices_of, inspect, padded, to_array, values_of
from ._types import LAYOUTS, TensorType, name_of


def saved_tensors(context: Any) -> tuple[torch.Tensor, ...]:
    """Begins a backward pass. PyTorch raises here if one of them has been written to."""
    if torch.is_grad_enabled():
        raise NotImplementedError(
            "create_graph=True is not supported: sparse kernels have no second derivatives"
        )
    return context.saved_tensors


@functools.lru_cache(maxsize=64)
def _sampler(pattern: engine.Type, gradient: engine.Type, type: TensorType) -> engine.Executable:
    """Takes a gradient's elements at each entry of a pattern."""

    def sample(pattern: Node, gradient: Node) -> list[Node]:
        entries = ex.mask(pattern, gradient)
        entries = padded(pattern, entries) if gradient.sparse else entries
        return [ex.stored(entries, type.format, dtype=name_of(type.dtype), block=type.block)]

    return engine.compile(sample, pattern, gradient)


def _listed(tensor: engine.Tensor) -> engine.Tensor:
    return engine.convert(tensor, "coo", index="int64")


def _as_coo(listed: engine.Tensor, values: torch.Tensor, type: TensorType) -> torch.Tensor:
    coordinates = torch.stack(indices_of(listed))
    return torch.sparse_coo_tensor(
        coordinates, values, type.shape, is_coalesced=True, check_invariants=False
    )


def _build(sparse: Sparse, values: torch.Tensor, type: TensorType) -> torch.Tensor:
    """The result has its own indices, since methods such as `add_` and `t_` write to them."""
    if type.layout == "coo":
        return _as_coo(_listed(sparse.tensor), values, type)
    if sparse.has_own_indices:
        indices = indices_of(sparse.tensor)
    else:
        pattern = sparse.pattern
        indices = [array.clone() for array in pattern.borrowed or indices_of(pattern.tensor)]
    if type.blocked:
        values = values.view(len(values), *type.block)
    return torch.sparse_compressed_tensor(
        *indices, values, type.shape, layout=LAYOUTS[type.layout], check_invariants=False
    )


class _FromTorch(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, _: torch.Tensor, inspection: Inspection) -> torch.Tensor:
        context.set_materialize_grads(False)
        context.type, context.pattern = inspection.type, inspection.listing.pattern
        context.save_for_backward(*context.pattern.borrowed)
        return inspection.sparse().values.detach()

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor | None) -> tuple[torch.Tensor | None, None]:
        saved_tensors(context)
        if gradient is None:
            return None, None
        type, sparse = context.type, Sparse(context.pattern, gradient)
        # Accumulation resizes a gradient's arrays, so they must be PyTorch's own.
        if type.layout == "csr":
            return _build(sparse, gradient.clone(memory_format=torch.contiguous_format), type), None
        # PyTorch cannot accumulate a gradient in CSC, BSR or BSC.
        listed = _listed(sparse.tensor)
        return _as_coo(listed, values_of(listed, type.dtype).clone(), type), None


class _ToTorch(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, values: torch.Tensor, sparse: Sparse, type: TensorType
    ) -> torch.Tensor:
        context.set_materialize_grads(False)
        context.pattern, context.type = sparse.pattern, type
        result = _build(sparse, values.detach().resolve_conj(), type)
        # A write to the result changes values that a kernel may have saved, but not their version.
        context.save_for_backward(result, *sparse.pattern.borrowed)
        return result

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        saved_tensors(context)
        if gradient is None:
            return None, None, None
        pattern, type = context.pattern.tensor, context.type
        if gradient.layout is torch.strided:
            given = engine.dense(to_array(gradient))
        else:
            given = inspect(gradient).sparse().tensor
        (result,) = _sampler(pattern.type, given.type, type)(pattern, given)
        return values_of(result, type.dtype), None, None


def from_torch(tensor: torch.Tensor, inspected: dict[int, Inspection]) -> Sparse:
    """`inspected` has, by their ids, the tensors that this call has looked at already."""
    inspection = inspected.get(id(tensor)) or inspect(tensor)
    if tensor.requires_grad and torch.is_grad_enabled():
        return Sparse(inspection.listing.pattern, _FromTorch.apply(tensor, inspection))
    return inspection.sparse()


def to_torch(sparse: Sparse, type: TensorType) -> torch.Tensor:
    if sparse.values.requires_grad and torch.is_grad_enabled():
        return _ToTorch.apply(sparse.values, sparse, type)
    return _build(sparse, sparse.values.resolve_conj(), type)
