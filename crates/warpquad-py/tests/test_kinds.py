"""Weights, principal values and running integrals."""

import pickle

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special

import warpquad as wq

X = np.linspace(0, 2, 7)
RATES = np.array([0.5, 1, 3])
DECAYS = -np.expm1(-RATES[:, None] * X) / RATES[:, None]


def decay(x, rate):
    return np.exp(-rate * x)


@pytest.mark.parametrize(
    ("weight", "wvar", "a", "b"),
    [
        ("cos", 7.5, 0, np.inf),
        ("sin", 300, 3, -1),
        ("cauchy", 0.3, -1, 3),
        *((name, (-0.5, 0.3), 1, 3) for name in ("alg", "alg-loga", "alg-logb", "alg-log")),
        ("alg", (-0.5, 0.3), 3, 1),
    ],
)
def test_a_weight_gives_scipys_number(weight, wvar, a, b, device):
    def function(x):
        return 1 / (2 + x)

    truth = integrate.quad(function, a, b, epsabs=1e-12, weight=weight, wvar=wvar)[0]
    assert_allclose(wq.quad(function, a, b, weight=weight, wvar=wvar, device=device).value, truth, rtol=2e-8)


def test_a_weight_takes_arrays_and_every_output():
    found = wq.quad("f = exp(-x); f, 1j*f", 0, np.inf, weight="sin", wvar=RATES).value
    assert_allclose(found, np.outer([1, 1j], RATES / (1 + RATES**2)), rtol=1e-8)
    with pytest.raises(ValueError, match="must be one of"):
        wq.quad("x", 0, 1, weight="tan", wvar=1)
    with pytest.raises(ValueError, match="two exponents"):
        wq.quad("x", 0, 1, weight="alg", wvar=1)


def test_a_pole_needs_principal(device):
    def function(x, c):
        return np.exp(-x * x) / (x - c)

    found = wq.quad(function, -np.inf, np.inf, (RATES,), principal=True, device=device)
    assert_allclose(found.value, -2 * np.sqrt(np.pi) * special.dawsn(RATES), rtol=1e-8)
    with pytest.warns(wq.IntegrationWarning):
        assert wq.quad(function, -9, 9, (1.0,)).status == "divergent"
    with pytest.raises(ValueError, match="opaque"):
        wq.quad(wq.opaque(function), -9, 9, (1.0,), principal=True)


@pytest.mark.parametrize("function", [decay, wq.opaque(decay), "exp(-rate*x)"])
def test_a_running_integral_has_a_line_for_each_argument(function):
    found = pickle.loads(pickle.dumps(wq.cumulative_quad(function, X, (RATES,))))
    assert_allclose(found.value, DECAYS, rtol=1e-8)
    assert found.ok.all()


def test_a_running_integral_starts_anywhere(device):
    points = np.array([[3, -1, 0.5], [0, np.inf, -2]])
    found = wq.cumulative_quad(lambda x: np.exp(-x * x), points, initial=[-np.inf, 1], device=device).value
    assert_allclose(found, np.sqrt(np.pi) / 2 * (special.erf(points) - special.erf([[-np.inf], [1]])), rtol=1e-8)


def test_a_running_integral_is_lazy_or_labelled_as_its_points_are():
    da = pytest.importorskip("dask.array")
    lazy = wq.cumulative_quad(decay, da.from_array(X, 3), (da.from_array(RATES, 2),), device="cpu").value
    assert_array_equal(lazy.compute(), wq.cumulative_quad(decay, X, (RATES,)).value)
    labelled = wq.cumulative_quad(decay, xr.DataArray(X, {"z": X}), (xr.DataArray(RATES, dims="rate"),)).value
    assert labelled.dims == ("rate", "z")
    assert_allclose(labelled.sel(z=2), DECAYS[:, -1], rtol=1e-8)


@pytest.mark.parametrize(
    ("points", "message"), [([], "at least one"), (1.0, "at least one"), ([0, np.nan], r"NaN at \[1\]")]
)
def test_bad_points_are_refused(points, message):
    with pytest.raises(ValueError, match=message):
        wq.cumulative_quad("x", points)
