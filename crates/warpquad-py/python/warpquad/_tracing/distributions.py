"""What the distributions of ``scipy.stats`` give for a stand-in."""

import inspect
import math
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .errors import TraceError
from .recorder import Recipe, Recorder
from .spellings import FUNCTIONS, WHERE

# What a method of a distribution gives below its support, and above.
_BEYOND = {
    "pdf": (0.0, 0.0),
    "logpdf": (-math.inf, -math.inf),
    "cdf": (0.0, 1.0),
    "sf": (1.0, 0.0),
    "logcdf": (-math.inf, 0.0),
    "logsf": (0.0, -math.inf),
}
_INVERSES = ("ppf", "isf")
# How SciPy 1.11 gets each of these, where a distribution does not define it. They round where the source is near 1.
_DERIVED: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "sf": ("cdf", lambda cdf: 1 - cdf),
    "logcdf": ("cdf", np.log),
    "logsf": ("sf", np.log),
}
# SciPy has compiled code for these, or a coefficient that is exactly 1 only with its own lgamma. They take k, within the
# support, and then the shapes.
_DISCRETE = {
    ("bernoulli", "pmf"): "where({0} == 0, 1 - {1}, {1})",
    ("bernoulli", "cdf"): "1 - {1}",
    ("bernoulli", "sf"): "{1}",
    ("binom", "pmf"): "beta_pdf({2}, {0} + 1, {1} - {0} + 1)/({1} + 1)",
    ("binom", "logpmf"): "where({0}*({1} - {0}) == 0, 0, lgamma({1} + 1) - lgamma({0} + 1) - lgamma({1} - {0} + 1))"
    " + xlogy({0}, {2}) + xlog1py({1} - {0}, -{2})",
    ("binom", "cdf"): "betaincc({0} + 1, {1} - {0}, {2})",
    ("binom", "sf"): "betainc({0} + 1, {1} - {0}, {2})",
    ("nbinom", "pmf"): "beta_pdf({2}, {1}, {0} + 1)*{2}/({1} + {0})",
    ("nbinom", "logpmf"): "where({0} == 0, 0, lgamma({1} + {0}) - lgamma({0} + 1) - lgamma({1}))"
    " + {1}*log({2}) + xlog1py({0}, -{2})",
    ("nbinom", "cdf"): "betainc({1}, {0} + 1, {2})",
    ("nbinom", "sf"): "betaincc({1}, {0} + 1, {2})",
    ("poisson", "cdf"): "gammaincc({0} + 1, {1})",
    ("poisson", "sf"): "gammainc({0} + 1, {1})",
}


def recipes(stats: Any) -> Iterator[tuple[Any, Recipe]]:
    yield from ((getattr(stats.rv_continuous, name), _continuous(name)) for name in (*_BEYOND, *_INVERSES))
    yield from ((getattr(stats.rv_discrete, name), _discrete(name)) for name in ("pmf", "logpmf", "cdf", "sf"))
    yield stats.gaussian_kde.evaluate, _kernel_density
    # SciPy 1.16 went from the first of these to the second.
    definitions = sys.modules["scipy.stats._continuous_distns"]
    if hasattr(definitions, "_lazywhere"):
        yield definitions._lazywhere, _lazy_where
    elif hasattr(definitions, "xpx"):
        yield definitions.xpx.apply_where, _apply_where


def _apply_where(
    trace: Recorder,
    condition: Any,
    args: Any,
    first: Any,
    second: Any = None,
    /,
    fill_value: Any = None,
    xp: Any = None,
) -> Any:
    """How SciPy defines a distribution in two pieces."""
    args = [own if np.ndim(own) else np.asarray(own)[()] for own in (args if type(args) is tuple else (args,))]
    otherwise = second or (lambda *_: fill_value)
    if not np.ndim(condition):
        return trace.array((first if condition else otherwise)(*args))
    with np.errstate(all="ignore"):
        return trace.array(trace.step(WHERE, (condition, first(*args), otherwise(*args))))


def _lazy_where(trace: Recorder, cond: Any, arrays: Any, f: Any, fillvalue: Any = None, f2: Any = None) -> Any:
    return _apply_where(trace, cond, tuple(arrays), f, f2, fillvalue)


