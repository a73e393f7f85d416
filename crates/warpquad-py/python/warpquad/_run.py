"""Hands a problem's rows to the library in the cheapest way that they allow.

That is as one row of floats, as arrays that are ready, or else by the general broadcast.
"""

import functools
from types import MethodType
from typing import Any

from . import _autodiff, _broadcast, _result
from ._arrays import labelled, lazy
from ._arrays.libraries import packages_of
from ._arrays.ready import ready
from ._arrays.space import NO_OPTIONS, Options
from ._outputs import Outputs
from ._problem import Problem, Wanted, on_worker
from ._result import Result


def to_tolerance(problem: Problem, wanted: Wanted, options: Options, operands: dict[str, Any]) -> Result:
    if options is NO_OPTIONS and (compiled := problem.plain_quad):
        if one := compiled.run_one(operands, wanted):
            if one[3] >= _result.FIRST_FAILURE:
                _result.warn_of_failures(one[3])
            return Result(MethodType(_result.part_of_one, one))
        if found := ready(operands):
            (library, gpu, device, rows), outputs = found, problem.outputs
            records = library.empty((*rows[1], *outputs.axes, _result.WORDS), "float64", gpu)
            if failures := compiled.run(device, rows, wanted, library.lend(records)):
                _result.warn_of_records(library.to_host(records), outputs)
            return Result(functools.partial(_result.part_of_records, records, outputs, failures > 0, 0))
    return _general_to_tolerance(problem, wanted, options, operands)


def by_rule(problem: Problem, nodes: int, options: Options, operands: dict[str, Any]) -> Any:
    if options is NO_OPTIONS and type(problem.integrand) is str and (found := ready(operands)):
        (library, gpu, device, rows), outputs = found, problem.outputs
        _broadcast.refuse_infinite_limits(rows[0])
        parts = library.empty((*rows[1], *(axes := outputs.axes)), "float64", gpu)
        problem.by_rule(nodes).run(device, rows, library.lend(parts))
        if gpu is None:
            _broadcast.warn_unless_finite(problem, rows, parts)
        return outputs.arranged(parts) if axes else parts
    return _general_by_rule(problem, nodes, options, operands)


def _general_to_tolerance(problem: Problem, wanted: Wanted, options: Options, operands: dict[str, Any]) -> Result:
    packages = packages_of(operands.values())
    if "xarray" in packages:
        result, label = labelled.unlabelled(operands, functools.partial(to_tolerance, problem, wanted, options))
        return result._mapped(label)
    outputs, names = problem.outputs, problem.gradient_labels
    if "dask" in packages:
        _broadcast.records(problem, wanted, Options(), lazy.without_rows(operands))
        job = functools.partial(_block_of_records, problem, wanted, options._replace(progress=False))
        records = lazy.elementwise(job, operands, problem.labels, _result.RECORD, outputs.width)
        return _result.with_gradient(functools.partial(_result.part_of_lazy_records, records, outputs), names)
    if package := _autodiff.tracing(packages, operands):
        return _autodiff.integrate(package, problem, wanted, options, operands)
    space, records, has_failures = _broadcast.records(problem, wanted, options, operands)
    return _result.with_gradient(
        functools.partial(_result.part_for_caller, space, records, outputs, has_failures), names
    )


def _block_of_records(problem: Problem, wanted: Wanted, options: Options, operands: dict[str, Any]) -> Any:
    space, records, _ = _broadcast.records(problem, wanted, on_worker(problem, options), operands)
    return (space.on_gpu.to_host(records) if space.on_gpu else records).view(_result.RECORD)[..., 0]


def _general_by_rule(problem: Problem, nodes: int, options: Options, operands: dict[str, Any]) -> Any:
    packages = packages_of(operands.values())
    if "xarray" in packages:
        values, label = labelled.unlabelled(operands, functools.partial(by_rule, problem, nodes, options))
        return label(values)
    if "dask" in packages:
        _broadcast.by_rule(problem, nodes, Options(), lazy.without_rows(operands))
        job = functools.partial(_block_of_parts, problem, nodes, options._replace(progress=False))
        return problem.outputs.arranged(lazy.elementwise(job, operands, problem.labels, float, problem.outputs.parts))
    if package := _autodiff.tracing(packages, operands):
        return _autodiff.integrate(package, problem, nodes, options, operands).estimate
    space, parts = _broadcast.by_rule(problem, nodes, options, operands)
    if space.on_gpu and problem.outputs.axes:
        return space.on_gpu.computed(_arranged, parts, problem.outputs)
    return space.returned(problem.outputs.arranged(parts))


def _block_of_parts(problem: Problem, nodes: int, options: Options, operands: dict[str, Any]) -> Any:
    return _broadcast.by_rule(problem, nodes, on_worker(problem, options), operands)[1]


def _arranged(parts: Any, outputs: Outputs) -> Any:
    return outputs.arranged(parts)
