"""Tells whether a tensor may have been written, without reading it.

A write through `.data` leaves the tensor's version alone. But a lazy clone marks the memory as
copy-on-write, and PyTorch takes that mark off before any alias writes. The clone is dropped at
once, so nothing is ever copied.
"""

import threading
from collections.abc import Hashable
from pathlib import Path

import torch

from ._private import (
    can_count_tensors,
    count_tensors,
    is_copy_on_write,
    mark_copy_on_write,
    version,
)

# This attribute of a storage is an object that stands for its present contents, or None if it takes
# no mark. Tied weights share it, so that no layer hides a write from another by marking it again.
_CONTENTS = "_spardial_contents"
_marking = threading.Lock()


def _mark(tensor: torch.Tensor, storage: torch.UntypedStorage) -> object:
    # Memory that NumPy has seen is not resizable, and NumPy's array holds an alias of it.
    if not storage.resizable() and not (can_count_tensors and count_tensors(storage) == 1):
        return None
    with _marking:
        if getattr(storage, _CONTENTS, True) is not None:
            setattr(storage, _CONTENTS, object())
            try:
                mark_copy_on_write(tensor)
            except RuntimeError:
                # Another library, a file or another process shares the memory.
                setattr(storage, _CONTENTS, None)
        return getattr(storage, _CONTENTS)


def stamp_of(tensor: torch.Tensor) -> Hashable:
    """Equal stamps mean equal values. None means that a write would go unseen."""
    storage = tensor.untyped_storage()
    contents = (is_copy_on_write(tensor) and getattr(storage, _CONTENTS, None)) or _mark(
        tensor, storage
    )
    if contents is None:
        return None
    strides, offset = tensor.stride(), tensor.storage_offset()
    return contents, version(tensor), tensor.dtype, tensor.shape, strides, offset


def _is_private_copy_of_file(address: int) -> bool:
    try:
        mappings = Path("/proc/self/maps").read_bytes().splitlines()
    except OSError:
        return False
    for span, permissions, _, _, inode, *_ in map(bytes.split, mappings):
        first, last = (int(end, 16) for end in span.split(b"-"))
        if first <= address < last:
            return permissions.endswith(b"p") and inode != b"0"
    return False


def load_if_mapped(parameter: torch.Tensor) -> None:
    """Moves a parameter that is mapped from a checkpoint into memory that can be watched."""
    if (
        stamp_of(parameter) is None
        and not (can_count_tensors and count_tensors(parameter.untyped_storage()) > 1)
        and _is_private_copy_of_file(parameter.data_ptr())
    ):
        with torch.inference_mode(parameter.is_inference()):
            parameter.data = parameter.detach().clone()
