"""Integrals by a fixed rule."""

import functools
from typing import Any

from numpy import ndarray

from . import _autodiff, _devices, _run
from ._arrays import labelled, lazy
from ._arrays.libraries import packages_of
from ._arrays.space import Options
from ._checks import count
from ._integrand import Function, bind
from ._outputs import Outputs, outputs_of
from ._problem import Problem, fixed, on_worker, pose, ready_rows


@_autodiff.compilable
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
    PyTorch and JAX can differentiate the values.
    """
    bound, nodes = bind(func, args, (a, b), ndarray), count("n", n)
    is_plain = device is None and threads is None and not progress
    if is_plain and type(bound[0]) is str and (ready := ready_rows(a, b, bound[1])):
        (library, gpu, card, rows), outputs = ready, outputs_of(bound[0])
        _run.refuse_infinite_limits(rows[0])
        parts = library.empty((*rows[1], *outputs.axes), "float64", gpu)
        fixed((bound[0], "_lower", "_upper"), nodes).run(card, rows, library.lend(parts))
        return outputs.arranged(parts)
    problem, operands = pose(bound, a, b, (), False)
    return _fixed_quad(problem, nodes, Options(device, threads, progress), operands)


def _fixed_quad(problem: Problem, nodes: int, options: Options, operands: dict[str, Any]) -> Any:
    packages = packages_of(operands.values())
    if "xarray" in packages:
        values, label = labelled.unlabelled(operands, functools.partial(_fixed_quad, problem, nodes, options))
        return label(values)
    if "dask" in packages:
        _run.by_rule(problem, nodes, Options(), lazy.without_rows(operands))
        job = functools.partial(_block_of_parts, problem, nodes, options._replace(progress=False))
        return problem.outputs.arranged(lazy.elementwise(job, operands, problem.labels, float, problem.outputs.parts))
    if package := _autodiff.tracing(packages, operands):
        return _autodiff.integrate(package, problem, nodes, options, operands).estimate
    space, parts = _run.by_rule(problem, nodes, options, operands)
    if space.on_gpu and problem.outputs.axes:
        return space.on_gpu.computed(_arranged, parts, problem.outputs)
    return space.returned(problem.outputs.arranged(parts))


def _block_of_parts(problem: Problem, nodes: int, options: Options, operands: dict[str, Any]) -> Any:
    return _run.by_rule(problem, nodes, on_worker(problem, options), operands)[1]


def _arranged(parts: Any, outputs: Outputs) -> Any:
    return outputs.arranged(parts)
