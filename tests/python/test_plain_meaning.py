"""A compiled function means what the plain one does: Python runs on every call."""

import collections
import contextlib
import functools
import gc
import signal
import sys
import traceback
import types
import warnings
import weakref

import numpy as np
import pytest
import scipy.sparse as sp
from scipy_support import assert_agrees, assert_same, kernel_count, sparse

import spardial
from spardial import spardial_jit

A = sparse(np.array([[1.0, 2], [0, 3]]))
x = np.ones(2)
SCALE = 1.0


def test_new_data_is_read():
    def function(A, x):
        B = A.copy()
        B.data = np.array([10.0, 20, 30])
        return B @ x

    assert_same(spardial_jit(function)(A, x), np.array([30.0, 30]))


def test_the_caller_sees_arrays_wherever_they_were_put():
    def function(A, p, V, model):
        p["w"] = p["w"] - A @ p["w"]
        V.append(A @ x)
        model.w = 2 * A

    p, V, model = {"w": x}, collections.deque(), types.SimpleNamespace()
    spardial_jit(function, strict=True)(A, p, V, model)
    assert_same([p["w"], V[0], model.w], [np.full(2, -2.0), np.full(2, 3.0), 2 * A])


def test_closures_attributes_and_globals_are_read_on_each_call(monkeypatch):
    dt, model = 0.1, types.SimpleNamespace(w=x)
    function = spardial_jit(lambda A: SCALE * dt * (A @ model.w))
    assert_same(function(A), np.full(2, 0.1 * 3))
    dt, model.w = 0.5, 2 * x
    monkeypatch.setattr(sys.modules[__name__], "SCALE", 4.0)
    assert_same(function(A), np.full(2, 12.0))


def test_each_call_draws_new_random_numbers():
    rng, other = np.random.default_rng(0), np.random.default_rng(0)
    function = spardial_jit(lambda A: A @ rng.standard_normal(2))
    for _ in range(2):
        assert_same(function(A), A @ other.standard_normal(2), 1e-15)


def test_cancelled_entries_are_not_stored():
    function = spardial_jit(lambda A, D: (A - D).power(-1).sum(axis=1), strict=True)
    assert_same(function(A, sp.diags_array([1.0, 3])), np.array([0.5, 0]))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_cancelled_entry_meets_no_infinity():
    def normalised(A):
        W = A - sp.diags_array(A.diagonal())
        D = sp.diags_array(1 / np.sqrt(W.sum(axis=1)))
        return D @ W @ D

    assert_agrees(normalised, sparse(np.array([[1.0, 0, 0], [0, 1, 4], [0, 4, 1]])))
    D, v = sp.diags_array([1.0, 3]), np.array([-np.inf, 2])
    for function in (
        lambda A: (A - D) @ v,
        lambda A: np.nan_to_num((A - D) @ v) + 1,
        lambda A: (A - D) @ v > 1,
        lambda A: (A - D).multiply(A * np.inf).sum(axis=1),
        lambda A: sp.diags(np.arange(2.0)) @ (A * np.nan),
    ):
        assert_agrees(function, A)


def test_an_element_is_read_after_the_write_before_it():
    def function(v, w, z):
        v += 2 * w
        return z[0], v * w

    compiled, v = spardial_jit(function), np.ones(3000)
    compiled(v.copy(), v.copy(), np.ones((2, 3000)))
    assert compiled(v, v.copy(), v)[0] == 3


def test_values_are_what_they_seem():
    def function(A):
        B = 2 * A
        return hasattr(A, "nnz"), type(B), type(B @ x), memoryview(B @ x).format

    assert spardial_jit(function)(A) == (True, sp.csr_array, np.ndarray, "d")


def test_the_mean_of_halves():
    assert spardial_jit(lambda X: (X * X).mean())(np.ones((256, 256), np.float16)) == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_logarithms_of_powers_are_whole(dtype):
    for base, logarithm, most in (10, np.log10, np.finfo(dtype).precision), (2, np.log2, 120):
        exponents = np.arange(-most, most)
        powers = (float(base) ** exponents).astype(dtype)
        function = lambda D, v: np.trunc(logarithm(D @ v))  # noqa: B023, E731
        identity = sp.eye_array(2 * most, dtype=dtype, format="csr")
        assert kernel_count(function, identity, powers) == 1
        assert_same(spardial_jit(function)(identity, powers), exponents.astype(dtype))


def test_signed_and_unsigned_integers_compare_exactly():
    a, b = np.full(5000, 2**53 + 1, np.uint64), np.full(5000, 2**53, np.int64)
    assert not spardial_jit(lambda a, b: (a + 0) == (b + 0))(a, b).any()


def test_a_factor_is_applied_where_it_was_written():
    large = sparse(np.full((2, 2), 1e20, np.float32))
    result = spardial_jit(lambda a, A, x: (a * A) @ x, strict=True)(1e-20, large, large.data[:2])
    assert_same(result, np.full(2, 2e20, np.float32), 1e-6)


