"""Integrals under PyTorch's derivatives and ``vmap``. `torch_graph` has the same rules for compiled code."""

import functools
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
import torch

from .._result import Result
from .job import NO_SECOND, Job, result_of

# The value's estimates, the records, and a copy of their last word as two int32, since vmap cannot view it so.
Tensors = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


def integrate(job: Job, arrays: list[Any]) -> Result:
    tensors = [torch.tensor(own) if type(own) is np.ndarray else torch.as_tensor(own) for own in arrays]
    by = job.used([at for at, own in enumerate(tensors) if own.requires_grad and torch.is_grad_enabled()])
    estimates, *records = _Integrals.apply(job, by, *tensors)
    field = functools.partial(field_of, *records)
    return result_of(
        job.problem.outputs,
        job.problem.gradient_labels,
        torch,
        estimates,
        field,
        lambda value: _Final.apply(value, *tensors),
    )


def field_of(records: torch.Tensor, counts: torch.Tensor, name: str) -> torch.Tensor:
    if name in ("estimate", "error"):
        return records[..., int(name == "error")]
    return (
        counts[..., 0]
        if name == "evaluations"
        else (counts[..., 1] >> 16 if name == "proved" else counts[..., 1]).short()
    )


class _Final(torch.autograd.Function):
    """A derivative, which depends on the operands in a way that is not known."""

    generate_vmap_rule = True

    @staticmethod
    def forward(value: torch.Tensor, *_: torch.Tensor) -> torch.Tensor:
        return value.clone()

    @staticmethod
    def setup_context(*_: object) -> None:
        pass

    @staticmethod
    def backward(*_: object) -> NoReturn:
        raise NotImplementedError(NO_SECOND)

    jvp = backward


def keep(context: Any, job: Job, by: Sequence[int], tensors: Sequence[torch.Tensor], output: Tensors) -> None:
    context.job, context.by = job, tuple(by)
    context.mark_non_differentiable(*output[1:])
    context.save_for_backward(output[1], *tensors)


def _slopes(context: Any, needed: Sequence[int]) -> dict[int, torch.Tensor]:
    """By the operands with these numbers. The first pass could not tell of those under vmap, or with a tangent."""
    job, by, (records, *tensors) = context.job, context.by, context.saved_tensors
    if not {*(needed := job.used(needed))} <= {*by}:
        by, records = needed, context.again(needed, tensors)[1]
    places = job.places(by)
    return {at: records[..., places[at], 0] for at in needed}


def backward(context: Any, gradient: torch.Tensor, are_needed: Sequence[bool]) -> list[torch.Tensor | None]:
    tensors, slopes = context.saved_tensors[1:], _slopes(context, [at for at, own in enumerate(are_needed) if own])

    def by(at: int) -> torch.Tensor:
        slope = _Final.apply(slopes[at], *tensors) if torch.is_grad_enabled() else slopes[at]
        # A failed row that the caller has left out must not spoil the others, as 0 times NaN would.
        slope = torch.where(slope.isnan() & (gradient == 0), 0, slope)
        return (gradient * slope).sum(-1).sum_to_size(tensors[at].shape).to(tensors[at])

    return [by(at) if at in slopes else None for at in range(len(tensors))]


def batched(axes: Sequence[int | None], tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """With the axis of vmap in front of all that broadcast."""
    rank = max(own.ndim + (axis is None) for axis, own in zip(axes, tensors, strict=True))
    return [
        own if axis is None else own.movedim(axis, 0)[(slice(None), *(None,) * (rank - own.ndim))]
        for axis, own in zip(axes, tensors, strict=True)
    ]


def with_estimates(job: Job, records: torch.Tensor) -> Tensors:
    estimates, counts = records[..., : job.problem.outputs.parts, 0], records.view(torch.int32)[..., -2:]
    order = torch.contiguous_format
    return estimates.clone(memory_format=order), records, counts.clone(memory_format=order)


class _Integrals(torch.autograd.Function):
    """The records hold the derivatives `by` some of the tensors too."""

    @staticmethod
    def forward(job: Job, by: tuple[int, ...], *tensors: torch.Tensor) -> Tensors:
        space, records = job.run(by, [own.detach() for own in tensors])
        return with_estimates(job, space.returned(records))

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: Tensors) -> None:
        keep(context, inputs[0], inputs[1], inputs[2:], output)
        context.save_for_forward(output[1], *inputs[2:])
        context.again = functools.partial(_again, inputs[0])
        context.set_materialize_grads(False)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor | None, *_: object) -> tuple[torch.Tensor | None, ...]:
        are_needed = [own and gradient is not None for own in context.needs_input_grad[2:]]
        return None, None, *backward(context, gradient, are_needed)

    @staticmethod
    def jvp(context: Any, *tangents: Any) -> tuple[torch.Tensor, None, None]:
        (records, *tensors), tangents = context.saved_tensors, tangents[2:]
        slopes = _slopes(context, [at for at, own in enumerate(tangents) if own is not None])
        terms = (_Final.apply(slope, *tensors) * tangents[at][..., None] for at, slope in slopes.items())
        return sum(terms, torch.zeros_like(records[..., : context.job.problem.outputs.parts, 0])), None, None

    @staticmethod
    def vmap(_: object, axes: tuple[Any, ...], job: Job, by: tuple[int, ...], *tensors: torch.Tensor) -> Any:
        return _Integrals.apply(job, by, *batched(axes[2:], tensors)), (0, 0, 0)


def _again(job: Job, by: tuple[int, ...], tensors: Sequence[torch.Tensor]) -> Any:
    return _Integrals.apply(job, by, *tensors)
