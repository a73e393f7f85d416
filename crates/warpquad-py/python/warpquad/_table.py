"""Tabulated functions."""

import math
from typing import Any

import numpy as np

from ._fixed import fixed_quad
from ._knots import Knots
from ._tracing.arrays import trace_of
from ._tracing.piecewise import interpolated


class Table(Knots):
    """A function given by its ``values`` at rising ``knots``. It is NaN outside them, and never extrapolated.

    ``kind`` is ``"linear"``, or ``"cubic"`` for a not-a-knot spline, as SciPy's ``CubicSpline`` is. Call it in a traced
    function, or pass it in ``args`` to a formula that reads ``interp(name, x)``. Its knots become breakpoints.
    """

    def __call__(self, u: Any) -> Any:
        if type(u) is not list and (trace := trace_of(u)):
            return interpolated(trace, self, u)
        if isinstance(u, float) and not math.isnan(value := self._at(u)):
            return np.float64(value)
        return fixed_quad("interp(table, u)", 0, 1, {"table": self, "u": u}, n=1)
