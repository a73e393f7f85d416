"""A problem on any arrays that are at hand, which are converted and broadcast: to a tolerance, or by a fixed rule."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _devices, _result
from ._arrays.space import Options, Rows, Space
from ._legendre import gauss_legendre
from ._problem import LIMITS, Problem, Wanted, fixed, space_of
from ._sampler import Sampler

# The most points that an opaque function gets at once from a fixed rule.
BLOCK = 1 << 16


def records(problem: Problem, wanted: Wanted, options: Options, operands: dict[str, Any]) -> tuple[Space, Any, bool]:
    """The space, the records where the work ran, and whether any is a failure."""
    integrand, outputs, space = problem.integrand, problem.outputs, space_of(problem, options, operands)
    rows = space.rows()
    out = space.empty((*rows[1], *outputs.axes, _result.WORDS))
    if isinstance(integrand, Sampler):
        sampled = _core.Sampled(integrand.parameters, problem.lower, problem.upper, problem.points)

        def sample(blocks: list[_core.HostArray]) -> bytes:
            return integrand(space.arrays, *(np.asarray(block).view(np.float64) for block in blocks)).tobytes()

        failures = space.run(sampled.run, rows, wanted, out, sample)
    else:
        compiled = problem.to_tolerance()
        failures = space.run(compiled.run, rows, wanted, space.lend(out))
    space.filled(out)
    if failures:
        on_host = space.on_gpu.to_host(out) if space.on_gpu else out
        _result.warn_of_records(on_host, outputs, problem.gradient_labels)
    return space, out, failures > 0


def by_rule(problem: Problem, nodes: int, options: Options, operands: dict[str, Any]) -> tuple[Space, Any]:
    """The space, and the fixed rule's values where the work ran."""
    integrand, space = problem.integrand, space_of(problem, options, operands)
    rows = space.rows()
    refuse_infinite_limits(rows[0])
    out = space.empty((*rows[1], *problem.outputs.axes))
    if isinstance(integrand, Sampler):
        _sample_fixed(integrand, nodes, space.arrays, out)
    else:
        compiled = problem.by_rule(nodes)
        space.run(compiled.run, rows, space.lend(out))
    if not space.on_gpu:
        warn_unless_finite(problem, rows, out)
    return space, space.filled(out)


def warn_unless_finite(problem: Problem, rows: Rows, out: NDArray[np.float64]) -> None:
    """Raises instead if a limit is to blame."""
    if failures := _core.count_not_finite(out if out.ndim else out[None]):
        fixed(("0", problem.lower, problem.upper), 1).check_limits(_devices.native(None, None), rows)
        noun = "integrals and derivatives" if problem.gradient else "integrals"
        _result.warn(f"{failures} of {out.size} {noun} are not finite")


def refuse_infinite_limits(operands: dict[str, Any]) -> None:
    for name in LIMITS:
        if type(end := operands.get(name)) is float and math.isinf(end):
            raise ValueError(f"`{LIMITS[name]}` is infinite, and a fixed rule needs a finite range; use quad")


def _sample_fixed(sampler: Sampler, order: int, operands: dict[str, Any], out: NDArray[np.float64]) -> None:
    if not operands.keys() >= LIMITS.keys():
        raise TypeError("the limits of an opaque function must be numbers or arrays")
    (nodes, weights), flat = gauss_legendre(order), out.reshape(-1)
    columns = [np.broadcast_to(operands[name], out.shape).flat for name in (*LIMITS, *sampler.parameters)]
    step = max(1, BLOCK // order)
    for start in range(0, flat.size, step):
        lower, upper, *values = (column[start : start + step].astype(np.float64) for column in columns)
        half, middle = upper / 2 - lower / 2, upper / 2 + lower / 2
        samples = sampler(
            operands, (middle[:, None] + half[:, None] * nodes).ravel(), *(own.repeat(order) for own in values)
        )
        flat[start : start + step] = np.where(half == 0, 0, half * (samples.reshape(-1, order) * weights).sum(axis=1))
