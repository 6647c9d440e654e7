"""Sparse tensors that a module builds from values which need a gradient.

PyTorch's gradient of such a tensor goes by way of a dense matrix.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch

from ._ambient import is_plain, is_shared_with_numpy
from ._call import Call
from ._fusion import Typed
from ._lazy import Pending, thread, with_values
from ._sparse import InvalidIndices, Listing, Sparse
from ._types import DTYPES, LAYOUTS, TensorType, block_of

if TYPE_CHECKING:
    from ._scope import Scope

LAYOUT_OF = {f"sparse_{layout}_tensor": layout for layout in LAYOUTS if layout != "dense"}
_INDICES = {
    "coo": ("indices",),
    **dict.fromkeys(["csr", "bsr"], ("crow_indices", "col_indices")),
    **dict.fromkeys(["csc", "bsc"], ("ccol_indices", "row_indices")),
}


class _Built(Typed):
    #: Whether the kernels' form of it has just the entries that PyTorch's would.
    is_as_given = False

    def compute(self) -> torch.Tensor:
        return super().compute() if self.is_as_given else Pending.compute(self)


def take(scope: Scope, call: Call) -> Any:
    layout = LAYOUT_OF[call.name]
    names = (*_INDICES[layout], "values", "size")
    given = dict(zip(names, call.args, strict=False)) | call.kwargs
    arrays: list[Any] = [given.get(name) for name in names]
    size = arrays.pop()
    if len(call.tensors) != len(arrays) or not all(isinstance(x, torch.Tensor) for x in arrays):
        return NotImplemented
    if not (torch.is_grad_enabled() and arrays[-1].requires_grad and scope.may_defer(True)):
        return NotImplemented
    *indices, values = arrays = with_values(arrays)
    if not (
        isinstance(size, tuple | list)
        and all(type(extent) is int for extent in size)
        and all(is_plain(x) and x.layout is torch.strided for x in arrays)
        and not is_shared_with_numpy(values)
        and values.dtype in DTYPES
        and given.get("dtype") in (None, values.dtype)
        and str(given.get("device") or "cpu") == "cpu"
        and not given.get("requires_grad")
        and {x.dtype for x in indices} in ({torch.int32}, {torch.int64})
        and values.dim() == (3 if layout.startswith("b") else 1)
        and (indices[0].shape[:-1] == (len(size),) if layout == "coo" else len(size) == 2)
    ):
        return NotImplemented
    indices = indices[0].long().unbind() if layout == "coo" else indices
    type_ = TensorType(tuple(size), values.dtype, layout, indices[0].dtype, block_of(values.shape))
    try:
        listing = Listing(type_, indices, values)
    except InvalidIndices:
        return NotImplemented
    parts = Sparse(listing.pattern, listing.arrange(values))
    built = _Built(call.name, type_, call.replay(), with_values(call.tensors), parts)
    built.is_as_given = layout != "coo" and listing.places is None
    if thread.log:
        thread.log.step(built, call.name, arrays)
    return scope.offer(built, call.tensors)
