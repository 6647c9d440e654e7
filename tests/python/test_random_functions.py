"""Random functions do what their plain selves do: in values, classes, stored entries, writes,
aliases and exceptions. SPARDIAL_TEST_SEEDS=FIRST:END runs other seeds."""

import itertools
import os
import re
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from scipy_support import assert_same, dense_of, scrambled, sparse, whole_numbers

import spardial
from spardial._jit import segments

SEEDS = range(*map(int, os.environ.get("SPARDIAL_TEST_SEEDS", "0:60").split(":")))

# {a} and {b} stand for any earlier values, {s} and {t} for sparse ones, {d} and {e} for dense ones,
# {v} for a vector, and {n} for a number.
EXACT = """
{a} @ {b}; {s} @ {a}; {a} @ {s}; {s}.T @ {a}; {a} * {s}; {s} * {a}; {s} @ {t}; {s} - {t}; {s} + {t}
{a} + {b}; {s} + {a}; {a} - {s}; {s}.multiply({a}); {a}.T; {s}.multiply({t}); {s} - {s}.T; {s} @ {v}
{a} * {b}; {a}.dot({b}); {n} * {a}; {a} * {n}; {a} + {n}; {n} - {a}; -{a}; {n} * {s}; {d} - {e}
{a}.sum(); {a}.sum(axis=0); {s}.sum(1); {a}.sum(axis=-1); {a}.trace(); np.sum({a}, axis=0)
{a}.conj(); {a}.real; {d}.imag; {a} ** 2; {s}.power(3); {a}.diagonal(); {a}.copy(); {a} / 2; {s} / 4
{s}.tocsr(); {s}.tocsc(); {s}.tocoo(); {s}.toarray(); {s}.todense(); {s}.tobsr((2, 2))
{s}.asformat("csc"); {a}.astype(np.complex128); np.square({d}); {a}.astype(float, copy=False)
{s}.tocsr(copy=True); sp.csr_matrix({a}); sp.csc_array({a}); sp.coo_array({s})
sp.csr_array({s}, copy=True); {s}.tolil().tocsc(); np.asarray({s}.sum(1)).ravel(); np.array({d})
np.ravel({d}); {d}.flatten(); {d}.A1; {d}.reshape(-1, 1); {v}[:, None]; np.squeeze({d}); {d}[1:]
{d}[0]; {v}[picks]; {d}[picks]; {v}[picks - 3]; {v} @ {v}; sp.diags({v}); sp.diags({v}) @ {s}
{s} @ sp.diags_array({v}); sp.diags({v}, format="csr"); {s}.todia(); sp.eye({s}.shape[0]) - {s}
sp.identity({s}.shape[1], format="csc"); sp.spdiags({v}, 0, len({v}), len({v}))
sp.hstack([{s}, {a}]); sp.vstack(({s}, {t}), format="csr"); sp.bmat([[{s}, None], [{t}, {s}]])
sp.block_diag([{s}, {t}]); sp.kron({s}, sp.eye(3)); sp.kron({s}, {t}, format="csr")
sp.kron({s}, {t}); sp.tril({s}); sp.triu({s}, k, format="csr"); {s}[picks]; {s}[:, picks]; {s}[1:]
{s}[k:, :-1]; {s}[1]; {s}[np.ix_(picks, picks)]; {s}[picks, picks]; {s}[[2, 0]]; {s}[::2]
{s}[:, picks - 3]; {s}[picks + 9]; {s}.nnz; {s}.getnnz(axis=0); {s}.getnnz(axis=1)
{a}.shape[0] * {b}; np.outer({v}, {v}); len({d})
sp.csr_array((ones, (picks, picks[::-1])), shape=(4, 5)); np.cumsum({d}); state.w; state.S @ {a}
np.zeros_like({d}); twice({a}); {a} if k > 1 else {b}; [{s} @ z for z in ({a}, {b})][1]; {a}; outer
np.einsum("ij,ij->i", {d}, {e}); sp.csc_matrix((ones, (picks, picks))); {s}[:, 1:3]
{s}.multiply({s}); spardial.einsum("ij,j->i", {s}, {v}); twice(*[{a}]); state.draw() * {a}
"""
# Only of real values without rounding, which these would magnify.
STEPS = """
{a} > 1; {a} != {b}; {s} < {t}; np.sign({a}); {a}.astype(np.int32); {s} > {n}; {s} != 0
{s}.astype(bool); {s}.maximum({a}); {s}.minimum(0); np.maximum({d}, {n}); {a}.max(); {a}.min(axis=0)
{s}.max(axis=1); np.where({d} > 0, {d}, {e}); np.sqrt(abs({a})); {d} / {e}; np.sin({a})
np.clip({d}, -1, 2); {s} / {v}; {s}.argmax(axis=1); abs({s}).argmax(axis=0); {s}.argmin(axis=1)
{s}[{v} > 0]; {s}[:, {v} < 0]; ({d} > 0) & ~({e} > 1); np.floor({d} / 2); {d}[{d} > 0]
spardial.top_k({s}, 2); {s} > {t}.sum(); ({d} > 1).any(); np.all({d} > -3, axis=0)
np.count_nonzero({d} - 1); {s}.power(-1.0); {s}.count_nonzero(); np.sort({d}); {d} // 2
{s}.astype(np.int8) @ {t}.astype(np.int8)
"""
ROUNDED = """
abs({a}); {a} / {n}; np.tanh(abs({a})); np.log1p(abs({a})); np.exp(-abs({d})); {a}.mean()
{s}.mean(0); {a}.mean(axis=1); np.expm1(-abs({a})); {a}.astype(np.float32); np.linalg.norm({d})
sp.linalg.norm({s}); np.linalg.norm({d}, axis=1); sp.linalg.norm({s}, 1, axis=0); abs({d}) ** 0.5
np.log10(1 + abs({d}))
"""
WRITES = """
{d} += {e}; {d} -= {n} * {e}; {d} *= {n}; {s} *= {n}; {s} /= 2; {s} += {t}; {d}[:] = {e}
{d}[0] = {n}; {d}[{d}.real > 1] = {n}; {d}[1:] += {d}[:-1]; {v}[picks] = 1
np.add({d}, {e}, out={d}); {v} += {s} @ {v}; {s}.data *= 2; {s}.data = {s}.data - 1
{s}.data[{s}.data == 1] = 0; {s}.eliminate_zeros(); {s}.setdiag(0); {s}.setdiag({v}); {s}[0, 1] = 5
{s}.sum_duplicates(); state.w = {a}; state.log.append({a}); outer = {a}; {s}.data += {s}.tocoo().row
state.w += 1; {d}[...] = {n}; {s}.data = (2 * {s}).data; {a}, {b} = {b}, {a}
{s}.data[:] = {s}.copy().data + {s}.tocoo().col; {s}.data = (-{s}.T).data.reshape({s}.data.shape)
{d} += {d}.T; {v} *= {v} @ {v} > 0
"""
EXACT, STEPS, ROUNDED, WRITES = (
    re.split(r"; |\n", text.strip()) for text in (EXACT, STEPS, ROUNDED, WRITES)
)
DTYPES = [np.float64] * 7 + [np.float32] * 3 + [np.complex128, np.int64, np.int32, np.uint8, bool]
HEADS = ["if k > 0:", "for _ in range(2):", "with np.errstate(over='ignore'):", "try:"]


