"""The start of a step: harmless Python that finds its operands, and the guards of its trace.

It changes nothing, so a step whose guard fails leaves all to the next.
"""

import itertools
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from .operation import Operation
from .values import Declined, Items, Known, NeedsValue, Value

_DERIVED = re.compile(r"__d\d+")
_IMMUTABLE = (type(None), type(...), bool, int, float, str, np.number, np.bool_, np.dtype, type)


def _are_constant(things: tuple[Any, ...]) -> bool:
    return all(not isinstance(a, Known) or a.is_constant for a in things)


class Prologue:
    def __init__(self) -> None:
        #: Each with the operation that it belongs to.
        self.lines: list[tuple[str, Operation]] = []
        #: The objects that the lines name.
        self.objects: dict[str, Any] = {}
        self.operation: Operation
        self._guards: set[str] = set()
        self._numbers = itertools.count()
        self._derived: dict[str, Known] = {}

    def bind(self, value: Any) -> Known:
        name = f"__k{id(value)}"
        self.objects[name] = value
        return Known(name, value, is_constant=True)

    def spell(self, template: str, *things: Any) -> str:
        return template.format(
            *((a if isinstance(a, Known) else self.bind(a)).name for a in things)
        )

    def add(self, line: str) -> None:
        self.lines.append((line, self.operation))

    def lines_for(self, body: list[str]) -> list[tuple[str, Operation]]:
        """Without what was derived for nothing that follows."""
        read, kept = set(_DERIVED.findall(" ".join(body))), []
        for line, operation in reversed(self.lines):
            target = _DERIVED.match(line)
            if not target or target[0] in read:
                read.update(_DERIVED.findall(line))
                kept.append((line, operation))
        return kept[::-1]

    def guard(self, template: str, *things: Any) -> None:
        condition = self.spell(template, *things)
        if not _are_constant(things) and condition not in self._guards:
            self._guards.add(condition)
            self.add(f"if not ({condition}): return 0")

    def guard_type(self, known: Known) -> type:
        self.guard("{}({}) is {}", type, known, type(known.value))
        return type(known.value)

    def derive(self, template: str, *things: Any) -> Known:
        """The value of an expression, here and in each later trip."""
        expression = self.spell(template, *things)
        if expression not in self._derived:
            scope = {a.name: a.value for a in things if isinstance(a, Known)}
            value = eval(expression, dict(self.objects), scope)
            if _are_constant(things):
                return self.bind(value)
            self._derived[expression] = known = Known(f"__d{next(self._numbers)}", value)
            self.add(f"{known.name} = {expression}")
        return self._derived[expression]

    def decide(self, template: str | Callable[..., Any], *things: Any) -> bool:
        """A condition's truth, which later trips must share."""
        if not isinstance(template, str):
            template, things = f"{{}}({'{}, ' * len(things)})", (template, *things)
        answer = self.derive(template, *things)
        self.guard("{}" if answer.value else "not {}", answer)
        return bool(answer.value)

    def items(self, value: Value) -> list[Value] | None:
        """The parts of a tuple or a list, or else None."""
        if isinstance(value, Items):
            return None if value.kind is slice else value.items
        if not isinstance(value, Known) or self.guard_type(value) not in (tuple, list):
            return None
        if value.items is not None:
            return value.items
        if len(value.value) > 64:
            raise Declined("the list is too long")
        self.guard("{}({}) == {}", len, value, len(value.value))
        return [self.derive(f"{{}}[{k}]", value) for k in range(len(value.value))]

    def constant(self, value: Value | Any) -> Any:
        """The object, which later trips must have too. A default of a rule's stands for itself."""
        if not isinstance(value, Value):
            return value
        if not isinstance(value, Known):
            raise NeedsValue("an argument has to be known")
        if value.is_constant:
            return value.value
        if (parts := self.items(value)) is not None:
            return type(value.value)(map(self.constant, parts))
        if type(value.value) is slice:
            sides = (self.derive(f"{{}}.{side}", value) for side in ("start", "stop", "step"))
            return slice(*map(self.constant, sides))
        if not isinstance(value.value, _IMMUTABLE):
            raise Declined(f"no kernel takes a {type(value.value).__name__} here")
        self.guard("{0} is {1} or {0} == {1}", value, value.value)
        return value.value
