"""A traced function gives its own integral, or an error that names its line."""

import contextlib
import math
import operator
import pickle
import random

import numpy as np
import pytest
import scipy.interpolate
import scipy.stats
from numpy.testing import assert_allclose

import warpquad as wq

EDGES = np.array([0.2, 0.5, 0.8])


def catching(function, caught, otherwise):
    def guarded(x):
        try:
            return function(x)
        except caught:
            return otherwise

    return guarded


def suppressing(x):
    with contextlib.suppress(ValueError):
        return math.acos(x)
    return 5.0


def raising_another(x):
    try:
        return 1 / (1 + x**2)
    except ArithmeticError as error:
        raise RuntimeError from error


def many_quotients(x):
    total = 0
    with np.errstate(all="ignore"):
        for k in range(1, 40):
            with contextlib.suppress(ZeroDivisionError):
                total += k / (x + k) / math.exp(k * x / 1000) * math.exp(k * x / 1000)
    return total


@pytest.mark.parametrize(
    ("function", "a", "b", "truth"),
    [
        (catching(lambda x: 1 / (1 + 1 / math.floor(x)), ZeroDivisionError, 1.0), 0, 2, 1.5),
        (catching(lambda x: 1 / (1 + (x > 1e-4) ** -1.0), ArithmeticError, 1.0), 0, 1, 0.50005),
        (catching(lambda x: 7 % math.floor(x), ZeroDivisionError, 3.0), 0, 3, 4),
        (catching(math.sqrt, ValueError, 2.0), -1e-3, 1, 2 / 3 + 2e-3),
        (catching(lambda x: math.log(x, 3), Exception, 0.0), -1, 1, -1 / math.log(3)),
        (catching(lambda x: 1 / (1 + math.exp(x)), OverflowError, 0.0), 0, np.inf, math.log(2)),
        (catching(lambda x: 1 / (1 + math.exp(x)), OverflowError, 1.0), 0, 710, math.log(2) + 710 - 709.782712893384),
        (catching(lambda x: 1 / (1 + math.exp(x)), KeyError, 1.0), 0, np.inf, math.log(2)),
        (catching(lambda x: math.sin(x) / x, ZeroDivisionError, 1.0), 0, 1, 0.946083070367183),
        (catching(lambda x: np.exp(np.asarray(x)), ValueError, 0.0), 0, 1, math.e - 1),
        (catching(lambda x: x**2, Exception, math.nan), 0, 1, 1 / 3),
        (catching(lambda x: x**2 * math.exp(-x), OverflowError, math.inf), 0, np.inf, 2),
        (catching(scipy.interpolate.interp1d([0, 1], [1, 2]), ValueError, 4.0), -1e-4, 1, 1.5004),
        (catching(lambda x: scipy.stats.norm.pdf(x, 0.7, 1e-5), Exception, 0.0), 0, 1, 1),
        (raising_another, -np.inf, np.inf, math.pi),
        (catching(lambda x: sum(math.exp(-k * x) for k in range(1, 300)), OverflowError, 0), 1, 50, 0.4586751453870819),
        (suppressing, 0, 1.001, 1.005),
        (many_quotients, 0, 1, sum(k * math.log1p(1 / k) for k in range(1, 40))),
    ],
)
def test_a_caught_exception_is_a_branch(function, a, b, truth, device):
    assert_allclose(wq.quad(function, a, b, device=device).value, truth, rtol=1e-8)


@pytest.mark.parametrize(
    "function",
    [
        catching(lambda x: math.atan(1 / math.exp(-780 * x)), ZeroDivisionError, 0.0),
        lambda x: x if type(x) is float else 2 * x,
        lambda x: 2 * x if hasattr(x, "shape") else x,
        lambda x: x if isinstance(x + 1j, complex) else 2 * x,
        lambda x: 1.0 if (x > 0.999) is True else 3.0,
        lambda x: 1.0 if ((x > 0.3) & (x < 0.30001)) is True else 3.0,
        lambda x: x + random.random(),
        lambda x: (x, 1 if type(x) is float else 1j),
        lambda x: np.clip(x - 0.25, 0, None, out=x),
        lambda x: np.clip(x - 0.25, 0, None, x),
    ],
)
def test_a_false_trace_is_refused_at_its_line(function):
    for integrate in (wq.quad, lambda f, a, b: wq.quad(f, [a, a], b)):
        with pytest.raises(wq.TraceError, match=r"`.*` \(.*test_trace_checks.py, line \d+\).*opaque"):
            integrate(function, 0, 1)


