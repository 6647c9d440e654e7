"""What the choice of kernels depends on, of a tensor."""

from typing import NamedTuple

import torch

from .. import engine

LAYOUTS = {
    "dense": torch.strided,
    "coo": torch.sparse_coo,
    "csr": torch.sparse_csr,
    "csc": torch.sparse_csc,
    "bsr": torch.sparse_bsr,
    "bsc": torch.sparse_bsc,
}
LAYOUT_NAMES = {layout: name for name, layout in LAYOUTS.items()}
DTYPES = {
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.float16),
    *(torch.bfloat16, torch.float32, torch.float64, torch.complex64, torch.complex128),
}
#: Messages, layers and the other shortcuts take only these.
FLOATS = (torch.float32, torch.float64)

# The schedules are for compressed rows, so a COO matrix gets offsets unless it is hypersparse.
_MAX_ROWS_WITH_OFFSETS = 2**24


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def block_of(values_shape: tuple[int, ...]) -> tuple[int, int]:
    return (values_shape[1], values_shape[2]) if len(values_shape) == 3 else (1, 1)


class TensorType(NamedTuple):
    shape: tuple[int, ...]
    dtype: torch.dtype
    #: The layout that PyTorch sees.
    layout: str = "dense"
    index_dtype: torch.dtype = torch.int64
    block: tuple[int, int] = (1, 1)

    @property
    def sparse(self) -> bool:
        return self.layout != "dense"

    @property
    def blocked(self) -> bool:
        return self.layout in ("bsr", "bsc")

    @property
    def format(self) -> str:
        """The format that the kernels see."""
        has_offsets = len(self.shape) == 2 and self.shape[0] <= _MAX_ROWS_WITH_OFFSETS
        return "csr" if self.layout == "coo" and has_offsets else self.layout

    @property
    def encoding(self) -> tuple[object, ...]:
        """Types with equal encodings can share their arrays of indices."""
        return self.format, self.index_dtype, self.block

    def with_small_extents(self) -> "TensorType":
        """A type with the same kernels, since extents are their arguments."""
        shape = [min(extent, 2) for extent in self.shape]
        if self.blocked:
            shape = [min(n, 2 * side) for n, side in zip(self.shape, self.block, strict=True)]
        elif self.format == "coo" and len(shape) == 2:
            shape[0] = _MAX_ROWS_WITH_OFFSETS + 1
        return self._replace(shape=tuple(shape))

    def for_engine(self) -> engine.Type:
        if not self.sparse:
            return engine.Type("dense", name_of(self.dtype), self.shape)
        return engine.Type(
            self.format, name_of(self.dtype), self.shape, name_of(self.index_dtype), self.block
        )

    def __str__(self) -> str:
        block = f" {self.block[0]}x{self.block[1]}" if self.blocked else ""
        return f"{self.layout}{block} {name_of(self.dtype)}{list(self.shape)}"