def test_narrow_repeats_are_summed_in_the_wider_type():
    S = sp.coo_array((np.array([200, 100], np.uint8), ([0, 0], [0, 0])), shape=(2, 2))
    wide, sums = spardial_jit(lambda S: (S.astype(np.int64), S.sum(axis=1)))(S)
    assert (wide.data.tolist(), sums.tolist()) == ([300], [300, 0])
    assert_agrees(lambda S: (S + S, S @ S), S, strict=False)


def test_a_result_that_outgrows_its_indices_gets_wider_ones():
    """Too many entries would not fit the memory, so too many columns stand for them."""
    wide = sp.csr_array(([1.0], np.int32([7]), np.int32([0, 1, 1])), shape=(2, 2**30 + 8))
    joined = spardial_jit(lambda S: sp.hstack([S, S, S]))(wide)
    assert joined.indices.dtype == np.int64
    assert joined.indices.tolist() == [7, 2**30 + 15, 2**31 + 23]


@pytest.mark.parametrize("matrix", [A, spardial.optimize(A)])
def test_a_matrix_from_an_enclosing_scope_has_its_kernel(matrix):
    function = spardial_jit(lambda x: matrix @ x, strict=True)
    assert_same(function(x), np.full(2, 3.0))
    assert kernel_count(function, x) == 1


def test_an_interrupt_stops_a_loop_within_one_product():
    S = sp.random_array((300, 300), density=0.1, format="csr", rng=0)
    done, at_signal = [], []

    @spardial_jit
    def function(S, trips):
        for _ in range(trips):
            done.append((S @ S).nnz)

    def interrupt(*_):
        at_signal.append(len(done))
        raise KeyboardInterrupt

    function(S, 1)
    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.02)
    with pytest.raises(KeyboardInterrupt):
        function(S, 60_000)
    signal.signal(signal.SIGALRM, previous)
    assert at_signal == [len(done)] and len(done) < 60_000


def test_a_write_through_another_name_comes_after_the_read():
    def function(A, v, model):
        before = A @ v
        model.v[0] = 5
        model.clear()
        return before, A @ v

    v = x.copy()
    model = types.SimpleNamespace(v=v, clear=lambda: v[1:].fill(0))
    assert_same(spardial_jit(function)(A, v, model), (np.full(2, 3.0), np.array([5.0, 0])))


def test_a_property_runs_in_its_turn():
    class Counter:
        @property
        def step(self):
            v[:] += 1
            return 1.0

    v = x.copy()
    assert_same(spardial_jit(lambda c: (A @ v) * c.step + v)(Counter()), np.full(2, 5.0))


def test_results_share_memory_as_they_would():
    same, transposed, column, vector = spardial_jit(
        lambda A: (A, A.T, (y := A @ x)[:, None], y), strict=True
    )(A)
    assert same is A and np.shares_memory(transposed.data, A.data)
    assert np.shares_memory(column, vector)


def test_writes_in_place_reach_the_arguments():
    def function(A, p, r):
        q = A @ p
        old = 2 * r
        r -= q
        p *= r @ r
        p[p > 100] = 0
        return old + r

    for alias in (False, True):
        ours, theirs = ([own := x.copy(), own if alias else x + 1] for _ in range(2))
        assert_same((spardial_jit(function)(A, *ours), ours), (function(A, *theirs), theirs))


def test_a_read_only_array_is_not_written():
    def function(v):
        v += A @ v

    compiled, frozen = spardial_jit(function), x.copy()
    compiled(x.copy())
    frozen.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        compiled(frozen)
    assert_same(frozen, x)


def control_flow(A, v):
    seen = []
    for k in range(12):
        try:
            y = A @ v
            y = y + np.ones(2 + (k == 3))
            if k % 5 == 4:
                continue
        except ValueError as error:
            seen.append((str(error), y))
        else:
            seen.append(np.maximum(y, v if k else 4) if k < 9 or not y.all() else [*y])
        finally:
            v = v - (k > 5)
    with contextlib.suppress(ZeroDivisionError), np.errstate(all="ignore"):
        y = A @ y
        y = A / 0
    match y.shape:
        case (2,):
            seen.append(f"{max(y @ y, 1, key=lambda n: -n):.1f}")
    return seen, y


def calls_and_scopes(A, v, *rest, scale=2.0, **named):
    def step(w, times=1):
        nonlocal v
        v = A @ w if times > 1 else step(A @ w, times=times + 1)
        return scale * v

    def powers(w):
        while True:
            w = yield (w := A @ w)

    class Base:
        def apply(self, w):
            return A @ w

    class Derived(Base):
        def apply(self, w):
            return super().apply(2 * w) + w

    series = powers(v)
    first, (second, *others) = next(series), (series.send(-v), *rest)
    blocks = sp.vstack([k * A for k in range(1, 3)], format="csr" if rest else "csc")
    del series
    parts = {k: step(*[v], **named) for k in "ab"}
    total = sum(A @ w for w in parts.values())
    return first, second, others, blocks, parts, total, Derived().apply(v), dict(a=v if rest else 0)


