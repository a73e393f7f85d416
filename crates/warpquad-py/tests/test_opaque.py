import math
import warnings

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose

import warpquad as wq

PLACES = np.random.default_rng(1).uniform(0.05, 0.95, 100)
KNOWN = {
    "bessel": (lambda x, a: scipy.special.kv(a, x), 0, np.inf, np.pi / 2 / np.cos(np.pi * PLACES / 2)),
    "power": (lambda x, a: x ** (a - 1), 0, 1, 1 / PLACES),
    "slow tail": (lambda x, a: x ** (-1 - a), 1, np.inf, 1 / PLACES),
    "both ends": (lambda x, a: a / np.sqrt(1 - x * x), -1, 1, np.pi * PLACES),
    "jump": (lambda x, a: x > a, 0, 1, 1 - PLACES),
    "kink": (lambda x, a: abs(x - a), 1, 0, PLACES - PLACES**2 - 0.5),
    "peak": (lambda x, a: 1e-4 / ((x - a) ** 2 + 1e-8), -np.inf, np.inf, np.pi + 0 * PLACES),
    "far": (lambda x, a: np.exp(-((x - 800 * a) ** 2) / 2), -np.inf, np.inf, math.sqrt(2 * np.pi) + 0 * PLACES),
    "wave": (lambda x, a: np.exp(-a * x) * np.sin(x), 0, np.inf, 1 / (1 + PLACES**2)),
    "overflow": (lambda x, a: x**2 * np.exp(a * x) / np.expm1(a * x) ** 2, 0, np.inf, np.pi**2 / 3 / PLACES**3),
}


@pytest.mark.parametrize("rtol", [1e-4, 1e-8])
@pytest.mark.parametrize(("function", "a", "b", "truth"), KNOWN.values(), ids=KNOWN)
def test_known_integrals(function, a, b, truth, rtol):
    value, error = wq.quad(wq.opaque(function), a, b, (PLACES,), rtol=rtol)
    assert np.all(abs(value - truth) <= error) and np.all(error <= rtol * abs(truth))


def test_it_gets_blocks_of_points():
    sizes = []
    wq.quad(wq.opaque(lambda x, a: sizes.append(x.size) or a * x), 0, 1, (PLACES,))
    assert sizes[0] > 32 * PLACES.size and len(sizes) < 6


def test_a_scalar_function_is_called_point_by_point():
    inner = wq.opaque(lambda x, k: k * wq.quad("x", 0, float(x)).value if x > 0 else 0)
    assert_allclose(wq.quad(inner, 0, 1, ([6, 12],)).value, [1, 2])
    assert_allclose(wq.fixed_quad(inner, 0, [[1], [2]], ([6, 12],)), [[1, 2], [8, 16]])


def test_a_function_that_mixes_or_changes_its_blocks_is_not_believed():
    def doubling(x, m):
        m *= 2
        return math.exp(x) * m

    assert_allclose(wq.quad(wq.opaque(lambda x: x * np.max([x, 1 - x])), 0, 1).value, 3 / 8)
    assert_allclose(wq.quad(wq.opaque(doubling), 0, 1, ([0.5, 1.0],)).value, [math.e - 1, 2 * math.e - 2])
    assert_allclose(wq.quad(wq.opaque(lambda x, n: x * math.factorial(n)), 0, 2, ([0, 3],)).value, [2, 12])


def test_points_mark_what_sampling_cannot_see():
    spike = wq.opaque(lambda x: 1 + np.exp(-(((x - 0.3) / 1e-6) ** 2)) / 1e-6)
    assert_allclose(wq.quad(spike, 0, 1, points=[0.3]).value, 1 + math.sqrt(math.pi))


@pytest.mark.parametrize(
    ("function", "b", "status"),
    [
        (lambda x: 0 * x, 1, "unconverged"),
        (lambda x: 0 * x, np.inf, "unconverged"),
        (lambda x: 1 / x, 1, "divergent"),
        (lambda x: np.exp(1 / x), 1, "divergent"),
        (lambda x: np.where(x < 1e-3, np.inf, 1), 1, "divergent"),
        (lambda x: np.exp(x), np.inf, "divergent"),
        (lambda x: 1 / (1 + x), np.inf, "divergent"),
        (lambda x: 1 / (x - 0.3), 1, "unconverged"),
        (lambda x: np.sqrt(x - 0.5), 1, "invalid"),
    ],
)
def test_failures_are_flagged(function, b, status):
    with pytest.warns(wq.IntegrationWarning):
        assert wq.quad(wq.opaque(function), 0, b).status == status


def test_its_exception_reaches_the_caller():
    with pytest.raises(KeyError, match="missing"):
        wq.quad(wq.opaque(lambda x: {}["missing"]), 0, 1)


def is_right_or_flagged(function, a, b, args, truth, rtol=1e-8):
    with warnings.catch_warnings(action="ignore", category=wq.IntegrationWarning):
        result = wq.quad(wq.opaque(function), a, b, args, rtol=rtol)
    assert np.all(~result.ok | (abs(result.value - truth) <= rtol * abs(truth))) and np.all(
        result.status != "divergent"
    )
    return result.ok


@pytest.mark.parametrize("rtol", [1e-4, 1e-8])
def test_samples_that_underflow_are_not_believed(rtol):
    is_right_or_flagged(lambda x: x * x / x / x / x / np.log(x) ** 2, 0, 0.5, (), 1 / math.log(2), rtol)
    is_right_or_flagged(lambda x: x / (x * x * np.log(x) ** 2), 2, np.inf, (), 1 / math.log(2), rtol)
    assert is_right_or_flagged(lambda x: x**2.05 / x / x / x, 0, 1, (), 20, rtol)


@pytest.mark.parametrize("rtol", [1e-4, 1e-8])
def test_a_singular_point_just_beyond_a_limit(rtol):
    e, p = np.meshgrid(np.geomspace(1e-60, 1e-3, 58), np.linspace(0.05, 0.95, 10))
    truth = ((1 + e) ** (1 - p) - e ** (1 - p)) / (1 - p)
    assert is_right_or_flagged(lambda x, e, p: (1 - x + e) ** -p, 0, 1, (e, p), truth, rtol).mean() > 0.5


def test_a_function_may_raise_at_its_limit():
    def function(x):
        if x >= 1:
            raise RuntimeError("outside")
        return (1 - x) ** -0.5

    assert_allclose(wq.quad(wq.opaque(function), 0, 1).value, 2)


def test_a_second_peak_far_out():
    apart = np.linspace(-500, 500, 1001)
    both = wq.opaque(lambda x, d: np.exp(-x * x / 2) + np.exp(-((x - d) ** 2) / 2))
    assert_allclose(wq.quad(both, -np.inf, np.inf, (apart,)).value, 2 * math.sqrt(2 * np.pi), rtol=1e-8)


def test_an_infinity_that_rounding_makes_is_no_divergence():
    assert_allclose(
        wq.quad(wq.opaque(lambda x: np.log(1 - np.cos(x))), 0, np.pi).value, -np.pi * math.log(2), rtol=1e-8
    )
    scale = 1 + 9 * PLACES
    is_right_or_flagged(
        lambda x, k: np.log(1 - np.cos(k * x)), 0, np.pi / scale, (scale,), -np.pi * math.log(2) / scale
    )
