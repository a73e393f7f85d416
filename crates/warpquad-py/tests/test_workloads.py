"""Several outputs, complex values, tables and log space."""

import cmath
import pickle

import numpy as np
import pytest
import scipy.interpolate
import scipy.special
from numpy.testing import assert_allclose

import warpquad as wq

RATES = np.array([1.0, 2.0, 4.0])


def lazy(values):
    return pytest.importorskip("dask.array").from_array(values)


def labelled(values):
    return pytest.importorskip("xarray").DataArray(values)


@pytest.mark.parametrize("wrap", [np.asarray, lazy, labelled])
def test_outputs_lie_along_the_first_axis(device, wrap):
    def moments(x, a):
        f = np.exp(-a * x)
        return (f, 1e-250 * x * f) if x < 1e4 else 0

    result = wq.quad(moments, 0, np.inf, (wrap(RATES),), device=device)
    assert_allclose(np.asarray(result.value), [1 / RATES, 1e-250 / RATES**2], rtol=1e-8)
    assert np.asarray(result.status).tolist() == [["ok"] * 3] * 2
    assert_allclose(np.asarray(wq.fixed_quad("a, x, 1j", 0, 2, {"a": wrap(RATES)}, device=device))[:, 2], [8, 2, 2j])


def test_one_output_may_fail_alone():
    with pytest.warns(wq.IntegrationWarning, match="1 of 2"):
        assert_allclose(wq.quad(lambda x: [1 / x, x], 0, 1).value, [np.nan, 0.5])


def test_complex_results_and_arguments(device):
    z = RATES - 3j
    for function, args in [
        ("exp(-z*x)", {"z": z}),
        (lambda x: np.exp(-z * x), ()),
        (lambda x, z: cmath.exp(-z * x), (z,)),
    ]:
        value, error = wq.quad(function, 0, np.inf, args, device=device)
        assert np.all(abs(value - 1 / z) <= error) and error.dtype == float
    assert wq.quad(lambda x, z: x * z, 0, 2, (1 + 2j,), complex_func=True).value == pytest.approx(2 + 4j)
    with pytest.raises(wq.FormulaError, match="no order"):
        wq.quad(lambda x: max(1j * x, 0), 0, 1)


@pytest.mark.parametrize("count", [2, 3, 4, 30])
def test_a_cubic_table_is_scipys_spline(device, count):
    knots, values = np.random.default_rng(count).random((2, count))
    knots.sort()
    table, spline = (
        pickle.loads(pickle.dumps(wq.Table(knots, values, "cubic"))),
        scipy.interpolate.CubicSpline(knots, values),
    )
    points = np.linspace(knots[0], knots[-1], 50)
    assert_allclose(table(points), spline(points), rtol=1e-10)
    area = spline.integrate(knots[0], knots[-1])
    assert_allclose(wq.quad(table, knots[0], knots[-1], device=device).value, area, rtol=1e-10)
    result = wq.quad("a*interp(R, x)", knots[0], knots[-1], {"R": table, "a": lazy(RATES)}, device=device)
    assert_allclose(result.value.compute(), area * RATES, rtol=1e-10)


def test_a_table_is_checked_and_never_extrapolated():
    with pytest.raises(ValueError, match="row 3 of the table repeats"):
        wq.Table([0, 1, 1], [1, 2, 3])
    with pytest.warns(wq.IntegrationWarning, match="invalid"):
        assert_allclose(wq.quad(wq.Table([0, 1], [1, 1]), 0, [1, 1.001]).value, [1, np.nan])


def test_log_space(device):
    s = np.array([0.5, 30, 1e3, 1e7])
    value, error = wq.quad(lambda x, s: (s - 1) * np.log(x) - x, 0, np.inf, (s,), log=True, device=device)
    assert np.all(abs(value - scipy.special.gammaln(s)) <= error + 1e-16 * value)
