"""Running integrals."""

import dataclasses
import math
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _autodiff, _core, _devices, _run
from ._arrays.libraries import as_numpy, library_of, package_of
from ._arrays.space import Options
from ._checks import count
from ._gradient import by_name
from ._integrand import Function
from ._problem import MOST_EVALUATIONS, RTOL, breakpoints, pose
from ._result import Result


@_autodiff.compilable
def cumulative_quad(
    func: Function,
    x: Any,
    args: Any = (),
    *,
    initial: Any = None,
    points: Iterable[Any] = (),
    rtol: float = RTOL,
    atol: float = 0.0,
    log: bool = False,
    principal: bool = False,
    gradient: Iterable[str] = (),
    max_evaluations: int = MOST_EVALUATIONS,
    device: object = None,
    threads: int | None = None,
    progress: bool | _devices.Report = False,
) -> Result:
    """Integrates ``func`` from one start to each point along the last axis of ``x``, for about the cost of one integral.

    Parameters
    ----------
    x
        The points, in any order. Its other axes broadcast with ``args`` and ``initial``.
    initial
        Where the integrals start, which may be infinite. By default that is ``x[..., 0]``.

    The other arguments are those of :func:`quad`. With derivatives, each point costs a whole integral.

    Returns
    -------
    Result
        With the points along the last axis. Each has its own error and status, and a failure spoils only those beyond it.
    """
    x = x if package_of(x) in ("dask", "xarray") or library_of(x) else as_numpy("x", x)
    if not x.ndim or not x.shape[-1]:
        raise ValueError(f"`x` needs at least one point along its last axis, but has the shape {tuple(x.shape)}")
    ends = (-math.inf, math.inf)
    if type(x) is np.ndarray and x.size:
        if np.isnan(low := x.min()):
            raise ValueError(f"`x` is NaN at {np.argwhere(np.isnan(x))[0].tolist()}")
        start = initial if isinstance(initial, int | float) else low
        ends = (float(min(low, start)), float(max(x.max(), start)))
    cuts, start = breakpoints(points), x[..., 0] if initial is None else initial
    bound, names = by_name(gradient, func, args, (*ends, start, *cuts))
    problem, operands = pose(bound, start, x, cuts, log, principal)
    del operands["_upper"]
    if package_of(x) == "xarray":
        x, operands = _labelled_lines(x, operands)
    operands = {name: _along_line(own) for name, own in operands.items()}
    if package_of(getattr(x, "data", None) if package_of(x) == "xarray" else x) == "dask":
        x = x.chunk({x.dims[-1]: -1}) if package_of(x) == "xarray" else x.rechunk({x.ndim - 1: -1})
    labels = {**problem.labels, "_lower": "initial", "_upper": "x"}
    problem = dataclasses.replace(problem.with_gradient(names), is_running=True, labels=labels)
    wanted = (rtol, atol, count("max_evaluations", max_evaluations))
    return _run.to_tolerance(problem, wanted, Options(device, threads, progress), {"_upper": x, **operands})


def _labelled_lines(x: Any, operands: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """`x` with the axes of all the operands, and its own last one last."""
    axis = x.dims[-1]
    labelled = {
        name: own.drop_vars(axis, errors="ignore") for name, own in operands.items() if package_of(own) == "xarray"
    }
    if any(axis in own.dims for own in labelled.values()):
        raise ValueError(f"only `x` may vary along its last axis, {axis!r}")
    return sys.modules["xarray"].broadcast(x, *labelled.values())[0].transpose(..., axis), operands | labelled


def _along_line(value: Any) -> Any:
    """The same for every point."""
    if isinstance(value, float | _core.Table) or package_of(value) == "xarray":
        return value
    return (value if package_of(value) == "dask" or library_of(value) else as_numpy("args", value))[..., None]
