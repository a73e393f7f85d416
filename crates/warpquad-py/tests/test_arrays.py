import contextlib
import sys
import types

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import warpquad as wq
from warpquad._arrays.libraries import Jax

V = np.random.default_rng(1).integers(-99, 99, (3, 5, 7))


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_sums_along_an_axis(device, axis):
    for v in (V, V.astype("f4").T):
        assert_array_equal(wq.sum(v, axis, device=device), v.sum(axis), strict=True)
        assert_array_equal(wq.cumsum(v, axis, device=device), v.cumsum(axis), strict=True)
    assert_array_equal(wq.cumsum(V, axis, exclusive=True), V.cumsum(axis) - (V.ravel() if axis is None else V))
    assert_array_equal(wq.sum(V[:, :0], axis), V[:, :0].sum(axis), strict=True)


def test_selection(device):
    x, a = np.arange(-3, 4), np.array([-1.0, 2.0])
    grid, products = {"x": x[:, None], "a": a}, x[:, None] * a
    assert_array_equal(wq.select("x*a > 0", grid, of="x*a*x", device=device), (products * x[:, None])[products > 0])
    assert_array_equal(wq.select("x*a > 0", grid, index=True, device=device), np.flatnonzero(products > 0))
    assert wq.select(lambda a, x: x * a > 0, grid, count=True, device=device) == 6
    assert_array_equal(wq.select(lambda v: v > 1, x, of=np.square, device=device), [4, 9])
    assert_array_equal(wq.select("x > 9", x, device=device), x[:0], strict=True)


def test_selection_from_a_table():
    table = pd.DataFrame({"n": [1, 2**60 + 1], "u": [0.0, 1.0]})
    kept = wq.select("u > 0", dict(table))
    assert {name: column.tolist() for name, column in kept.items()} == {"n": [2**60 + 1], "u": [1]}
    assert wq.select(lambda n, u=0: u > 0, table.assign(name=["p", "q"]))["name"].tolist() == ["q"]


def test_legendre_tables(device):
    x = np.linspace(-1, 1, 6).reshape(2, 3)
    assert_allclose(wq.legendre(9, x, device=device), np.moveaxis(np.polynomial.legendre.legvander(x, 9), -1, 0))
    assert_array_equal(wq.legendre(1, pixels=2, device=device), [[1, 1], [-0.5, 0.5]])


def test_moments_and_back(device):
    images = abs(V).astype("u1")
    moments = wq.moments(images, 11, device=device)
    assert moments.shape == (3, 12, 12)
    assert_allclose(moments[:, 0, 0], images.mean(axis=(1, 2)))
    assert_allclose(wq.moments(images[0].T, 11, device=device), moments[0].T, atol=1e-11)
    assert_allclose(wq.reconstruct(moments, (5, 7), solve=True, device=device), images, atol=1e-9)
    assert_allclose(wq.reconstruct(wq.moments(images, 0, axes=3), (1, 1, 1)), [[[images.mean()]]])
    moved = np.pad(images[0], [(4, 0), (1, 2)])
    assert_allclose(wq.moments(moved, 3, normalize=True), wq.moments(images[0], 3, normalize=True), atol=1e-12)


class Metres(np.ndarray):
    """An array with units, as unyt has them."""

    units = object()


def test_units_are_refused_wherever_they_stand():
    length = np.array([500.0]).view(Metres)
    for call in (
        lambda: wq.quad("1", 0, length),
        lambda: wq.quad("1", 0, [length, length]),
        lambda: wq.quad(lambda x: x * length, 0, 1),
        lambda: wq.sum(length),
    ):
        with pytest.raises(TypeError, match="has units"):
            call()


def test_a_column_may_have_the_name_of_a_unit_attribute():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"magnitude": [1.0, 2.0], "unit": [3.0, 4.0], "units": [5.0, 6.0]})
    assert wq.sum(frame) == 21 and wq.sum(frame.iloc[0]) == 9


def test_jax_before_0_8_has_its_switch_elsewhere(monkeypatch):
    old = types.SimpleNamespace(config=types.SimpleNamespace(jax_enable_x64=False))
    monkeypatch.setitem(sys.modules, "jax", old)
    monkeypatch.setitem(sys.modules, "jax.experimental", types.SimpleNamespace(enable_x64=contextlib.nullcontext))
    with Jax(None).in_f64() as is_enabled:
        assert is_enabled


@pytest.mark.parametrize("axis", [None, 1, (), (0,), (0, 2), (-1, 0), (1, 2), (0, 1, 2)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_a_sum_takes_several_axes_and_may_keep_them(device, axis, keepdims):
    v = np.arange(24).reshape(2, 3, 4)
    assert_array_equal(wq.sum(v, axis, keepdims=keepdims, device=device), v.sum(axis, keepdims=keepdims), strict=True)


@pytest.mark.parametrize("given", ["?", "i1", "i4", "i8", "u8", "f4", "f8"])
@pytest.mark.parametrize("dtype", ["i4", "i8", "u4", "f4", "f8"])
def test_a_sum_has_the_type_that_is_asked_for(device, given, dtype):
    v = (np.arange(24).reshape(4, 6) * 1.25).astype(given)
    assert_array_equal(wq.sum(v, 0, dtype, device=device), v.sum(0, dtype), strict=True)
    assert_array_equal(wq.cumsum(v, 1, dtype, device=device), v.cumsum(1, dtype), strict=True)


def test_what_a_sum_refuses():
    with pytest.raises(OverflowError, match="int32"):
        wq.sum([2**30, 2**30], dtype="i4")
    with pytest.raises(OverflowError, match="float64"):
        wq.sum([2**63 + 1, -(2**63)])
    assert wq.sum([2**63 + 1, -(2**63)], dtype=float) == 0 and wq.sum([2**70, 1]) == 2.0**70
    with pytest.raises(TypeError, match="masked"):
        wq.sum([np.ma.array([1.0, 2.0], mask=[0, 1])])
    with pytest.raises(TypeError, match="`axis` must be a whole number"):
        wq.sum(np.ones((2, 2)), [0, 1])
    with pytest.raises(ValueError, match="twice"):
        wq.sum(np.ones((2, 2)), (0, -2))
    with pytest.raises(TypeError, match="complex128"):
        wq.sum([1], dtype=complex)


@pytest.mark.parametrize("dtype", ["?", "i4", "i8", "f4", "f8"])
@pytest.mark.parametrize("shape", [(3, 20_011), (20_011, 3), (301, 190), (9, 17, 130)])
def test_the_bits_of_a_sum_do_not_depend_on_the_layout(device, dtype, shape):
    random = np.random.default_rng(1)
    whole = (random.normal(size=shape) * 10.0 ** random.integers(0, 7, shape)).astype(dtype)
    for v in (whole, whole.T, whole[::2], whole[..., ::-1], whole[..., ::3], np.broadcast_to(whole[:1], shape)):
        assert_array_equal(wq.sum(v, device=device), wq.cumsum(v.ravel(), device="cpu")[-1], strict=True)
        for axis in range(v.ndim):
            lines = wq.cumsum(np.ascontiguousarray(np.moveaxis(v, axis, -1)), -1, device="cpu")
            assert_array_equal(wq.cumsum(v, axis, device=device), np.moveaxis(lines, -1, axis), strict=True)
            assert_array_equal(wq.sum(v, axis, device=device), lines[..., -1], strict=True)
