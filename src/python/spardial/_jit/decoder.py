"""Reads a straight run of instructions as operations, by following the stack."""

from dataclasses import replace
from typing import Any

from bytecode.instr import FreeVar, Instr

from .flow import Flow, argument_of, is_spellable, pushes_null
from .operation import Operation, Run, read_cell

_BINARY = "+ & // << @ * % | ** >> - / ^".split()
_COMPARISONS = "< <= == != > >=".split()
_UNARY = {"UNARY_NEGATIVE": "-", "UNARY_POSITIVE": "+", "UNARY_INVERT": "~"}
_BUILDERS = {"BUILD_TUPLE": "tuple", "BUILD_LIST": "list"}
# A run without any of these has nothing that a kernel could do.
_WORK = {"binary", "in_place", "unary", "item", "call", "set_item"}


def call_spread(function: Any, arguments: Any, keywords: Any = None) -> Any:
    """Stands for `f(*arguments, **keywords)`."""
    return function(*arguments, **(keywords or {}))


class Decoder:
    """`unbound` are the variables that might have no value where they are overwritten, and
    `rebound` the others that might have one."""

    def __init__(self, flow: Flow, unbound: set[str], rebound: set[str]) -> None:
        self._flow, self._unbound, self._rebound = flow, unbound, rebound
        self._moved_nulls = set(flow.calls.values())
        self._run = Run()
        self._stack: list[int] = []
        self._variables: dict[str, int] = {}
        self._keywords: tuple[str, ...] = ()
        self._is_closed = False
        #: The positions of its instructions.
        self.positions: list[int] = []
        #: The slots of the values that it takes from the stack, deepest first.
        self.pulled: list[int] = []
        #: The slots of the variables and cells that it reads.
        self.loaded: dict[Any, int] = {}
        self.stored: list[str] = []

    @property
    def has_work(self) -> bool:
        return any(operation.kind in _WORK for operation in self._run.operations)

    def accept(self, position: int) -> bool:
        """Adds the instruction, unless it has to stay in the function's own frame."""
        instruction = self._flow.items[position]
        if self._is_closed or not isinstance(instruction, Instr):
            return False
        if pushes_null(instruction) and position not in self._moved_nulls:
            return False
        self._instruction = instruction
        if not (self._move(position) or self._compute() or self._call(position)):
            return False
        self.positions.append(position)
        held = {*self._stack, *self._variables.values(), *self._run.constants}
        for slot in set(range(self._run.slot_count)) - held - self._run.dropped_after.keys():
            self._run.dropped_after[slot] = len(self._run.operations) - 1
        return True

    def finish(self) -> Run:
        """Its inputs are `pulled` and `loaded`. Its outputs are `stored`, then the stack's top."""
        run = self._run
        inputs = [*self.pulled, *self.loaded.values()]
        others = [slot for slot in range(run.slot_count) if slot not in inputs]
        new = {slot: k for k, slot in enumerate(inputs + others)}
        live = self._flow.live[self.positions[-1] + 1]
        read = [self._variables[name] for name in self.stored if name in live]
        return Run(
            len(inputs),
            run.slot_count,
            {new[slot]: value for slot, value in run.constants.items()},
            [
                replace(
                    step, inputs=tuple(map(new.__getitem__, step.inputs)), result=new[step.result]
                )
                for step in run.operations
            ],
            [
                new[slot]
                for slot in [*map(self._variables.__getitem__, self.stored), *self._stack[::-1]]
            ],
            {new[slot] for slot in read + self._stack},
            {new[slot]: at for slot, at in run.dropped_after.items()},
        )

    def _new_slot(self) -> int:
        self._run.slot_count += 1
        return self._run.slot_count - 1

    def _constant(self, value: Any) -> int:
        slot = self._new_slot()
        self._run.constants[slot] = value
        return slot

    def _load(self, name: Any) -> int:
        if name not in self._variables:
            self._variables[name] = self.loaded[name] = self._new_slot()
        return self._variables[name]

    def _pop(self, count: int) -> list[int]:
        while len(self._stack) < count:
            self.pulled.insert(0, self._new_slot())
            self._stack.insert(0, self.pulled[0])
        return [self._stack.pop() for _ in range(count)][::-1]

    def _add(self, kind: str, name: str, inputs: list[int], keywords: tuple[str, ...] = ()) -> int:
        place: Any = self._instruction.location
        line = (place and place.lineno) or self._flow.bytecode.first_lineno
        position = line, line, 0, 0
        if place and None not in (place.end_lineno, place.col_offset, place.end_col_offset):
            position = line, place.end_lineno, place.col_offset, place.end_col_offset
        result = self._new_slot()
        self._run.operations.append(Operation(kind, name, (*inputs,), result, position, keywords))
        return result

    def _push(self, kind: str, name: str, count: int) -> None:
        self._stack.append(self._add(kind, name, self._pop(count)))

    def _slice(self, count: int) -> int:
        return self._add("slice", "", [self._constant(slice), *self._pop(count)])

    def _move(self, position: int) -> bool:
        name, argument, stack = self._instruction.name, argument_of(self._instruction), self._stack
        if name in ("LOAD_FAST", "LOAD_FAST_CHECK") and isinstance(argument, str):
            stack.append(self._load(argument))
        elif name == "LOAD_CONST":
            stack.append(self._constant(argument))
        elif name == "LOAD_GLOBAL" and is_spellable(argument):
            self._push("global", argument, 0)
        elif name == "LOAD_DEREF":
            # From 3.14 on, the cell of an argument has a plain name.
            variable = getattr(argument, "name", argument), isinstance(argument, FreeVar)
            cell, details = self._load(variable), map(self._constant, variable)
            stack.append(self._add("cell", "", [self._constant(read_cell), cell, *details]))
        elif name == "STORE_FAST" and stack and isinstance(argument, str):
            # A handler would see the variable as soon as it is stored.
            if self._flow.guards[position]:
                return False
            # The old value's finaliser may matter, so the run lets go of it at the same point.
            if argument in self._rebound:
                self._load(argument)
            self._is_closed = argument in self._unbound and argument not in self._variables
            self._variables[argument] = stack.pop()
            self.stored += [] if argument in self.stored else [argument]
        elif name == "POP_TOP" and stack:
            stack.pop()
        elif name == "COPY" and len(stack) >= argument:
            stack.append(stack[-argument])
        elif name == "SWAP" and len(stack) >= argument:
            stack[-1], stack[-argument] = stack[-argument], stack[-1]
        else:
            return name in ("NOP", "PUSH_NULL")
        return True

    def _compute(self) -> bool:
        name, argument = self._instruction.name, argument_of(self._instruction)
        if name == "BINARY_SUBSCR" or (name == "BINARY_OP" and argument == 2 * len(_BINARY)):
            self._push("item", "", 2)
        elif name == "BINARY_OP":
            is_in_place, symbol = divmod(argument, len(_BINARY))
            self._push("in_place" if is_in_place else "binary", _BINARY[symbol], 2)
        elif name == "COMPARE_OP" and argument < len(_COMPARISONS):
            self._push("binary", _COMPARISONS[argument], 2)
        elif name in _UNARY:
            self._push("unary", _UNARY[name], 1)
        elif name in ("LOAD_ATTR", "LOAD_METHOD") and is_spellable(argument):
            self._push("attribute", argument, 1)
        elif name in _BUILDERS:
            self._push(_BUILDERS[name], "", argument)
        elif name in ("BUILD_SLICE", "BINARY_SLICE", "STORE_SLICE"):
            self._stack.append(self._slice(argument if name == "BUILD_SLICE" else 2))
            if name == "BINARY_SLICE":
                self._push("item", "", 2)
            elif name == "STORE_SLICE":
                self._add("set_item", "", self._pop(3))
        elif name == "STORE_SUBSCR":
            self._add("set_item", "", self._pop(3))
        elif name == "STORE_ATTR" and is_spellable(argument):
            self._add("set_attribute", argument, self._pop(2))
        elif name == "UNPACK_SEQUENCE" and argument > 0:
            whole = self._add("unpack", str(argument), self._pop(1))
            parts = [self._add("item", "", [whole, self._constant(k)]) for k in range(argument)]
            self._stack += parts[::-1]
        else:
            return False
        return True

    def _call(self, position: int) -> bool:
        name, argument = self._instruction.name, argument_of(self._instruction)
        end = position
        while name in ("KW_NAMES", "PRECALL") and self._flow.items[end].name != "CALL":
            end += 1
        if end not in self._flow.calls:
            return False
        if name == "KW_NAMES":
            self._keywords = argument
        elif name == "CALL_FUNCTION_EX":
            inputs = self._pop(2 + (argument & 1))
            self._stack.append(self._add("call", "", [self._constant(call_spread), *inputs]))
        elif name != "PRECALL":
            if name == "CALL_KW":
                self._keywords = self._run.constants[self._stack.pop()]
            self._stack.append(self._add("call", "", self._pop(1 + argument), self._keywords))
            self._keywords = ()
        return True
