"""Forty short functions in ordinary SciPy and NumPy, each with a way to build its arguments.

They are written as practitioners write them and are not adapted to what `spardial_jit` supports.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Program(NamedTuple):
    """A function, and a builder of fresh seeded arguments with about `size` rows."""

    function: Callable[..., Any]
    arguments: Callable[[int], tuple[Any, ...]]


PROGRAMS: dict[str, Program] = {}


def program(arguments: Callable[[int], tuple[Any, ...]]) -> Callable[[_Function], _Function]:
    """Register a function under its name and return it unchanged."""

    def register(function: _Function) -> _Function:
        if function.__name__ in PROGRAMS:
            raise ValueError(f"two programs are named {function.__name__}")
        PROGRAMS[function.__name__] = Program(function, arguments)
        return function

    return register


# Last, because these modules import `program` from here.
for _module in ("text", "graphs", "biology", "solvers", "learning"):
    import_module(f".{_module}", __name__)
