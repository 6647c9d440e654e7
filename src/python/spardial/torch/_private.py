"""The names of PyTorch's that have no public equivalent. Check them for each new version."""

import torch


def wrapper(kind: type[torch.Tensor], shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    """A tensor of a subclass, with no memory."""
    return torch.Tensor._make_wrapper_subclass(kind, shape, dtype=dtype, device="cpu")


def version(tensor: torch.Tensor) -> int:
    """Counts the writes to a tensor and its views."""
    return 0 if tensor.is_inference() else tensor._version


def stored_values(tensor: torch.Tensor) -> torch.Tensor:
    """Unlike `values`, this also takes a COO tensor that is not coalesced."""
    return tensor._values() if tensor.is_sparse else tensor.values()


def stored_indices(tensor: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """The arrays that the constructor of its layout takes before the values."""
    if tensor.is_sparse:
        return (tensor._indices(),)
    if tensor.layout in (torch.sparse_csr, torch.sparse_bsr):
        return tensor.crow_indices(), tensor.col_indices()
    return tensor.ccol_indices(), tensor.row_indices()


def is_in_custom_function() -> bool:
    """Whether the `forward` of a torch.autograd.Function is running."""
    return not torch._C._is_fwd_grad_enabled() and not torch.is_inference_mode_enabled()


def mark_copy_on_write(tensor: torch.Tensor) -> None:
    torch._lazy_clone(tensor.detach())


#: Some builds cannot.
can_count_tensors = hasattr(torch._C, "_storage_Use_Count")


def count_tensors(storage: torch.UntypedStorage) -> int:
    """How many have the memory. The Python object of the storage is one more user."""
    return torch._C._storage_Use_Count(storage._cdata) - 1


is_copy_on_write = torch._C._is_cow_tensor
is_in_transform = torch._C._are_functorch_transforms_active
