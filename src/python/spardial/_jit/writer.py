"""Traces some operations of a block, and writes the Python function of a step."""

from __future__ import annotations

import ast
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .operation import Operation
from .rules import dispatch
from .tracer import Tracer
from .values import Known

if TYPE_CHECKING:
    from .block import Block

Step = Callable[[list[Any]], int]
Lines = list[tuple[str, Operation]]


def indented(lines: Lines) -> Lines:
    return [(f" {line}", operation) for line, operation in lines]


class Writer:
    def __init__(self, block: Block, start: int) -> None:
        self.block, self.run, self.mode, self.start = block, block.run, block.mode, start
        self.tracer = Tracer(block.run, block.mode.is_direct)
        self.end = start
        #: The first operation that the prologue has not carried out.
        self.first_pending: int | None = None

    def name_of(self, slot: int) -> str:
        constants = self.run.constants
        return self.tracer.bind(constants[slot]).name if slot in constants else f"__v{slot}"

    def place_of(self, operation: Operation) -> str:
        return f"{os.path.basename(self.block.code.co_filename)}:{operation.position[0]}"

    def trace(self, slots: list[Any], stop: int) -> Exception | None:
        """Goes on until `stop`, or until an operation is declined, and then returns why."""
        tracer = self.tracer
        for position in range(self.start, stop):
            self.end = position
            operation = self.run.operations[self.end]
            for slot in operation.inputs:
                known = Known(self.name_of(slot), slots[slot], slot in self.run.constants)
                tracer.values.setdefault(slot, known)
            try:
                with np.errstate(all="ignore"):
                    result = dispatch.apply(tracer, self.end, self.block.namespace)
            except Exception as error:
                if self.mode.is_direct and dispatch.is_direct_call(tracer):
                    raise
                return error.with_traceback(None)
            tracer.values[operation.result] = result
            is_done = isinstance(result, Known) and result.name == tracer.result_name
            if self.first_pending is None and not is_done:
                self.first_pending = self.end
        self.end = stop
        return None

    def plain_lines(self, first: int, last_line: str = "") -> Lines:
        """The operations from `first` on. `last_line` takes the place of the last."""
        operations = self.run.operations
        lines: Lines = []
        held = set(self._read_slots()) | {own.result for own in operations[self.start : first]}
        for position in range(first, self.end + 1):
            for slot in sorted(slot for slot in held if not self.run.is_held_at(slot, position)):
                held.remove(slot)
                lines.append((f"__s[{slot}] = __v{slot} = None", operations[max(position - 1, 0)]))
            if position < self.end:
                own = operations[position]
                line = own.source(f"__v{own.result}", [*map(self.name_of, own.inputs)])
                lines.append((last_line if last_line and position + 1 == self.end else line, own))
                held.add(own.result)
        made = {own.result for own in operations[self.start : self.end]}
        stores = [f"__s[{slot}] = __v{slot}" for slot in sorted(held & made)]
        return lines + self.at_end([*stores, *self.releases(made | held), f"return {self.end}"])

    def at_end(self, lines: list[str]) -> Lines:
        return [(line, self.run.operations[self.end - 1]) for line in lines]

    def _read_slots(self) -> list[int]:
        operations = self.run.operations[self.start : self.end]
        read = {slot for operation in operations for slot in operation.inputs}
        return sorted(read - {own.result for own in operations} - self.run.constants.keys())

    def releases(self, kept: set[int]) -> list[str]:
        dropped = self.run.dropped_after.items()
        first = self.start - (self.start == 0)
        return [
            f"__s[{slot}] = None"
            for slot, at in dropped
            if first <= at < self.end and slot not in kept
        ]

    def function(self, body: Lines) -> Step:
        """Its lines count as the user's, so that tracebacks and warnings lead there."""
        tracer, first = self.tracer, self.run.operations[self.start]
        lines = [(f"__v{slot} = __s[{slot}]", first) for slot in self._read_slots()]
        if prologue := tracer.lines_for([line for line, _ in body]):
            failed = tracer.spell("except {}: return 0", Exception)
            lines += [("try:", first), *indented(prologue), (failed, first)]
        head = [(f"def make({', '.join(tracer.objects)}):", first), (" def step(__s):", first)]
        lines = [*head, *indented(indented(lines + body)), (" return step", first)]
        tree = ast.parse("\n".join(line for line, _ in lines))
        node: Any
        for node in ast.walk(tree):
            if hasattr(node, "lineno"):
                position = lines[node.lineno - 1][1].position
                node.lineno, node.end_lineno, node.col_offset, node.end_col_offset = position
        made: dict[str, Any] = {}
        exec(compile(tree, self.block.code.co_filename, "exec"), self.block.namespace, made)
        step = made["make"](*tracer.objects.values())
        step.__code__ = step.__code__.replace(co_name=self.block.code.co_name)
        function: Step = step
        return function
