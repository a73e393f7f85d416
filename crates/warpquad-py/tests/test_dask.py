import os
import pathlib
import signal
import sys
import types

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import warpquad as wq
from warpquad._arrays import lazy as lazy_module
from warpquad._arrays.space import Options

da = pytest.importorskip("dask.array")
V = np.random.default_rng(1).uniform(0.5, 2, (6, 7, 8))
LAZY = da.from_array(V, chunks=(2, 3, 5))


def computed(array):
    assert isinstance(array, da.Array)
    values = array.compute()
    assert values.dtype == array.dtype
    return values


def test_integrals_are_lazy(device):
    def both(integrate):
        return (integrate(lambda x, a: x**a, 0, V[0, :, :1], (a,), device=device) for a in (LAZY, V))

    lazy, eager = both(wq.quad)
    for name in ("value", "error", "status", "ok", "estimate", "evaluations", "proved"):
        assert_array_equal(computed(getattr(lazy, name)), getattr(eager, name), strict=True)
    lazy, eager = both(wq.fixed_quad)
    assert_array_equal(computed(lazy), eager)
    assert_allclose(computed(wq.quad("x", 0, LAZY.max(), device=device).value), V.max() ** 2 / 2)


def test_mistakes_show_at_once_and_failures_later():
    with pytest.raises(wq.FormulaError, match="`b` has no value"):
        wq.quad("a*b", 0, 1, {"a": LAZY})
    with pytest.raises(ValueError, match="`b` has shape"):
        wq.quad("a*b", 0, 1, {"a": LAZY, "b": [1, 2]})
    result = wq.quad("x**s", 0, 1, {"s": da.from_array([1, -1])})
    with pytest.warns(wq.IntegrationWarning):
        assert_allclose(result.value.compute(), [0.5, np.nan])


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_sums(axis, dtype):
    lazy, eager = (99 * LAZY).astype(dtype), (99 * V).astype(dtype)
    assert_allclose(computed(wq.sum(lazy, axis)), wq.sum(eager, axis), rtol=3e-16, strict=True)
    for exclusive in (False, True):
        found, expected = (
            computed(wq.cumsum(lazy, axis, exclusive=exclusive)),
            wq.cumsum(eager, axis, exclusive=exclusive),
        )
        assert_allclose(found, expected, rtol=3e-16, strict=True)


def test_chunks_that_cancel_lose_nothing():
    v = da.from_array(np.array([1e20, 1, -1e20, 1]), chunks=2)
    assert wq.sum(v).compute() == wq.cumsum(v)[-1].compute() == 2


def test_selection_and_moments():
    for options in ({}, {"of": "2*x"}, {"index": True}, {"count": True}):
        assert_array_equal(computed(wq.select("x > 1", LAZY, **options)), wq.select("x > 1", V, **options))
    assert_array_equal(
        computed(wq.select("x > y", {"x": V[0], "y": LAZY[:, :1]}, of="x")),
        wq.select("x > y", {"x": V[0], "y": V[:, :1]}, of="x"),
    )
    assert_allclose(computed(wq.moments(LAZY, 4)), wq.moments(V, 4), atol=1e-13)


@pytest.mark.parametrize("chunks", [None, 1])
def test_xarray_keeps_its_labels(chunks):
    a = xr.DataArray([1.0, 2.0], coords={"rate": ["slow", "fast"]})
    b = xr.DataArray([1.0, 2.0, 3.0], coords={"end": [10, 20, 30]})
    a = a.chunk(chunks) if chunks else a
    result = wq.quad("a*x", 0, b, {"a": a})
    assert isinstance(result.value.data, da.Array) == bool(chunks)
    xr.testing.assert_allclose(result.value, a * b**2 / 2)
    xr.testing.assert_allclose(wq.fixed_quad(lambda x, a: a * x, 0, b, (a,)), result.value)
    assert result.status.sel(rate="fast", end=20) == "ok"
    xr.testing.assert_equal(wq.sum(a * b, "rate"), (a * b).sum("rate"))
    xr.testing.assert_equal(wq.cumsum(a * b, "end"), (a * b).cumsum("end"))
    moments = wq.moments((a * b).expand_dims(image=["only"]), 1)
    assert moments.sel(image="only", p=0, q=0).values == pytest.approx(3)
    assert_array_equal(np.asarray(wq.select("u > v", {"u": a, "v": b}, of="u")), [2])


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_cluster_gives_the_bits_of_one_process(tmp_path, is_killed):
    distributed = pytest.importorskip("distributed")
    eta, mark = np.linspace(-5, 30, 40_000), str(tmp_path / "killed")

    def die_once(block):
        if is_killed and block[0] > 15 and not os.path.exists(mark):
            pathlib.Path(mark).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    def integrate(eta, **options):
        return wq.quad(lambda x, eta: np.sqrt(x) / (1 + np.exp(x - eta)), 0, np.inf, (eta,), **options).value

    options = {"n_workers": 3, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster):
        found = integrate(da.from_array(eta, chunks=1700).map_blocks(die_once, meta=eta[:0])).compute()
    assert os.path.exists(mark) == is_killed
    assert_array_equal(found, integrate(eta, device=wq.devices()[:2][-1]))


