"""Integrals over batches of parameters."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core, _devices, _result, _weights
from ._arrays import labelled, lazy
from ._arrays.libraries import packages_of
from ._arrays.resident import Ready, resident
from ._arrays.space import Options, Space
from ._checks import CONSTANTS, count, refuse_constants
from ._integrand import Bound, Function, bind, inside
from ._outputs import Outputs, outputs_of, with_real_operands
from ._result import Result
from ._sampler import Sampler
from ._tracing.arrays import Array
from ._tracing.check import is_checking
from ._tracing.errors import Enclosed
from ._tracing.inner import inner_quad
from ._tracing.tracer import Tracer

# rtol, atol and the most evaluations.
Wanted = tuple[float, float, int]
MOST_EVALUATIONS = 1_000_000
# What an integral gets that a function makes while its trace is checked.
IN_A_CHECK = (1e-10, 0.0, 20_000)
RESERVED = frozenset({"x", *CONSTANTS})
LIMITS = {"_lower": "a (the lower limit)", "_upper": "b (the upper limit)"}


class Problem(NamedTuple):
    """An integral without the values of its parameters. It pickles."""

    integrand: str | Sampler
    lower: str
    upper: str
    points: tuple[str, ...]
    labels: dict[str, str]
    outputs: Outputs
    is_log: bool
    is_principal: bool = False
    weight: str | None = None
    # The upper limits along the last axis are the points of a running integral.
    is_running: bool = False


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
    rtol: float = 1e-8,
    atol: float = 0.0,
    log: bool = False,
    principal: bool = False,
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
        bound, is_checked = bind(func, args, (a, b, *cuts)), is_checking.get()
        if not (cuts or full_output or is_checked) and weight is device is threads is None and type(bound[0]) is str:
            compiled = _adaptive((bound[0], "_lower", "_upper", (), None, log, principal))
            if one := compiled.run_one(a, b, bound[1], wanted):
                if one[3] >= _result.FIRST_FAILURE:
                    _result.warn_of_failures(one[3])
                return Result(functools.partial(_result.part_of_one, one))
            if not progress and (ready := ready_rows(a, b, bound[1])):
                (library, gpu, card, rows), outputs = ready, outputs_of(bound[0])
                records = library.empty((*rows[1], *outputs.axes, _result.WORDS), "float64", gpu)
                if failures := compiled.run(card, rows, wanted, library.lend(records)):
                    _result.warn_of_records(library.to_host(records), outputs)
                return Result(functools.partial(_result.part_of_records, records, outputs, failures > 0))
        problem, operands = pose(bound, a, b, cuts, log, principal or weight == "cauchy")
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
    if log or principal:
        trace.refuse("an integral in log space, or a principal value, inside an integrand")
    result = inner_quad(trace, inside(trace, func, args), (a, b), weight, wvar)
    return _result.FullResult(result, []) if full_output else result


def _weighted(problem: Problem, operands: dict[str, Any], weight: str, wvar: Any) -> Problem:
    if type(problem.integrand) is Sampler:
        raise ValueError("an opaque function takes no `weight`; write it into the function")
    text, values = _weights.spelled(weight, wvar, problem.lower, problem.upper)
    _refuse_tracers(values)
    operands |= values
    return problem._replace(weight=text, labels=problem.labels | dict.fromkeys(values, "wvar"))


def _refuse_tracers(operands: dict[str, Any]) -> None:
    for value in operands.values():
        if type(value) is Tracer or type(value) is Array:
            raise Enclosed(value.trace)


def break_points(points: Iterable[Any]) -> tuple[Any, ...]:
    return (points,) if isinstance(points, str | float | int) else tuple(points)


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
        return Result(lambda name: (part := getattr(flat, name)).reshape((*shapes[0], *part.shape[1:])))

    return _result.in_full(run) if full_output else run()


def ready_rows(a: Any, b: Any, parameters: dict[str, Any]) -> Ready | None:
    return resident({**parameters, "_lower": a, "_upper": b}) if RESERVED.isdisjoint(parameters) else None


def pose(
    bound: Bound, a: Any, b: Any, points: Sequence[Any], is_log: bool, is_principal: bool = False
) -> tuple[Problem, dict[str, Any]]:
    integrand, given, labels = bound
    operands = {**given}
    if "x" in operands:
        raise ValueError("`x` is the variable of integration, so `args` cannot give it a value")
    refuse_constants(operands)
    if isinstance(integrand, Sampler):
        if is_log:
            raise ValueError("an opaque function cannot be integrated in log space")
        if is_principal:
            raise ValueError(
                "a principal value needs a formula in which to find the poles, and an opaque function has none"
            )
    else:
        integrand = with_real_operands(integrand, operands)
    lower, upper, cuts = a, b, []
    if not isinstance(a, str):
        lower, operands["_lower"] = "_lower", a
    if not isinstance(b, str):
        upper, operands["_upper"] = "_upper", b
    labels = labels | LIMITS if labels or points else LIMITS
    for at, point in enumerate(points):
        # A formula can have only so many parameters.
        point = repr(float(point)) if at >= 64 and isinstance(point, int | float) else point
        cuts.append(point if isinstance(point, str) else f"_point{at}")
        if not isinstance(point, str):
            operands[cuts[-1]], labels[cuts[-1]] = point, f"points[{at}]"
    _refuse_tracers(operands)
    for name, value in operands.items():
        if isinstance(value, (int, float)):
            operands[name] = float(value)
    outputs = Outputs() if isinstance(integrand, Sampler) else outputs_of(integrand)
    return Problem(integrand, lower, upper, tuple(cuts), labels, outputs, is_log, is_principal), operands


_adaptive = functools.lru_cache(maxsize=256)(_core.Quad)
_running = functools.lru_cache(maxsize=64)(_core.RunningQuad)


def space_of(problem: Problem, options: Options, operands: dict[str, Any]) -> Space:
    if isinstance(problem.integrand, Sampler):
        if _devices.gpu_named(options.device, None) not in (None, _devices.AUTO):
            raise ValueError("an opaque function runs on the CPU, so `device` cannot be a GPU")
        options = options._replace(device="cpu")
    return Space(operands, options, problem.labels)


def integrate(problem: Problem, wanted: Wanted, options: Options, operands: dict[str, Any]) -> Result:
    packages = packages_of(operands.values())
    if "xarray" in packages:
        result, label = labelled.unlabelled(operands, functools.partial(integrate, problem, wanted, options))
        return Result(lambda name: label(getattr(result, name)))
    if "dask" in packages:
        _records(problem, wanted, Options(), lazy.without_rows(operands))
        job = functools.partial(_block_of_records, problem, wanted, options._replace(progress=False))
        records = lazy.elementwise(job, operands, problem.labels, _result.RECORD, problem.outputs.parts)
        return Result(functools.partial(_result.part_of_lazy_records, records, problem.outputs))
    space, records, has_failures = _records(problem, wanted, options, operands)
    return Result(functools.partial(_result.part_for_caller, space, records, problem.outputs, has_failures))


def _records(problem: Problem, wanted: Wanted, options: Options, operands: dict[str, Any]) -> tuple[Space, Any, bool]:
    """The space, the records where the work ran, and whether any is a failure."""
    integrand, lower, upper, points, _, outputs, is_log, is_principal, weight, is_running = problem
    space = space_of(problem, options, operands)
    rows = space.rows()
    out = space.empty((*rows[1], *outputs.axes, _result.WORDS))
    if isinstance(integrand, Sampler):
        sampled = _core.Sampled(integrand.parameters, lower, upper, points)

        def sample(blocks: list[_core.HostArray]) -> bytes:
            return integrand(space.arrays, *(np.asarray(block).view(np.float64) for block in blocks)).tobytes()

        failures = space.run(lambda device: sampled.run(device, rows, wanted, out, sample))
    else:
        compiled = (_running if is_running else _adaptive)(
            (integrand, lower, upper, points, weight, is_log, is_principal)
        )
        failures = space.run(lambda device: compiled.run(device, rows, wanted, space.lend(out)))
    records = space.filled(out)
    if failures:
        _result.warn_of_records(space.on_gpu.to_host(records) if space.on_gpu else records, outputs)
    return space, records, failures > 0


def on_worker(problem: Problem, options: Options) -> Options:
    return lazy.on_worker(options, wants_gpu=not isinstance(problem.integrand, Sampler))


def _block_of_records(problem: Problem, wanted: Wanted, options: Options, operands: dict[str, Any]) -> Any:
    space, records, _ = _records(problem, wanted, on_worker(problem, options), operands)
    return (space.on_gpu.to_host(records) if space.on_gpu else records).view(_result.RECORD)[..., 0]
