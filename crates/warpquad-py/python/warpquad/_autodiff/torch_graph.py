"""Integrals under ``torch.compile``, as the operation ``warpquad::integrate``, which does not wait for a GPU."""

import functools
import json
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.fx.experimental.symbolic_shapes import guard_scalar, has_static_value

from .._arrays.space import Options, Space
from .._checks import count
from .._integrand import Integrand, bind
from .._outputs import Outputs
from .._problem import MOST_EVALUATIONS, RTOL, pose
from . import in_torch
from .in_torch import Tensors
from .job import Job, job_of, result_of

# What the operation takes of each call: the arguments that may be given by position, and the defaults.
_COMMON = {"device": None, "threads": None}
_OF_QUAD = {"points": None, "rtol": RTOL, "atol": 0.0, "log": False, "principal": False}
_SIGNATURES: dict[str, tuple[tuple[str, ...], dict[str, Any]]] = {
    "quad": (("func", "a", "b", "args"), {"args": (), **_OF_QUAD, "max_evaluations": MOST_EVALUATIONS, **_COMMON}),
    "fixed_quad": (("func", "a", "b", "args", "n"), {"args": (), "n": 5, **_COMMON}),
}


def called(function: Callable[..., Any], args: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """All else runs outside the graph. A function must be traced at each call, since what it captures may change."""
    places, defaults = _SIGNATURES.get(function.__name__, ((), {}))
    given = {**defaults, **dict(zip(places, args, strict=False)), **named}
    is_known = 0 < len(args) <= len(places) and len(given) == len({*places, *defaults})
    if not (is_known and isinstance(given["func"], str | Integrand)):
        return _outside_graph(function, args, named)
    func, own = given.pop("func"), given.pop("args")
    own = own if isinstance(own, dict | tuple) else (own,)
    if isinstance(func, Integrand):
        own = {**func.captured, **(own if isinstance(own, dict) else dict(zip(func.parameters, own, strict=True)))}
    limits = (given.pop("a"), given.pop("b"), *(given.pop("points", None) or ()))
    keys, values = (tuple(own), (*own.values(), *limits)) if isinstance(own, dict) else (None, (*own, *limits))
    values = tuple(_tensor_unless_fixed(own) for own in values)
    tensors = [own for own in values if isinstance(own, torch.Tensor) and not own.is_complex()]
    if not 0 < len(tensors) == len([own for own in values if not isinstance(own, str | int | float)]):
        return _outside_graph(function, args, named)
    plain = tuple(None if isinstance(own, torch.Tensor) else own for own in values)
    needed = tuple(at for at, own in enumerate(tensors) if own.requires_grad and torch.is_grad_enabled())
    text = func.text if isinstance(func, Integrand) else func
    settings = tuple((name, guard_scalar(own) if isinstance(own, int | float) else own) for name, own in given.items())
    call, by, number, is_complex = _described(text, keys, plain, len(limits), settings, needed)
    estimates, records, counts = _operation(tensors, call, list(by))
    field = functools.partial(in_torch.field_of, records, counts)
    result = result_of(Outputs(number, is_complex), (), torch, estimates, field, torch.clone)
    return result.estimate if "n" in given else result


def _tensor_unless_fixed(value: Any) -> Any:
    """A number that has changed between calls is no longer a constant of the graph."""
    is_changing = isinstance(value, int | float) and not has_static_value(value)
    return torch.ones((), dtype=torch.float64) * value if is_changing else value


@torch.compiler.disable
def _outside_graph(function: Callable[..., Any], args: tuple[Any, ...], named: dict[str, Any]) -> Any:
    return function(*args, **named)


@torch.compiler.assume_constant_result
def _described(
    text: str, keys: Any, values: tuple[Any, ...], limits: int, settings: tuple[Any, ...], needed: tuple[int, ...]
) -> tuple[str, tuple[int, ...], int, bool]:
    """The call as JSON, in which a tensor is ``null``; those of the `needed` tensors that count; and the outputs."""
    args = values[:-limits] if keys is None else dict(zip(keys, values, strict=False))
    job = _job(call := json.dumps([text, args, values[-limits:], dict(settings)], default=str))
    job.check(by := job.used(needed))
    return call, by, job.problem.outputs.number, job.problem.outputs.is_complex


@functools.lru_cache(maxsize=256)
def _job(call: str) -> Job:
    text, args, limits, settings = json.loads(call)

    def value(own: object) -> object:
        return np.empty(0) if own is None else own

    named = {name: value(own) for name, own in args.items()} if isinstance(args, dict) else tuple(map(value, args))
    a, b, *points = map(value, limits)
    bound, options = bind(text, named, (a, b, *points)), Options(settings["device"], settings["threads"])
    problem, operands = pose(bound, a, b, points, settings.get("log", False), settings.get("principal", False))
    if "n" in settings:
        return job_of(problem, count("n", settings["n"]), options, operands)[0]
    wanted = (settings["rtol"], settings["atol"], count("max_evaluations", settings["max_evaluations"]))
    return job_of(problem, wanted, options, operands)[0]


@torch.library.custom_op("warpquad::integrate", mutates_args=(), tags=(torch.Tag.cudagraph_unsafe,))
def _operation(tensors: list[torch.Tensor], call: str, by: list[int]) -> Tensors:
    job = _job(call)
    space = Space(job.operands([own.detach() for own in tensors]), job.options, job.problem.labels)
    rows, fill = space.rows(), job.queued(by)
    shape = (*rows[1], job.posed(by).outputs.width, job.words)
    return in_torch.with_estimates(job, space.fill(shape, "float64", lambda device, out: fill(device, rows, out)))


@_operation.register_fake
def _(tensors: list[torch.Tensor], call: str, by: list[int]) -> Tensors:
    job, model = _job(call), max(tensors, key=lambda own: own.is_cuda)
    shape = (*torch.broadcast_shapes(*(own.shape for own in tensors)), job.posed(by).outputs.width, job.words)
    return in_torch.with_estimates(job, model.new_empty(shape, dtype=torch.float64))


@_operation.register_vmap
def _(_: object, axes: tuple[Any, ...], tensors: list[torch.Tensor], call: str, by: list[int]) -> Any:
    return _operation(in_torch.batched(axes[0], tensors), call, by), (0, 0, 0)


def _keep_for_operation(ctx: Any, inputs: tuple[Any, ...], output: Tensors) -> None:
    in_torch.keep(ctx, _job(inputs[1]), inputs[2], inputs[0], output)
    call = inputs[1]
    ctx.again = lambda by, tensors: _operation(list(tensors), call, list(by))


_operation.register_autograd(
    lambda context, gradient, *_: (in_torch.backward(context, gradient, context.needs_input_grad[0]), None, None),
    setup_context=_keep_for_operation,
)
