"""`sparsify`, and the `forward` that multiplies by a packed copy of its weight."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Hashable
from typing import Any, TypeVar

import torch
from torch.nn import functional
from torch.overrides import handle_torch_function, has_torch_function_variadic

from . import _layer_fusion
from ._ambient import PLAIN_CLASSES, are_plain, has_saving_hooks, is_finite, is_rewriting
from ._layer_kernels import PackedWeight, is_faster, is_worth_packing
from ._lazy import Lazy, thread, value_of
from ._types import FLOATS
from ._weight_watch import load_if_mapped, stamp_of

Model = TypeVar("Model", bound=torch.nn.Module)

# Work is counted in tokens of the dense product. A weight that may have changed is compared or
# packed only once it has stayed the same for work that outweighs that, so training never thrashes.
_WORK_PER_CALL = 32
_WORK_TO_COMPARE = 160
_WORK_TO_PACK = 768

# A smaller output gains less from a fused activation than a lazy tensor costs.
_MIN_FUSED_ELEMENTS = 1 << 14


@dataclasses.dataclass(frozen=True)
class _Knowledge:
    """What is known of a weight since it may last have changed."""

    stamp: Hashable = None
    work: int = 0
    #: The last packed copy, which may be of older values.
    packed: PackedWeight | None = None
    is_current: bool = False


class _Packing:
    """Keeps a layer's packed copy in step with its weight. Copies and pickles start empty."""

    def __init__(self, may_wait: bool = False) -> None:
        #: Whether the layer's output may wait for an activation.
        self.may_wait = may_wait
        # It is replaced as a whole, so threads need no lock.
        self._known: _Knowledge | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Packing, (self.may_wait,)

    def __repr__(self) -> str:
        return "packing"

    def stop_waiting(self) -> None:
        self.may_wait = False

    def packed(self, weight: torch.Tensor, tokens: int) -> PackedWeight | None:
        """The copy of the present values, or None if this call is better left dense."""
        stamp, known = stamp_of(weight), self._known
        if known is None:
            known, tokens = _Knowledge(), _WORK_TO_PACK
        if stamp is None or stamp != known.stamp:
            known = _Knowledge(stamp, packed=known.packed)
        elif known.is_current:
            return known.packed
        packed, work = known.packed, known.work + tokens + _WORK_PER_CALL
        is_due = known.work < _WORK_TO_COMPARE <= work
        is_current = is_due and packed is not None and packed.equals(weight)
        if not is_current and work >= _WORK_TO_PACK:
            packed, is_current = PackedWeight(weight) if is_worth_packing(weight) else None, True
        self._known = _Knowledge(stamp, work, packed, is_current)
        return packed if is_current else None


class _Product(torch.autograd.Function):
    """The gradients are the dense layer's, so pruned weights have theirs too."""

    @staticmethod
    def forward(
        context: Any,
        x: torch.Tensor,
        weight: torch.Tensor,
        bias: torch.Tensor | None,
        packed: PackedWeight,
    ) -> torch.Tensor:
        # As in PyTorch, what no gradient needs may be overwritten.
        wants_x, wants_weight = context.needs_input_grad[:2]
        context.save_for_backward(x if wants_weight else None, weight if wants_x else None)
        return packed.apply(x, bias)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        x, weight = context.saved_tensors
        rows = gradient.reshape(-1, gradient.shape[-1])
        return (
            None if weight is None else gradient @ weight,
            None if x is None else rows.T @ x.reshape(-1, x.shape[-1]),
            rows.sum(0) if context.needs_input_grad[2] else None,
            None,
        )


def _packed_product(
    x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None, packing: _Packing
) -> torch.Tensor | None:
    """Gives None for what is left to PyTorch, which includes raising its errors."""
    if is_rewriting() or not are_plain(weight, x):
        return None
    needs_gradient = torch.is_grad_enabled() and (
        x.requires_grad or weight.requires_grad or (bias is not None and bias.requires_grad)
    )
    shape = x.shape
    tokens = math.prod(shape[:-1])
    if not (shape and tokens) or (needs_gradient and has_saving_hooks()):
        return None
    packed = packing.packed(weight, tokens)
    if packed is None:
        return None
    outputs, inputs = packed.outputs, packed.inputs
    if shape[-1] != inputs or not is_faster(outputs, inputs, packed.entries, tokens):
        return None
    if bias is not None and not (are_plain(weight, bias) and bias.shape == (outputs,)):
        return None

    # In the dense product a NaN or an infinity also meets the zeros. So those are sought, in the
    # smaller of the input and the output.
    is_large = tokens * outputs >= _MIN_FUSED_ELEMENTS
    waits = packing.may_wait and is_large and not needs_gradient and _layer_fusion.can_wait()
    checks_output = outputs < inputs and packed.reads_all_inputs and not waits
    if not checks_output and not is_finite(x):
        return None
    if waits:
        return _layer_fusion.waiting_output(packed, x, bias, packing.stop_waiting)
    y = _Product.apply(x, weight, bias, packed) if needs_gradient else packed.apply(x, bias)
    return None if checks_output and not is_finite(y) else y


def pruned_linear(
    x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None, packing: _Packing
) -> torch.Tensor:
    y = None
    if type(x) is Lazy:
        x = value_of(x)
    if not has_torch_function_variadic(x, weight, bias):
        y = _packed_product(x, weight, bias, packing)
    elif thread.has_scope and type(x) in PLAIN_CLASSES and type(weight) in PLAIN_CLASSES:
        # A compiled module sees the layer as one operator.
        if bias is None or type(bias) in PLAIN_CLASSES:
            y = handle_torch_function(pruned_linear, (x,), x, weight, bias, packing)
    return functional.linear(x, weight, bias) if y is None else y


class _Forward:
    """Stands for a Linear's `forward`. The class stays, since quantisation and others go by it."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        self.layer, self.packing = layer, _Packing()

    def __call__(self, input: torch.Tensor) -> torch.Tensor:
        layer = self.layer
        if torch.compiler.is_compiling():
            return functional.linear(input, layer.weight, layer.bias)
        return pruned_linear(input, layer.weight, layer.bias, self.packing)


def _packing_of(layer: torch.nn.Module) -> _Packing | None:
    forward = vars(layer).get("forward")
    return forward.packing if isinstance(forward, _Forward) else None


def _is_pruned_linear(layer: torch.nn.Module) -> bool:
    if type(layer) is not torch.nn.Linear or ("forward" in vars(layer) and not _packing_of(layer)):
        return False
    weight: Any = layer.weight
    is_dense = type(weight) in PLAIN_CLASSES and weight.layout is torch.strided
    return is_dense and not weight.is_meta and is_worth_packing(weight)


def sparsify(model: Model) -> Model:
    """Makes each Linear whose weights are mostly zeros multiply by a packed copy of them, where
    that is faster. Changes the model in place, and returns it.

    The parameters, their gradients and the `state_dict` stay dense, and may change afterwards.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"sparsify: expected a torch.nn.Module, but got {type(model).__name__}")
    for layer in model.modules():
        if _is_pruned_linear(layer):
            layer.forward = forward = _Forward(layer)
            if layer.weight.dtype in FLOATS and layer.weight.is_cpu:
                load_if_mapped(layer.weight)
                forward.packing.packed(layer.weight, 0)
    for parent in model.modules():
        packings = [*filter(None, map(_packing_of, parent.children()))]
        if packings and _layer_fusion.watch_parent(parent):
            for packing in packings:
                packing.may_wait = True
    return model
