"""NumPy's ufuncs as formulas of the library's scalar functions."""

import functools
import math
import operator
from collections.abc import Callable

import numpy as np

from ..expression import Scalar, Symbol, call, number, select


def _named(function: str) -> Callable[..., Symbol]:
    return functools.partial(call, function)


def _log1p(x: Symbol) -> Symbol:
    # The logarithm's slope times what the rounding of 1 + x lost. It is a NaN at -1 and infinity.
    sum = 1 + x
    lost = (x - (sum - 1)) / sum
    return select(call("equal", sum, 1), x, call("log", sum) + select(lost < 1, lost, 0))


def _expm1(x: Symbol) -> Symbol:
    # Taylor's series where exp(x) - 1 would cancel. Its next term is below the last place.
    degree = 15 if np.dtype(x.dtype) == np.float64 else 8
    series: Scalar = 1 / math.factorial(degree)
    for power in range(degree - 1, 1, -1):
        series = x * series + 1 / math.factorial(power)
    near_zero = select(call("equal", x, 0), x, x + x * x * series)
    return select(call("abs", x) < 0.5, near_zero, call("exp", x) - 1)


def _sign(x: Symbol) -> Symbol:
    one = number(x.node.graph, np.dtype(x.dtype).type(1))
    return select(x > 0, one, select(x < 0, -call("abs", one), x))


def _rint(x: Symbol) -> Symbol:
    # Adding this leaves no bit for a fraction. Any number as large is whole already.
    shift = 2.0 ** np.finfo(x.dtype).nmant
    size = call("abs", x)
    rounded = (size + shift) - shift
    return select(size < shift, select(x < 0, -rounded, select(x > 0, rounded, x)), x)


def _floor(x: Symbol) -> Symbol:
    nearest = _rint(x)
    return select(nearest > x, nearest - 1, nearest)


def _ceil(x: Symbol) -> Symbol:
    return -_floor(-x)


def _logarithm(base: float) -> Callable[[Symbol], Symbol]:
    def formula(x: Symbol) -> Symbol:
        # The logarithm of a power of the base has to be whole, and the quotient may be a bit off.
        quotient = call("log", x) / math.log(base)
        whole = _rint(quotient)
        is_near = call("abs", quotient - whole) <= call("abs", whole) * float(np.finfo(x.dtype).eps)
        return select(is_near, whole, quotient)

    return formula


def _without_nan(function: str) -> Callable[[Symbol, Symbol], Symbol]:
    return lambda a, b: select(
        call("not_equal", a, a), b, select(call("not_equal", b, b), a, call(function, a, b))
    )


FORMULAS: dict[np.ufunc, Callable[..., Scalar]] = {
    np.add: _named("add"),
    np.subtract: _named("subtract"),
    np.multiply: _named("multiply"),
    np.divide: _named("divide"),
    np.power: _named("pow"),
    np.maximum: _named("max"),
    np.minimum: _named("min"),
    np.negative: _named("negate"),
    np.positive: lambda x: x,
    np.absolute: _named("abs"),
    np.conjugate: _named("conj"),
    np.square: lambda x: x * x,
    np.reciprocal: lambda x: 1 / x,
    np.sign: _sign,
    np.sqrt: _named("sqrt"),
    np.exp: _named("exp"),
    np.expm1: _expm1,
    np.log: _named("log"),
    np.log1p: _log1p,
    np.log2: _logarithm(2),
    np.log10: _logarithm(10),
    np.exp2: lambda x: call("pow", 2.0, x),
    np.fabs: _named("abs"),
    np.rint: _rint,
    np.floor: _floor,
    np.ceil: _ceil,
    np.trunc: lambda x: select(x < 0, _ceil(x), _floor(x)),
    np.fmax: _without_nan("max"),
    np.fmin: _without_nan("min"),
    np.deg2rad: lambda x: x * (math.pi / 180),
    np.rad2deg: lambda x: x * (180 / math.pi),
    np.logical_xor: lambda a, b: call("not_equal", call("equal", a, 0), call("equal", b, 0)),
    np.sin: _named("sin"),
    np.cos: _named("cos"),
    np.tan: lambda x: call("sin", x) / call("cos", x),
    np.tanh: _named("tanh"),
    np.less: _named("less"),
    np.less_equal: _named("less_equal"),
    np.greater: lambda a, b: call("less", b, a),
    np.greater_equal: lambda a, b: call("less_equal", b, a),
    np.equal: _named("equal"),
    np.not_equal: _named("not_equal"),
    np.logical_and: _named("logical_and"),
    np.logical_or: _named("logical_or"),
    np.logical_not: lambda x: call("equal", x, 0),
    np.isinf: lambda x: call("equal", call("abs", x), math.inf),
    np.isfinite: lambda x: call("abs", x) < math.inf,
    np.isnan: lambda x: call("not_equal", x, x),
}

#: Those of scipy.special by their names, since importing that takes long.
SPECIAL: dict[str, Callable[..., Scalar]] = {"expit": lambda x: 1 / (1 + call("exp", -x))}

#: These alone are right for complex numbers too.
FOR_COMPLEX = {
    *(np.add, np.subtract, np.multiply, np.divide, np.negative, np.positive, np.absolute),
    *(np.conjugate, np.square, np.sqrt, np.exp, np.log, np.sin, np.cos, np.tanh),
    *(np.equal, np.not_equal, np.isnan),
}

#: These are right for floating-point numbers only.
FOR_FLOATS = {np.reciprocal, np.rint, np.floor, np.ceil, np.trunc}


def repeated_product(exponent: int) -> Callable[[Symbol], Symbol]:
    return lambda x: functools.reduce(operator.mul, [x] * exponent)
