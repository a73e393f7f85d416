"""``gradient=``. The Rust suite has the mathematics."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import interpolate, special, stats

import warpquad as wq

K, B = np.array([0.5, 1.0, 2.0]), np.array([[1.0], [3.0]])
BY_K, BY_B = (B * np.exp(-K * B) + np.expm1(-K * B) / K) / K, np.exp(-K * B)


def test_each_derivative_is_a_result(device):
    result = wq.quad("exp(-k*x)", 0, "b", {"k": K, "b": B}, gradient=["k", "b"], device=device)
    assert_allclose(result.value, -np.expm1(-K * B) / K, rtol=1e-8)
    for own in (result, pickle.loads(pickle.dumps(result))):
        assert list(own.gradient) == ["k", "b"]
        for name, expected in (("k", BY_K), ("b", BY_B)):
            value, error = own.gradient[name]
            assert (abs(value - expected) <= error + 1e-16).all() and own.gradient[name].proved.all()
            assert_array_equal(own.gradient[name].status, np.full((2, 3), "ok"))


def test_a_function_names_its_own_arguments():
    def model(x, unused, k, scale=2, shift=0.0):
        return scale * np.exp(-k * x) + shift

    for args in ((7, K), {"k": K, "unused": 7}):
        gradient = wq.quad(model, 0, B, args, gradient=["shift", "k", "unused"]).gradient
        assert_allclose([own.value for own in gradient.values()], [B + 0 * K, 2 * BY_K, 0 * BY_K], rtol=1e-8)
    assert_allclose(wq.quad(model, 0, 3, (7, 2), gradient="k").gradient["k"].value, 2 * BY_K[1, 2])
    compiled = wq.compile(lambda x, k: np.exp(-k * x))
    assert_allclose(wq.quad(compiled, 0, B, (K,), gradient=["k"]).gradient["k"].value, BY_K)


def test_scipy_objects():
    spline = interpolate.CubicSpline(np.linspace(0, 9, 30), np.sin(np.linspace(0, 9, 30)))
    result = wq.quad(lambda x, z: spline(x + z), 0, 5, (K,), gradient=["z"])
    assert_allclose(result.gradient["z"].value, spline(5 + K) - spline(K), rtol=1e-8)
    result = wq.quad(lambda x, a, loc: stats.gamma.pdf(x, a, loc), 0, 4, (K, 1.0), gradient=["a", "loc"])
    assert_allclose(result.gradient["loc"].value, -stats.gamma.pdf(3, K), rtol=1e-8)
    difference = (special.gammainc(K + 1e-5, 3) - special.gammainc(K - 1e-5, 3)) / 2e-5
    assert_allclose(result.gradient["a"].value, difference, rtol=1e-7)


def test_other_kinds_of_integral():
    result = wq.dblquad(lambda y, x, k: np.exp(-k * x) * y, 0, B, 0, 2, (K,), gradient=["k"])
    assert_allclose(result.gradient["k"].value, 2 * BY_K, rtol=1e-8)
    result = wq.cumulative_quad(lambda x, k: np.exp(-k * x), [0, 1, 3], (K,), gradient=["k"])
    assert_allclose(result.gradient["k"].value, np.vstack([0 * K, BY_K]).T, rtol=1e-8)
    result = wq.quad("exp(-k*x)", 0, np.inf, {"k": K}, weight="cos", wvar=3, gradient=["k"])
    assert_allclose(result.gradient["k"].value, (9 - K * K) / (9 + K * K) ** 2, rtol=1e-8)
    result = wq.quad("f = exp((1j - k)*x); f, x*f", 0, np.inf, {"k": K}, gradient=["k"])
    assert_allclose(result.gradient["k"].value, [-1 / (K - 1j) ** 2, -2 / (K - 1j) ** 3], rtol=1e-8)


def test_dask_and_xarray():
    dask, xarray = pytest.importorskip("dask.array"), pytest.importorskip("xarray")
    k = xarray.DataArray(dask.from_array(K, 2), dims="rate")
    result = wq.quad("exp(-k*x)", 0, "b", {"k": k, "b": 3.0}, gradient=["b", "k"]).gradient["k"]
    assert result.value.dims == ("rate",) and result.code.chunks == ((2, 1),)
    assert_allclose(result.value, BY_K[1], rtol=1e-8)
    assert_array_equal(result.status, ["ok"] * 3)


def test_one_that_does_not_exist_is_nan_with_a_warning():
    with pytest.warns(wq.IntegrationWarning, match=r"^1 of 3 integrals .* \[2\]\. 1 of 3 derivatives by k .* \[1\]"):
        result = wq.quad("abs(k)*x**-k", 0, 1, {"k": [-1, 0, 1]}, gradient=["k"])
    assert_allclose(result.gradient["k"].estimate, [-0.25, np.nan, np.nan])
    assert [wq.STATUSES[code] for code in result.code] == result.status.tolist() == ["ok", "ok", "divergent"]


@pytest.mark.parametrize(
    ("func", "args", "name", "message"),
    [
        ("k*x + m", {"k": 1, "m": K}, "K", "`K`, since it is not among the parameters: k, m$"),
        ("x", {}, "x", "has no parameters"),
        (lambda x, k, m=1: k * x, (K,), "b", "not among the parameters: k, m$"),
        ("k*x", {"k": 1j}, "k", "complex"),
        ("interp(R, x)", {"R": wq.Table([0, 1], [0, 1])}, "R", "it is a table"),
        (lambda x, data: np.sum(data * x), (K,), "data", "whole, as data"),
        (wq.opaque(lambda x, k: k * x), (K,), "k", "opaque"),
    ],
)
def test_what_is_no_parameter(func, args, name, message):
    with pytest.raises(ValueError, match=message):
        wq.quad(func, 0, 1, args, gradient=[name])
