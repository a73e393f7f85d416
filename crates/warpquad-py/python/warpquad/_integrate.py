"""Integrals over batches of parameters."""

import functools
from collections.abc import Iterable
from typing import Any

from . import _autodiff, _devices, _result, _run
from ._arrays.space import Options, options_of
from ._checks import count
from ._gradient import by_name
from ._integrand import Function, bind, inside
from ._problem import (
    MOST_EVALUATIONS,
    RTOL,
    breakpoints,
    pose,
    weighted,
)
from ._result import Result
from ._tracing.check import is_checking
from ._tracing.errors import Enclosed
from ._tracing.inner import inner_quad
from ._tracing.tracer import Tracer

# What an integral gets that a function makes while its trace is checked.
IN_A_CHECK = (1e-10, 0.0, 20_000), Options("cpu")


@_autodiff.compilable
def quad(
    func: Function,
    a: Any,
    b: Any,
    args: Any = (),
    full_output: bool | int = False,
    epsabs: float | None = None,
    epsrel: float | None = None,
    limit: int | None = None,
    points: Iterable[Any] | None = None,
    weight: str | None = None,
    wvar: Any = None,
    wopts: object = None,
    maxp1: int | None = None,
    limlst: int | None = None,
    complex_func: bool = False,
    *,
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
    """Integrates ``func`` over x from ``a`` to ``b``, once for each element of the broadcast limits and arguments.

    Parameters
    ----------
    func
        A formula such as ``"exp(-k*x)"``, or a function ``func(x, *args)``, which is traced into one. It may be
        complex, and may give several outputs, which share their samples and are each held to the tolerance.
    a, b
        Numbers or arrays, which may be infinite, or formulas of a formula's parameters.
    args
        A tuple for a function, or a dict by name. Arrays give a value for each integral.
    rtol, atol
        A result with the status ``ok`` is within ``max(atol, rtol * abs(true value))``.
    points
        Breakpoints, each of the same kinds as a limit. Those in a formula are found without this.
    log
        ``func`` is log f, and the result the logarithm of the integral of f, right where f would over- or underflow.
    principal
        Takes Cauchy's principal value at each simple pole. The poles are found from the formula.
    gradient
        The names of parameters, or of the function's own arguments. ``result.gradient[name]`` is then the derivative, as
        a ``Result`` with its own error and status. PyTorch and JAX can differentiate ``value`` without this.
    weight, wvar
        A factor of the integrand, as in SciPy: ``cos``, ``sin``, ``alg``, ``alg-loga``, ``alg-logb``, ``alg-log`` or
        ``cauchy``. It gives the same as writing it into ``func``. Each number in ``wvar`` may be an array.
    max_evaluations
        About how much work one integral may take before it gives up.
    progress
        ``True`` for a bar on standard error, or a function that is given the share that is done.
    full_output
        The result unpacks into the value, the error and a dict with ``neval``. After a failure a message follows, in
        place of the warning.
    epsrel, epsabs, limit, wopts, maxp1, limlst, complex_func
        SciPy's names. The first two stand for ``rtol`` and ``atol``, and the others are not needed.

    Returns
    -------
    Result
        With ``value``, ``error``, ``status`` and ``ok``. Failed integrals are NaN, and give one warning.
    """
    if max_evaluations is not MOST_EVALUATIONS:
        max_evaluations = count("max_evaluations", max_evaluations)
    wanted = (rtol if epsrel is None else epsrel, atol if epsabs is None else epsabs, max_evaluations)
    cuts = () if points is None else breakpoints(points)
    try:
        if type(a) is Tracer or type(b) is Tracer:
            raise Enclosed((a if type(a) is Tracer else b).trace)
        limits = (a, b, *cuts) if cuts else (a, b)
        bound, names = (bind(func, args, limits), ()) if gradient == () else by_name(gradient, func, args, limits)
        problem, operands = pose(bound, a, b, cuts, log, principal or weight == "cauchy")
        if names:
            problem = problem.with_gradient(names)
        if weight is not None:
            problem = weighted(problem, operands, weight, wvar)
    except Enclosed as enclosed:
        trace = enclosed.trace
    else:
        if is_checking.get():
            checked = _result.in_full(_run.to_tolerance, problem, *IN_A_CHECK, operands)
            return checked if full_output else Result(functools.partial(getattr, checked))
        options = options_of(device, threads, progress)
        if full_output:
            return _result.in_full(_run.to_tolerance, problem, wanted, options, operands)
        return _run.to_tolerance(problem, wanted, options, operands)
    if log or principal or gradient:
        trace.refuse("an integral in log space, a principal value or a gradient inside an integrand")
    result = inner_quad(trace, inside(trace, func, args), (a, b), weight, wvar)
    return _result.FullResult(result, []) if full_output else result


@_autodiff.compilable
def quad_vec(
    f: Function,
    a: Any,
    b: Any,
    epsabs: float = 0.0,
    epsrel: float = 1e-8,
    norm: str = "2",
    cache_size: float | None = None,
    limit: int | None = None,
    workers: object = None,
    points: Iterable[Any] | None = None,
    quadrature: str | None = None,
    full_output: bool = False,
    *,
    args: Any = (),
    device: object = None,
    threads: int | None = None,
    progress: bool | _devices.Report = False,
) -> Result:
    """Integrates a function that gives an array, with the arguments of SciPy's ``quad_vec``.

    Each element is held to the tolerance, and has its own error and status, so ``norm`` is not needed. Nor are
    ``cache_size``, ``limit``, ``workers`` and ``quadrature``. The function's axes come before any of the batch.
    """
    cuts, shapes = tuple(() if points is None else points), []  # type: ignore[var-annotated]
    problem, operands = pose(bind(f, args, (a, b, *cuts), shapes=shapes), a, b, cuts, False)
    wanted, options = (epsrel, epsabs, MOST_EVALUATIONS), options_of(device, threads, progress)

    def run() -> Result:
        flat = _run.to_tolerance(problem, wanted, options, operands)
        if not shapes or len(shapes[0]) < 2:
            return flat
        return flat._mapped(lambda part: part.reshape((*shapes[0], *part.shape[1:])))

    return _result.in_full(run) if full_output else run()
