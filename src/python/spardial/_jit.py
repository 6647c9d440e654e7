"""spardial_jit: traces a function once for each kind of call, and then replays it in C++."""

import enum
import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

import numpy as np

from . import _core, _functions, _results
from ._core import Node
from ._operands import readable, source_of
from ._recording import Recording
from ._traced import NeedsValues, Traced, as_argument, as_operand
from ._trees import Tree, flatten, unflatten

P = ParamSpec("P")
R = TypeVar("R")

_MAX_TRACES = 64
# Any other object might hide a traced value, and every call would return the same one.
_CONSTANTS = (int, str, bytes, type, np.dtype, enum.Enum, type(None))


def _read_in_any_order(recording: Recording, roots: Sequence[Node]) -> set[Node]:
    """The arguments that are read no faster for being sorted, so their order needs no check."""
    users = defaultdict(list)
    for node in recording.graph.ancestors(roots):
        for operand in node.inputs:
            users[operand].append(node)

    def serves(matrix: Node, user: Node, format: str) -> bool:
        if user.is_operation("transpose"):
            turned = {"csr": "csc", "csc": "csr"}.get(format, format)
            return all(serves(user, later, turned) for later in users[user])
        is_scaling = any(map(user.is_operation, ("scale", "divide", "negate", "hadamard")))
        if is_scaling and sum(operand.sparse for operand in user.inputs) == 1:
            return all(serves(user, later, format) for later in users[user])
        if user.is_operation("materialize"):
            is_copied = user.type.format in (format, "coo") or {format, user.type.format} == {
                "csr",
                "csc",
            }
            return user in roots and not users[user] and is_copied and user.dtype == matrix.dtype
        if user.is_operation("product"):
            left, right = user.inputs
            by_rows = format == ("csr" if left == matrix else "csc")
            is_vector = len(user.shape) == 1 and format != "coo"
            return not (left.sparse and right.sparse) and (by_rows or is_vector)
        reductions = ["reduce_all"] + ([] if format == "coo" else ["reduce_rows", "reduce_cols"])
        return any(map(user.is_operation, reductions)) and user.has_function("add")

    return {
        a
        for a in recording.arguments
        if a.sparse and all(serves(a, user, a.type.format) for user in users[a])
    }


def _is_operand(output: Any) -> bool:
    if isinstance(output, Traced) or source_of(output) or output is NotImplemented:
        return True
    if not isinstance(output, _CONSTANTS):
        raise TypeError(
            f"spardial_jit: a {type(output).__name__} cannot be a result; return arrays and "
            "numbers, in tuples, lists or dicts"
        )
    return False


def _finisher(tree: Tree | None, leaves: list[Any]) -> Callable[[list[Any]], Any] | None:
    makers = [_results.maker(leaf) if isinstance(leaf, Traced) else leaf for leaf in leaves]
    if tree is None and isinstance(leaves[0], Traced):
        is_array = type(leaves[0].example) is np.ndarray
        return None if is_array else lambda parts: makers[0](*parts[0])
    is_computed = [isinstance(leaf, Traced) for leaf in leaves]

    def finish(parts: list[Any]) -> Any:
        arrays = iter(parts)
        pairs = zip(makers, is_computed, strict=True)
        return unflatten(tree, (make(*next(arrays)) if made else make for make, made in pairs))

    return finish


@dataclass(frozen=True)
class _Recorded:
    trace: _core.Trace
    executable: _core.Executable
    recording: Recording


def _record(function: Callable[..., Any], leaves: Sequence[Any], fixed: set[int]) -> _Recorded:
    """`function` takes the leaves. The numbers at the positions `fixed` count as constants."""
    recording = Recording()
    inputs = [
        as_argument(recording, leaf, k) if source_of(leaf) and k not in fixed else leaf
        for k, leaf in enumerate(leaves)
    ]
    given = len(recording.objects)
    outputs: list[Any] = []
    tree = flatten(function(*inputs), outputs)
    # An array that the function merely returns is copied too, so that no two calls share it.
    outputs = [as_operand(recording, leaf) if _is_operand(leaf) else leaf for leaf in outputs]
    recording.finish()
    roots = [_results.in_its_format(leaf) for leaf in outputs if isinstance(leaf, Traced)]
    executable = _core.Executable(recording.graph, recording.arguments, roots)

    executable.accept_any_order()
    unordered = _read_in_any_order(recording, roots)
    tensors = iter(recording.arguments)
    captured = recording.objects[given:]
    parameters = [
        (type(leaf), source_of(leaf), (), next(tensors) in unordered)
        if k >= len(inputs) or isinstance(inputs[k], Traced)
        else (type(leaf), "", (leaf,), False)
        for k, leaf in enumerate([*leaves, *captured])
    ]
    trace = _core.Trace(executable, parameters, tuple(captured), _finisher(tree, outputs))
    return _Recorded(trace, executable, recording)


