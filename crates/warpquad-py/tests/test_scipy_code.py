"""Code that was written for SciPy gives SciPy's number."""

import copy
import functools
import itertools
import math
import pickle
import threading
import warnings

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy import asarray
from numpy.testing import assert_allclose
from scipy import integrate, interpolate, special, stats

import warpquad as wq
from warpquad._tracing.spellings import FUNCTIONS

KNOTS = np.array([0.0, 0.3, 0.45, 1.0, 1.6, 2.0, 2.9, 3.0])
VALUES = np.cos(2 * KNOTS) + 2
DATA = np.array([0.2, 0.5, 0.8, 1.7])
POINTS = np.array([-7.3, -0.9, -1e-3, 0.02, 0.37, 0.5, 0.99, 1.3, 2.95, 3.2, 11.0, 40.0])
SHAPES = {"triang": (0.3,), "truncnorm": (-1.0, 2.5), "skewnorm": (3.0,), "genextreme": (0.2,), "burr12": (2.5, 1.5)}
OURS = sorted(name.removesuffix("_pdf") for name in FUNCTIONS if name.endswith("_pdf"))


def at(function, points, device="cpu"):
    with warnings.catch_warnings(action="ignore"):
        return wq.fixed_quad(np.vectorize(lambda x, u: function(u)), 0, 1, (points,), n=1, device=device)


@pytest.mark.parametrize("name", [*OURS, "gompertz", "johnsonsu", "burr12", "nakagami", "genextreme"])
def test_a_distribution_has_scipys_values(name, device):
    family = getattr(stats, name)
    frozen = family(*SHAPES.get(name, (2.5, 0.7)[: family.numargs]), loc=-0.25, scale=1.5)
    methods = [
        frozen.pdf,
        frozen.logpdf,
        frozen.cdf,
        frozen.sf,
        *((frozen.logcdf, frozen.logsf) if name in OURS else ()),
    ]
    with np.errstate(all="ignore"):
        truths = np.array([method(POINTS) for method in methods])
    found = at(lambda x: [method(x) for method in methods], POINTS, device)
    # SciPy takes the logarithm of some tails that have rounded to 0 or to 1.
    is_known = np.isfinite(truths) | ~np.isfinite(found)
    assert_allclose(found[is_known], truths[is_known], rtol=1e-11, atol=3e-16)
    if f"{name}_ppf" in FUNCTIONS:
        chances = np.array([-0.1, 1e-9, 0.2, 0.6, 0.999, 1.1])
        truths = [frozen.ppf(chances), frozen.isf(chances)]
        assert_allclose(at(lambda q: (frozen.ppf(q), frozen.isf(q)), chances, device), truths, rtol=1e-7)


def test_a_tail_that_scipy_rounds_is_traced_and_still_checked(monkeypatch):
    monkeypatch.setattr(stats.rv_continuous, "_logcdf", lambda self, x, *shapes: np.log(self._cdf(x, *shapes)))
    value, error = wq.quad(lambda x: stats.expon.logcdf(x), 1, 60, rtol=1e-6)
    assert abs(value + special.spence(1 - np.exp(-1))) <= error
    with pytest.raises(wq.TraceError, match="its trace gives"):
        wq.quad(lambda x: stats.expon.logcdf(x) * (1 + (type(x) is float)), 1, 60)


@pytest.mark.parametrize("name", OURS)
def test_a_density_integrates_to_its_distribution(name):
    family = getattr(stats, name)
    frozen = family(*SHAPES.get(name, (2.5, 0.7)[: family.numargs]), 1.0, 2.0)
    result = wq.quad(frozen.pdf, -np.inf, [1.5, 4, np.inf])
    assert result.proved.all()
    assert_allclose(result.value, frozen.cdf([1.5, 4, np.inf]), rtol=1e-8)


@pytest.mark.parametrize(
    ("method", "shapes"),
    [
        (stats.crystalball.pdf, (0.5, 3.0)),
        (stats.crystalball.cdf, (0.5, 3.0)),
        (stats.fisk.pdf, (3.0,)),
        (stats.burr.pdf, (2.0, 4.0)),
        (stats.betaprime.cdf, (5.0, 6.0)),
    ],
)
def test_a_distribution_may_be_defined_in_pieces(method, shapes):
    expected = integrate.quad(method, -2, 3, shapes, points=[-0.5, 0, 1])[0]
    for args in (shapes, tuple(np.full(2, own) for own in shapes)):
        assert_allclose(wq.quad(method, -2, 3, args).value, expected, rtol=2e-8)


