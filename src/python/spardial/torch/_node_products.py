"""Dense operators on a graph's nodes that a better order, or their zeros, make cheaper."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from torch.nn import functional

from ._ambient import are_plain, is_finite, is_shared_with_numpy
from ._call import Call
from ._lazy import Pending, bypassing, forced, thread

if TYPE_CHECKING:
    from ._scope import Scope

# Below these sizes a BLAS is done before the zeros are found.
_MIN_ELEMENTS = 2**19
_MIN_FEATURES = 256
_MIN_OUTPUTS = 16
_MAX_DENSITY = 0.08
_SAMPLED_ROWS = 8

_MIN_SCORED_ELEMENTS = 2**16
_MAX_HEADS = 16


def _linear(scope: Scope, _: Call, input: Any, weight: Any, bias: Any = None) -> Any:
    """Words of a document, as the features of a node, are dense tensors that are nearly all 0."""
    if not (type(input) is torch.Tensor and input.dim() == 2 and not input.requires_grad):
        return NotImplemented
    rows, features = input.shape
    if features < _MIN_FEATURES or rows * features < _MIN_ELEMENTS or not are_plain(input, weight):
        return NotImplemented
    if weight.dim() != 2 or weight.shape[0] < _MIN_OUTPUTS or not input.is_contiguous():
        return NotImplemented
    if not scope.may_run(True):
        return NotImplemented
    sample = input[:: rows // _SAMPLED_ROWS + 1]
    # A zero times an infinite weight is a NaN.
    if sample.count_nonzero() > _MAX_DENSITY * sample.numel() or not is_finite(weight):
        return NotImplemented
    return scope.call(
        functional.linear, scope.call(torch.Tensor.to_sparse_csr, input), weight, bias
    )


class _Scores(Pending):
    """Features times a vector for each head, which attention sums over the last dimension."""

    def absorb(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        dims = [*args[1:], *kwargs.values()]
        is_sum = function in (torch.sum, torch.Tensor.sum) and kwargs.keys() <= {"dim"}
        if not (is_sum and dims in ([-1], [2]) and self.is_in_own_modes()):
            return NotImplemented
        self.check_operands()
        features, vectors = map(forced, self.operands)
        nodes, heads, width = self.shape
        # As a block-diagonal matrix, all heads' vectors take one product.
        identity = torch.eye(heads, dtype=self.dtype, device="cpu")[:, None]
        scores = features.view(nodes, -1) @ (vectors.view(heads, width, 1) * identity).view(
            -1, heads
        )
        if thread.log:
            thread.log.step(scores, "matmul[mul, sum]", self.operands)
        # Its zeros would carry an infinity from one head to the others.
        if not is_finite(scores):
            return NotImplemented
        return bypassing(scores, lambda products: products.sum(-1), args[:1])


def _mul(scope: Scope, call: Call, input: Any, other: Any) -> Any:
    if not (type(input) is torch.Tensor and input.dim() == 3 and are_plain(input, other)):
        return NotImplemented
    shape = input.shape
    if call.in_place or other.shape not in ((1, *shape[1:]), shape[1:]) or shape[1] > _MAX_HEADS:
        return NotImplemented
    if input.numel() < _MIN_SCORED_ELEMENTS or not (
        input.is_contiguous() and other.is_contiguous()
    ):
        return NotImplemented
    if is_shared_with_numpy(input) or is_shared_with_numpy(other) or not scope.may_defer(True):
        return NotImplemented
    return scope.defer(_Scores("mul", shape, input.dtype, torch.mul, call.tensors), call.tensors)


#: Each takes the scope, the call, and then the call's arguments.
RULES: dict[str, Callable[..., Any]] = {"linear": _linear, "mul": _mul}


def may_begin(name: str, args: tuple[Any, ...]) -> bool:
    """A quick test of a call with no lazy tensor."""
    if name not in RULES or not args or type(args[0]) is not torch.Tensor or args[0].is_nested:
        return False
    shape = args[0].shape
    return len(shape) == 3 if name == "mul" else len(shape) == 2 and shape[1] >= _MIN_FEATURES
