"""Carries out one run of a function's operations, by steps that suit the values that it meets."""

from __future__ import annotations

import operator
from collections.abc import Callable
from types import CellType, CodeType
from typing import TYPE_CHECKING, Any

from .operation import Run
from .steps import specialise, unguarded_step
from .writer import Step

if TYPE_CHECKING:
    from .mode import Mode

_MAX_STEPS = 32
# After this many trips without a kernel or a sparse array, the function's own bytecode takes over.
_MAX_IDLE_TRIPS = 4


class Block:
    def __init__(self, run: Run, code: CodeType, namespace: dict[str, Any], mode: Mode) -> None:
        self.run, self.code, self.namespace, self.mode = run, code, namespace, mode
        #: It holds None while the block is cold.
        self.switch = CellType(True)
        self._idle_trips = 0
        self._end = len(run.operations)
        self._rest = [run.constants.get(slot) for slot in range(run.input_count, run.slot_count)]
        #: The steps that start at each operation.
        self._steps: list[tuple[Step, ...]] = [()] * self._end
        self._outputs: Callable[[list[Any]], Any] = (
            operator.itemgetter(*run.outputs) if run.outputs else lambda _: None
        )

    def __rmatmul__(self, slots: list[Any]) -> Any:
        slots += self._rest
        mode, position = self.mode, 0
        activity = mode.activity
        while position < self._end:
            for step in self._steps[position]:
                if after := step(slots):
                    break
            else:
                after = self._add_step(position, slots)
            position = after
        if mode.activity != activity:
            self._idle_trips = 0
        elif self._idle_trips < _MAX_IDLE_TRIPS:
            self._idle_trips += 1
        elif self.switch.cell_contents:
            self.switch.cell_contents = None
            mode.cold.append(self.switch)
        return self._outputs(slots)

    def _add_step(self, position: int, slots: list[Any]) -> int:
        """Makes a step for these values, and takes it."""
        known = self._steps[position]
        if len(known) >= _MAX_STEPS and self.mode.may_fall_back:
            step = unguarded_step(self, position)
            self._steps[position] = (*known, step)
            return step(slots)
        step, has_kernel, may_raise = specialise(self, position, slots)
        # The guards of a step without a kernel are loose, so such steps are tried last.
        steps = (step, *known[:_MAX_STEPS]) if has_kernel else (*known[:_MAX_STEPS], step)
        if not may_raise:
            self._steps[position] = steps
        if after := step(slots):
            self._steps[position] = steps
            return after
        self._steps[position] = known
        return unguarded_step(self, position)(slots)