@pytest.mark.parametrize("shape", [-0.5, 0.0, 0.2])
def test_pieces_leave_the_end_of_the_support_in_sight(shape):
    assert_allclose(wq.quad(stats.genextreme.pdf, *stats.genextreme.support(shape), (shape,)).value, 1, rtol=1e-8)


def test_a_distribution_that_cannot_be_traced_says_so():
    with pytest.raises(wq.TraceError, match="opaque"):
        wq.quad(stats.pearson3.pdf, 0, 1, (np.array([0.1, 0.2]),))


def test_a_bad_shape_spoils_only_its_row(device):
    with pytest.warns(wq.IntegrationWarning):
        result = wq.quad(
            lambda x, a, s: stats.gamma.pdf(x, a, scale=s), 0, np.inf, ([2, -1, 2], [1, 1, -1]), device=device
        )
    assert result.status.tolist() == ["ok", "invalid", "invalid"]


PERIODIC = np.append(VALUES[:-1], VALUES[0])
INTERPOLATORS = [
    *(interpolate.interp1d(KNOTS, VALUES, kind, bounds_error=False, fill_value=fill)
      for kind in ("linear", "cubic", "quadratic", "nearest", "previous") for fill in ((1, 2), "extrapolate")),
    interpolate.CubicSpline(KNOTS, VALUES, bc_type="natural"),
    interpolate.CubicSpline(KNOTS, PERIODIC, bc_type="periodic"),
    interpolate.CubicSpline(KNOTS, VALUES).antiderivative(),
    interpolate.CubicSpline(KNOTS, VALUES).derivative(3),
    interpolate.PchipInterpolator(KNOTS, VALUES, extrapolate=False),
    interpolate.Akima1DInterpolator(KNOTS, VALUES),
    interpolate.make_interp_spline(KNOTS, VALUES, 5),
    interpolate.BSpline.basis_element([0, 1, 1, 3], extrapolate=False),
    *(interpolate.UnivariateSpline(KNOTS, VALUES, s=0.01, ext=ext) for ext in (0, 1, 3)),
    lambda x: interpolate.InterpolatedUnivariateSpline(KNOTS, VALUES, k=2)(x, 1),
    lambda x: interpolate.splev(x, interpolate.splrep(KNOTS, VALUES), der=1),
    lambda x: np.interp(x, KNOTS, VALUES),
]  # fmt: skip


@pytest.mark.parametrize("curve", INTERPOLATORS)
def test_an_interpolator_keeps_its_values_and_its_ends(curve):
    assert_allclose(at(curve, POINTS), curve(POINTS), rtol=1e-11, atol=1e-13)
    cuts = [*KNOTS, *(KNOTS[1:] + KNOTS[:-1]) / 2]
    truth = integrate.quad(lambda x: curve(x) ** 2, 0, 3, points=cuts)[0]
    assert_allclose(wq.quad(lambda x: curve(x) ** 2, 0, 3).value, truth, rtol=1e-8)


def masked(x):
    x = np.atleast_1d(np.asarray(x, dtype=float))
    out = np.zeros_like(x)
    out[x > 1] = np.log(x[x > 1])
    out[~(x > 1)] = -1
    return out.squeeze()[()]


def preallocated(x):
    terms = np.empty(3)
    for k in range(3):
        terms[k] = float(x) ** k
    return terms @ np.ones(3) + copy.deepcopy(x)


def checked(x):
    if x < -5:
        raise ValueError("%g is too small" % x)  # noqa: UP031
    if x > 5:
        raise ValueError(f"{x:.3f} is too large")
    return special.erf(asarray(x)).item()


def accumulated(x):
    total = np.zeros(len(DATA))
    total += DATA * x
    return np.linalg.norm(total) + np.cumsum(total)[2] + np.mean(DATA < x) + np.max(np.sin(total))


