"""A loop over quad uses the formula of an earlier call. Each result must be that of a fresh trace, to the bit."""

import functools
import math
import types
import warnings
from math import exp

import numpy as np
import pytest
from scipy import integrate, special

import warpquad as wq
from warpquad._tracing import modes, repeats

SETTINGS = types.SimpleNamespace(rate=1.0, shape=np.sin, pair=(1.0, 2.0), table={"a": 1.0})


def planck(x, a):
    return x**3 / math.expm1(x / a)


def series(x, n):
    total = 0
    for k in range(3):
        total += n * x**k
    return total


def by_case(x, a):
    y = a * x
    return y - x if a > 1 else x - y


def closure(a):
    return lambda x: exp(-a * x * x) / math.gamma(a + 1)


class Model:
    def __init__(self, a):
        self.a = a

    @property
    def twice(self):
        return 2 * self.a

    def density(self, x):
        return np.cos(self.twice * x) * planck(x, self.a)


def of_settings(a):
    SETTINGS.rate, SETTINGS.pair, SETTINGS.table["a"] = a, (a, 1 / a), a + 1
    SETTINGS.shape = np.sin if a > 1 else np.cos

    def f(x):
        p, q = SETTINGS.pair
        return SETTINGS.shape(SETTINGS.rate * x) * p + q * SETTINGS.table["a"]

    return f, ()


PLAIN = {
    "args": lambda a: (planck, (a,)),
    "a NumPy number": lambda a: (lambda x, a: a * np.exp(-x) + special.jv(a, x), (np.float64(a),)),
    "closure": lambda a: (closure(a), ()),
    "default": lambda a: (lambda x, a=a: abs(x - a) ** 1.5, ()),
    "method": lambda a: (Model(a).density, ()),
    "settings": of_settings,
    "a comparison": lambda a: (lambda x, a: np.maximum(x, a) + (x > a), (a,)),
    "a function": lambda a: (lambda x, a, f: f(x, a), (a, planck if a > 1 else math.hypot)),
    "a power of a number": lambda a: (lambda x, a: a**x + x**a, (a,)),
}
OTHERS = {
    "a loop": lambda a: (series, (a,)),
    "a branch on a number": lambda a: (by_case, (a,)),
    "which function": lambda a: (lambda x, f: (f == planck) * x + 1, (planck if a > 1 else series,)),
    "a branch on x": lambda a: (lambda x, a: x if x > a else a * a, (a,)),
    "a degree": lambda a: (lambda x, n: special.eval_legendre(n, x), (int(a),)),
    "an index": lambda a: (lambda x, n: (x, x * x, 1 / x, -x)[n], (int(a),)),
    "a type": lambda a: (lambda x, a: x * (2 if isinstance(a, int) else 3), (int(a) if a > 2 else a,)),
    "partial": lambda a: (functools.partial(planck, a=a), ()),
    "complex": lambda a: (lambda x, a: (np.exp(1j * a * x)).real, (a,)),
}
VALUES = [0.25, 0.5, 1.5, 2.5, 0.5, math.pi, 3, 2.0, 0.75]


@pytest.fixture
def traces(monkeypatch):
    calls = []
    monkeypatch.setattr(modes, "traced", lambda *a, real=modes.traced, **k: calls.append(1) or real(*a, **k))
    monkeypatch.setattr(repeats, "_known", {})
    return calls


@pytest.mark.parametrize("name", PLAIN | OTHERS)
def test_a_loop_gives_what_fresh_traces_do(name, traces):
    def run(a):
        f, args = (PLAIN | OTHERS)[name](a)
        value = wq.quad(f, 0.1, 2, args).value
        points = [a] if a < 2 else None
        assert value == pytest.approx(integrate.quad(f, 0.1, 2, args, points=points)[0], rel=1e-7)
        return value

    looped = [run(a) for a in VALUES]
    assert len(traces) < len(VALUES) - 2 if name in PLAIN else len(traces) == len(VALUES)
    assert looped == [repeats._known.clear() or run(a) for a in VALUES]


def test_numbers_that_a_formula_spells_out_are_not_taken_for_parameters():
    def f(x, a):
        return np.minimum(x, a)

    with warnings.catch_warnings(action="ignore", category=wq.IntegrationWarning):
        found = [wq.quad(f, 0, 4, (a,)).value for a in (math.pi, 1.0, math.inf, 2.0, math.nan, 1.0, math.pi)]
    np.testing.assert_allclose(found, [4 * a - a * a / 2 for a in (math.pi, 1, 4, 2, math.nan, 1, math.pi)], 1e-8)


def test_a_later_call_still_raises_and_still_broadcasts():
    def f(x, a, unused):
        return x * (1 / a)

    assert wq.quad(f, 0, 2, (2.0, 0)).value == pytest.approx(1)
    with pytest.raises(ZeroDivisionError):
        wq.quad(f, 0, 2, (0.0, 0))
    assert wq.quad(f, 0, 2, (2.0, np.zeros(3))).value.shape == (3,)
    np.testing.assert_allclose(wq.quad(f, 0, [1, 2], (1.0, 0)).value, [0.5, 2])


@pytest.mark.parametrize("integral", [wq.fixed_quad, lambda *args: wq.quad(*args).value])
def test_arrays_of_rows_are_not_traced_again(integral, traces):
    def f(x, a, c):
        return a * x + c

    for a, c in ((np.arange(3.0), 1.5), (np.arange(4), 2.5), (np.ones((2, 1)), 0.5), (np.zeros(0), 1.0)):
        np.testing.assert_allclose(integral(f, 0, 2, (a, c)), 2 * a + 2 * c)
    assert len(traces) == 1
    np.testing.assert_allclose(integral(f, 0, 2, (1.5, np.arange(3.0))), [3, 5, 7])
    with pytest.raises(ValueError, match=r"args\[0\] \(a\)"):
        integral(f, 0, np.ones(2), (np.ones(3), 1.0))


def test_a_formula_is_checked_each_time_that_it_is_used():
    def f(x, a):
        return abs((x - a) ** 0.5) > 0.5

    assert wq.quad(f, 0, 2, (-1.0,)).value == pytest.approx(2)
    with pytest.raises(wq.TraceError):
        wq.quad(f, 0, 2, (1.0,))


def test_a_warning_is_shown_once_for_its_line():
    def f(x, a):
        return x / (1 + np.exp(a))

    with warnings.catch_warnings(record=True, action="default") as shown:
        for a in range(1000, 1020):
            wq.quad(f, 0, 1, (float(a),))
    assert 1 <= len(shown) <= 2


def test_a_function_that_stores_something_never_sees_an_echo():
    seen, state = [], types.SimpleNamespace()

    def appends(x):
        seen.append(x)
        return x

    def sets(x):
        state.last = x
        return x

    for f in (appends, sets) * 2:
        assert wq.quad(f, 0, 2).value == pytest.approx(2)
    assert "Echo" not in {type(own).__name__ for own in (*seen, state.last)}
