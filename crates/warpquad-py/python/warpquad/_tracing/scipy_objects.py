"""The functions and methods of SciPy that are not ufuncs, each with what it gives for a stand-in."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import distributions, interpolators
from .arrays import is_looped
from .recorder import Recipe, Recorder
from .spellings import FUNCTIONS


def recipes() -> Iterator[tuple[Any, Recipe]]:
    """Each function of the parts of SciPy that are in use, with its recipe."""
    if special := sys.modules.get("scipy.special"):
        yield from ((getattr(special, name), _spherical(name)) for name in ("spherical_jn", "spherical_yn"))
        yield special.logsumexp, _logsumexp
    if stats := sys.modules.get("scipy.stats"):
        yield from distributions.recipes(stats)
    if interpolate := sys.modules.get("scipy.interpolate"):
        yield from interpolators.recipes(interpolate)
    if integrate := sys.modules.get("scipy.integrate"):
        yield integrate.OdeSolution.__call__, interpolators.ode_solution


def _spherical(name: str) -> Recipe:
    def recipe(trace: Recorder, n: Any, z: Any, derivative: bool = False) -> Any:
        own, following = (trace.step(FUNCTIONS[name], (order, z)) for order in (n, n + 1))
        return n / z * own - following if derivative else own

    return recipe


def _logsumexp(trace: Recorder, a: Any, axis: Any = None, b: Any = 1, keepdims: bool = False) -> Any:
    if is_looped(a):
        # The library's exponents do not overflow.
        return np.log(np.sum(b * np.exp(a), axis, keepdims=keepdims))
    top = np.max(terms := trace.array(a), axis, keepdims=True)
    total = np.log(np.sum(b * np.exp(terms - top), axis, keepdims=True)) + top
    return total if keepdims else total.squeeze(axis)[()]