def scalar_loops(A, v):
    y = np.zeros(2)
    for _ in range(9):
        for row in range(2):
            for at in range(A.indptr[row], A.indptr[row + 1]):
                y[row] += min(A.data[at] * v[A.indices[at]], 2 if at else 1)
        y, v = A @ y, y
    return y, v


@pytest.mark.parametrize("function", [control_flow, calls_and_scopes, scalar_loops])
def test_pythons_statements(function):
    compiled = spardial_jit(function)
    for _ in range(8):
        assert_same(compiled(A, x), function(A, x))
    assert kernel_count(function, A, x) > 0


def test_a_variable_without_a_value_is_an_error():
    def function(A, count):
        for _ in range(count):
            y = A @ x
        return y + late

    with pytest.raises(UnboundLocalError, match="'y'"):
        spardial_jit(function)(A, 0)
    with pytest.raises(NameError, match="'late'"):
        spardial_jit(function)(A, 1)
    late = 1
    assert_same(spardial_jit(function)(A, 1), np.full(2, 4.0))


def test_a_function_that_looks_at_its_variables_finds_them():
    table = types.SimpleNamespace(query=lambda: sys._getframe(1).f_locals["y"])

    def asks_frame(A):
        y = A @ x  # noqa: F841
        return table.query()

    assert_same(spardial_jit(asks_frame)(A), np.full(2, 3.0))
    assert_same(spardial_jit(lambda A, y: (A @ y, [*locals()]))(A, x), (A @ x, ["A", "y"]))


def test_objects_end_when_they_would():
    def function(A, events):
        class Noting:
            def __del__(self):
                events.append("ended")

        kept = Noting()  # noqa: F841
        for _ in range(2):
            events.append(A @ x)
            replaced = Noting()  # noqa: F841
            events.append("made")

    ours, theirs = [], []
    spardial_jit(function)(A, ours)
    function(A, theirs)
    assert_same(ours, theirs)


def test_nothing_is_kept_after_a_call():
    function, v = spardial_jit(lambda A, v: np.sort(A @ v + v)), x.copy()
    function(A, v)
    ends = [weakref.ref(v), weakref.ref(function)]
    del v
    assert ends[0]() is None
    del function
    gc.collect()
    assert ends[1]() is None


def test_a_recursion_goes_about_as_deep():
    def descend(v, depth):
        return descend(A @ v - 2 * v, depth - 1) if depth else v

    assert_same(spardial_jit(descend)(x, sys.getrecursionlimit() - 250), x)
    # A callable object adds two frames to each level.
    descend = spardial_jit(descend)
    assert_same(descend(x, sys.getrecursionlimit() // 4), x)


def test_exceptions_and_warnings_lead_to_the_users_line():
    def function(A):
        B = 2 * A
        B[1, 0] = 1
        return B @ np.ones(3)

    first = function.__code__.co_firstlineno
    with warnings.catch_warnings(record=True, action="always") as ours:
        with pytest.raises(ValueError, match="dimension mismatch") as caught:
            spardial_jit(function)(A)
    assert [warning.category for warning in ours] == [sp.SparseEfficiencyWarning]
    frames = [own for own in traceback.extract_tb(caught.tb) if own.filename == __file__]
    assert (frames[-1].name, frames[-1].lineno) == ("function", first + 3)


def test_floating_point_errors_are_raised_on_request():
    function = spardial_jit(lambda A, v: 1 / (A @ v))
    assert np.isinf(function(A, 0 * x)).all()
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        function(A, 0 * x)


def test_a_subclass_keeps_its_own_rules():
    class Doubling(sp.csr_array):
        def __matmul__(self, other):
            return 2 * super().__matmul__(other)

    function = spardial_jit(lambda A, v: A @ v + v)
    for S, v in (A, x), (Doubling(A), x), (A, np.ma.masked_equal([1.0, 2], 2)), (A.tolil(), x):
        assert_same(function(S, v), S @ v + v)


def test_any_callable_can_be_compiled():
    def logged(function):
        return functools.wraps(function)(lambda *arguments, **named: function(*arguments, **named))

    class Model:
        def __call__(self, v):
            return A @ v

        @spardial_jit
        def apply(self, v):
            return A @ v

        @spardial_jit
        @staticmethod
        def alone(v):
            return A @ v

    followed = [logged(lambda v: A @ v)] if sys.version_info < (3, 13) else []
    for function in *followed, Model().apply, Model().alone, A.dot:
        assert_same(spardial_jit(function)(x), np.full(2, 3.0))
        assert kernel_count(function, x) == 1
    for function in Model(), functools.partial(A.dot):
        assert_same(spardial_jit(function)(x), np.full(2, 3.0))
