"""What is known of a tensor when a module is captured."""

from dataclasses import dataclass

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

# The schedules are for compressed rows, so a COO matrix gets offsets unless it is hypersparse.
_MAX_ROWS_WITH_OFFSETS = 2**24


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def block_of(values_shape: tuple[int, ...]) -> tuple[int, int]:
    return (values_shape[1], values_shape[2]) if len(values_shape) == 3 else (1, 1)


@dataclass(frozen=True)
class TensorType:
    shape: tuple[int, ...]
    dtype: torch.dtype
    #: The layout that PyTorch sees.
    layout: str = "dense"
    index: torch.dtype = torch.int64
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
        return self.format, self.index, self.block

    def for_engine(self) -> engine.Type:
        if not self.sparse:
            return engine.Type("dense", name_of(self.dtype), self.shape)
        return engine.Type(
            self.format, name_of(self.dtype), self.shape, name_of(self.index), self.block
        )

    def __str__(self) -> str:
        block = f" {self.block[0]}x{self.block[1]}" if self.blocked else ""
        return f"{self.layout}{block} {name_of(self.dtype)}{list(self.shape)}"
