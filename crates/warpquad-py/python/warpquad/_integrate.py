"""Integrals over batches of parameters."""

import functools
from collections.abc import Iterable
from typing import Any

from . import _autodiff, _devices, _result, _run, _weights
from ._arrays import labelled, lazy
from ._arrays.libraries import packages_of
from ._arrays.space import Options
from ._checks import count
from ._gradient import by_name
from ._integrand import Function, bind, inside
from ._outputs import outputs_of
from ._problem import MOST_EVALUATIONS, RTOL, Problem, Wanted, adaptive, on_worker, pose, ready_rows, refuse_tracers
from ._result import Result
from ._sampler import Sampler
from ._tracing.check import is_checking
from ._tracing.errors import Enclosed
from ._tracing.inner import inner_quad
from ._tracing.tracer import Tracer

# What an integral gets that a function makes while its trace is checked.
IN_A_CHECK = (1e-10, 0.0, 20_000)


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
        Break points, each of the same kinds as a limit. Those in a formula are found without this.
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
    if type(max_evaluations) is not int or not 0 <= max_evaluations < 2**62:
        max_evaluations = count("max_evaluations", max_evaluations)
    wanted = (rtol if epsrel is None else epsrel, atol if epsabs is None else epsabs, max_evaluations)
    cuts = () if points is None else break_points(points)
    try:
        if type(a) is Tracer or type(b) is Tracer:
            raise Enclosed((a if type(a) is Tracer else b).trace)
        bound, names = by_name(gradient, func, args, (a, b, *cuts))
        is_checked = is_checking.get()
        if (
            not (cuts or names or full_output or is_checked)
            and weight is device is threads is None
            and type(bound[0]) is str
        ):
            compiled = adaptive((bound[0], "_lower", "_upper", (), None, log, principal, ()))
            if one := compiled.run_one(a, b, bound[1], wanted):
                if one[3] >= _result.FIRST_FAILURE:
                    _result.warn_of_failures(one[3])
                return Result(functools.partial(_result.part_of_one, one))
            if not progress and (ready := ready_rows(a, b, bound[1])):
                (library, gpu, card, rows), outputs = ready, outputs_of(bound[0])
                records = library.empty((*rows[1], *outputs.axes, _result.WORDS), "float64", gpu)
                if failures := compiled.run(card, rows, wanted, library.lend(records)):
                    _result.warn_of_records(library.to_host(records), outputs)
                return Result(functools.partial(_result.part_of_records, records, outputs, failures > 0, 0))
        problem, operands = pose(bound, a, b, cuts, log, principal or weight == "cauchy")
        problem = problem.with_gradient(names)
        if weight is not None:
            problem = _weighted(problem, operands, weight, wvar)
    except Enclosed as enclosed:
        trace = enclosed.trace
    else:
        wanted, options = (IN_A_CHECK, Options("cpu")) if is_checked else (wanted, Options(device, threads, progress))
        run = functools.partial(integrate, problem, wanted, options, operands)
        if full_output:
            return _result.in_full(run)
        return Result(functools.partial(getattr, _result.in_full(run))) if is_checked else run()
    if log or principal or gradient:
        trace.refuse("an integral in log space, a principal value or a gradient inside an integrand")
    result = inner_quad(trace, inside(trace, func, args), (a, b), weight, wvar)
    return _result.FullResult(result, []) if full_output else result


def _weighted(problem: Problem, operands: dict[str, Any], weight: str, wvar: Any) -> Problem:
    if type(problem.integrand) is Sampler:
        raise ValueError("an opaque function takes no `weight`; write it into the function")
    text, values = _weights.spelled(weight, wvar, problem.lower, problem.upper)
    refuse_tracers(values)
    operands |= values
    return problem._replace(weight=text, labels=problem.labels | dict.fromkeys(values, "wvar"))


def break_points(points: Iterable[Any]) -> tuple[Any, ...]:
    return (points,) if isinstance(points, str | float | int) else tuple(points)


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

    def run() -> Result:
        flat = integrate(problem, (epsrel, epsabs, MOST_EVALUATIONS), Options(device, threads, progress), operands)
        if not shapes or len(shapes[0]) < 2:
            return flat
        return flat._mapped(lambda part: part.reshape((*shapes[0], *part.shape[1:])))

    return _result.in_full(run) if full_output else run()


def integrate(problem: Problem, wanted: Wanted, options: Options, operands: dict[str, Any]) -> Result:
    packages = packages_of(operands.values())
    if "xarray" in packages:
        result, label = labelled.unlabelled(operands, functools.partial(integrate, problem, wanted, options))
        return result._mapped(label)
    outputs, names = problem.outputs, problem.gradient_labels
    if "dask" in packages:
        _run.records(problem, wanted, Options(), lazy.without_rows(operands))
        job = functools.partial(_block_of_records, problem, wanted, options._replace(progress=False))
        records = lazy.elementwise(job, operands, problem.labels, _result.RECORD, outputs.width)
        return _result.with_gradient(functools.partial(_result.part_of_lazy_records, records, outputs), names)
    if package := _autodiff.tracing(packages, operands):
        return _autodiff.integrate(package, problem, wanted, options, operands)
    space, records, has_failures = _run.records(problem, wanted, options, operands)
    return _result.with_gradient(
        functools.partial(_result.part_for_caller, space, records, outputs, has_failures), names
    )


def _block_of_records(problem: Problem, wanted: Wanted, options: Options, operands: dict[str, Any]) -> Any:
    space, records, _ = _run.records(problem, wanted, on_worker(problem, options), operands)
    return (space.on_gpu.to_host(records) if space.on_gpu else records).view(_result.RECORD)[..., 0]
