"""Double, triple and nested integrals."""

import functools
import math
import pickle

import numpy as np
import pytest
import scipy.integrate
import scipy.interpolate
from numpy.testing import assert_allclose

import warpquad as wq


def test_scipys_order_of_arguments(device):
    def double(y, x, k):
        return math.exp(-k * x) * y**2

    def triple(z, y, x):
        return x + 2 * y**2 + math.sin(z)

    calls = {
        "dblquad": (double, 0, 2, math.sin, lambda x: 3 + x, (0.7,)),
        "tplquad": (triple, 1, 2, 0, lambda x: x, lambda x, y: x - 2 * y, lambda x, y: x * x + y),
        "nquad": (
            lambda z, y, x, k: k * triple(z, y, x),
            [lambda y, x, k: (y - k, x * x), lambda x, k: [0, x], (1, 2)],
            (3,),
        ),
    }
    for name, call in calls.items():
        found = getattr(wq, name)(*call, device=device)
        assert found.proved
        assert_allclose(found.value, getattr(scipy.integrate, name)(*call)[0], rtol=1e-8)
    _, _, details = wq.nquad(double, [(0, 1), (0, 1)], (1,), [{"weight": "cos", "wvar": 2}, {"epsrel": 1e-4}], True)
    assert details["neval"] > 0


def test_arrays_of_parameters_and_limits(device):
    k, top = np.array([[0.5], [2.0]]), np.array([1.0, 2, 3])
    expected = -np.expm1(-k) / k * top**2 / 2
    assert_allclose(wq.dblquad(lambda y, x, k: y * np.exp(-k * x), 0, 1, 0, top, (k,), device=device).value, expected)
    assert_allclose(wq.dblquad("t = -k*x; y*exp(t)", 0, 1, 0, top, {"k": k}, device=device).value, expected)
    da = pytest.importorskip("dask.array")
    lazy = wq.dblquad(lambda y, x, k: y * np.exp(-k * x), 0, 1, 0, 1, (da.from_array(k, 1),), device=device)
    assert_allclose(lazy.value.compute(), expected[:, :1])
    assert_allclose(wq.tplquad("c", 0, 1, 0, "1 - x", 0, "1 - x - y", top, device=device).value, top / 6)


def test_branches_outputs_and_splines(device):
    def disc(y, x):
        if math.hypot(x - 0.3, y) > 0.01:
            return 0, 0
        return 1, x if y > 0 else 1j

    area = np.pi * 1e-4
    assert_allclose(wq.dblquad(disc, -1, 1, -1, 1, device=device).value, [area, area * (0.15 + 0.5j)], rtol=1e-8)
    spline = scipy.interpolate.CubicSpline(np.arange(5.0), np.arange(5.0) ** 2)
    assert_allclose(wq.dblquad(lambda y, x: spline(x + y), 0, 2, 0, 2, device=device).value, 56 / 3, rtol=1e-8)


def test_a_quad_inside_an_integrand(device):
    def hazard(t, shape):
        return shape * t ** (shape - 1)

    def survival(t, shape):
        if t > 100:
            return 0.0
        value, error = wq.quad(hazard, 0, t, args=(shape,))
        assert error < 1e-6 * max(value, 1)
        return math.exp(-value)

    shape = np.array([0.8, 1, 2.5])
    expected = [math.gamma(1 + 1 / own) for own in shape]
    assert_allclose(wq.quad(survival, 0, np.inf, (shape,), device=device).value, expected, rtol=1e-8)
    compiled = pickle.loads(pickle.dumps(wq.compile(survival)))
    assert_allclose(wq.quad(compiled, 0, np.inf, (shape,), device=device).value, expected, rtol=1e-8)
    for integrand, truth in [
        (lambda x: wq.quad(lambda y: x * y if y < x else 0, 0, 1).value, 1 / 8),
        (lambda x: wq.quad("t = k*x; 1e0*exp(t)", 0, 1, {"k": x})[0] * x, math.e - 2),
        (
            lambda x: wq.quad(lambda y: wq.quad(lambda z: y, 0, x)[0], 0, 1)[0] + wq.quad(np.cos, 0, x)[0],
            1.25 - math.cos(1),
        ),
        (lambda x: wq.dblquad(lambda z, y: z, 0, x, 0, lambda y: y)[0], 1 / 24),
        (lambda x: wq.quad(lambda y: 1, 0, x, weight="alg", wvar=(-0.5, -0.5))[0], math.pi),
        (lambda x: x * wq.quad(math.exp, 0, 1)[0], (math.e - 1) / 2),
    ]:
        assert_allclose(wq.quad(integrand, 0, 1, device=device).value, truth, rtol=1e-8)


def test_an_inner_failure_is_one_of_the_whole(device):
    with pytest.warns(wq.IntegrationWarning, match="1 of 2") as caught:
        found = wq.dblquad(lambda y, x, p: y**-p + 1j * x, 0, 1, 0, 1, ([0.5, 1],), device=device)
    assert list(found.status) == ["ok", "divergent"]
    assert len(caught) == 1
    assert np.isnan(found.value[1].imag)


def test_an_opaque_function_is_sampled():
    function = wq.opaque(lambda y, x, k: float(np.exp(-k * (x * x + y * y))))
    assert_allclose(wq.dblquad(function, 0, 1, 0, lambda x: x, (2,)).value, np.pi / 16 * math.erf(2**0.5) ** 2)


def test_what_is_refused():
    def counted(y, x, seen=[]):  # noqa: B006
        seen.append(y)
        return x * y * len(seen)

    quad = functools.partial(wq.quad, a=0, b=1)
    for call, error, words in [
        (lambda: wq.nquad(lambda *point: 1, [(0, 1)] * 4), ValueError, "1 to 3"),
        (lambda: quad(lambda w: wq.tplquad(lambda z, y, x: w * x, 0, 1, 0, 1, 0, 1)[0]), wq.FormulaError, "too deeply"),
        (lambda: quad(lambda x: wq.fixed_quad(lambda y: x * y, 0, 1)), wq.TraceError, "other than quad"),
        (lambda: quad(lambda x: wq.quad(wq.opaque(np.sin), 0, x)[0]), wq.TraceError, "opaque"),
        (lambda: quad(lambda x: wq.quad(np.sin, 0, x, log=True)[0]), wq.TraceError, "log space"),
        (lambda: wq.dblquad(counted, 0, 1, 0, 1), wq.TraceError, "keep state"),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_what_is_no_function_is_named():
    with pytest.raises(TypeError, match="`func` must be a formula or a function, not float"):
        wq.nquad(1.0, [(0, 1), (0, 1)])