class Ramp(stats.rv_continuous):
    def _pdf(self, x, k):
        return (k + 1) * x**k


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (masked, ()),
        (preallocated, ()),
        (checked, ()),
        (accumulated, ()),
        (Ramp(a=0, b=1)(2.5, scale=1.5).pdf, ()),
        (stats.gaussian_kde(DATA).pdf, ()),
        (lambda x: 0.0 if np.any(x > DATA) else 1.0, ()),
        (lambda x: np.sum([x * DATA]), ()),
        (lambda x: special.logsumexp(-x * DATA, b=DATA), ()),
        (lambda x: np.where(x > 1, x, 0)[()] + np.nan_to_num(np.sqrt(x)), ()),
        (lambda x: special.spherical_jn(2, 5 * x, derivative=True) * special.legendre(4)(x), ()),
        (np.polynomial.legendre.legval, (DATA,)),
        (lambda x, c: c[0] + c[-1] * x, ([1.0, 2.0, 3.0],)),
        (lambda x, w: 0.0 if np.any(x > w) else 1.0, (DATA,)),
        (lambda x, w: np.sum([x * w]), (DATA,)),
        (lambda x, w: np.mean(w) * x, (np.ones(3),)),
        (lambda x, y: np.prod(stats.norm.pdf(y, x)), (DATA,)),
        (np.interp, (KNOTS, VALUES)),
        (lambda x: np.interp(x, [0, 1, 1, 1.5, 1.5], [0, 1, 3, 2, 5]), ()),
        (lambda x, w: x / w.size + w.ndim, (DATA,)),
        (lambda x, w: np.add.reduce(w * x), (DATA,)),
        (lambda x, w: x * np.all(w > 0), (DATA,)),
    ],
)
def test_an_idiom_gives_scipys_number(function, args, device):
    truth = integrate.quad(
        lambda x: np.sum(function(x, *args)), 0, 2, points=[*DATA, 1, 1.5], epsabs=0, epsrel=1e-11, limit=500
    )[0]
    result = wq.quad(function, 0, 2, args, device=device)
    assert result.value.shape == () and result.value == pytest.approx(truth, rel=1e-8)
    assert type(np) is type(math) and asarray is np.asarray and "float" not in globals()


MANY = np.random.default_rng(1).normal(0.3, 1, 10_000)


def in_place(x):
    gaps = MANY - x
    gaps **= 2
    return gaps.mean()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.exp(np.sum(stats.cauchy.logpdf(MANY, x)) / 100),
        lambda x: np.sum(np.where(MANY > 0, special.log_expit(x * MANY), 1.0)),
        lambda x: np.mean((np.column_stack([MANY, MANY**2]) @ np.array([x, 1 - x])) ** 2),
        lambda x: np.log(np.sum(DATA * stats.norm.pdf(MANY[:, None], x * DATA), axis=1)).sum(),
        lambda x: special.logsumexp(x * MANY),
        lambda x: np.prod(1 + x * MANY / 1000),
        stats.gaussian_kde(MANY),
        in_place,
    ],
)
def test_a_sum_over_much_data_is_a_loop(function, device):
    assert len(wq.compile(function).text) < 2000
    truth = integrate.quad(lambda x: np.squeeze(function(x)), 0, 1, epsabs=0)[0]
    assert_allclose(wq.quad(function, 0, 1, device=device).value, truth, rtol=2e-8)


def test_data_and_rows_may_come_together():
    def posterior(x, y, width):
        return np.prod(stats.norm.pdf(y, x)) * stats.norm.pdf(x, scale=width)

    for widths in (DATA + 1, DATA[:3]):
        truths = [integrate.quad(posterior, -9, 9, (DATA, width))[0] for width in widths]
        assert_allclose(wq.quad(posterior, -9, 9, (DATA, widths)).value, truths, rtol=1e-8)
        assert_allclose(wq.quad(lambda x, w: posterior(x, DATA, w), -9, 9, (widths,)).value, truths, rtol=1e-8)
    with pytest.raises(wq.TraceError, match="pass data as a tuple"):
        wq.quad(lambda x, a, b: np.sum(a * b * x), 0, 1, (DATA, DATA[:3]))


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, lambda d: range(1, 4), lambda d: [d, d[::-1]]])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, d: np.sum(d * x),
        lambda x, d: np.sum(np.asarray(d) * x),
        lambda x, d: np.sum(np.exp(-d * x), axis=-1).sum(),
        lambda x, d: sum(np.sum(own * x) for own in d),
        lambda x, d: np.dot(np.ravel(d * x), np.ravel(d)),
        lambda x, d: np.mean(d + x),
        lambda x, d: (d**x).prod(),
        lambda x, d: np.linalg.norm(d * x),
        lambda x, d: special.logsumexp(d * x),
        lambda x, d: 1.0 * np.any(d > 4 * x),
    ],
)
def test_data_of_any_kind_counts_as_its_array(function, kind):
    data = kind([1, 2, 3])
    truth = integrate.quad(function, 0, 1, (np.array(data),), points=[0.75])[0]
    result = wq.quad(function, 0, 1, (data,))
    assert result.value.shape == () and result.value == pytest.approx(truth, rel=1e-8)