def test_the_line_is_where_the_ways_part():
    def function(x):
        scale = 1
        if type(x) is float:
            scale = 2
        return scale * x

    for trace in (lambda: wq.quad(function, 0, 1), lambda: wq.quad(function, 0, np.inf, device="cpu")):
        with pytest.raises(wq.TraceError, match="in `if type\\(x\\) is float:`"):
            trace()


def test_the_two_functions_of_a_selection_keep_their_own_numbers():
    least, factor = 0.3, 10.0
    assert_allclose(wq.select(lambda x: x > least, EDGES, of=lambda x: x * factor), [5, 8])
    assert_allclose(wq.select(lambda x: x > least, EDGES, of=lambda x: x * 2), [1, 1.6])


def test_every_way_in_checks_its_trace():
    def function(x):
        return x if type(x) in (float, np.float64, np.ndarray) else 2 * x

    for trace in (wq.compile, lambda f: wq.fixed_quad(f, 0, 1), lambda f: wq.select("x > 0", EDGES, of=f)):
        with pytest.raises(wq.TraceError, match="but its trace gives"):
            trace(function)
    with pytest.raises(wq.TraceError, match="but its trace gives"):
        wq.fixed_quad(lambda x: x if np.any(x > 0.5) else 0 * x, 0, 1)


@pytest.mark.parametrize(
    "function",
    [
        wq.opaque(lambda x, w: np.sum(w * x)),
        wq.opaque(lambda x, w: np.max(w) * x),
        wq.opaque(lambda x, w: np.sum(w * x ** np.arange(3))),
        wq.opaque(lambda x, w: np.sum(w * x) if 0.55 < x < 0.65 else 0.0),
    ],
)
def test_an_array_that_an_opaque_function_consumes_whole_is_not_a_batch(function):
    with pytest.raises(wq.TraceError, match="pass data as a tuple"):
        wq.quad(function, 0, 1, (EDGES,))


def test_rounding_is_no_mismatch():
    short = np.float32(0.1)
    assert_allclose(wq.quad(lambda x: np.exp(short * x) - 1, 0, 1).value, math.expm1(short) / float(short) - 1)
    assert wq.quad(lambda x: 1 + 1e12 * (np.sin(x) ** 2 + np.cos(x) ** 2 - 1), 0, 1, rtol=0.01).ok


class LastValue:
    def __init__(self, is_same):
        self.is_same, self.x, self.y, self.seen = is_same, -1.0, 0.0, []

    def __call__(self, x):
        self.seen.append(x)
        if not self.is_same(x, self.x):
            self.x, self.y = x, 0.0 if x > 2 else 2 - x
        return self.y


@pytest.mark.parametrize(
    "is_same",
    [
        lambda a, b: a == b,
        lambda a, b: not operator.ne(b, a),
        lambda a, b: abs(a - b) < 1e-14,
        lambda a, b: not abs(a - b) > 1e-14 * abs(b),
    ],
)
def test_a_cache_of_the_last_value_is_neither_believed_nor_spoilt(is_same):
    function = LastValue(is_same)
    assert function(0.5) == 1.5
    for _ in range(2):
        assert_allclose(wq.quad(function, 0, 3).value, 2)
        assert (function(0.5), function(2.5), function(0.25)) == (1.5, 0, 1.75)
    assert all(type(x) is float for x in pickle.loads(pickle.dumps(function.seen)))


def test_a_result_from_an_earlier_call_is_refused():
    first = []

    def function(x):
        first.append(x)
        return first[0] if x > 0.5 else 2 * first[0]

    with pytest.raises(wq.TraceError, match="kept from an earlier call"):
        wq.quad(function, 0, 1)


def test_a_list_holds_numbers_that_raise():
    def function(x, s):
        try:
            return math.exp(-x / s)
        except ZeroDivisionError:
            return 1.0

    for traced in (function, wq.compile(function)):
        assert_allclose(wq.quad(traced, 0, 1, ([0.0, 1.0],)).value, [1, 1 - 1 / math.e])


def test_vectorize_asks_for_one_integral_of_each_element():
    function = np.vectorize(lambda x, a: np.sum([a * x, a * x * x]))
    for marked in (function, wq.opaque(function)):
        assert_allclose(wq.quad(marked, 0, 1, (EDGES,)).value, EDGES * 5 / 6)


def test_a_reduction_is_not_hidden_by_zeros_or_by_a_selection():
    data = np.array([2000.0, 2001.0])
    likelihood = wq.quad(lambda x: np.exp(-np.array((data - x) ** 2).sum()), 0, np.inf)
    assert_allclose(likelihood.value, math.sqrt(math.pi / 2 / math.e))
    with pytest.raises(wq.TraceError, match="but its trace gives"):
        wq.select(lambda x: x > np.asarray(x).mean(), EDGES)
