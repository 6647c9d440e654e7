"""Makes the Python function that carries out some operations of a block, for values like those
at hand. It takes the slots, and returns the position that it has reached, or 0 if a guard fails.

A step is a prologue, and then either a segment's kernels, or the operations as plain Python.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from .._core import StructureError, trim_pool
from .._operands import Packed
from . import fallback
from .decoder import call_spread
from .kernel_steps import kernel_lines
from .rules import dispatch
from .values import Declined, Preferred
from .writer import Lines, Step, Writer

if TYPE_CHECKING:
    from .block import Block


class Specialised(NamedTuple):
    step: Step
    has_kernel: bool
    #: Whether the operation seems to be in error, which says nothing of later trips.
    may_raise: bool


def _fallback_lines(writer: Writer, values: list[Any] | None, why: Exception | None) -> Lines:
    """Adds the operation that was declined. `values` are its inputs, if they are guarded."""
    operation, spell = writer.run.operations[writer.end], writer.tracer.spell
    names = [*map(writer.name_of, operation.inputs)]
    writer.end += 1
    before, after = [], []
    if values is not None and (title := fallback.title_of(operation, values)):
        is_fallback = not isinstance(why, Preferred)
        reason = why if isinstance(why, Declined) else f"its kernel does not apply: {why}"
        note = writer.place_of(operation), f"{title}: {reason}", is_fallback
        if writer.mode.is_strict and not isinstance(why, Declined):
            # Where the plain operation is in error, its own exception comes first.
            after.append(spell("{}(*{})", writer.mode.note, note))
        else:
            writer.mode.note(*note)
        matrices = [
            a
            for a in fallback.arrays_in([*values, fallback.receiver_of(values[0])])
            if fallback.is_matrix(a)
        ]
        before.append(spell("{}()", trim_pool))
        if matrices:
            before.append(spell("{}.activity += 1", writer.mode))
            is_brief = isinstance(why, Preferred) or fallback.may_read_few(operation, values)
            check = fallback.check_once if is_brief else fallback.check_all
            before.append(spell(f"{{}}({', '.join(names)})", check))
    for k, value in enumerate(values or []):
        if isinstance(value, Packed) and dispatch.needs_scipy(operation, values or []):
            names[k] = spell(f"{{}}({names[k]})", fallback.unpacked)
    if operation.kind == "call" and writer.run.constants.get(operation.inputs[0]) is call_spread:
        names[0] = spell("{}", writer.mode.call)
    elif operation.kind == "call" and (values is None or fallback.is_python_call(values[0])):
        names[0] = spell(f"{{}}({names[0]})", writer.mode.helper)
    line = "; ".join([*before, operation.source(f"__v{operation.result}", names), *after])
    return writer.plain_lines(writer.end - 1, line)


def specialise(block: Block, start: int, slots: list[Any]) -> Specialised:
    writer = Writer(block, start)
    why = writer.trace(slots, len(block.run.operations))
    if why is not None and writer.first_pending is None:
        if isinstance(why, StructureError):
            raise why
        values = dispatch.guard_kinds(writer.tracer)
        may_raise = not isinstance(why, Declined) and bool(fallback.arrays_in(values))
        return Specialised(writer.function(_fallback_lines(writer, values, why)), False, may_raise)
    if why is not None:
        # The declined operation may have left operands and guards behind.
        stop, writer = writer.end, Writer(block, start)
        writer.trace(slots, stop)
    if writer.first_pending is None:
        return Specialised(writer.function(writer.plain_lines(writer.end)), False, False)
    if lines := kernel_lines(writer):
        return Specialised(writer.function(lines), True, False)
    dispatch.guard_operands(writer.tracer)
    trims = writer.at_end([writer.tracer.spell("{}()", trim_pool)])
    return Specialised(
        writer.function(trims + writer.plain_lines(writer.first_pending)), False, False
    )


def unguarded_step(block: Block, position: int) -> Step:
    writer = Writer(block, position)
    return writer.function(_fallback_lines(writer, None, None))