def test_a_list_that_scipy_could_pass_stays_a_list():
    assert wq.quad(lambda x, d: x * sum(d + [4]), 0, 1, ([1, 2, 3],)).value == pytest.approx(5)


def test_one_list_may_be_data_and_another_rows():
    result = wq.quad(lambda x, d, k: k * np.sum(d * x), 0, 1, ([1, 2, 3], [1, 10]))
    assert_allclose(result.value, [3, 30])


@pytest.mark.parametrize(
    "function",
    [
        lambda x, d: d * x / np.sum(d),
        lambda x, d: np.cumsum(d * x),
        lambda x, d: d * x / d.size,
        lambda x, d: d[::-1] * x,
        lambda x, d: np.array([d * x, d / np.max(d)]),
    ],
)
def test_quad_vec_passes_whole_an_array_whose_elements_are_combined(function):
    truth = integrate.quad_vec(function, 0, 1, args=(DATA,))[0]
    for data in (DATA, DATA.tolist()):
        assert_allclose(wq.quad_vec(function, 0, 1, args=(data,)).value, truth, rtol=1e-8)


def test_quad_vec_keeps_as_rows_an_array_whose_elements_stay_apart():
    result = wq.quad_vec(lambda x, d: np.array([np.squeeze(d * x), d * x * x]), 0, 1, args=(MANY,))
    assert_allclose(result.value, [MANY / 2, MANY / 3])


def test_rows_are_not_dropped_by_an_index():
    def function(x, radius):
        return np.exp(-np.atleast_1d(x / radius))[0]

    with pytest.raises(wq.TraceError, match="np.vectorize"):
        wq.quad(function, 0, np.inf, (DATA,))
    assert_allclose(wq.quad(np.vectorize(function), 0, np.inf, (DATA,)).value, DATA)


def test_an_array_that_the_function_keeps_still_works():
    kept = []

    def function(x):
        terms = np.zeros(3)
        terms[0] = x
        if not kept:
            kept.append(np.ones(3))
        return terms @ kept[0]

    assert_allclose([wq.quad(function, 0, 1).value, integrate.quad(function, 0, 1)[0]], 0.5)
    assert type(pickle.loads(pickle.dumps(kept[0]))) is np.ndarray and (2 * kept[0]).tolist() == [2, 2, 2]


@pytest.mark.parametrize("function", [special.kn, special.yn, special.spherical_jn, special.spherical_yn])
def test_an_order_is_cut_to_a_whole_number_as_in_scipy(function):
    values = wq.quad(lambda x, n: function(n, x), 1, 2, ([1, 1.5, 2],)).value
    assert values[0] == values[1] != values[2]


def test_a_density_passes_nan_on():
    with pytest.warns(wq.IntegrationWarning):
        assert not wq.quad(lambda x: stats.uniform.pdf(np.sqrt(x)), -1, 1).ok


def test_other_threads_use_scipy_during_a_trace():
    seen = []

    def other():
        seen.append((stats.norm.pdf(0.0), type(np.zeros(2)), type(np.asarray(1.0))))

    def function(x):
        (thread := threading.Thread(target=other)).start()
        thread.join()
        return preallocated(x) * stats.norm.pdf(x)

    assert wq.quad(function, 0, 1).ok and set(seen) == {(stats.norm.pdf(0.0), np.ndarray, np.ndarray)}


def test_a_compiled_spline_pickles():
    spline = interpolate.PchipInterpolator(KNOTS, VALUES)
    compiled = pickle.loads(pickle.dumps(wq.compile(lambda x, k: k * spline(x))))
    assert_allclose(wq.quad(compiled, -1, 3, (2,)).value, 2 * spline.integrate(-1, 3))


