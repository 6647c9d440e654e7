"""Compiles what a tracer has recorded into a Segment, if kernels are worth running at all."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from .._core import Node, Use
from .results import in_its_format
from .tracer import Tracer
from .values import Array

# On smaller dense arrays, NumPy's calls cost no more than a segment's.
MIN_DENSE_SIZE = 2048


class Compiled(NamedTuple):
    segment: _core.Segment
    #: The names of its operands, for a call.
    operands: str


def _read_in_any_order(nodes: Sequence[Node], by_sums: bool) -> set[Node]:
    """The sparse operands that only products with dense arrays read, and perhaps sums. Those are no
    faster for sorted indices."""
    users = defaultdict(list)
    for node in nodes:
        for operand in node.inputs:
            users[operand].append(node)

    def serves(matrix: Node, user: Node, format: str) -> bool:
        if user.is_operation("transpose"):
            turned = {"csr": "csc", "csc": "csr"}.get(format, format)
            return all(serves(user, later, turned) for later in users[user])
        if user.is_operation("product"):
            left, right = user.inputs
            by_rows = format == ("csr" if left == matrix else "csc")
            is_vector = len(user.shape) == 1 and format != "coo"
            return not (left.sparse and right.sparse) and (by_rows or is_vector)
        reductions = ["reduce_all"] + ([] if format == "coo" else ["reduce_rows", "reduce_cols"])
        return by_sums and any(map(user.is_operation, reductions)) and user.has_function("add")

    operands = (node for node in nodes if node.sparse and node.is_operation("operand"))
    return {a for a in operands if all(serves(a, user, a.type.format) for user in users[a])}


def _nodes_read(tracer: Tracer, roots: Sequence[Node]) -> list[Node]:
    written = [own.array.node for own in tracer.parameters if own.array and own.is_written]
    return tracer.graph.ancestors([*roots, *written])


def objection_to(tracer: Tracer, results: Sequence[Array]) -> str:
    """Why NumPy should run a segment of dense operations, or nothing."""
    nodes = _nodes_read(tracer, [result.node for result in results])
    if tracer.is_direct or any(node.sparse for node in nodes):
        return ""
    arrays = [own.known for own in tracer.parameters if isinstance(own.known.value, np.ndarray)]
    if tracer.passes < 2 or not nodes:
        return "a single pass over a dense array has nothing to fuse with"
    for array in arrays:
        if array.value.ndim > 1 and array.value.strides[-1] != array.value.itemsize:
            return "the rows of a dense array are not contiguous"
    if all(array.value.size < MIN_DENSE_SIZE for array in arrays):
        for array in arrays:
            tracer.guard("{}.size < {}", array, MIN_DENSE_SIZE)
        return "the dense arrays are small"
    return ""


def compile_segment(tracer: Tracer, results: Sequence[Array]) -> Compiled:
    for result in results:
        tracer.rely_on_order(result)
    roots = [in_its_format(result) for result in results]
    parameters = tracer.parameters
    executable = _core.Executable(tracer.graph, [own.node for own in parameters], roots)
    for position, result in enumerate(results):
        if result.takes_any_order or result.format == "coo":
            executable.accept_any_order(position)
    nodes = _nodes_read(tracer, roots)
    read = set(nodes)
    gathered, scanned = (_read_in_any_order(nodes, by_sums) for by_sums in (False, True))
    operands = []
    for own in parameters:
        uses = {
            Use.WRITES: own.is_written,
            Use.RELIES: own.relies_on_order,
            Use.GATHERS: own.node in gathered,
            Use.SCANS: own.node in scanned,
            Use.READS: own.node in read,
            Use.MEASURES: True,
        }
        operands.append((own.known.value, own.source, next(use for use in uses if uses[use])))
    seeks_zeros = [result.drops_zeros for result in results]
    segment = _core.Segment(executable, operands, seeks_zeros, tracer.pins_extents)
    return Compiled(segment, "".join(f"{own.known.name}, " for own in parameters))
