"""A problem on arrays that are at hand: to a tolerance, or by a fixed rule."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _devices, _result
from ._arrays.space import Options, Space
from ._checks import count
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

        failures = space.run(lambda device: sampled.run(device, rows, wanted, out, sample))
    else:
        compiled = problem.to_tolerance()
        failures = space.run(lambda device: compiled.run(device, rows, wanted, space.lend(out)))
    space.filled(out)
    if failures:
        on_host = space.on_gpu.to_host(out) if space.on_gpu else out
        _result.warn_of_records(on_host, outputs, problem.gradient_labels)
    return space, out, failures > 0


def gauss_legendre(n: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The nodes, ascending, and the weights of the ``n``-node rule on [-1, 1], in linear time."""
    nodes, weights = _core.gauss_legendre(_devices.native(None, None), count("n", n))
    return np.asarray(nodes).view(np.float64), np.asarray(weights).view(np.float64)


def by_rule(problem: Problem, nodes: int, options: Options, operands: dict[str, Any]) -> tuple[Space, Any]:
    """The space, and the fixed rule's values where the work ran."""
    integrand, lower, upper, *_ = problem
    space = space_of(problem, options, operands)
    rows = space.rows()
    refuse_infinite_limits(rows[0])
    out = space.empty((*rows[1], *problem.outputs.axes))
    if isinstance(integrand, Sampler):
        _sample_fixed(integrand, nodes, space.arrays, out)
    else:
        compiled = problem.by_rule(nodes)
        space.run(lambda device: compiled.run(device, rows, space.lend(out)))
    if not space.on_gpu and (failures := out.size - np.count_nonzero(np.isfinite(out))):
        space.run(lambda device: fixed(("0", lower, upper), 1).check_limits(device, rows))
        noun = "integrals and derivatives" if problem.gradient else "integrals"
        _result.warn(f"{failures} of {out.size} {noun} are not finite")
    return space, space.filled(out)


def refuse_infinite_limits(operands: dict[str, Any]) -> None:
    for name, limit in LIMITS.items():
        if type(end := operands.get(name)) is float and math.isinf(end):
            raise ValueError(f"`{limit}` is infinite, and a fixed rule needs a finite range; use quad")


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