def test_scipys_order_of_arguments_and_its_full_output():
    value, error, details = wq.quad(np.sin, 0, np.pi, (), 1, 0, 1e-12, 50, [1.0])
    assert abs(value - 2) <= error <= 2e-12 and details["neval"] > 0
    value, _, _, message = pickle.loads(pickle.dumps(wq.quad(func=lambda x: 1 / x, a=0, b=1, full_output=True)))
    assert np.isnan(value) and "divergent" in message


def test_quad_vec_keeps_the_shape(device):
    for function in (
        lambda x: x**DATA,
        lambda x: np.array([[x, 1], [x * x, np.sin(x)]]),
        lambda x: np.outer(DATA, [x, np.sum(x * DATA)]),
    ):
        truth = integrate.quad_vec(function, 0, 2, epsrel=1e-12)[0]
        value, _, details = wq.quad_vec(function, 0, 2, full_output=True, device=device)
        assert value.shape == truth.shape and details.success.all()
        assert_allclose(value, truth, rtol=1e-8)


@pytest.mark.parametrize("method", ["pmf", "logpmf", "cdf", "sf"])
@pytest.mark.parametrize(
    ("name", "shapes"), [("binom", (7,)), ("nbinom", (2.5,)), ("poisson", ()), ("geom", ()), ("bernoulli", ())]
)
def test_a_discrete_distribution_has_scipys_values(name, shapes, method, device):
    function = getattr(getattr(stats, name), method)
    counts, chances = np.array([[-1], [1], [2], [2.5], [3], [8], [9], [np.nan]]), np.array([-0.1, 1e-9, 0.3, 0.99, 1])
    with warnings.catch_warnings(action="ignore"):
        found = wq.fixed_quad(
            np.vectorize(lambda x, k, p: function(k, *shapes, p, loc=1)), 0, 1, (counts, chances), n=1, device=device
        )
        assert_allclose(found, function(counts, *shapes, chances, loc=1), rtol=1e-12)


def test_counts_may_be_rows_or_data():
    assert_allclose(wq.quad(lambda p, k, n: stats.binom.pmf(k, n, p), 0, 1, ([0, 3, 9], [[9], [10**6]])).value,
                    [[0.1] * 3, [1 / (10**6 + 1)] * 3])  # fmt: skip
    counts = np.random.default_rng(2).poisson(3, 500)
    total, n = counts.sum(), len(counts)
    truth = special.gammaln(total + 1) - (total + 1) * np.log(n) - special.gammaln(counts + 1).sum()
    result = wq.quad(lambda mu: stats.poisson.logpmf(counts, mu).sum(), 0, np.inf, log=True)
    assert result.value == pytest.approx(truth, abs=1e-8)


LEVELS = np.cos(np.arange(101.0)) + 2


def by_hand(x):
    i = int(50 * x)
    return LEVELS[i] + (50 * x - i) * (LEVELS[i + 1] - LEVELS[i])


@pytest.mark.parametrize(
    "function",
    [
        by_hand,
        lambda x: DATA[min(int(5 * x), 3)],
        lambda x: int(10 * x) % 4 * x,
        lambda x: [3, 1, 4, 1, 5][round(2 * x)],
        lambda x: DATA[math.floor(2 * x) - 3],
        lambda x: (DATA * x)[int(np.floor(2 * x))],
        lambda x: DATA[int(2 * x)] if x < 1 else LEVELS[int(10 * x)],
        lambda x: int(5 * x - 4) + np.round(2 * x) + round(math.floor(5 * x) / 2),
    ],
)
def test_whole_numbers_and_indices_follow_the_variable(function):
    truth = sum(integrate.quad(function, k / 100, (k + 1) / 100)[0] for k in range(200))
    assert wq.quad(function, 0, 2).value == pytest.approx(truth, rel=1e-8)
    assert "int" not in globals()


def test_an_index_past_the_end_spoils_only_its_row(device):
    with pytest.warns(wq.IntegrationWarning):
        result = wq.quad(lambda x, rate: DATA[int(rate * x)], 0, 1, ([2, 4, 5, -6],), device=device)
    assert result.status.tolist() == ["ok", "ok", "invalid", "invalid"]
    assert_allclose(result.value[:2], [DATA[:2].mean(), DATA.mean()])


def test_a_tie_rounds_to_even():
    halves = [-2.5, -1.5, -0.5, 0.49999999999999994, 0.5, 1.5, 2.5, 2.6]
    assert wq.quad(lambda x, a: round(a), 0, 1, (halves,)).value == pytest.approx([*map(round, halves)])