@pytest.mark.parametrize("least", [5, 2, 9])
def test_chunks_that_a_filter_has_emptied(least):
    whole = da.arange(1.0, 7, chunks=2)
    lazy, eager = whole[whole > least].compute_chunk_sizes(), np.arange(least + 1.0, 7)
    for shape in ((...,), (None, ...), (..., None)):
        for options in ({}, {"index": True}, {"count": True}):
            assert_array_equal(
                computed(wq.select("x > 0", lazy[shape], **options)), wq.select("x > 0", eager, **options)
            )
        assert_allclose(computed(wq.quad("x", 0, lazy[shape]).value), eager[shape] ** 2 / 2, strict=True)
        assert_array_equal(computed(wq.cumsum(lazy[shape])), eager.cumsum())
        assert computed(wq.sum(lazy[shape])) == eager.sum()


@pytest.mark.parametrize(("visible", "ordinals"), [(None, [0, 1, 2]), (["0,1,2", "1,2,0", "2,0,1"], [0, 0, 0])])
def test_each_worker_takes_a_card_of_its_own(monkeypatch, visible, ordinals):
    """The second case is dask-cuda's."""
    monkeypatch.setattr(lazy_module, "_own_gpus", lambda: [0, 1, 2])
    for name, ordinal in enumerate(ordinals):
        worker = types.SimpleNamespace(name=name)
        monkeypatch.setitem(sys.modules, "distributed", types.SimpleNamespace(get_worker=lambda own=worker: own))
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible[name] if visible else "")
        assert lazy_module.on_worker(Options()).device == f"cuda:{ordinal}"


def test_proved_is_lazy_and_labelled(device):
    powers = xr.DataArray(da.from_array(np.array([-2.0, 0.5]), chunks=1), dims="power")
    proved = wq.quad(lambda x, a: x**a, 0, 1, (powers,), device=device).proved
    with pytest.warns(wq.IntegrationWarning):
        assert proved.dims == ("power",) and computed(proved.data).tolist() == [False, True]


def test_a_sum_over_several_axes_in_another_type():
    v = np.arange(60).reshape(3, 4, 5)
    lazy = wq.sum(da.from_array(v, chunks=2), (0, 2), "f4", keepdims=True)
    assert_array_equal(computed(lazy), v.sum((0, 2), "f4", keepdims=True), strict=True)
    labelled = wq.sum(xr.DataArray(v, dims=("a", "b", "c")), ("a", "c"), keepdims=True)
    assert labelled.dims == ("a", "b", "c")
    assert_array_equal(labelled, v.sum((0, 2), keepdims=True))


def test_the_sum_of_a_chunk_of_integers_need_not_fit():
    def chunked(values, dtype="i8"):
        return da.from_array(np.array(values, dtype), 2)

    most = 2**62 + 3
    assert computed(wq.sum(chunked([most, most, -most, -most, 5]))) == 5
    rows = chunked([[most, most, -most, -most], [-most, -most, most, -7]])
    assert computed(wq.sum(rows, 1)).tolist() == [0, -most - 7] and computed(wq.sum(rows)) == -most - 7
    assert computed(wq.cumsum(chunked([-most, -1, most, most, -9]))).tolist() == [
        -most,
        -most - 1,
        -1,
        most - 1,
        most - 10,
    ]
    assert computed(wq.cumsum(chunked([most, most]), exclusive=True)).tolist() == [0, most]
    assert computed(wq.sum(chunked([2**63, 1, 2**63 - 2], "u8"))) == 2**64 - 1
    for values, dtype in (([most, 0, most], "i8"), ([-most, -most], "i8"), ([2**63, 1, 2**63 - 1], "u8")):
        for add in (wq.sum, wq.cumsum):
            with pytest.raises(OverflowError):
                computed(add(chunked(values, dtype)))


def test_an_empty_array_in_many_chunks_has_its_sums():
    empty = da.zeros((9, 0, 17, 9), chunks=5)
    assert_array_equal(computed(wq.sum(empty, (1, 2))), np.zeros((9, 9)), strict=True)
    assert computed(wq.sum(empty, 2, keepdims=True)).shape == (9, 0, 1, 9) and computed(wq.cumsum(empty)).shape == (0,)
