"""A function's instructions, and what holds on every path through them."""

import keyword
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any

from bytecode import Bytecode
from bytecode.instr import Instr, Label, TryBegin, TryEnd

#: From 3.13 on, a call's NULL lies above its callable, and not below.
IS_NULL_ABOVE = sys.version_info >= (3, 13)

# These read their caller's frame, so their calls stay in it.
_READS_FRAME = {"super", "evaluate", "query", "_getframe", "currentframe", "set_trace"}
_SIMPLER = {
    "LOAD_FAST_BORROW": ["LOAD_FAST"],
    "LOAD_SMALL_INT": ["LOAD_CONST"],
    "LOAD_FAST_LOAD_FAST": ["LOAD_FAST", "LOAD_FAST"],
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW": ["LOAD_FAST", "LOAD_FAST"],
    "STORE_FAST_LOAD_FAST": ["STORE_FAST", "LOAD_FAST"],
    "STORE_FAST_STORE_FAST": ["STORE_FAST", "STORE_FAST"],
}


def argument_of(instruction: Instr) -> Any:
    """Without the flag that the name of a global or an attribute may come with."""
    argument: Any = instruction.arg
    is_flagged = instruction.name in ("LOAD_GLOBAL", "LOAD_ATTR") and isinstance(argument, tuple)
    return argument[1] if is_flagged else argument


def is_spellable(name: Any) -> bool:
    return isinstance(name, str) and name.isidentifier() and not keyword.iskeyword(name)


def pushes_null(instruction: Instr) -> bool:
    """Whether it readies the second of the two places on the stack that a call starts with."""
    argument: Any = instruction.arg
    if instruction.name in ("LOAD_GLOBAL", "LOAD_ATTR"):
        return isinstance(argument, tuple) and argument[0]
    return instruction.name in ("PUSH_NULL", "LOAD_METHOD")


def _simplified(items: Bytecode) -> Iterator[Any]:
    for item in items:
        if isinstance(item, Instr) and item.name in _SIMPLER:
            names = _SIMPLER[item.name]
            arguments: Any = item.arg if len(names) > 1 else [item.arg]
            for name, argument in zip(names, arguments, strict=True):
                yield Instr(name, argument, location=item.location)
        else:
            yield item


class Flow:
    def __init__(self, code: CodeType) -> None:
        self.bytecode = Bytecode.from_code(code)
        self.items = list(_simplified(self.bytecode))
        self._labels = {item: k for k, item in enumerate(self.items) if isinstance(item, Label)}
        #: The `try` around each item, if any.
        self.guards: list[Any] = []
        guard = None
        for item in self.items:
            if isinstance(item, TryBegin | TryEnd):
                guard = item if isinstance(item, TryBegin) else None
            self.guards.append(guard)
        #: For each call that may be made elsewhere, the instruction that pushed its NULL.
        self.calls = self._pair_calls()
        #: The variables that may still be read when each item starts.
        self.live = self._find_live_variables(bool(_READS_FRAME & {*code.co_names} - {"super"}))
        if "super" in code.co_names:
            self.live = [live | {*code.co_varnames[:1]} for live in self.live]

    def instructions(self) -> Iterator[Instr]:
        return (item for item in self.items if isinstance(item, Instr))

    def _successors(self, position: int) -> Iterator[tuple[int, bool]]:
        """Each with whether a jump leads there."""
        item = self.items[position]
        is_instruction = isinstance(item, Instr)
        if is_instruction and item.has_jump():
            yield self._labels[item.arg], True
        if not (is_instruction and item.is_final()) and position + 1 < len(self.items):
            yield position + 1, False

    def _pair_calls(self) -> dict[int, int]:
        loads = [step for step in self.instructions() if step.name.startswith("LOAD_")]
        named = [step for step in loads if step.name[5:] in ("GLOBAL", "ATTR", "METHOD")]
        in_frame = {step.lineno for step in named if argument_of(step) in _READS_FRAME}
        # Only differences in depth count, so each handler may start from 0 too.
        handlers = {self._labels[guard.target] for guard in self.guards if guard}
        work: list[tuple[int, dict[int, int], int]] = [(at, {}, 0) for at in handlers]
        work.append((0, {}, 0))
        calls, seen = {}, set()
        while work:
            position, nulls, depth = work.pop()
            if position in seen:
                continue
            seen.add(position)
            item = self.items[position]
            for successor, jumps in self._successors(position):
                if not isinstance(item, Instr):
                    work.append((successor, nulls, depth))
                    continue
                after = depth + item.stack_effect(jump=jumps)
                kept = {place: pusher for place, pusher in nulls.items() if place < after}
                if pushes_null(item) and item.lineno not in in_frame:
                    is_on_top = IS_NULL_ABOVE or item.name == "PUSH_NULL"
                    if item.name == "PUSH_NULL" or is_spellable(argument_of(item)):
                        kept[after - (1 if is_on_top else 2)] = position
                elif item.name in ("CALL", "CALL_KW", "CALL_FUNCTION_EX"):
                    place = after - 1 + IS_NULL_ABOVE
                    kept.pop(place, None)
                    # Merging keywords looks for the callable across the NULL.
                    is_movable = item.name != "CALL_FUNCTION_EX" or not IS_NULL_ABOVE
                    if place in nulls and is_movable:
                        calls[position] = nulls[place]
                work.append((successor, kept, after))
        return calls

    def _find_live_variables(self, reads_all: bool) -> list[frozenset[str]]:
        stored = {step.arg for step in self.instructions() if step.name == "STORE_FAST"}
        always: Any = frozenset(name for name in stored if reads_all and isinstance(name, str))
        live: list[frozenset[str]] = [always] * (len(self.items) + 1)
        has_changed = not reads_all
        while has_changed:
            has_changed = False
            for position in reversed(range(len(self.items))):
                item = self.items[position]
                own = always.union(*(live[at] for at, _ in self._successors(position)))
                if isinstance(item, Instr) and "_FAST" in item.name and isinstance(item.arg, str):
                    own = own - {item.arg} if item.name == "STORE_FAST" else own | {item.arg}
                if guard := self.guards[position]:
                    own |= live[self._labels[guard.target]]
                has_changed |= own != live[position]
                live[position] = own
        return live