def _bound(dist: Any, first: str, defaults: dict[str, int], args: Any, named: Any) -> tuple[list[Any], bool]:
    """The variable, the shapes and then those that have `defaults`; and whether none of the last was given."""
    names = [first, *(dist.shapes or "").replace(",", " ").split(), *defaults]
    parameters = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names]
    given = dict(zip(names, args, strict=False)) | named
    values = inspect.Signature(parameters).bind(**(defaults | given)).args
    return [np.asarray(own) if type(own) in (list, tuple) else own for own in values], not defaults.keys() & given


def _is_stock(dist: Any) -> bool:
    stock: Any = getattr(sys.modules["scipy.stats"], str(dist.name), None)
    return type(dist) is type(stock) and (dist.a, dist.b) == (stock.a, stock.b)


def _continuous(method: str) -> Recipe:
    def recipe(trace: Recorder, dist: Any, *args: Any, **named: Any) -> Any:
        first = "q" if method in _INVERSES else "x"
        (x, *shapes, loc, scale), is_standard = _bound(dist, first, {"loc": 0, "scale": 1}, args, named)
        value = _standard(trace, dist, method, x if is_standard or method in _INVERSES else (x - loc) / scale, shapes)
        if is_standard:
            return value
        if method in _INVERSES:
            value = value * scale + loc
        elif method.endswith("pdf"):
            value = value / scale if method == "pdf" else value - np.log(scale)
        return value if type(scale) in (int, float) and scale > 0 else trace.step(WHERE, (scale > 0, value, math.nan))

    return recipe


def _standard(trace: Recorder, dist: Any, method: str, x: Any, shapes: list[Any]) -> Any:
    """Ours where formulas have it, and else the methods by which SciPy lets a distribution be defined."""
    stats = sys.modules["scipy.stats"]
    if _is_stock(dist) and (spelling := FUNCTIONS.get(f"{dist.name}_{method}")):
        if method in _DERIVED and getattr(type(dist), "_" + method) is getattr(stats.rv_continuous, "_" + method):
            trace.has_derived_tails = True
            if trace.rounds_tails:
                source, derive = _DERIVED[method]
                return derive(_standard(trace, dist, source, x, shapes))
        return trace.step(spelling, (x, *shapes))
    shapes = [own if np.ndim(own) else np.asarray(own)[()] for own in shapes]
    low, high = (0, 1) if method in _INVERSES else dist._get_support(*shapes)
    below, above = _BEYOND.get(method, (math.nan, math.nan))
    try:
        value = getattr(dist, "_" + method)(x, *shapes)
    except (IndexError, TypeError, ValueError) as error:
        if isinstance(error, TraceError) or not _is_stock(dist):
            raise
        trace.refuse(f"SciPy's code for `{dist.name}.{method}`")
    value = trace.step(WHERE, (x < low, below, trace.step(WHERE, (x > high, above, value))))
    return trace.step(WHERE, (dist._argcheck(*shapes), value, math.nan))


def _discrete(method: str) -> Recipe:
    def recipe(trace: Recorder, dist: Any, *args: Any, **named: Any) -> Any:
        (k, *shapes, loc), is_standard = _bound(dist, "k", {"loc": 0}, args, named)
        k, *shapes = (own if np.ndim(own) else np.asarray(own)[()] for own in (k if is_standard else k - loc, *shapes))
        low, high = dist._get_support(*shapes)
        whole = np.floor(k)
        if _is_stock(dist) and (ours := _DISCRETE.get((dist.name, method))):
            value = trace.step(ours, (whole, *shapes))
        else:
            value = getattr(dist, "_" + method)(whole, *shapes)
        below, above = _BEYOND[method.replace("pmf", "pdf")]
        is_above = (k > high) | (k != whole) if method.endswith("pmf") else k >= high
        value = trace.step(WHERE, (k < low, below, trace.step(WHERE, (is_above, above, value))))
        return trace.step(WHERE, (np.logical_and(dist._argcheck(*shapes), ~np.isnan(k)), value, math.nan))

    return recipe


def _kernel_density(trace: Recorder, kde: Any, points: Any) -> Any:
    if kde.d != 1:
        trace.refuse("a kernel density in several dimensions")
    width = math.sqrt(kde.covariance.item())
    distances = (np.atleast_1d(trace.array(points))[..., None] - kde.dataset[0]) / width
    return np.sum(kde.weights / width * trace.step(FUNCTIONS["norm_pdf"], (distances,)), axis=-1)
