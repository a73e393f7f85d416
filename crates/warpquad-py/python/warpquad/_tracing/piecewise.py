"""Piecewise polynomials, spelled with tables."""

from typing import Any

import numpy as np

from .._knots import Knots, Pieces
from .recorder import Recorder
from .spellings import WHERE

# Pieces meet if they differ at a knot by this share of their terms at most, which is the rounding of a spline's fit.
MEETING = 1e-13


def interpolated(trace: Recorder, table: Any, u: Any) -> Any:
    return trace.step(f"interp({trace.word(table)}, {{0}})", (u,))


def horner(coefficients: Any, u: Any) -> Any:
    """The highest power comes first."""
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * u + coefficient
    return total


def within_knots(trace: Recorder, knots: Any, coefficients: Any, u: Any, is_closed_above: bool = False) -> Any:
    """It is NaN outside. `coefficients` are as in SciPy's ``PPoly``, and the `knots` rise strictly.

    A knot belongs to the piece above it, unless each piece `is_closed_above`.
    """
    if np.iscomplexobj(coefficients):
        return within_knots(trace, knots, coefficients.real, u) + 1j * within_knots(trace, knots, coefficients.imag, u)
    widths = np.diff(knots)
    ends, sizes = horner(coefficients, widths), horner(np.abs(coefficients), widths)
    if len(coefficients) <= 4 and np.all(
        np.abs(ends[:-1] - coefficients[-1, 1:]) <= MEETING * np.maximum(sizes[:-1], sizes[1:])
    ):
        cubics = np.pad(coefficients[::-1].T, ((0, 0), (0, 4 - len(coefficients))))
        return interpolated(trace, trace.table(Pieces, knots, cubics.ravel()), u)
    # A table holds only cubics that meet. Anything else looks up its coefficients by the number of the piece.
    numbers = np.arange(len(knots), dtype=float)
    place = interpolated(trace, trace.table(Knots, knots, numbers), u)
    piece = np.maximum(np.ceil(place) - 1, 0) if is_closed_above else np.floor(place)
    start, *own = (
        interpolated(trace, trace.table(Knots, numbers, np.append(row, row[-1])), piece)
        for row in (knots[:-1], *coefficients)
    )
    return horner(own, u - start)


def with_ends(trace: Recorder, knots: Any, inside: Any, u: Any, below: Any, above: Any) -> Any:
    """`None` leaves a side as it is."""
    for is_beyond, value in ((u > float(knots[-1]), above), (u < float(knots[0]), below)):
        inside = inside if value is None else trace.step(WHERE, (is_beyond, value, inside))
    return inside
