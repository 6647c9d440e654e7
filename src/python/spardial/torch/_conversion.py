"""PyTorch's sparse tensors as patterns and values, and back, with the gradients of both ways."""

import functools
from typing import Any

import torch

from .. import engine
from .. import expression as ex
from .._core import Node
from ._ambient import untraced
from ._sparse import Inspection, Pattern, Sparse, indices_of, inspect, padded, to_array, values_of
from ._types import LAYOUTS, TensorType


@functools.lru_cache(maxsize=64)
def _sampler(type: engine.Type, gradient: engine.Type) -> engine.Executable:
    """Takes a gradient's elements at each entry of a pattern."""

    def sample(pattern: Node, gradient: Node) -> list[Node]:
        entries = ex.mask(pattern, gradient)
        entries = padded(pattern, entries) if gradient.sparse else entries
        return [ex.stored(entries, type.format, dtype=type.dtype, block=type.block)]

    return engine.compile(sample, type, gradient)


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
    @untraced
    def backward(context: Any, gradient: torch.Tensor | None) -> tuple[torch.Tensor | None, None]:
        # PyTorch raises here if the indices have been written to.
        _ = context.saved_tensors
        if gradient is None:
            return None, None
        type = context.type
        if torch.is_grad_enabled() and gradient.requires_grad:
            return _ToGradient.apply(gradient, context.pattern, type), None
        return _as_gradient(gradient, context.pattern, type), None


def _as_gradient(values: torch.Tensor, pattern: Pattern, type: TensorType) -> torch.Tensor:
    sparse = Sparse(pattern, values)
    # Accumulation resizes a gradient's arrays, so they must be PyTorch's own.
    if type.layout == "csr":
        return _build(sparse, values.clone(memory_format=torch.contiguous_format), type)
    # PyTorch cannot accumulate a gradient in CSC, BSR or BSC.
    listed = _listed(sparse.tensor)
    return _as_coo(listed, values_of(listed, type.dtype).clone(), type)


def _at_entries(tensor: torch.Tensor, pattern: Pattern, type: TensorType) -> torch.Tensor:
    if tensor.layout is torch.strided:
        given = engine.dense(to_array(tensor))
    else:
        given = from_torch(tensor.detach(), {}).tensor
    (result,) = _sampler(pattern.tensor.type, given.type)(pattern.tensor, given)
    return values_of(result, type.dtype)


def _sampled(gradient: torch.Tensor | None, context: Any) -> torch.Tensor | None:
    if gradient is None:
        return None
    if torch.is_grad_enabled() and gradient.requires_grad:
        return _AtEntries.apply(gradient, context.pattern, context.type)
    return _at_entries(gradient, context.pattern, context.type)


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
    @untraced
    def backward(context: Any, gradient: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        _ = context.saved_tensors
        return _sampled(gradient, context), None, None


class _ToGradient(torch.autograd.Function):
    """This and `_AtEntries` are each other's gradients, for derivatives of higher orders."""

    @staticmethod
    def forward(context: Any, values: torch.Tensor, pattern: Pattern, type: TensorType) -> Any:
        context.pattern, context.type = pattern, type
        return _as_gradient(values, pattern, type)

    @staticmethod
    @untraced
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return _sampled(gradient, context), None, None


class _AtEntries(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: torch.Tensor, pattern: Pattern, type: TensorType) -> Any:
        context.pattern, context.type, context.layout = pattern, type, tensor.layout
        return _at_entries(tensor, pattern, type)

    @staticmethod
    @untraced
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        result = _ToGradient.apply(gradient, context.pattern, context.type)
        return result.to_dense() if context.layout is torch.strided else result, None, None


def from_torch(tensor: torch.Tensor, inspected: dict[int, Inspection]) -> Sparse:
    """`inspected` has, by their ids, the tensors that this call has looked at already."""
    inspection = inspected.get(id(tensor)) or inspect(tensor)
    assert inspection is not None
    if tensor.requires_grad and torch.is_grad_enabled():
        return Sparse(inspection.listing.pattern, _FromTorch.apply(tensor, inspection))
    return inspection.sparse()


def to_torch(sparse: Sparse, type: TensorType) -> torch.Tensor:
    if sparse.values.requires_grad and torch.is_grad_enabled():
        return _ToTorch.apply(sparse.values, sparse, type)
    return _build(sparse, sparse.values.resolve_conj(), type)
