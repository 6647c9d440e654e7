"""Memory for kernels' dense results, which is PyTorch's own and so behaves as any tensor's."""

import math
import sys
import threading
from collections.abc import Sequence

import torch

from ._private import can_count_tensors, count_tensors

# The heap gives larger blocks back to the system, which then clears each page again.
_MIN_KEPT_BYTES = 1 << 19
_MAX_KEPT_BYTES = 1 << 27
_MAX_KEPT = 4


class _Thread(threading.local):
    def __init__(self) -> None:
        self.kept: list[torch.UntypedStorage] = []


_thread = _Thread()


def _is_free(kept: list[torch.UntypedStorage], position: int) -> bool:
    # The list refers to it, and so does the argument of the call.
    return sys.getrefcount(kept[position]) == 2 and count_tensors(kept[position]) == 0


def empty(shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    """Takes the memory of a recent result of that size, if nothing refers to it any more."""
    size = math.prod(shape) * dtype.itemsize
    if not (_MIN_KEPT_BYTES <= size <= _MAX_KEPT_BYTES and can_count_tensors):
        return torch.empty(shape, dtype=dtype, device="cpu")
    kept = _thread.kept
    for position in range(len(kept)):
        if kept[position].nbytes() == size and _is_free(kept, position):
            storage = kept.pop(position)
            # Another process may still read what was shared with it.
            if storage.resizable() and not storage.is_shared():
                kept.append(storage)
                return torch.empty(0, dtype=dtype, device="cpu").set_(storage, 0, shape)
            break
    result = torch.empty(shape, dtype=dtype, device="cpu")
    kept.append(result.untyped_storage())
    while len(kept) > _MAX_KEPT or sum(storage.nbytes() for storage in kept) > _MAX_KEPT_BYTES:
        del kept[0]
    return result
