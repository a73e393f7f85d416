"""Pickles in format version 1, as release 0.1.0 wrote them. They are never written again."""

import cmath
import pickle
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

import warpquad as wq


def stored(name):
    return pickle.loads((Path(__file__).with_name("stored") / f"{name}-v1.pickle").read_bytes())


def test_a_compiled_formula(device):
    assert_allclose(wq.quad(stored("formula"), 0, np.inf, ([2, 4],), device=device).value, [0.5, 0.25])


def test_a_traced_function_with_a_number_an_array_and_two_tables(device):
    """It is 3 [1, 2] exp(-k t), plus a triangle of area 1 and one of area 1/2."""
    assert_allclose(wq.quad(stored("traced"), 0, np.inf, {"k": 2}, device=device).value, [3, 4.5])


def test_a_table(device):
    cubes = stored("table")
    assert isinstance(cubes, wq.Table)
    assert_allclose(wq.quad(cubes, 0, 4, device=device).value, 64)


def test_a_result_with_a_failure():
    result = stored("result")
    value, error = result
    assert_allclose([value, result.estimate], [[0.5, np.nan, 0.25]] * 2)
    assert result.status.tolist() == ["ok", "divergent", "ok"] and result.ok.tolist() == [True, False, True]
    assert 0 < error[0] < 1e-14 and result.evaluations.shape == (3,) and result.evaluations.min() > 32
    assert result.proved.tolist() == [False] * 3


def test_a_single_complex_result():
    result = stored("one_result")
    assert result.status == "ok" and abs(result.value - (cmath.exp(1j) - 1) / 1j) < 1e-14
