"""How one compiled function, and the helpers that it calls, are run."""

from __future__ import annotations

import functools
import site
import sys
import sysconfig
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from .._core import Error, Segment
from .block import Block
from .fallback import LIBRARIES, Nestable
from .flow import is_spellable
from .rewrite import obstacle_in, rewrite

_MAX_FUNCTIONS = 256
_MAX_SPREAD = 8
# A block adds frames to each level of a recursion, which must not bring Python's limit much nearer.
_MAX_DEPTH = 150


class FallbackError(Error, TypeError):
    """A function with strict=True has come to an operation that has no kernel."""

    __module__ = "spardial"


@functools.cache
def _library_folders() -> tuple[str, ...]:
    return (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def _package_of(namespace: dict[str, Any]) -> str:
    return str(namespace.get("__name__")).partition(".")[0]


@functools.lru_cache(maxsize=64)
def _caller(count: int, keywords: tuple[str, ...]) -> FunctionType:
    """A function that calls its first argument with the others, so that the call is in a block."""
    names = [f"a{k}" for k in range(count + len(keywords))]
    passed = [*names[:count], *map("{}={}".format, keywords, names[count:])]
    code = compile(f"lambda f, {', '.join(names)}: f({', '.join(passed)})", "<call>", "eval")
    function: FunctionType = eval(code, {})
    return function


class _Rewritten(NamedTuple):
    #: These two are held so that no others take their ids.
    original: CodeType
    namespace: dict[str, Any]
    code: CodeType
    cells: tuple[CellType, ...]


class Mode:
    """With `is_direct`, there is no plain operation to fall back to, and errors are the library's.
    With a `report`, each step describes itself there when it is first taken."""

    def __init__(
        self,
        function: Any,
        *,
        is_strict: bool = False,
        is_direct: bool = False,
        report: dict[Any, str] | None = None,
    ) -> None:
        self.is_strict, self.is_direct, self.report = is_strict, is_direct, report
        self.may_fall_back = not (is_strict or is_direct)
        #: It counts the steps that ran a kernel or met a sparse array.
        self.activity = 0
        #: The switches of the blocks that have gone cold, for the function's next call to reset.
        self.cold: list[CellType] = []
        self._running = 0
        self._package = _package_of(getattr(function, "__globals__", {}))
        self._rewritten: dict[tuple[int, int], _Rewritten] = {}

    def note(self, place: str, text: str, is_fallback: bool) -> None:
        if is_fallback and self.is_strict:
            raise FallbackError(f"spardial_jit(strict=True): {place}: {text}")
        if self.report is not None:
            self.report[place, text] = f"// {place}: {'fallback: ' * is_fallback}{text}\n"

    def note_kernels(self, place: str, segment: Segment, *operands: Any) -> None:
        if self.report is not None and segment not in self.report:
            if text := segment.explain(*operands):
                self.report[segment] = f"// {place}: kernels\n{text}"

    def is_users(self, function: FunctionType) -> bool:
        """The libraries' own functions are left as they are."""
        package = _package_of(function.__globals__)
        if package in LIBRARIES:
            return False
        filename = function.__code__.co_filename
        return package == self._package or not filename.startswith((*_library_folders(), "<frozen"))

    def accelerated(self, function: Any) -> Any:
        """What to call in place of a function or a method."""
        if type(function) is not FunctionType:
            if type(function) is MethodType:
                return MethodType(self.accelerated(function.__func__), function.__self__)
            return function.within(self) if isinstance(function, Nestable) else function
        code, namespace = function.__code__, function.__globals__
        known = self._rewritten.get((id(code), id(namespace))) or self._rewrite(function)
        if known.code is code:
            return function
        closure = function.__closure__
        cells = closure + known.cells if closure else known.cells
        made = FunctionType(known.code, namespace, function.__name__, function.__defaults__, cells)
        made.__kwdefaults__ = function.__kwdefaults__
        return made

    __rmatmul__ = accelerated

    def helper(self, function: Any) -> Any:
        try:
            sys._getframe(_MAX_DEPTH)
        except ValueError:
            return self.accelerated(function)
        return function

    def enter(self, function: Any) -> Any:
        """What a compiled function is to call. `leave` has to follow."""
        self._running += 1
        if self._running > 1:
            return self.helper(function)
        if self.cold:
            switches, self.cold = self.cold, []
            for switch in switches:
                switch.cell_contents = True
        return self.accelerated(function)

    def leave(self) -> None:
        self._running -= 1

    def call(self, function: Any, arguments: Any, keywords: Any = None) -> Any:
        """Calls anything, as if the call stood in a compiled function."""
        arguments, keywords = tuple(arguments), keywords or {}
        if len(arguments) + len(keywords) > _MAX_SPREAD or not all(map(is_spellable, keywords)):
            return self.helper(function)(*arguments, **keywords)
        caller: Callable[..., Any] = self.accelerated(_caller(len(arguments), tuple(keywords)))
        return caller(function, *arguments, *keywords.values())

    def _rewrite(self, function: FunctionType) -> _Rewritten:
        original, namespace = function.__code__, function.__globals__
        code, cells = original, [CellType(self)]
        if self.is_users(function):
            if obstacle := obstacle_in(original):
                self.note(original.co_name, f"it runs in plain Python, since {obstacle}", True)
            else:
                code, runs = rewrite(original)
                for block in (Block(run, original, namespace, self) for run in runs):
                    cells += block.switch, CellType(block)
        if len(self._rewritten) >= _MAX_FUNCTIONS:
            self._rewritten.clear()
        made = _Rewritten(original, namespace, code, tuple(cells))
        self._rewritten[id(original), id(namespace)] = made
        return made
