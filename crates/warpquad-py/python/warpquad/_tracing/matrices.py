"""``np.linalg`` for small matrices, in closed forms. Pivoting would put a branch where the result is smooth."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .errors import ConsumesArrays
from .recorder import Recorder
from .spellings import NUMPY

# The determinant of n rows takes 2**n minors.
MOST_ROWS = 6


def _square(trace: Recorder, matrix: Any, most: int = MOST_ROWS) -> list[list[Any]]:
    shape = (items := trace.objects(matrix)).shape
    if len(shape) != 2 or not 0 < shape[0] == shape[1] <= most:
        # A captured matrix may so far have been taken for rows.
        trace.refuse(f"linear algebra on anything but one square matrix of up to {most} rows", kind=ConsumesArrays)
    # Minors may cancel. Even those of plain numbers go into the formula, where their rounding counts in the error.
    return [[trace.step(NUMPY["positive"], (item,)) for item in row] for row in items]


def _expanded(rows: list[list[Any]]) -> Any:
    """The determinant, by Laplace's expansion."""

    @functools.cache
    def minor(columns: tuple[int, ...]) -> Any:
        if not columns:
            return 1.0
        row, total = rows[-len(columns)], 0.0
        for at, column in enumerate(columns):
            term = row[column] * minor(columns[:at] + columns[at + 1 :])
            total = total - term if at % 2 else total + term
        return total

    return minor(tuple(range(len(rows))))


def _adjugate(rows: list[list[Any]]) -> Any:
    adjugate = np.empty((len(rows), len(rows)), object)
    for i, j in np.ndindex(adjugate.shape):
        minor = _expanded([row[:i] + row[i + 1 :] for row in rows[:j] + rows[j + 1 :]])
        adjugate[i, j] = -minor if (i + j) % 2 else minor
    return adjugate


def _inv(trace: Recorder, a: Any) -> Any:
    rows = _square(trace, a)
    return trace.array(_adjugate(rows)) / _expanded(rows)


def _solve(trace: Recorder, a: Any, b: Any) -> Any:
    rows = _square(trace, a)
    return trace.array(_adjugate(rows) @ trace.objects(b)) / _expanded(rows)


def _eigvalsh(trace: Recorder, a: Any, UPLO: str = "L") -> Any:
    rows = _square(trace, a, 2)
    if len(rows) == 1:
        return trace.array([np.real(rows[0][0])])
    first, last, corner = np.real(rows[0][0]), np.real(rows[1][1]), rows[1][0] if UPLO.upper() == "L" else rows[0][1]
    mean, radius = (first + last) / 2, np.hypot((first - last) / 2, abs(corner))
    return trace.array([mean - radius, mean + radius])


FUNCTIONS: dict[object, Callable[..., Any]] = {
    np.linalg.det: lambda trace, a: _expanded(_square(trace, a)),
    np.linalg.inv: _inv,
    np.linalg.solve: _solve,
    np.linalg.eigvalsh: _eigvalsh,
}
