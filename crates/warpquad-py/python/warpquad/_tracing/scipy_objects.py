"""What SciPy's distributions and interpolators give for a stand-in. They are read by their documented attributes."""

import inspect
import math
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .arrays import is_looped
from .piecewise import horner, with_ends, within_knots
from .recorder import Recorder
from .spellings import FUNCTIONS, WHERE

# It takes the trace, and then the arguments of the function that it stands for.
Recipe = Callable[..., Any]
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


def recipes() -> Iterator[tuple[Any, Recipe]]:
    """Each function of the parts of SciPy that are in use, with its recipe."""
    if special := sys.modules.get("scipy.special"):
        yield from ((getattr(special, name), _spherical(name)) for name in ("spherical_jn", "spherical_yn"))
        yield special.logsumexp, _logsumexp
    if stats := sys.modules.get("scipy.stats"):
        yield from ((getattr(stats.rv_continuous, name), _distribution(name)) for name in (*_BEYOND, *_INVERSES))
        yield stats.gaussian_kde.evaluate, _kernel_density
    if interpolate := sys.modules.get("scipy.interpolate"):
        yield interpolate.PPoly.__call__, _polynomials
        yield interpolate.BSpline.__call__, _b_spline
        yield interpolate.UnivariateSpline.__call__, _univariate
        yield interpolate.splev, _splev
        yield interpolate.interp1d.__call__, _interp1d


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


def _distribution(method: str) -> Recipe:
    def recipe(trace: Recorder, dist: Any, *args: Any, **named: Any) -> Any:
        names = ["q" if method in _INVERSES else "x", *(dist.shapes or "").replace(",", " ").split()]
        kind, defaults = inspect.Parameter.POSITIONAL_OR_KEYWORD, {"loc": 0, "scale": 1}
        parameters = [inspect.Parameter(name, kind) for name in (*names, *defaults)]
        given = dict(zip((*names, *defaults), args, strict=False))
        x, *shapes, loc, scale = inspect.Signature(parameters).bind(**(defaults | given | named)).args
        is_standard = not {"loc", "scale"} & {*given, *named}
        x, loc, scale, *shapes = (
            np.asarray(own) if type(own) in (list, tuple) else own for own in (x, loc, scale, *shapes)
        )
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
    stock = getattr(stats, str(dist.name), None)
    is_stock = type(dist) is type(stock) and (dist.a, dist.b) == (stock.a, stock.b)  # type: ignore[union-attr]
    if is_stock and (spelling := FUNCTIONS.get(f"{dist.name}_{method}")):
        if method in _DERIVED and getattr(type(dist), "_" + method) is getattr(stats.rv_continuous, "_" + method):
            trace.has_derived_tails = True
            if trace.rounds_tails:
                source, derive = _DERIVED[method]
                return derive(_standard(trace, dist, source, x, shapes))
        return trace.step(spelling, (x, *shapes))
    shapes = [own if np.ndim(own) else np.asarray(own)[()] for own in shapes]
    low, high = (0, 1) if method in _INVERSES else dist._get_support(*shapes)
    below, above = _BEYOND.get(method, (math.nan, math.nan))
    value = getattr(dist, "_" + method)(x, *shapes)
    value = trace.step(WHERE, (x < low, below, trace.step(WHERE, (x > high, above, value))))
    return trace.step(WHERE, (dist._argcheck(*shapes), value, math.nan))


def _kernel_density(trace: Recorder, kde: Any, points: Any) -> Any:
    if kde.d != 1:
        trace.refuse("a kernel density in several dimensions")
    width = math.sqrt(kde.covariance.item())
    distances = (np.atleast_1d(trace.array(points))[..., None] - kde.dataset[0]) / width
    return np.sum(kde.weights / width * trace.step(FUNCTIONS["norm_pdf"], (distances,)), axis=-1)


def _raise_outside(trace: Recorder, knots: Any, x: Any) -> None:
    """Where SciPy raises an error a formula is NaN, unless the function catches the error."""
    if trace.is_in_try():
        is_outside = np.any((x < float(knots[0])) | (x > float(knots[-1])))
        trace.raise_as_python(((ValueError, "{0} != 0"),), (is_outside,))


def _polynomials(trace: Recorder, own: Any, x: Any, nu: int = 0, extrapolate: Any = None) -> Any:
    interpolate = sys.modules["scipy.interpolate"]
    extrapolate = own.extrapolate if extrapolate is None else extrapolate
    own = interpolate.PPoly.from_bernstein_basis(own) if isinstance(own, interpolate.BPoly) else own
    return _pieces(trace, own.derivative(nu) if nu else own, x, extrapolate if extrapolate else (None, None))


