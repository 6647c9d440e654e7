"""A sparse matrix times a vector, with no gradient. It is so quick that Python's share counts."""

import functools
from typing import Any

import torch

from .. import engine
from .. import expression as ex
from ._ambient import is_plain, is_rewriting
from ._sparse import inspect, to_array
from ._types import FLOATS, TensorType

FUNCTIONS = {torch.mv, torch.matmul, torch.Tensor.mv, torch.Tensor.matmul, torch.Tensor.__matmul__}


@functools.lru_cache(maxsize=256)
def _executable(type: TensorType) -> engine.Executable:
    graph = engine.Graph()
    types = type, *(TensorType((extent,), type.dtype) for extent in type.shape[::-1])
    matrix, vector, result = (graph.argument(own.for_engine()) for own in types)
    graph.store(ex.product(matrix, vector), result)
    executable = engine.Executable(graph, [matrix, vector, result], [])
    executable.accept_any_extents()
    return executable


def product(matrix: Any, vector: Any) -> torch.Tensor | None:
    """None if the call needs the general path."""
    if type(vector) is not torch.Tensor or vector.dim() != 1 or vector.layout is not torch.strided:
        return None
    if not (is_plain(matrix) and is_plain(vector)) or matrix.layout is torch.strided:
        return None
    if (matrix.requires_grad or vector.requires_grad) and torch.is_grad_enabled():
        return None
    dtype = vector.dtype
    if dtype not in FLOATS or matrix.dtype is not dtype or is_rewriting():
        return None
    inspection = inspect(matrix)
    if inspection is None or (type_ := inspection.type).shape[1:] != vector.shape:
        return None
    result = vector.new_empty(type_.shape[0])
    _executable(inspection.kind)(inspection.sparse().tensor, to_array(vector), to_array(result))
    return result
