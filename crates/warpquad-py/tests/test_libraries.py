"""PyTorch, CuPy and JAX. Those that are not installed are skipped."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import warpquad as wq

V = np.arange(1, 25, dtype="f4").reshape(4, 6)


def torch_on(device):
    torch = pytest.importorskip("torch")
    return lambda values: torch.tensor(values, device=device), lambda tensor: tensor.cpu().numpy()


def cupy_on(_):
    cupy = pytest.importorskip("cupy")
    return cupy.asarray, cupy.asnumpy


def jax_on(device):
    jax = pytest.importorskip("jax")
    return lambda values: jax.device_put(values, jax.devices(device)[0]), np.asarray


KINDS = [pytest.param((make, "cuda"), marks=pytest.mark.gpu) for make in (torch_on, cupy_on, jax_on)]


@pytest.fixture(params=[*KINDS, (torch_on, "cpu"), (jax_on, "cpu")], ids=lambda kind: f"{kind[0].__name__}_{kind[1]}")
def kind(request):
    """Makes an array, and takes back a result once it has checked that it is of the same kind and place."""
    make, fetch = request.param[0](request.param[1])
    model = make(V)

    def back(array):
        assert type(array) is type(model) and array.__dlpack_device__() == model.__dlpack_device__()
        return fetch(array)

    return make, back


def test_integrals(kind):
    make, back = kind
    for device in (None, "cpu"):
        result = wq.quad(lambda x, a, b: b * np.exp(-a * x), 0, np.inf, (make(V).T, make(V[:, 0])), device=device)
        assert_allclose(back(result.value), V[:, 0] / V.T.astype(float), rtol=1e-9)
        assert back(result.ok).all() and (back(result.error) < 1e-7).all() and (result.status == "ok").all()
    with pytest.warns(wq.IntegrationWarning, match="1 of 2"):
        result = wq.quad("x**s", 0, 1, {"s": make(np.array([1, -1], "f4"))})
    assert_allclose(back(result.value), [0.5, np.nan])
    assert_allclose(back(wq.fixed_quad("x", 0, make(V)[1:, ::2])), V[1:, ::2] ** 2 / 2)


def test_mistakes_beside_arrays_that_are_ready(kind):
    make, _ = kind
    with pytest.raises(ValueError, match="upper limit.* is infinite"):
        wq.fixed_quad("k*x", 0, np.inf, {"k": make(V)})
    with pytest.raises(ValueError, match="`pi` is a constant"):
        wq.quad("pi*x", 0, 1, {"pi": make(V)})
    with pytest.raises(ValueError, match="`v` has shape"):
        wq.quad("u*v", 0, 1, {"u": make(V), "v": make(V.T)})


def test_several_complex_outputs(kind):
    make, back = kind
    rates = V[0] + 2j
    result = wq.quad("f = exp(-z*x); f, x*f", 0, np.inf, {"z": make(rates.astype("c8"))})
    assert_allclose(back(result.value), [1 / rates.astype(complex), 1 / rates.astype(complex) ** 2], rtol=1e-8)
    assert back(result.ok).shape == result.status.shape == (2, 6)


def test_sums_selection_and_moments(kind):
    make, back = kind
    v = make(V)
    assert back(wq.sum(v)) == V.sum() and back(wq.sum(v > 3)) == 21 and back(wq.sum(v[:0])) == 0
    assert_array_equal(back(wq.cumsum(v.T, 0)), V.T.cumsum(0), strict=True)
    assert_array_equal(back(wq.cumsum(make(np.ones(99_999, "f4"))[1:])), np.arange(1, 99_999))
    assert_array_equal(back(wq.select("x > 20", v)), V[V > 20], strict=True)
    assert_array_equal(back(wq.select("x < 99", v.T)), V.T.ravel(), strict=True)
    assert_array_equal(back(wq.select("x > 99", v)), V[V > 99], strict=True)
    assert_allclose(back(wq.legendre(2, v)), wq.legendre(2, V))
    moments = wq.moments(v, 10)
    assert_allclose(back(moments), wq.moments(V, 10), atol=1e-11)
    assert_allclose(back(wq.reconstruct(moments, V.shape, solve=True)), V)


def test_sums_take_axes_and_a_type(kind):
    make, back = kind
    v = np.arange(120, dtype="i4").reshape(2, 3, 4, 5)
    for axes, keepdims in (((0, 2), False), ((1, 3), True), ((), False), (None, True)):
        assert_array_equal(
            back(wq.sum(make(v), axes, "i4", keepdims=keepdims)), v.sum(axes, "i4", keepdims=keepdims), strict=True
        )
    assert_array_equal(back(wq.cumsum(make(v.astype("u1")), 1, "i4")), v.cumsum(1, "i4"), strict=True)
    for view in (lambda v: v, lambda v: v[:, 1:, ::2], lambda v: v[0, 0, 0, 0]):
        assert_array_equal(back(wq.sum(view(make(v % 3 == 0)))), view(v % 3 == 0).sum(dtype="i8"), strict=True)
    with pytest.raises(OverflowError, match="int32"):
        wq.cumsum(make(np.full(3, 2**30, "i4")), dtype="i4")


@pytest.mark.parametrize("half", ["float16", "bfloat16"])
def test_floats_of_16_bits_are_added_as_float32(kind, half):
    make, back = kind
    # Integers of 8 bits are exact in both types, and their sums in neither.
    wide = np.random.default_rng(2).integers(-127, 128, (300, 404)).astype("f4")
    v = make(wide)
    if type(v).__module__ == "torch":
        v = v.half() if half == "float16" else v.bfloat16()
    elif half == "bfloat16" and type(v).__module__ == "cupy":
        pytest.skip("CuPy has no bfloat16")
    else:
        v = v.astype(half)
    for view in (lambda v: v, lambda v: v.T, lambda v: v[1:, ::2], lambda v: v.reshape(-1)[1:], lambda v: v[:0]):
        for axis in (None, 0):
            assert_array_equal(back(wq.sum(view(v), axis)), view(wide).sum(axis), strict=True)
            assert_array_equal(back(wq.cumsum(view(v), axis)), view(wide).cumsum(axis), strict=True)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_sum_refuses_a_tensor_that_requires_gradients(dtype):
    torch = pytest.importorskip("torch")
    with pytest.raises(ValueError, match="requires gradients"):
        wq.sum(torch.ones(2, dtype=getattr(torch, dtype), requires_grad=True))


@pytest.mark.gpu("torch", "cupy")
def test_libraries_mix_but_devices_do_not():
    (tensor, _), (array, _) = torch_on("cuda"), cupy_on("cuda")
    assert_allclose(wq.fixed_quad("u*v", 0, 1, {"u": tensor(V), "v": array(V)}).cpu().numpy(), V * V)
    with pytest.raises(ValueError, match="`u` is on cuda:0, and `v` is on the CPU"):
        wq.quad("u*v", 0, 1, {"u": tensor(V), "v": V})


@pytest.mark.gpu("torch")
def test_a_torch_stream_orders_the_work_and_nothing_is_copied():
    import torch

    v, stream = torch.zeros(1 << 26, device="cuda"), torch.cuda.Stream()
    for step in range(1, 4):
        torch.cuda.synchronize()
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(100_000_000)
            v.fill_(step)
            total = wq.sum(v)
            v.zero_()
            assert total.item() == step * len(v)
        assert torch.cuda.max_memory_allocated() - before < 1 << 20


@pytest.mark.gpu("cupy")
def test_a_reversed_cupy_array():
    import cupy

    assert_allclose(wq.fixed_quad("a", 0, 1, {"a": cupy.arange(1000.0)[::-1]}).get(), np.arange(1000)[::-1])


@pytest.mark.gpu("torch")
def test_too_many_strided_axes_are_refused():
    tensor, _ = torch_on("cuda")
    columns = {f"p{k}": tensor(V).T for k in range(120)}
    with pytest.raises(ValueError, match="make some contiguous"):
        wq.fixed_quad("+".join(columns), 0, 1, columns)


@pytest.mark.gpu("cupy")
def test_the_threads_context_is_left_as_it_was():
    from cupy.cuda import driver

    def contexts():
        before = driver.ctxGetCurrent()
        wq.fixed_quad("a*x", 0, 1, {"a": V}, device="cuda")
        return before, driver.ctxGetCurrent()

    with ThreadPoolExecutor(1) as fresh_thread:
        assert fresh_thread.submit(contexts).result() == (0, 0)


@pytest.mark.gpu("cupy")
def test_a_cupy_stream_orders_the_work():
    import cupy

    matrix = cupy.ones((4096, 4096))
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        for step in range(1, 4):
            assert float(wq.cumsum(step * matrix @ matrix)[-1]) == step * 4096.0**3
