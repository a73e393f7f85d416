import math
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import warpquad as wq

A = np.arange(1.0, 25.0).reshape(4, 6)
UNALIGNED = np.frombuffer(b"\0" + A.tobytes(), offset=1).reshape(4, 6)
LAYOUTS = {
    "plain": A,
    "strided": A[::2, ::-3],
    "fortran": np.asfortranarray(A),
    "read-only": np.broadcast_to(A[0], (3, 6)),
    "unaligned": UNALIGNED,
    "field": np.rec.fromarrays([A.astype("i1"), A])["f1"],
    "empty": A[:0],
    "no-axes": np.array(3.0),
    "scalar": np.float32(3),
    "list": A.tolist(),
    "column": pd.Series(A[0], index=list("abcdef")),
    "nullable": pd.Series([1, 2, 3], dtype="Int64"),
} | {
    dtype: A.astype(dtype) for dtype in ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", ">f8", ">i4", "?")
}


@pytest.mark.parametrize("values", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_right_answer(values):
    plain = np.array(values, dtype=float)
    for result in (wq.quad("a*x", 0, 2, {"a": values}), wq.quad(lambda x, a: a * x, 0, 2, (values,))):
        assert np.shape(result.value) == np.shape(result.status) == np.shape(result.ok) == plain.shape
        assert_allclose(result.value, 2 * plain, rtol=1e-13)
    assert_allclose(wq.quad(wq.opaque(lambda x: x), 0, values).value, plain**2 / 2, rtol=1e-13)
    assert_allclose(wq.fixed_quad("x", 0, values), plain**2 / 2, rtol=1e-13)
    assert wq.sum(values) == plain.sum()
    assert_array_equal(wq.cumsum(values), plain.cumsum())
    assert_array_equal(wq.select("x > 2", values), plain[plain > 2])
    assert_array_equal(wq.legendre(1, values)[1], plain)


def test_arguments_broadcast_over_gaps(device):
    a, b, c = np.arange(1.0, 7).reshape(2, 1, 3), np.arange(1, 5).reshape(4, 1), np.linspace(1, 2, 6)[::-2]
    value, error = wq.quad("a*x + c", 0, b, {"a": a, "c": c}, device=device)
    assert np.all(abs(value - (a * b**2 / 2 + c * b)) <= error) and value.flags.c_contiguous
    assert_allclose(wq.fixed_quad("a*x + c", 0, b, {"a": a, "c": c}, n=2, device=device), value)
    whole = np.broadcast_to(a.astype("i4"), value.shape)
    kept = wq.select("b > 2", {"a": a.astype("i4"), "b": b}, of="a", device=device)
    assert kept.dtype == "i4" and kept.tolist() == whole[:, 2:].ravel().tolist()


def test_broadcasting_expands_nothing():
    a, b = np.ones((100, 1, 100)), np.broadcast_to(np.ones((100, 1), ">f4"), (100, 100, 100))
    tracemalloc.start()
    values = wq.fixed_quad("a*b", 0, 1, {"a": a, "b": b}, n=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert values.min() == 1 and peak < 1.3 * values.nbytes


def test_failures_are_nan_with_one_warning(device):
    with pytest.warns(wq.IntegrationWarning, match=r"3 of 4 .*1 unconverged, 1 divergent, 1 invalid.*\[1\]") as caught:
        result = wq.quad("exp(cos(k*x))*x**s", 0, 1, {"s": [0, -1, np.nan, 0], "k": [0, 0, 0, 1e9]}, device=device)
    assert len(caught) == 1 and caught[0].filename == __file__
    assert result.status.tolist() == ["ok", "divergent", "invalid", "unconverged"]
    assert result.ok.tolist() == [True, False, False, False]
    assert np.isnan(result.value[1:]).all() and np.isfinite(result.estimate[3])
    assert_array_equal(pickle.loads(pickle.dumps(result)).status, result.status)


def test_one_integral_behaves_as_scipys():
    value, error = result = wq.quad(math.exp, 0, 1, epsabs=0, epsrel=1e-12, limit=50)
    assert isinstance(value, float) and abs(value - math.expm1(1)) <= error < 2e-12
    assert (result[0], result[1], result.status, result.ok) == (value, error, "ok", True)
    with pytest.warns(wq.IntegrationWarning, match="divergent"):
        assert math.isnan(wq.quad("1/x", 0, 1)[0])


def test_limits_and_points_may_be_formulas():
    table = pd.DataFrame({"name": ["u", "v"], "r": [1.0, 2.0]})
    assert_allclose(wq.quad("x", "r", "2*r", table, points=["1.5*r", [1.1, 2.2]]).value, [1.5, 6])


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: wq.quad("u*v", 0, 1, {"u": [1, 2], "v": [1, 2, 3]}), ValueError, r"`v` has shape \(3,\).*`u`"),
        (lambda: wq.quad(lambda x, k: k, 0, [1, 2], ([1, 2, 3],)), ValueError, r"upper limit.*args\[0\] \(k\)"),
        (lambda: wq.quad("rate*x", 0, 1, {"rat": 1}), wq.FormulaError, "`rate` has no value; did you mean `rat`"),
        (lambda: wq.quad(lambda x, rate: x, 0, 1), TypeError, "rate"),
        (lambda: wq.quad("u*v", 0, 1, (1, 2)), TypeError, "by name.*u, v"),
        (lambda: wq.quad("x", 0, 1, {"x": 1}), ValueError, "variable of integration"),
        (lambda: wq.quad("pi*x", 0, 1, {"pi": 1}), ValueError, "`pi` is a constant"),
        (lambda: wq.quad(wq.compile(lambda x, k=1: k), 0, 1, {"k": 4}), TypeError, "`k` is not among"),
        (lambda: wq.quad("x", 0, [1j]), TypeError, "upper limit.*complex"),
        (lambda: wq.quad("u", 0, 1, {"u": np.ma.array([1.0], mask=[True])}), TypeError, "`u` is a masked"),
        (lambda: wq.quad("u", 0, 1, {"u": ["1"]}), TypeError, "`u` holds"),
        (lambda: wq.quad("u", 0, 1, {"u": None}), TypeError, "`u` holds"),
        (lambda: wq.quad("u", 0, 1, {"u": [[1], [1, 2]]}), ValueError, "`u` is not an array"),
        (lambda: wq.quad("x", 0, 1, rtol=-1), ValueError, "rtol cannot"),
        (lambda: wq.quad("x", 0, 1, device="tpu"), ValueError, "`device`"),
        (lambda: wq.quad("x", 0, 1, device="cuda:99"), RuntimeError, "no usable GPU"),
        (lambda: wq.quad("x", 0, 1, threads=0), ValueError, "threads"),
        (lambda: wq.quad(3, 0, 1), TypeError, "`func`"),
        (lambda: wq.fixed_quad("x", 0, np.inf), ValueError, "infinite"),
        (lambda: wq.fixed_quad("x", 0, [1, np.inf]), ValueError, "row 1.*infinite"),
        (lambda: wq.fixed_quad("x", 0, 1, n=-1), ValueError, "`n`"),
        (lambda: wq.gauss_legendre(10**30), ValueError, "limit"),
        (lambda: wq.sum([1j]), TypeError, "`v` holds complex"),
        (lambda: wq.sum([1], axis=1), ValueError, "`axis`"),
        (lambda: wq.sum([2**62] * 2), OverflowError, "64-bit"),
        (lambda: wq.legendre(10**5, np.zeros(10**5)), ValueError, "limit"),
        (lambda: wq.moments([1.0], 2), ValueError, "`images`"),
        (lambda: wq.moments(np.zeros((0, 3)), 2), ValueError, "empty"),
        (lambda: wq.reconstruct(np.zeros((0, 3)), (2, 2)), ValueError, "`m`"),
    ],
)
def test_a_mistake_is_named(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


def test_gauss_legendre_matches_numpys():
    assert_allclose(wq.gauss_legendre(20), np.polynomial.legendre.leggauss(20), atol=2e-15)


def test_proved_has_the_shape_of_the_value(device):
    with pytest.warns(wq.IntegrationWarning):
        result = wq.quad(lambda x, s: x**s, 0, 1, (np.array([[-2.0, -0.5, 3.0]]),), device=device)
    assert result.proved.dtype == bool and result.proved.tolist() == [[False, True, True]]
    assert wq.quad("x, exp(1j*x)", 0, 1, device=device).proved.tolist() == [True, True]
    opaque = wq.quad(wq.opaque(np.exp), 0, 1)
    assert opaque.ok and not opaque.proved


# One row of floats, arrays that are ready, and the general broadcast.
HANDOVERS = {"floats": float, "ready": lambda number: np.full(2, number), "general": lambda number: [number] * 2}


@pytest.mark.parametrize(
    "options", [{}, {"points": [0.3]}, {"weight": "cos", "wvar": 3}, {"log": True}, {"full_output": True}], ids=str
)
def test_each_way_to_hand_rows_over_gives_the_same_bits(options):
    results = [wq.quad("exp(-a*x)", 0, 1, {"a": given(2.0)}, **options) for given in HANDOVERS.values()]
    for name in ("value", "error", "status", "evaluations", "proved"):
        assert len({item for result in results for item in np.ravel(getattr(result, name)).tolist()}) == 1


@pytest.mark.parametrize("given", HANDOVERS.values(), ids=HANDOVERS)
@pytest.mark.parametrize("integrate", [wq.quad, wq.fixed_quad])
def test_each_way_to_hand_rows_over_has_the_same_checks(integrate, given):
    for name, message in (("x", "variable of integration"), ("pi", "is a constant")):
        with pytest.raises(ValueError, match=message):
            integrate("a*x", 0, 1, {"a": given(2.0), name: 1.0})
    with pytest.warns(wq.IntegrationWarning) as caught:
        integrate("sqrt(a)*x", 0, 1, {"a": given(-1.0)})
    assert [own.filename for own in caught] == [__file__]
    with pytest.raises(ValueError, match="finite"):
        wq.fixed_quad("x", 0, given(np.inf))
