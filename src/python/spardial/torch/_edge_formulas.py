"""What is computed at each edge, and its derivatives.

A formula is a number, ("input", k), or the name of a function with formulas for its operands.
"""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import torch

from .. import expression as ex

Formula: TypeAlias = float | tuple[Any, ...]

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": operator.neg,
    **{name: functools.partial(ex.call, name) for name in ("exp", "tanh", "sqrt", "abs")},
    "sigmoid": lambda a: 1 / (1 + ex.call("exp", -a)),
    "relu": lambda a: ex.select(a < 0, 0, a),
    "leaky_relu": lambda a, slope: ex.select(a > 0, a, a * slope),
    "if_less": lambda a, b, then, otherwise: ex.select(a < b, then, otherwise),
    "if_at_most": lambda a, b, then, otherwise: ex.select(a <= b, then, otherwise),
    "if_equal": lambda a, b, then, otherwise: ex.select(ex.call("equal", a, b), then, otherwise),
}


def _choice(name: str) -> Callable[..., tuple[Formula | None, ...]]:
    return lambda g, _, a, b, *__: (None, None, (name, a, b, g, 0.0), (name, a, b, 0.0, g))


#: The operands' gradients, from the result's gradient g, the result y, and the operands.
_GRADIENTS: dict[str, Callable[..., tuple[Formula | None, ...]]] = {
    "add": lambda g, y, a, b: (g, g),
    "sub": lambda g, y, a, b: (g, ("neg", g)),
    "mul": lambda g, _, a, b: (("mul", g, b), ("mul", g, a)),
    "div": lambda g, y, _, b: (("div", g, b), ("neg", ("mul", g, ("div", y, b)))),
    "neg": lambda g, y, a: (("neg", g),),
    "exp": lambda g, y, _: (("mul", g, y),),
    "tanh": lambda g, y, _: (("mul", g, ("sub", 1.0, ("mul", y, y))),),
    "sqrt": lambda g, y, _: (("div", g, ("mul", y, 2.0)),),
    "abs": lambda g, _, a: (("if_less", 0.0, a, g, ("if_less", a, 0.0, ("neg", g), 0.0)),),
    "sigmoid": lambda g, y, _: (("mul", g, ("mul", y, ("sub", 1.0, y))),),
    "relu": lambda g, _, a: (("if_at_most", a, 0.0, 0.0, g),),
    "leaky_relu": lambda g, _, a, slope: (("if_less", 0.0, a, g, ("mul", g, slope)), None),
    "if_less": _choice("if_less"),
    "if_at_most": _choice("if_at_most"),
    "if_equal": _choice("if_equal"),
}


def emit(formula: Formula, inputs: Sequence[ex.Symbol]) -> ex.Symbol:
    model = inputs[0]

    @functools.cache
    def symbol(part: Formula) -> ex.Symbol:
        if not isinstance(part, tuple):
            return ex.Symbol(ex.number(model.node.graph, part, model.dtype), model.dtype)
        if part[0] == "input":
            return inputs[part[1]]
        return _FUNCTIONS[part[0]](*map(symbol, part[1:]))

    return symbol(formula)


_IN_PYTORCH: dict[str, Callable[..., Any]] = {
    "leaky_relu": lambda a, slope: torch.where(a > 0, a, a * slope),
    "if_less": lambda a, b, then, otherwise: torch.where(a < b, then, otherwise),
    "if_at_most": lambda a, b, then, otherwise: torch.where(a <= b, then, otherwise),
    "if_equal": lambda a, b, then, otherwise: torch.where(a == b, then, otherwise),
}


def evaluate(formula: Formula, inputs: Sequence[torch.Tensor]) -> torch.Tensor:
    if not isinstance(formula, tuple):
        return torch.tensor(formula, dtype=inputs[0].dtype)
    name, *operands = formula
    if name == "input":
        return inputs[operands[0]]
    function = _IN_PYTORCH.get(name) or getattr(torch, name)
    return function(*[evaluate(operand, inputs) for operand in operands])


def _contributions(part: Formula, wanted: Formula, gradient: Formula) -> Iterator[Formula]:
    if part == wanted:
        yield gradient
    elif isinstance(part, tuple) and part[0] != "input":
        gradients = _GRADIENTS[part[0]](gradient, part, *part[1:])
        for operand, own in zip(part[1:], gradients, strict=True):
            if own is not None:
                yield from _contributions(operand, wanted, own)


@functools.lru_cache(maxsize=1024)
def gradient(formula: Formula, position: int, count: int) -> tuple[Formula, tuple[int, ...]] | None:
    """The gradient of one of `count` inputs, if it has one, and the inputs that this reads. The
    result's gradient is input number `count`."""
    terms = list(_contributions(formula, ("input", position), ("input", count)))
    if not terms:
        return None
    return numbered(functools.reduce(lambda a, b: ("add", a, b), terms))


def numbered(formula: Formula) -> tuple[Formula, tuple[Any, ...]]:
    """Numbers the inputs in their order of appearance, and gives their old names in that order."""
    names: dict[Any, int] = {}
    return substitute(formula, lambda name: names.setdefault(name, len(names))), tuple(names)


def leaves_of(formula: Formula, found: dict[Any, None]) -> dict[Any, None]:
    """Adds the names of the inputs to those that have been found."""
    if type(formula) is tuple:
        if formula[0] == "input":
            found[formula[1]] = None
        else:
            for operand in formula[1:]:
                leaves_of(operand, found)
    return found


def substitute(formula: Formula, rename: Callable[[Any], Any]) -> Formula:
    if not isinstance(formula, tuple):
        return formula
    if formula[0] == "input":
        return "input", rename(formula[1])
    return formula[0], *[substitute(operand, rename) for operand in formula[1:]]
