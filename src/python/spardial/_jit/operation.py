"""A straight run of a function's expressions, as operations on numbered slots."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from types import CellType
from typing import Any

#: The first and last line, and the first and last column.
Position = tuple[int, int, int, int]


def read_cell(cell: CellType, name: str, is_free: bool) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        pass
    if is_free:
        raise NameError(f"cannot access free variable {name!r}, which has no value", name=name)
    raise UnboundLocalError(f"cannot access local variable {name!r}, which has no value")


@dataclass(frozen=True)
class Operation:
    """`kind` is global, cell, attribute, binary, in_place, unary, item, tuple, list, slice, unpack,
    call, set_attribute or set_item. `name` is its operator or its name, if it has one."""

    kind: str
    name: str
    inputs: tuple[int, ...]
    result: int
    position: Position
    #: The names of a call's last inputs.
    keywords: tuple[str, ...] = ()

    def source(self, result: str, inputs: list[str]) -> str:
        """One line of Python, on variables with these names."""
        first, second, third = (*inputs, "", "", "")[:3]
        listed = "".join(f"{name}, " for name in inputs)
        match self.kind:
            case "in_place":
                return f"{result} = {first}; {result} {self.name}= {second}"
            case "set_attribute":
                return f"{second}.{self.name} = {first}; {result} = None"
            case "set_item":
                return f"{second}[{third}] = {first}; {result} = None"
            case "unpack":
                parts = "".join(f"{result}_{k}, " for k in range(int(self.name)))
                return f"({parts}) = {first}; {result} = ({parts}); del ({parts})"
            case "call" | "cell":
                count = len(inputs) - len(self.keywords)
                named = map("{}={}".format, self.keywords, inputs[count:])
                return f"{result} = {first}({', '.join([*inputs[1:count], *named])})"
        expressions = {
            "global": self.name,
            "attribute": f"{first}.{self.name}",
            "binary": f"{first} {self.name} {second}",
            "unary": f"{self.name}{first}",
            "item": f"{first}[{second}]",
            "tuple": f"({listed})",
            "list": f"[{listed}]",
            "slice": f"{first}({', '.join(inputs[1:])})",
        }
        return f"{result} = {expressions[self.kind]}"

    def as_function(self, namespace: dict[str, Any]) -> Callable[..., Any]:
        names = [f"__{k}" for k in range(len(self.inputs))]
        made: dict[str, Any] = {}
        text = f"def run({', '.join(names)}): {self.source('__r', names)}; return __r"
        exec(text, namespace if self.kind == "global" else {}, made)
        function: Callable[..., Any] = made["run"]
        return function


@dataclass
class Run:
    """The first slots hold its inputs."""

    input_count: int = 0
    slot_count: int = 0
    constants: dict[int, Any] = field(default_factory=dict)
    operations: list[Operation] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    #: The outputs that the function may go on to read.
    needed: set[int] = field(default_factory=set)
    #: For a slot, the operation after which the plain function would have let go of its value.
    dropped_after: dict[int, int] = field(default_factory=dict)

    @cached_property
    def last_reads(self) -> dict[int, int]:
        last = {slot: k for k, step in enumerate(self.operations) for slot in step.inputs}
        return last | dict.fromkeys(self.needed, len(self.operations))

    def is_read_from(self, slot: int, position: int) -> bool:
        return self.last_reads.get(slot, -1) >= position

    def is_held_at(self, slot: int, position: int) -> bool:
        return self.dropped_after.get(slot, position) >= position
