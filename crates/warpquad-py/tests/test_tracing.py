import cmath
import math
import operator
import pickle
import threading
from math import exp as imported_exp

import numpy as np
import pytest
import scipy.integrate
import scipy.special
import xarray
from numpy.testing import assert_allclose

import warpquad as wq
from warpquad._integrand import bind
from warpquad._tracing import spellings

POINTS = np.array([0.3, 0.8, 1.7, -0.6])


def at_points(function):
    """One node on a range of width 1 gives the function's own value."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("warpquad._result.warn", lambda _: None)
        return wq.fixed_quad(function, POINTS - 0.5, POINTS + 0.5, n=1)


def plainly(function):
    def value(x):
        try:
            return float(function(x))
        except ValueError:
            return math.nan

    with np.errstate(all="ignore"):
        return [value(x) for x in POINTS.tolist()]


@pytest.mark.parametrize(
    ("module", "name", "spelling"),
    [
        (module, name, spelling)
        for module, table in [(np, spellings.NUMPY), (scipy.special, spellings.SPECIAL), (math, spellings.MATH)]
        for name, spelling in table.items()
        if hasattr(module, name) or module is not scipy.special
    ],
)
def test_each_spelling_is_its_function(module, name, spelling):
    def function(x):
        count = 1 + sum(f"{{{at}}}" in spelling for at in (1, 2, 3))
        if name.startswith(("eval_", "spherical_")) or name in ("yn", "kn"):
            return getattr(module, name)(3, *(0.4, 1.7, x)[4 - count :])
        return getattr(module, name)(*(x, 1.3 - x, 0.4)[:count])

    # Older SciPy has no spherical Bessel functions of negative numbers.
    is_known = (POINTS > 0) | (not name.startswith("spherical_") or not np.isnan(function(-1.0)))
    assert_allclose(at_points(function)[is_known], np.array(plainly(function))[is_known], rtol=1e-13)


class Model:
    scale = 2.0

    def helper(self, x):
        return math.sqrt(abs(x)) * self.scale

    def __call__(self, x):
        return 1 / self.helper(x)


def with_a_closure():
    from math import cos

    return lambda x, sin=math.sin: cos(x) * sin(x) * helper(x)


def helper(x):
    import math as m

    return imported_exp(-x) + m.log(x * x, 7)


def branching(x):
    if x < 0:
        return 0
    total = 0
    for edge in (0.5, 1.0, 1.5):
        if x > edge and not x > 3:
            total += edge
    return total if 0.5 < x < 1 else max(x, 1) - total


@pytest.mark.parametrize(
    "function",
    [
        Model(),
        with_a_closure(),
        helper,
        branching,
        np.vectorize(branching),
        np.sin,
        lambda x: 3,
        lambda x: np.piecewise(x, [x < 1, x < 0], [np.cos, 7, lambda x: np.sinc(x) + np.i0(x)]),
        lambda x: np.interp(x, [0, 0.5, 1], [1, 3, 2], left=0, right=5),
        lambda x: (cmath.sqrt(x) * (2 - 1j)).imag + np.real(np.exp(1j * x).conjugate() ** 3) + cmath.phase(x - 1j),
        lambda x: scipy.special.beta(80 + x, 100),
        lambda x: np.where((x > 0) & np.invert(np.greater(x, 1)) | (x < -5), np.clip(x, 0.4, None), -x % 0.7),
        lambda x: np.select([x < 0, x < 1], [x // 0.25, 2**x], np.polyval([1, 2, 3], x)),
        lambda x: np.exp(np.asarray(x)) + np.array([1, x, x**2]) @ [1.0, 2.0, 3.0],
        lambda x: sum(np.float64(k) * x**k for k in range(300)) if abs(x) < 1 else math.fsum([x, x]),
    ],
)
def test_a_function_for_scipy_runs_unchanged(function):
    assert_allclose(at_points(function), plainly(function), rtol=1e-12)
    assert type(math.exp) is type(len) and imported_exp is math.exp


def test_scalar_arguments_reach_the_function_as_they_are():
    def series(x, terms, function, scale):
        return scale * sum(function(x) ** k / math.factorial(k) for k in range(terms))

    assert_allclose(wq.quad(series, 0, math.pi, (2, math.sin, [1, 2])).value, [math.pi + 2, 2 * math.pi + 4])


def test_captured_numbers_never_change_the_formula_nor_go_stale(device):
    texts = set()
    for rate in (1, 2, 1.0, 0.5, np.float64(3)):

        def function(x):
            return rate * (1 + x**2) * math.exp(-rate * x) / 1.0  # noqa: B023

        texts.add(bind(function, ())[0])
        assert_allclose(wq.quad(function, 0, np.inf, device=device).value, 1 + 2 / rate**2)
    assert len(texts) == 1 and "**(2.0)" in texts.pop()


def test_a_captured_array_broadcasts():
    rates = np.array([1.0, 2.0])
    assert_allclose(wq.quad(lambda x: np.exp(-rates * x), 0, np.inf).value, 1 / rates)


def test_a_captured_array_may_change_during_the_call():
    def function(x):
        factors, total = np.ones(2), 0
        for power in range(3):
            total = total + factors * x**power
            factors *= [1, 2]
        return total

    assert_allclose(wq.quad(function, 0, 1).value, [11 / 6, 10 / 3])


def test_a_branch_that_raises_spoils_only_the_rows_that_reach_it():
    def root(x):
        if x < 0:
            raise RuntimeError("negative")
        if x >= 0:
            return math.sqrt(x)

    with pytest.warns(wq.IntegrationWarning):
        assert wq.quad(root, [0, -1], 1).status.tolist() == ["ok", "invalid"]


def swallowing(x):
    try:
        return scipy.special.struve(2, x)
    except TypeError:
        return 0.0


def halving(x):
    while x > 1:
        x = x / 2
    return x


@pytest.mark.parametrize(
    ("function", "operation"),
    [
        (lambda x: scipy.special.zeta(2 + x, 1), "zeta"),
        (swallowing, "struve"),
        (lambda x: math.remainder(x, 2), "math.remainder"),
        (lambda x: np.cumsum(x * np.ones(30_000))[-1], "30000 elements"),
        (lambda x: scipy.special.eval_legendre(x, 0.5), "degree"),
        (lambda x: np.asarray(x, dtype=int), "int64"),
        (lambda x: float.hex(float(x)), "float"),
        (lambda x: sum(range(int(9 * x))), "as an integer"),
        (lambda x: {0: 1, 1: 2}[int(2 * x)], "a lookup in a dict"),
        (lambda x: np.arange(300)[int(300 * x)], "256 branches"),
        (lambda x: round(x, 2), "decimals"),
        (lambda x: np.linalg.det(x + np.eye(7)), "up to 6 rows"),
        (lambda x: wq.fixed_quad(lambda y: x * y, 0, 1), "inside an integrand"),
        (lambda x: wq.fixed_quad("x", 0, x), "inside an integrand"),
        (lambda x: x[0], "pass a tuple"),
        (lambda x: np.polyval(x, 2 * x), "pass a tuple"),
        (lambda x: (np.abs(x) > 0.2) + (x > 0.5), "a sum of two conditions"),
        (lambda x: (x > 0.1) * (np.sin(x) > 0.2) + (x > 0.5), "a sum of two conditions"),
        (lambda x: np.where(x > 0.1, True, False) + (x > 0.5), "a sum of two conditions"),
        (lambda x: np.maximum(x > 0.1, x > 0.2) + (x > 0.5), "a sum of two conditions"),
        (halving, "loop"),
    ],
)
def test_what_cannot_be_traced_is_named(function, operation):
    with pytest.raises(wq.TraceError, match=f"{operation}.*opaque") as refusal:
        wq.quad(function, 0, 1)
    assert str(refusal.value).count("opaque") == 1


def test_conditions_add_up_as_they_would_for_scipy():
    assert_allclose(wq.quad(lambda x: (x > 0.2) + (2 * x > 1), 0, 1).value, 1.3)
    assert_allclose(wq.quad(lambda x: 1 * (np.abs(x) > 0.2) + (x > 0.5), 0, 1).value, 1.3)
    assert_allclose(wq.quad(lambda x: (np.abs(x) > 0.2) | (x > 0.5), 0, 1).value, 0.8)
    with pytest.raises(wq.TraceError, match="a sum of two conditions"):
        wq.fixed_quad(lambda x: (x > 0.2) + (x > 0.5), 0, 1)


def test_an_array_changes_in_place_and_a_number_does_not():
    def add_twice(total, term):
        total += term
        total *= 2

    def function(x):
        array, number = np.ones_like(x), x
        add_twice(array, x)
        add_twice(number, x)
        return array + number

    assert_allclose(wq.quad(function, 0, 2).value, 10)


def test_a_square_wave_by_remainder():
    assert_allclose(wq.quad(lambda x: 1 if x // 1 % 2 == 0 else -2, 0, 3.5).value, -1)


def test_a_compiled_function_pickles():
    scale = 3.0
    compiled = pickle.loads(pickle.dumps(wq.compile(lambda t, k: scale * math.exp(-k * t))))
    assert_allclose(wq.quad(compiled, 0, np.inf, ([1, 3],)).value, [3, 1])
    assert_allclose(wq.quad(compiled, 0, np.inf, {"k": 6}).value, 0.5)


def test_a_stand_in_passes_for_a_float():
    def function(x):
        return x if isinstance(x, float) and np.isscalar(x) and not isinstance(x, np.ndarray) else 0

    assert_allclose(wq.quad(function, 0, 1).value, 0.5)


@pytest.mark.parametrize("operation", [operator.floordiv, operator.mod, np.floor_divide, np.remainder, np.fmod])
def test_division_of_parameters_is_exact(operation):
    a, b = np.meshgrid([1.0, -1.0, 0.3, 0.7, 6.0, 0.0, 1e3], [0.2, -0.2, 0.1, 0.25, 3.0])
    assert_allclose(wq.quad(lambda x, a, b: operation(a, b), 0, 1, (a, b)).estimate, operation(a, b), rtol=1e-14)


def test_division_of_a_step_function_is_exact():
    assert_allclose(wq.quad(lambda x: math.floor(x) // 0.2, 0, 3).value, 4 + 9)


def test_beta_keeps_its_digits_for_large_arguments():
    import mpmath

    a, b = np.meshgrid([1e-3, 0.5, 3.0, -2.5, 15.0], [0.7, 99.0, 101.0, 1e5, 1e17])
    with mpmath.workdps(50):
        truth = np.vectorize(lambda a, b: float(mpmath.beta(a, b)))(a, b)
    for pair in ((a, b), (b, a)):
        assert_allclose(wq.fixed_quad(lambda x, a, b: scipy.special.beta(a, b), 0, 1, pair), truth, rtol=1e-12)
        assert_allclose(
            wq.fixed_quad(lambda x, a, b: scipy.special.betaln(a, b), 0, 1, pair), np.log(abs(truth)), rtol=1e-12
        )
    assert_allclose(wq.quad(lambda x: scipy.special.beta(x, 2), 1, 1e6).value, math.log(2e6 / (1e6 + 1)))


def test_a_captured_data_array_may_stand_on_either_side():
    rates = xarray.DataArray([1.0, 2.0], coords={"kind": ["slow", "fast"]})
    for function in (
        lambda x: np.exp(-rates * x),
        lambda x: np.exp(-np.multiply(rates, x)),
        lambda x: np.exp(-x * rates),
    ):
        xarray.testing.assert_allclose(wq.quad(function, 0, np.inf).value, 1 / rates)
    assert_allclose(wq.quad(lambda x: np.array([x * rates, 2 * x * rates]), 0, 1).value, [[0.5, 1], [1, 2]])
    assert_allclose(wq.quad(lambda x: 0 if np.any(x > rates) else 1, 0, 3).value, 1)


def test_another_thread_can_pickle_math_during_a_trace():
    copies = []

    def copy():
        copies.append(pickle.loads(pickle.dumps((tan, math.tan, imported_exp, math.__name__))))

    def function(x):
        value = imported_exp(math.tan(x))
        thread = threading.Thread(target=copy)
        thread.start()
        thread.join()
        return value

    tan, calls = math.tan, wq.quad(lambda x: np.exp(np.tan(x)), 0, 1).value
    assert_allclose(wq.quad(function, 0, 1).value, calls)
    assert len(copies) >= 2 and set(copies) == {(math.tan, math.tan, math.exp, "math")}
    assert type(math) is type(cmath) is type(pickle)


def test_a_function_that_needed_math_is_traced_afresh(monkeypatch):
    """Only the need for stand-ins is remembered, and nothing that the function reads."""
    model, function, rate = Model(), math.exp, 1.0

    def integrand(x):
        return model.scale * function(-rate * x) + helper(1.0)

    offset = helper(1.0)
    for function, rate, model.scale in (
        (math.exp, 1.0, 2.0),
        (math.cos, 2.0, 3.0),
        (np.sin, 3.0, 4.0),
        (abs, 4.0, 5.0),
    ):
        truth = scipy.integrate.quad(lambda x, f, k: f(-k * x), 0, 1, (function, rate))[0] * model.scale
        assert_allclose(wq.quad(integrand, 0, 1).value, truth + offset, rtol=1e-8)
    monkeypatch.setitem(globals(), "helper", lambda _: offset + 1)
    assert_allclose(wq.quad(integrand, 0, 1).value, truth + offset + 1, rtol=1e-8)
    assert type(math) is type(np)