def random_sparse(rng, numbers, shape, dtype):
    format = rng.choice(["csr", "csr", "csr", "csc", "coo", "bsr"])
    options = {"blocksize": (2, int(rng.choice([1, 2])))} if format == "bsr" else {}
    kind, index = rng.choice(["array", "matrix"]), rng.choice([np.int32, np.int32, np.int64])
    # Whether SciPy narrows a matrix's indices depends on memory that it has not written.
    index = np.int32 if kind == "matrix" else index
    matrix = sparse(whole_numbers(numbers, shape, dtype, 0.4), format, kind, index, **options)
    matrix.data[numbers.random(matrix.data.shape) < 0.1] = 0
    return scrambled(matrix, numbers) if numbers.random() < 0.15 and dtype is not bool else matrix


def random_dense(rng, numbers, shape, dtype):
    array = whole_numbers(numbers, shape, dtype)
    layouts = [array, array, np.asfortranarray(array), np.repeat(array, 2, axis=-1)[..., ::-2]]
    return layouts[rng.integers(len(layouts))]


class State:
    def __init__(self, w, S):
        self.w, self.S, self.log, self.count = w, S, [], 0

    def draw(self):
        self.count += 1
        return float(self.count % 3)


def random_arguments(seed, call):
    """The second call has other numbers and extents, and the third other types too."""
    rng, numbers = np.random.default_rng([seed, call // 2]), np.random.default_rng([seed, call, 1])
    m, n = (rng.choice([4, 6, 18], 2) if rng.random() < 0.4 else np.array([6, 6])) + 2 * (call == 1)
    usual = rng.choice(DTYPES)

    def make(kind, *shapes):
        dtype = usual if rng.random() < 0.7 else rng.choice(DTYPES)
        return kind(rng, numbers, shapes[rng.integers(len(shapes))], dtype)

    A, x = make(random_sparse, (m, n)), make(random_dense, (n,))
    return {
        "A": A,
        "B": make(random_sparse, (m, n), (n, m)) if numbers.random() < 0.85 else A,
        "D": make(random_dense, (m, n), (n, 3), (m, 1), (1, n)),
        "x": x,
        "y": [make(random_dense, (m,)), x, x[::-1]][numbers.choice(3, p=[0.8, 0.1, 0.1])],
        "alpha": [2.0 - call, np.float32(-2), 3, 1 + 2j][rng.choice(4, p=[0.6, 0.15, 0.15, 0.1])],
        "k": int(numbers.integers(3)),
        "picks": numbers.integers(0, 4, 5),
        "state": State(x if numbers.random() < 0.5 else x.copy(), A),
    }


def run(source, seed, call, function=None):
    """The outcome, the arguments, and the function, which a later call may use again."""
    arguments = random_arguments(seed, call)
    if function is None or function is spardial.spardial_jit:
        scope = {"np": np, "sp": sp, "spardial": spardial, "ones": np.ones(5)}
        exec(f"twice = lambda a: a + a\n{source}", scope)
        function = (function or (lambda plain: plain))(scope["make"]())
    with warnings.catch_warnings(action="ignore"):
        try:
            outcome = function(**arguments)
        except Exception as error:
            outcome = error
    state = arguments.pop("state")
    return outcome, [*arguments.values(), state.w, state.log, state.count], function


def source_of(lines, results):
    body = "".join(f"        {line}\n" for line in ["nonlocal outer", *lines, f"return {results}"])
    head = "def function(A, B, D, x, y, alpha, k, picks, state):"
    return f"def make():\n    outer = 1.0\n    {head}\n{body}    return function"


def is_ordinary(value):
    """NumPy takes a sparse array for an object, and what it then makes of it means nothing."""
    if not (sp.issparse(value) or isinstance(value, np.ndarray | np.generic | int | float)):
        return False
    # Removing entries in place spoils any other matrix that shares the arrays.
    if hasattr(value, "indptr") and not len(value.data) == len(value.indices) == value.indptr[-1]:
        return False
    dense = dense_of(value)
    return dense.dtype.char in "?bBiIlLfdFD" and dense.size < 5000 and np.all(np.abs(dense) < 1e4)


def random_function(seed):
    """Its source, and the tolerance for its results."""
    rng = np.random.default_rng([seed, 9])
    values = {name: value for name, value in random_arguments(seed, 0).items() if name in "ABDxy"}
    lines, is_rounded = [], False
    for _ in range(60):
        if len(lines) == 7:
            break

        def pick(test=lambda _: True):
            names = [name for name, value in values.items() if test(value)]  # noqa: B023
            # The latest value is the likeliest, so that expressions grow deep.
            return rng.choice(names + names[-1:] * 3) if names else "x"

        def is_dense(value):
            return isinstance(value, np.ndarray)

        forms = [EXACT, STEPS, WRITES, ROUNDED][rng.choice(4, p=[0.55, 0.15, 0.25, 0.05])]
        if is_rounded:
            forms = ROUNDED
        elif forms is ROUNDED and len(lines) < 5:
            continue
        form, name = rng.choice(forms), f"t{len(lines)}"
        tests = {"s": sp.issparse, "t": sp.issparse, "d": is_dense, "e": is_dense}
        text = form.format(
            **{key: pick(test) for key, test in tests.items()},
            a=pick(),
            b=pick(),
            v=pick(lambda value: is_dense(value) and value.ndim == 1),
            n=rng.choice(["alpha", "2", "0.5", "k"]),
        )
        line = text if forms is WRITES else f"{name} = {text}"
        if forms is WRITES and rng.random() < 0.3:
            head = rng.choice(HEADS)
            line = f"{head} {line}" + "\n        except ValueError: pass" * (head == "try:")
        names = [*values, *([] if forms is WRITES else [name])]
        outcome = run(source_of([*lines, line], ", ".join(names)), seed, 0)[0]
        if isinstance(outcome, tuple) and all(map(is_ordinary, outcome)):
            if forms is not STEPS or not any(map(np.iscomplexobj, outcome)):
                values = dict(zip(names, outcome, strict=True))
                lines.append(line)
                is_rounded |= forms is ROUNDED or bool(re.search(r"sin|sqrt|-1.0|/ \{", form))
    text = "\n".join(lines)
    results = [a for a in values if a[0] == "t" and (text.count(a) == 1 or rng.random() < 0.3)]
    return source_of(lines, f"[{', '.join(results)}]"), 1e-4 * is_rounded


def memory_of(value):
    array = value.data if sp.issparse(value) else value
    return array if isinstance(array, np.ndarray) and array.dtype != object else np.empty(0)


def aliases(values):
    """Whether any two are one object, or share their values."""
    arrays = [a for a in values if sp.issparse(a) or isinstance(a, np.ndarray)]
    pairs = itertools.combinations(arrays, 2)
    return [(a is b, np.shares_memory(memory_of(a), memory_of(b))) for a, b in pairs]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_function_agrees_with_its_plain_self(seed, monkeypatch):
    # Otherwise NumPy would run all that is dense and small.
    monkeypatch.setattr(segments, "MIN_DENSE_SIZE", 0)
    source, tolerance = random_function(seed)
    print(source)
    plain, compiled = None, spardial.spardial_jit
    for call in range(3):
        print(call, random_arguments(seed, call))
        theirs, their_arguments, plain = run(source, seed, call, plain)
        if isinstance(theirs, list) and not all(map(is_ordinary, theirs + their_arguments[:5])):
            return
        ours, our_arguments, compiled = run(source, seed, call, compiled)
        if isinstance(theirs, Exception):
            assert repr(ours) == repr(theirs)
            ours = theirs = []
        elif isinstance(ours, Exception):
            raise ours
        assert aliases(ours + our_arguments) == aliases(theirs + their_arguments)
        assert_same([ours, our_arguments], [theirs, their_arguments], tolerance)