def _trace(function: Callable[..., Any], leaves: Sequence[Any]) -> _Recorded:
    """`leaves` are the arguments, or if the last is a Tree, the leaves of (arguments, keywords)."""
    for leaf in leaves:
        if not (source_of(leaf) or isinstance(leaf, Hashable)):
            raise TypeError(f"spardial_jit: a {type(leaf).__name__} cannot be an argument")

    def of_leaves(*inputs: Any) -> Any:
        if not (inputs and isinstance(inputs[-1], Tree)):
            return function(*inputs)
        arguments, keywords = unflatten(inputs[-1], iter(inputs))
        return function(*arguments, **keywords)

    fixed: set[int] = set()
    while True:
        try:
            return _record(of_leaves, leaves, fixed)
        except NeedsValues as need:
            if need.positions <= fixed:
                raise TypeError(
                    "spardial_jit: a traced value has escaped from another call"
                ) from None
            fixed |= need.positions


def _leaves(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
    leaves: list[Any] = []
    tree = flatten((arguments, keywords), leaves)
    is_flat = not keywords and tree and tree.branches[0] and not any(tree.branches[0].branches)
    return leaves if is_flat else [*leaves, tree]


def spardial_jit(function: Callable[P, R]) -> Callable[P, R]:
    """Compiles a function of SciPy's sparse arrays or matrices, NumPy's arrays and numbers.

    The function runs only to be traced, once for each combination of its arguments' classes,
    dtypes and shapes. It returns what SciPy would. docs/python.md lists what it may use.
    """
    traces: list[_core.Trace] = []
    run_trace = _core.run_trace

    def prepare_and_run(arguments: Any, keywords: Any) -> Any:
        leaves = _leaves(arguments, keywords)
        result = run_trace(traces, tuple(leaves))
        if result is not NotImplemented:
            return result
        if any(isinstance(leaf, Traced) for leaf in leaves):
            return function(*arguments, **keywords)
        plain = tuple(map(readable, leaves))
        result = run_trace(traces, plain)
        if result is not NotImplemented:
            return result
        recorded = _trace(function, plain)
        if recorded.recording.is_reusable:
            traces.insert(0, recorded.trace)
            del traces[_MAX_TRACES:]
        return run_trace([recorded.trace], plain)

    @functools.wraps(function)
    def compiled(*arguments: Any, **keywords: Any) -> Any:
        result = NotImplemented if keywords else run_trace(traces, arguments)
        return prepare_and_run(arguments, keywords) if result is NotImplemented else result

    return compiled


def explain(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> str:
    """How spardial_jit(function) runs with these arguments: the plans, the schedules and the Linalg
    IR. The wording is for people, and may change."""
    recorded = _trace(function, [readable(leaf) for leaf in _leaves(arguments, keywords)])
    tensors = [_core.read(value, source_of(value), True) for value in recorded.recording.objects]
    return recorded.executable.explain(tuple(tensors), "linalg")


@functools.lru_cache(maxsize=256)
def _compiled_einsum(subscripts: str) -> Callable[..., Any]:
    return spardial_jit(functools.partial(_functions.einsum, subscripts))


def einsum(subscripts: str, *operands: Any) -> Any:
    """A contraction of sparse and dense arrays, in NumPy's notation.

    The result is sparse if sparse operands have all of its indices, and either it has two or more
    or all operands are sparse. A sparse matrix is CSC if the first sparse operand is, and otherwise
    CSR; any other rank is a coo_array.
    """
    if not operands:
        raise TypeError("einsum: it takes at least one operand")
    arrays = [a if isinstance(a, Traced) or source_of(a) else np.asarray(a) for a in operands]
    return _compiled_einsum(subscripts)(*arrays)
