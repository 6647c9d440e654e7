"""Makes a copy of a function's code that hands its straight runs of expressions to blocks.

Branches, loops, handlers and variables stay in the function's own frame. The copy finds its blocks
in further cells of its closure: one for the mode, and then a switch and a block for each run.
"""

import inspect
import sys
from collections import Counter
from types import CodeType
from typing import Any

from bytecode.instr import BinaryOp, CellVar, FreeVar, Instr, Label

from .decoder import Decoder
from .flow import IS_NULL_ABOVE, Flow, argument_of, pushes_null
from .operation import Run

# These would see the further cells.
_READS_VARIABLES = {"locals", "vars", "dir", "eval", "exec", "breakpoint"}
_IS_311 = sys.version_info < (3, 12)
_IS_KNOWN = sys.version_info < (3, 15)
_MODE = FreeVar(".mode")


def obstacle_in(code: CodeType) -> str:
    """Why the code cannot be rewritten, or nothing."""
    if not _IS_KNOWN:
        return "this version of Python is not supported"
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        return "it is a coroutine"
    if not _READS_VARIABLES.isdisjoint(code.co_names):
        for step in Flow(code).instructions():
            if step.name == "LOAD_GLOBAL" and argument_of(step) in _READS_VARIABLES:
                return f"it calls {argument_of(step)}()"
    return ""


class _Rewriter:
    def __init__(self, code: CodeType) -> None:
        self.flow = flow = Flow(code)
        self.items: list[Any] = []
        self.runs: list[Run] = []
        steps = list(flow.instructions())
        stores = Counter(step.arg for step in steps if step.name == "STORE_FAST")
        has_loop = any(step.has_jump() and step.is_backward_rel_jump() for step in steps)
        arguments = set(flow.bytecode.argnames)
        again: set[Any] = {
            name for name, count in stores.items() if has_loop or count > 1 or name in arguments
        }
        emptied = {
            step.arg for step in steps if step.name in ("DELETE_FAST", "LOAD_FAST_AND_CLEAR")
        }
        self.unbound = again & ((flow.live[0] - arguments) | emptied)
        self.rebound = {name for name in again - self.unbound if isinstance(name, str)}
        # No path reads these before it stores them, so None may stand for their being unbound.
        self.preset = sorted(self.rebound - arguments)

    def rewrite(self) -> None:
        decoder = Decoder(self.flow, self.unbound, self.rebound)
        for position in range(len(self.flow.items)):
            if not decoder.accept(position):
                self._add_run(decoder)
                decoder = Decoder(self.flow, self.unbound, self.rebound)
                if not decoder.accept(position):
                    self._add_own(position)

    def _emit(self, name: str, *argument: Any) -> None:
        self.items.append(Instr(name, *argument, location=self._location))

    def _hand_over(self, cell: FreeVar) -> None:
        """An operator is the one call that every version of Python spells alike."""
        self._emit("LOAD_DEREF", cell)
        self._emit("BINARY_OP", BinaryOp.MATRIX_MULTIPLY)

    def _add_own(self, position: int) -> None:
        items = self.flow.items
        item = items[position]
        if not isinstance(item, Instr):
            self.items.append(item)
            return
        self._location = item.location
        if item.name != "COPY_FREE_VARS":
            self.items.append(item)
        if item.name == "RESUME":
            for name in self.preset:
                self._emit("LOAD_CONST", None)
                self._emit("STORE_FAST", name)
            self.preset = []
        making = ("MAKE_FUNCTION", "SET_FUNCTION_ATTRIBUTE")
        if item.name in making and getattr(items[position + 1], "name", "") not in making:
            while items[position].name in making:
                position -= 1
            if items[position].arg.co_name in (
                "<listcomp>",
                "<setcomp>",
                "<dictcomp>",
                "<genexpr>",
            ):
                self._hand_over(_MODE)

    def _in_frame(self, positions: list[int]) -> list[Instr] | None:
        """The run's own instructions. A call whose ends lie in different runs has no NULL, and its
        first argument takes that place, as a method's object does."""
        flow, own = self.flow, set(positions)
        split = {end: start for end, start in flow.calls.items() if (end in own) != (start in own)}
        split = {end: start for end, start in flow.calls.items() if start in split.values()}
        steps, keywords = [], 0
        for position in positions:
            step, end = (
                flow.items[position].copy(),
                position + (flow.items[position].name == "PRECALL"),
            )
            if step.name in ("KW_NAMES", "LOAD_CONST") and isinstance(step.arg, tuple):
                keywords = len(step.arg)
            if pushes_null(step) and position in split.values():
                if step.name == "PUSH_NULL":
                    continue
                name = "LOAD_ATTR" if step.name == "LOAD_METHOD" else step.name
                step.set(name, step.arg if step.name == "LOAD_METHOD" else (False, step.arg[1]))
            elif end in split:
                if step.name == "CALL_FUNCTION_EX" or step.arg <= keywords:
                    return None
                step.arg -= 1
            steps.append(step)
        return steps

    def _add_run(self, decoder: Decoder) -> None:
        if not decoder.positions:
            return
        own = self._in_frame(decoder.positions)
        if own is not None and not decoder.has_work:
            self.items += own
            return
        run, number = decoder.finish(), len(self.runs)
        self.runs.append(run)
        self._location = self.flow.items[decoder.positions[0]].location
        cold, end = Label(), Label()
        if own is not None:
            self._emit("LOAD_DEREF", FreeVar(f".switch{number}"))
            self._emit("POP_JUMP_FORWARD_IF_NONE" if _IS_311 else "POP_JUMP_IF_NONE", cold)
        for name in decoder.loaded:
            if isinstance(name, str):
                self._emit("LOAD_FAST" if _IS_311 else "LOAD_FAST_CHECK", name)
            else:
                cell = (FreeVar if name[1] else CellVar)(name[0])
                self._emit("LOAD_FAST" if IS_NULL_ABOVE else "LOAD_CLOSURE", cell)
        self._emit("BUILD_LIST", run.input_count)
        for name in decoder.stored:
            if name in decoder.loaded:
                self._emit("DELETE_FAST", name)
        self._hand_over(FreeVar(f".block{number}"))
        if not run.outputs:
            self._emit("POP_TOP")
        elif len(run.outputs) > 1:
            self._emit("UNPACK_SEQUENCE", len(run.outputs))
        for name in decoder.stored:
            self._emit("STORE_FAST", name)
        if own is not None:
            self._emit("JUMP_FORWARD", end)
            self.items += [cold, *own, end]


def rewrite(code: CodeType) -> tuple[CodeType, list[Run]]:
    rewriter = _Rewriter(code)
    rewriter.rewrite()
    if not rewriter.runs and not any(isinstance(value, CodeType) for value in code.co_consts):
        return code, []
    bytecode = rewriter.flow.bytecode
    cells = [f".{role}{k}" for k in range(len(rewriter.runs)) for role in ("switch", "block")]
    bytecode.freevars = [*bytecode.freevars, _MODE.name, *cells]
    bytecode.clear()
    bytecode.extend([Instr("COPY_FREE_VARS", len(bytecode.freevars)), *rewriter.items])
    return bytecode.to_code(), rewriter.runs
