"""The lines of a step that run a segment, and make its results into the function's values."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._operands import is_ordered
from . import fallback, segments
from .operation import Operation
from .results import sparse_maker
from .values import Array, Known, Pending, Value, needed_for
from .writer import Lines, Writer, indented


def _raises_on_floating_errors() -> bool:
    """Kernels do not look at the processor's flags."""
    return not {"warn", "ignore"}.issuperset(np.geterr().values())


def _has_nan(result: Any) -> bool:
    values = result[0][-1] if type(result) is tuple else result
    return bool(np.isnan(values.min(initial=0)))


def _explain_replay(writer: Writer, value: Pending) -> None:
    if isinstance(value, Array) and value.reason and value.replay:
        for source in writer.tracer.unordered_sources(value):
            writer.tracer.decide(is_ordered, source.known)
        writer.mode.note(
            writer.place_of(value.replay[0]), str(value.reason), value.reason.is_fallback
        )


def _wrapped(writer: Writer, result: Array, made: str) -> str:
    if result.is_sparse:
        return writer.tracer.spell(f"{{}}(*{made})", sparse_maker(result))
    if isinstance(result.example, np.matrix):
        return writer.tracer.spell(f"{made}.view({{}})", np.matrix)
    return made if isinstance(result.example, np.ndarray) else f"{made}[()]"


def _call_segment(
    writer: Writer, compiled: segments.Compiled, results: list[Array], first: Operation
) -> Lines:
    spell, (segment, operands) = writer.tracer.spell, compiled
    plain = indented(writer.plain_lines(writer.first_pending or writer.start))
    call = spell(f"__r = {{}}({operands})", segment.run)

    def at_first(*lines: str) -> Lines:
        return [(line, first) for line in lines]

    lines: Lines = []
    if writer.tracer.may_warn and not writer.mode.is_direct:
        lines += at_first(spell("if {}():", _raises_on_floating_errors)) + plain
    if writer.tracer.may_fail and not writer.mode.is_direct:
        refused = spell("except {}: __r = False", fallback.REFUSALS)
        calls = at_first(f"try: {call}", refused, "if __r is False:") + plain
    else:
        calls = at_first(call)
    if writer.mode.report is not None:
        note = spell(
            f"{{}}({{}}, {{}}, {operands})",
            writer.mode.note_kernels,
            writer.place_of(first),
            segment,
        )
        lines += at_first(f"try: {note}", spell("except {}: pass", fallback.REFUSALS))
    lines += calls + at_first("if __r is None: return 0", spell("{}.activity += 1", writer.mode))
    for k, result in enumerate(results):
        if writer.tracer.is_suspect(result.node):
            lines += at_first(spell(f"if {{}}(__r[{k}]):", _has_nan), " __r = None") + plain
        if result.is_right:
            lines += (
                at_first(spell(f"if not {{}}(__r[{k}]):", result.is_right), " __r = None") + plain
            )
    for k, result in enumerate(results):
        lines += at_first(f"{result.name} = {_wrapped(writer, result, f'__r[{k}]')}")
    return lines + at_first("__r = None")


def _replays(replays: list[Pending], kept: set[Value]) -> Lines:
    lines: Lines = []
    calls = [(value, *value.replay) for value in replays if value.replay]
    last_readers = {read: value for value, _, inputs in calls for read in inputs}
    for value, operation, inputs in calls:
        lines.append((operation.source(value.name, [read.name for read in inputs]), operation))
        for read in set(inputs) - kept:
            if (
                last_readers[read] is value
                and isinstance(read, Pending)
                and not getattr(read, "known", None)
            ):
                lines.append((f"{read.name} = None", operation))
    return lines


def kernel_lines(writer: Writer) -> Lines | None:
    """None if no kernel is worth running."""
    tracer, run = writer.tracer, writer.run
    made = {
        own.result: tracer.values[own.result] for own in run.operations[writer.start : writer.end]
    }
    kept = {
        slot: value
        for slot, value in made.items()
        if run.is_read_from(slot, writer.end)
        or (isinstance(value, Known) and run.is_held_at(slot, writer.end))
    }
    order = {f"__v{own.result}": position for position, own in enumerate(run.operations)}
    needed = sorted(needed_for([*kept.values()]), key=lambda value: order.get(value.name, -1))
    results = [a for a in needed if isinstance(a, Array) and not (a.known or a.replay)]
    replays = [value for value in needed if value.replay]
    for value in replays:
        _explain_replay(writer, value)
    read = tracer.graph.ancestors([result.node for result in results])
    results += [array for array in tracer.checked if array.node not in read]
    if not results and not any(own.is_written for own in tracer.parameters):
        return None
    first = run.operations[writer.first_pending or writer.start]
    if objection := segments.objection_to(tracer, results):
        writer.mode.note(writer.place_of(first), f"NumPy runs this, since {objection}", False)
        return None
    for remark in tracer.remarks:
        writer.mode.note(writer.place_of(first), remark, False)
    lines = _call_segment(writer, segments.compile_segment(tracer, results), results, first)
    lines += _replays(replays, set(kept.values()))
    stores = [f"__s[{slot}] = {value.name}" for slot, value in kept.items()]
    return lines + writer.at_end([*stores, *writer.releases(set()), f"return {writer.end}"])
