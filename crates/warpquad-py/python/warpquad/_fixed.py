"""Integrals by a fixed rule."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _devices, _result
from ._arrays import labelled, lazy
from ._arrays.libraries import packages_of
from ._arrays.space import Options, Space
from ._checks import count
from ._integrand import Function, bind
from ._integrate import LIMITS, Problem, on_worker, pose, ready_rows, space_of
from ._outputs import outputs_of
from ._sampler import Sampler

# The most points that an opaque function gets at once from a fixed rule.
BLOCK = 1 << 16


def fixed_quad(
    func: Function,
    a: Any,
    b: Any,
    args: Any = (),
    n: int = 5,
    *,
    device: object = None,
    threads: int | None = None,
    progress: bool | _devices.Report = False,
) -> Any:
    """Integrates as :func:`quad` does, but by the ``n``-node Gauss-Legendre rule, and gives an array of values.

    The limits must be finite, and the error is not estimated. On the host, values that are not finite give a warning.
    """
    bound, nodes = bind(func, args, (a, b), np.ndarray), count("n", n)
    is_plain = device is None and threads is None and not progress
    if is_plain and type(bound[0]) is str and (ready := ready_rows(a, b, bound[1])):
        (library, gpu, card, rows), outputs = ready, outputs_of(bound[0])
        _refuse_infinite_limits(rows[0])
        parts = library.empty((*rows[1], *outputs.axes), "float64", gpu)
        _fixed(bound[0], "_lower", "_upper", nodes).run(card, rows, library.lend(parts))
        return outputs.arranged(parts)
    problem, operands = pose(bound, a, b, (), False)
    return _fixed_quad(problem, nodes, Options(device, threads, progress), operands)


def gauss_legendre(n: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The nodes, ascending, and the weights of the ``n``-node rule on [-1, 1], in linear time."""
    nodes, weights = _core.gauss_legendre(_devices.native(None, None), count("n", n))
    return np.asarray(nodes).view(np.float64), np.asarray(weights).view(np.float64)


@functools.lru_cache(maxsize=16)
def _fixed(integrand: str, lower: str, upper: str, nodes: int) -> _core.FixedQuad:
    return _core.FixedQuad(_devices.native(None, None), integrand, lower, upper, nodes)


def _fixed_quad(problem: Problem, nodes: int, options: Options, operands: dict[str, Any]) -> Any:
    packages = packages_of(operands.values())
    if "xarray" in packages:
        values, label = labelled.unlabelled(operands, functools.partial(_fixed_quad, problem, nodes, options))
        return label(values)
    if "dask" in packages:
        _parts(problem, nodes, Options(), lazy.without_rows(operands))
        job = functools.partial(_block_of_parts, problem, nodes, options._replace(progress=False))
        return problem.outputs.arranged(lazy.elementwise(job, operands, problem.labels, float, problem.outputs.parts))
    space, parts = _parts(problem, nodes, options, operands)
    if space.on_gpu and space.on_gpu.is_immutable:
        with space.on_gpu.in_f64():
            return problem.outputs.arranged(parts)
    return space.returned(problem.outputs.arranged(parts))


def _parts(problem: Problem, nodes: int, options: Options, operands: dict[str, Any]) -> tuple[Space, Any]:
    """The space, and the fixed rule's values where the work ran."""
    integrand, lower, upper, *_ = problem
    space = space_of(problem, options, operands)
    rows = space.rows()
    _refuse_infinite_limits(rows[0])
    out = space.empty((*rows[1], *problem.outputs.axes))
    if isinstance(integrand, Sampler):
        _sample_fixed(integrand, nodes, space.arrays, out)
    else:
        compiled = _fixed(integrand, lower, upper, nodes)
        space.run(lambda device: compiled.run(device, rows, space.lend(out)))
    if not space.on_gpu and (failures := out.size - np.count_nonzero(np.isfinite(out))):
        space.run(lambda device: _fixed("0", lower, upper, 1).check_limits(device, rows))
        _result.warn(f"{failures} of {out.size} integrals are not finite")
    return space, space.filled(out)


def _refuse_infinite_limits(operands: dict[str, Any]) -> None:
    for name, limit in LIMITS.items():
        if type(end := operands.get(name)) is float and math.isinf(end):
            raise ValueError(f"`{limit}` is infinite, and a fixed rule needs a finite range; use quad")


def _block_of_parts(problem: Problem, nodes: int, options: Options, operands: dict[str, Any]) -> Any:
    return _parts(problem, nodes, on_worker(problem, options), operands)[1]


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
