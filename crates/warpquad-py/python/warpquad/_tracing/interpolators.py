"""What SciPy's interpolators give for a stand-in. They are read by their documented attributes."""

import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from .piecewise import horner, with_ends, within_knots
from .recorder import Recipe, Recorder
from .spellings import WHERE

# Of the polynomials that SciPy's solvers of differential equations take for a step. LSODA's go up to 12.
MOST_DEGREE = 12


def recipes(interpolate: Any) -> Iterator[tuple[Any, Recipe]]:
    yield interpolate.PPoly.__call__, _polynomials
    yield interpolate.BSpline.__call__, _b_spline
    yield interpolate.UnivariateSpline.__call__, _univariate
    yield interpolate.splev, _splev
    yield interpolate.interp1d.__call__, _interp1d
    yield interpolate.BivariateSpline.__call__, _bivariate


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


def _bivariate(trace: Recorder, own: Any, x: Any, y: Any, dx: int = 0, dy: int = 0, grid: bool = True) -> Any:
    """A sum of products of splines in one variable. FITPACK moves a point outside to the nearest edge."""
    if grid and (np.size(x) != 1 or np.size(y) != 1):
        trace.refuse("a spline in two variables on a grid of several points (give grid=False)")
    x, y = (np.ravel(u)[0] if grid and np.ndim(u) else u for u in (x, y))
    (tx, ty), (kx, ky) = own.get_knots(), own.degrees
    c = own.get_coeffs().reshape(len(tx) - kx - 1, -1)
    if _is_plain(trace, x) or (not _is_plain(trace, y) and c.shape[1] > c.shape[0]):
        c, x, tx, kx, dx, y, ty, ky, dy = c.T, y, ty, ky, dy, x, tx, kx, dx
    if _is_plain(trace, y):
        line = sys.modules["scipy.interpolate"].BSpline(ty, c.T, ky)(np.clip(y, ty[0], ty[-1]), dy)
        value = _spline(trace, (tx, line, kx), x, dx, "ends")
    else:
        value = sum(
            _spline(trace, (tx, line, kx), x, dx, "ends") * _spline(trace, (ty, basis, ky), y, dy, "ends")
            for line, basis in zip(c.T, np.eye(c.shape[1]), strict=True)
        )
    return trace.array(value).reshape(1, 1) if grid else trace.array(value)


def _is_plain(trace: Recorder, value: Any) -> bool:
    return not trace.is_traced(value) and not np.ndim(value)


def ode_solution(trace: Recorder, own: Any, t: Any) -> Any:
    """It does not tell its degree, so that is the least which has its values. Outside its steps it is NaN."""
    knots = np.sort(own.ts)
    widths = np.diff(knots)

    def at(shares: Any) -> Any:
        """By component, share and step."""
        return own((knots[:-1] + shares[:, None] * widths).ravel()).reshape(-1, len(shares), len(widths))

    trials = _chebyshev_points(2 * MOST_DEGREE)
    truths = at(trials)
    # The rounding of the values, and that of the times at which they are taken.
    sizes = np.abs(truths).max(axis=1) + np.ptp(truths, axis=1) * np.abs(knots[1:]) / widths
    for count in range(2, MOST_DEGREE + 2):
        shares = _chebyshev_points(count)
        fits = np.linalg.solve(np.vander(shares)[None], at(shares))
        if np.all(np.abs(np.vander(trials, count) @ fits - truths) <= 1e-14 * sizes[:, None]):
            scales = widths ** np.arange(count)[::-1, None]
            return trace.array([within_knots(trace, knots, fit / scales, t) for fit in fits])
    trace.refuse("a solution whose steps are not polynomials")


def _chebyshev_points(count: int) -> Any:
    """Between 0 and 1."""
    return (1 - np.cos(np.pi * (np.arange(count) + 0.5) / count)) / 2
