"""`torch.sparse.mm` with a reduction."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch

from ._edge_kernels import Extremum
from ._lazy import thread, with_values
from ._messages import Leaf, aggregate, is_features, nodes_of_segments
from ._sparse import inspect

if TYPE_CHECKING:
    from ._scope import Scope


def reduced_product(scope: Scope, sparse: Any, dense: Any, reduce: str) -> Any:
    if not (isinstance(sparse, torch.Tensor) and sparse.dim() == 2 and is_features(dense)):
        return NotImplemented
    if sparse.layout is torch.strided or dense.shape[:-1] != sparse.shape[1:]:
        return NotImplemented
    if reduce == "sum":
        return scope.call(torch.sparse.mm, sparse, dense)
    if reduce not in ("mean", "amax", "max", "amin", "min") or sparse.dtype is not dense.dtype:
        return NotImplemented
    if sparse.layout is not torch.sparse_csr:
        sparse = scope.call(torch.Tensor.to_sparse_csr, sparse)
    sparse, dense = with_values((sparse, dense))
    if inspect(sparse) is None:
        return NotImplemented
    counts = sparse.crow_indices().diff()
    if reduce == "mean":
        divisors = counts.clamp(min=1).to(dense.dtype)[:, None]
        return scope.call(torch.div, scope.call(torch.sparse.mm, sparse, dense), divisors)

    columns = scope.ends.find(sparse.col_indices(), len(dense))
    rows = scope.ends.find(nodes_of_segments(counts), len(counts))
    # The gradient finds the first of equal entries by its number, in the values' own precision.
    if rows is None or columns is None or len(rows) * torch.finfo(dense.dtype).eps > 2:
        return NotImplemented
    weights = Leaf(sparse.values(), None, False, (1,))
    formula = "mul", ("input", weights), ("input", Leaf(dense, columns, False, dense.shape[1:]))
    how = Extremum(f"a{reduce[-3:]}", 0.0, favours_first=True)
    result = aggregate(formula, (len(rows), dense.shape[1]), rows, len(counts), how)
    if thread.log:
        thread.log.step(result, f"kernel[sparse_mm, {reduce}]", (sparse, dense))
    return result
