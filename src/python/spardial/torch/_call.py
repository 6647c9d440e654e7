"""One call of an operator, as a scope sees it."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch

from ._trees import map_tensors

_ASSIGNMENTS = {"iadd", "isub", "imul", "idiv", "itruediv", "ifloordiv", "imod", "ipow"}
_ASSIGNMENTS |= {"iand", "ior", "ixor", "ilshift", "irshift"}


def operator_name(function: Any) -> tuple[str, bool]:
    """The operator's plain name, and whether it writes to its first operand."""
    name = getattr(function, "__name__", "")
    if name == "__get__":
        attribute = function.__self__
        return getattr(attribute, "__name__", None) or attribute.fget.__name__, False
    plain = name.strip("_")
    if name.endswith("__"):
        return (plain[1:], True) if plain in _ASSIGNMENTS else (plain, plain in ("set", "setitem"))
    return plain, name.endswith("_")


@functools.lru_cache(maxsize=1024)
def _binds(function: Callable[..., Any], count: int, *keywords: str) -> bool:
    try:
        inspect.signature(function).bind(*[None] * count, **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True


# Stands for a tensor among the arguments of a replay, which must not keep one alive.
_BLANK = torch.empty(0, device="meta")


class Call:
    __slots__ = ("args", "function", "in_place", "is_nested", "kwargs", "name", "tensors")

    def __init__(
        self,
        function: Any,
        name: str,
        in_place: bool,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> None:
        self.function, self.name, self.in_place = function, name, in_place
        self.args, self.kwargs = args, kwargs
        #: The tensors among the arguments and keywords, in order.
        self.tensors: list[torch.Tensor] = []
        #: Whether some of them are inside a list.
        self.is_nested = False
        for argument in (*args, *kwargs.values()) if kwargs else args:
            if isinstance(argument, torch.Tensor):
                self.tensors.append(argument)
            elif type(argument) in (tuple, list):
                count = len(self.tensors)
                map_tensors(self.tensors.append, argument)
                self.is_nested = self.is_nested or len(self.tensors) > count

    @property
    def options(self) -> dict[str, Any]:
        """The keywords that a rule takes."""
        return {key: value for key, value in self.kwargs.items() if key != "inplace"}

    def apply(self, rule: Callable[..., Any], *first: Any) -> Any:
        """What the rule makes of the arguments, or NotImplemented if it has other parameters."""
        options = self.options if self.kwargs else self.kwargs
        if not _binds(rule, len(first) + len(self.args), *options):
            return NotImplemented
        return rule(*first, *self.args, **options)

    def replay(self) -> Callable[..., Any]:
        """The call as a function of its tensors, which writes to none of them."""
        function, in_place = self.function, self.in_place
        if len(self.tensors) == len(self.args) and not (in_place or self.kwargs or self.is_nested):
            return function
        template = map_tensors(lambda _: _BLANK, (self.args, self.kwargs))

        def replay(first: torch.Tensor, *others: torch.Tensor) -> Any:
            tensors = iter((first.clone() if in_place else first, *others))
            args, kwargs = map_tensors(lambda _: next(tensors), template)
            return function(*args, **kwargs)

        return replay
