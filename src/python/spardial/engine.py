"""The C++ library's tensors and graphs, for the front ends. Not part of the stable interface.

Tensors describe memory and copy nothing. An array is anything with the buffer protocol or
`__dlpack__` on the CPU (detach a torch tensor first), and is kept alive:

    x = dense(array)                                        # any rank up to 8, any strides
    A = compressed("csr", shape, offsets, indices, values)  # csc; bsr and bsc, with 3-D values
    C = coordinates(shape, [rows, cols], values)            # any rank
    F = optimize(A, dense_width=64)                         # stands wherever a CSR matrix does
    B = A.with_values(values)                               # A's pattern, not checked again

Sparse arrays are contiguous, with int32 or int64 indices in any order, repeats allowed. They are
checked when the tensor is made, and must not change afterwards; values may. `tensor.type` has
`format`, `dtype`, `shape`, `index` and `block`; dtypes are NumPy's names and "bfloat16".
`tensor.arrays()` gives NumPy arrays over its memory, with bfloat16 as uint16: `(array,)`,
`(offsets, indices, values)` or `(*coordinates, values)`.

The functions of `spardial.expression` add nodes to a Graph, which infers each node's `shape`,
`dtype` and `sparse`. The C++ planner cuts and fuses the graph into an Executable:

    from spardial import expression as ex

    graph = Graph()
    a, x = graph.argument(A.type), graph.argument(Type("dense", "float32", (n, 64)))
    both = Executable(graph, [a, x], [ex.product(a, x), ex.stored(ex.transpose(a), "csr")])
    Y, T = both(A, X)                        # tensors of just those types
    print(both.explain((A, X), "linalg"))    # the plans and the IR

Each result has memory of its own. A call releases the GIL, and threads may share an Executable.
"""

import functools
from collections.abc import Callable

from . import _core
from . import expression as ex
from ._core import Executable, Graph, Node, Tensor, Type, compressed, coordinates, dense

__all__ = [
    "Executable",
    "Graph",
    "Tensor",
    "Type",
    "compile",
    "compressed",
    "convert",
    "coordinates",
    "dense",
    "optimize",
]


def compile(function: Callable[..., list[Node]], *types: Type) -> Executable:
    """Calls `function` once, with a node for each of the types, and compiles those it returns."""
    graph = Graph()
    arguments = [graph.argument(type) for type in types]
    return Executable(graph, arguments, function(*arguments))


@functools.lru_cache(maxsize=64)
def _converter(source: Type, format: str, index: str | None, block: tuple[int, int]) -> Executable:
    return compile(lambda value: [ex.stored(value, format, index=index, block=block)], source)


def convert(
    tensor: Tensor, format: str, *, index: str | None = None, block: tuple[int, int] = (1, 1)
) -> Tensor:
    """A copy in that format, with sorted and unique indices."""
    return _converter(tensor.type, format, index, block)(tensor)[0]


def optimize(matrix: Tensor, dense_width: int = 0) -> Tensor:
    """A packed copy, for products with vectors or with dense matrices of about that width."""
    return _core.pack(convert(matrix, "csr"), dense_width)