def test_a_cache_by_the_variable_computes_afresh():
    step = functools.cache(lambda x: 1.0 if x > 0.25 else 3.0)
    assert_allclose([wq.quad(lambda x: step(x) * step(x), 0, 1).value for _ in range(2)], 3)
    assert step(0.1) == 3
    with pytest.raises(wq.TraceError, match="cache"):
        wq.dblquad(lambda y, x: y * step(x), 0, 1, 0, 1)


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_small_matrices_are_solved(size):
    base, slope = np.random.default_rng(size).normal(size=(2, size, size))
    base += 6 * np.eye(size)
    for function in (
        lambda x: np.linalg.det(base + x * slope),
        lambda x: np.linalg.inv(base + x * slope)[0, -1],
        lambda x: np.linalg.solve(base + x * slope, slope[0])[-1],
        lambda x: np.linalg.solve(base, np.sin(x * slope))[-1, 0],
        lambda x: np.linalg.eigvalsh((base + x * slope)[:2, :2], "U")[0],
    ):
        assert wq.quad(function, 0, 1).value == pytest.approx(integrate.quad(function, 0, 1, epsabs=0)[0], rel=1e-8)


def test_minors_that_cancel_count_in_the_error():
    matrix = 1 / (1 + np.add.outer(np.arange(5), np.arange(5)))
    with mpmath.workdps(50):
        truth = float(mpmath.det(mpmath.matrix(matrix.tolist())) / 2)
    result = wq.quad(lambda x: np.linalg.det(np.vstack([x * matrix[0], matrix[1:]])), 0, 1, rtol=1e-3)
    assert abs(result.value - truth) <= result.error


@pytest.mark.parametrize("span", [(0, 3), (1003, 1000)])
@pytest.mark.parametrize("method", ["RK23", "RK45", "DOP853", "Radau", "BDF", "LSODA"])
def test_the_solution_of_a_differential_equation_is_traced(method, span):
    found = integrate.solve_ivp(lambda t, y: [y[1], -np.sin(y[0])], span, [1, 0], method, dense_output=True, rtol=1e-7)
    pieces = itertools.pairwise(found.t)
    truth = sum(integrate.fixed_quad(lambda t: found.sol(t) ** 2, *ends, n=13)[0] for ends in pieces)
    assert_allclose(wq.quad_vec(lambda t: found.sol(t) ** 2, *span).value, truth, rtol=1e-8)
    with pytest.warns(wq.IntegrationWarning):
        assert wq.quad(lambda t: found.sol(t)[0], min(span), max(span) + 1).status == "invalid"


def test_a_spline_in_two_variables_is_traced():
    spline = interpolate.RectBivariateSpline(KNOTS, DATA, np.cos(np.outer(KNOTS, DATA)) + 2, ky=2)
    for function in (
        lambda u: spline(u, 0.6, grid=False),
        lambda u: spline(9.0, u)[0, 0],
        lambda u: spline.ev(u, 1 - u / 2),
    ):
        assert_allclose(at(function, POINTS), [function(u) for u in POINTS], rtol=1e-11)
    assert_allclose(wq.quad(lambda x: spline.ev(x, 0.6, dx=1), 0, 3).value, spline.ev(3, 0.6) - spline.ev(0, 0.6))
    assert_allclose(wq.dblquad(lambda y, x: spline.ev(x, y), 0, 3, 0.2, 1.7).value, spline.integral(0, 3, 0.2, 1.7))


def test_a_discrete_distribution_of_ones_own_is_traced():
    class Coin(stats.rv_discrete):
        def _pmf(self, k):
            return 0.25 + 0.5 * k

    coin = Coin(a=0, b=1)
    assert wq.quad(lambda x: x * coin.pmf(math.floor(x)), -1, 3).value == pytest.approx(1.25)


@pytest.mark.parametrize("rows", [3, 10_000, 100_000])
def test_a_spline_changes_its_piece_in_a_batch_of_any_size(rows, device):
    knots, scales = np.linspace(0, 2, 41), np.linspace(0.7, 1, rows)
    spline = interpolate.InterpolatedUnivariateSpline(knots, np.cos(knots))
    found = wq.quad(lambda x, scale: spline(scale * x), 0, 2, (scales,), device=device)
    assert_allclose(found.value, spline.antiderivative()(2 * scales) / scales, rtol=1e-8)