def _pieces(trace: Recorder, own: Any, x: Any, beyond: Any) -> Any:
    """`own` is a ``PPoly``. `beyond` is true to carry the end pieces on, or "periodic", or the values below and above."""
    if own.c.ndim != 2 or own.x[0] > own.x[-1]:
        trace.refuse("an interpolator with several values at each point, or with falling knots")
    low, high = own.x[[0, -1]]
    is_kept = np.diff(own.x) > 0
    knots, coefficients = np.append(own.x[:-1][is_kept], high), own.c[:, is_kept]
    x = np.asarray(x) if type(x) in (list, tuple) else x
    if isinstance(beyond, str):
        x, beyond = (x - float(low)) % float(high - low) + float(low), (None, None)
    elif type(beyond) is not tuple:
        beyond = [horner(coefficients[:, end].tolist(), x - float(knots[:-1][end])) for end in (0, -1)]
    return with_ends(trace, knots, within_knots(trace, knots, coefficients, x), x, *beyond)


def _spline(trace: Recorder, tck: Any, x: Any, nu: int, beyond: Any) -> Any:
    (t, c, k), interpolate = tck, sys.modules["scipy.interpolate"]
    if np.ndim(c) != 1:
        trace.refuse("an interpolator with several values at each point")
    # Taylor's coefficients at each knot.
    spline, knots = interpolate.BSpline(t, c, k), np.unique(t[k : len(t) - k])
    coefficients = [spline(knots[:-1], order) / math.factorial(order - nu) for order in range(max(k, nu), nu - 1, -1)]
    own = interpolate.PPoly(np.array(coefficients), knots)
    if beyond == "raise":
        _raise_outside(trace, knots, x)
        beyond = (None, None)
    return _pieces(trace, own, x, tuple(own(knots[[0, -1]]).tolist()) if beyond == "ends" else beyond)


def _b_spline(trace: Recorder, own: Any, x: Any, nu: int = 0, extrapolate: Any = None) -> Any:
    return _spline(trace, own.tck, x, nu, (own.extrapolate if extrapolate is None else extrapolate) or (None, None))


# What FITPACK's `ext` means, by its number and by its name.
_EXTENSIONS = {"extrapolate": True, "zeros": (0.0, 0.0), "raise": "raise", "const": "ends"}
_EXT: dict[object, Any] = {**_EXTENSIONS, **dict(enumerate(_EXTENSIONS.values()))}  # type: ignore[dict-item]


def _splev(trace: Recorder, x: Any, tck: Any, der: int = 0, ext: int = 0) -> Any:
    if hasattr(tck, "tck"):
        return _spline(trace, tck.tck, x, der, _EXT[ext] if ext else True)
    return _spline(trace, tck, x, der, _EXT[ext])


def _univariate(trace: Recorder, own: Any, x: Any, nu: int = 0, ext: Any = None) -> Any:
    knots, c = own.get_knots(), own.get_coeffs()
    k = len(c) - len(knots) + 1
    return _spline(trace, (np.pad(knots, k, "edge"), c, k), x, nu, _EXT[own.ext if ext is None else ext])


def _interp1d(trace: Recorder, own: Any, x: Any) -> Any:
    """It does not tell its kind, so that is the first which has its values between the knots."""
    interpolate = sys.modules["scipy.interpolate"]
    if not isinstance(own, interpolate.interp1d) or own.y.ndim != 1:
        trace.refuse(f"this {type(own).__name__}, which is not one piecewise polynomial")
    knots, is_extrapolated = own.x.astype(float), isinstance(own.fill_value, str)
    fills = own.fill_value if type(own.fill_value) is tuple else (own.fill_value,) * 2
    beyond: Any = True if is_extrapolated else (None, None) if own.bounds_error else tuple(map(float, fills))
    if own.bounds_error and not is_extrapolated:
        _raise_outside(trace, knots, x)
    quarters = knots[:-1, None] + np.diff(knots)[:, None] * [0.2, 0.8]
    values = own(quarters)
    if np.isin(values, own.y).all():
        if is_extrapolated:
            beyond = tuple(own([2 * knots[0] - knots[-1], 2 * knots[-1] - knots[0]]).tolist())
        halves = np.append(np.column_stack([knots[:-1], knots[:-1] / 2 + knots[1:] / 2]), knots[-1])
        steps = values.reshape(1, -1)
        inside = within_knots(trace, halves, steps, x, np.array_equal(own(halves[1:-1]), steps[0, :-1]))
        for end in (0, -1):
            inside = trace.step(WHERE, (x == float(knots[end]), float(own.y[end]), inside))
        return with_ends(trace, knots, inside, x, *beyond)
    for k in range(1, min(len(knots), 6)):
        spline = interpolate.make_interp_spline(knots, own.y, k)
        if np.allclose(spline(quarters), values, rtol=1e-13, atol=1e-14 * np.abs(own.y).max()):
            return _spline(trace, spline.tck, x, 0, beyond)
    trace.refuse("an interp1d of this kind")
