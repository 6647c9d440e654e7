"""The decorator, and what it returns."""

import functools
import operator
import sys
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, ParamSpec, TypeVar, overload

from .fallback import Nestable
from .mode import Mode

P = ParamSpec("P")
R = TypeVar("R")


class Compiled(Nestable):
    __wrapped__: Any

    def __init__(self, function: Any, is_strict: bool = False, is_direct: bool = False) -> None:
        if not callable(function):
            raise TypeError(f"spardial_jit: it takes a function, not a {type(function).__name__}")
        functools.update_wrapper(self, function)
        self._mode = Mode(function, is_strict=is_strict, is_direct=is_direct)
        self._is_users = type(function) is FunctionType and self._mode.is_users(function)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        mode = self._mode
        try:
            function = mode.enter(self.__wrapped__ if self._is_users else None)
            if function is None:
                return mode.call(self.__wrapped__, arguments, keywords)
            return function(*arguments, **keywords)
        finally:
            mode.leave()

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        is_bound = instance is not None and hasattr(type(self.__wrapped__), "__get__")
        return MethodType(self, instance) if is_bound else self

    def __repr__(self) -> str:
        return f"spardial_jit({self.__wrapped__!r})"

    def __reduce__(self) -> Any:
        function = self.__wrapped__
        if type(function) is FunctionType and self._holds_its_name():
            # pickle finds a function by its name, which now leads to this object.
            function.__qualname__ = f"{self.__dict__['__qualname__']}.__wrapped__"
        return type(self), (function, self._mode.is_strict, self._mode.is_direct)

    def _holds_its_name(self) -> bool:
        try:
            name = self.__dict__["__qualname__"]
            return operator.attrgetter(name)(sys.modules[self.__module__]) is self
        except (AttributeError, KeyError):
            return False

    def within(self, mode: Mode) -> Any:
        if self._mode.is_strict and mode.report is None:
            return self
        return mode.accelerated(self.__wrapped__) if self._is_users else self


@overload
def spardial_jit(function: Callable[P, R], /, *, strict: bool = False) -> Callable[P, R]: ...
@overload
def spardial_jit(*, strict: bool = False) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def spardial_jit(function: Any = None, *, strict: bool = False) -> Any:
    """Runs a function's operations on SciPy's and NumPy's arrays as generated kernels.

    The function does what it would do without this. An operation that has no kernel runs in SciPy
    or NumPy, or with `strict` raises FallbackError.
    """
    if function is None:
        return functools.partial(spardial_jit, strict=strict)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(Compiled(function.__func__, strict))
    return Compiled(function, strict)


def explain(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> str:
    """Calls spardial_jit(function), and tells how it ran: the plans, schedules and Linalg IR of its
    kernels, and what ran in SciPy or NumPy and why. The wording is for people, and may change."""
    if isinstance(function, MethodType) and isinstance(function.__func__, Compiled):
        arguments, function = (function.__self__, *arguments), function.__func__
    while isinstance(function, Compiled):
        function = function.__wrapped__
    report: dict[Any, str] = {}
    Mode(function, report=report).call(function, arguments, keywords)
    return "".join(report.values())
