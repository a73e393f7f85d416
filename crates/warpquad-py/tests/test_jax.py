"""Integrals as operations of JAX."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import warpquad as wq

jax = pytest.importorskip("jax")
check_grads, jnp = pytest.importorskip("jax.test_util").check_grads, jax.numpy


@pytest.fixture
def inputs(device):
    with jax.enable_x64(True), jax.default_device(jax.devices(device)[0]):
        yield jnp.array([0.5, 1.0, 2.0]), jnp.array([[1.0], [3.0]])


def decay(k, b):
    return wq.quad("exp(-k*x)", 0, b, {"k": k}).value


def by_rule(k, b):
    return wq.fixed_quad("exp(-k*x)", 0, b, {"k": k}, 20)


def captured(k, b):
    return wq.quad(lambda x: jnp.where(x < b, jnp.exp(-k * x), 0), 0, np.inf).value


def passed(k, b):
    return wq.quad(lambda x, k: jnp.exp(-k * x), 0, b, (k,)).value


def exact(k, b):
    return -jnp.expm1(-k * b) / k


def scanned(f):
    return lambda k, b: jax.lax.scan(lambda total, k: (total + f(k, b).sum(), None), jnp.zeros((), k.dtype), k)[0]


TRANSFORMS = [
    jax.jit,
    lambda f: jax.vmap(jax.vmap(f, (0, None)), (None, 1)),
    lambda f: jax.grad(lambda k, b: f(k, b).sum(), (0, 1)),
    lambda f: jax.jit(jax.vmap(jax.grad(lambda k, b: f(k, b).sum(), (0, 1)), (0, None))),
    lambda f: jax.jacfwd(f, (0, 1)),
    lambda f: jax.jit(jax.grad(scanned(f), (0, 1))),
]


def close(found, expected, rtol=1e-8):
    for own, other in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert own.dtype == other.dtype and own.devices() == other.devices()
        assert_allclose(own, other, rtol=rtol, atol=rtol * 1e-3)


@pytest.mark.parametrize("function", [decay, by_rule, captured, passed])
def test_transforms(function, inputs):
    for transform in TRANSFORMS:
        close(transform(function)(*inputs), transform(exact)(*inputs))


def test_transforms_without_f64(inputs):
    with jax.enable_x64(False):
        short = [jnp.asarray(np.asarray(own, np.float32)) for own in inputs]
        for transform in TRANSFORMS:
            close(transform(passed)(*short), transform(exact)(*short), 1e-5)
        powers = np.float32([-200, -80, 0.1, 80, 200, np.nan])
        found = jax.jit(lambda p: wq.quad("-exp(p)", 0, 1, {"p": p}).value)(powers)
        assert_allclose(found, [0, *-np.exp(powers[1:4].astype(float)), -np.inf, np.nan], rtol=1e-7)


def test_check_grads(inputs):
    def function(k, b):
        return wq.quad("where(x < k, x, b), exp(1j*k*x)", 0, "2.5*b", {"k": k, "b": b}, rtol=1e-11).value

    for own in (function, jax.jit(function), by_rule):
        check_grads(own, inputs, order=1)


def test_a_table_and_a_running_integral(inputs):
    def function(k, b):
        return wq.cumulative_quad("interp(R, k*x)", b[:, 0], {"k": k, "R": wq.Table([0, 9], [0, 18])}, initial=0).value

    close(jax.jit(jax.jacrev(function, (0, 1)))(*inputs), jax.jacrev(lambda k, b: (k * b * b).T, (0, 1))(*inputs))


def test_second_derivatives_are_refused(inputs):
    def named(k, b):
        return wq.quad("exp(-k*x)", 0, b, {"k": k}, gradient=["k"]).gradient["k"].value

    close(jax.jit(named)(*inputs), jax.jacfwd(exact)(*inputs).sum(-1))
    for second in (jax.hessian(decay), jax.jacrev(jax.jit(jax.jacrev(decay))), jax.jacfwd(named)):
        with pytest.raises(NotImplementedError, match="first derivatives only"):
            second(*inputs)


def test_a_failure_is_nan_and_warns_unless_it_is_compiled(inputs):
    def function(k):
        result = wq.quad("abs(k)*x**-k", 0, 1, {"k": k})
        return jnp.nansum(result.value), result.code

    k = jnp.array([-1.0, 0.0, 1.0])
    with pytest.warns(wq.IntegrationWarning, match="1 of 3 derivatives by k"):
        eager = jax.grad(function, has_aux=True)(k)
    for slopes, codes in (eager, jax.jit(jax.grad(function, has_aux=True))(k)):
        assert_allclose(slopes, [-0.25, np.nan, np.nan])
        assert codes.tolist() == [0, 0, 3]


def test_mistakes_show_before_anything_runs(inputs):
    for function, error, message in (
        (lambda k, b: wq.quad("m*x", 0, k).value, wq.FormulaError, "`m` has no value"),
        (lambda k, b: wq.quad("x", k, b[:, 0]).value, ValueError, "does not broadcast"),
        (lambda k, b: wq.quad("x", k, b).status, TypeError, r"use `\.code`"),
        (lambda k, b: wq.sum(k), TypeError, "under jit"),
    ):
        with pytest.raises(error, match=message):
            jax.jit(function).lower(*inputs)


def test_the_gallery_recovers_a_moving_limit(inputs):
    import tube_voltage_jax as example

    assert_allclose(example.fitted(example.log_signal(jnp.log(jnp.array([2.0, 80.0])))), [2, 80], rtol=2e-3)
