"""Integrals under ``jit``, ``vmap`` and JAX's derivatives.

Compiled code calls back with its own buffers and its own stream. The records cross as 32-bit words, which JAX leaves
as they are even where it has no f64.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from .. import _core, _devices
from .._arrays.libraries import NATIVE, native_dtype
from .._result import Result
from .job import NO_SECOND, Job, result_of

Fields = dict[str, Any]
# An f64 has so much more bias in its exponent than an f32, and so many more bits of mantissa in its lower word.
MORE_BIAS, DROPPED_BITS = 896, 29


def integrate(job: Job, arrays: list[Any]) -> Result:
    labels = (job.problem.labels.get(name, name) for name in job.names)
    arrays = [_native(label, jnp.asarray(array)) for label, array in zip(labels, arrays, strict=True)]
    job.shape([array.shape for array in arrays])
    estimates, fields = _integrals(job, *arrays)
    return result_of(
        job.problem.outputs,
        job.problem.gradient_labels,
        jnp,
        estimates,
        fields.__getitem__,
        lambda value: _final(value, *arrays),
    )


def _native(label: str, array: Any) -> Any:
    return array if array.dtype.name in NATIVE else array.astype(native_dtype(label, array))


def _refuse(*_: object) -> NoReturn:
    raise NotImplementedError(NO_SECOND)


@jax.custom_jvp
def _final(value: Any, *_: Any) -> Any:
    return value


_final.defjvp(_refuse)


def _with_value(job: Job, fields: Fields) -> tuple[Any, Fields]:
    outputs = job.problem.outputs
    return fields["estimate"][..., : outputs.parts], {name: own[..., : outputs.width] for name, own in fields.items()}


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _integrals(job: Job, *arrays: Any) -> tuple[Any, Fields]:
    return _with_value(job, _fields(job, (), *arrays))


def _with_tangents(job: Job, arrays: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
    by = job.used([at for at, own in enumerate(tangents) if type(own) is not jax.custom_derivatives.SymbolicZero])
    fields = _fields(job, by, *arrays)
    estimates, own_fields = _with_value(job, fields)
    slopes, total = fields["estimate"], jnp.zeros_like(estimates)
    for at, place in job.places(by).items():
        total += slopes[..., place] * tangents[at][..., None]
    return (estimates, own_fields), (total, jax.tree.map(_no_tangent, own_fields))


_integrals.defjvp(_with_tangents, symbolic_zeros=True)


def _no_tangent(array: Any) -> Any:
    return jnp.zeros_like(array) if array.dtype.kind == "f" else np.zeros(array.shape, jax.dtypes.float0)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _fields(job: Job, by: tuple[int, ...], *arrays: Any) -> Fields:
    if any(isinstance(array, jax.core.Tracer) for array in arrays):
        shape = job.shape([array.shape for array in arrays])
        words = jax.ShapeDtypeStruct((*shape, job.posed(by).outputs.width, 2 * job.words), np.uint32)
        # Under vmap each operand gets one more axis in front, so all must have as many.
        aligned = (array[(None,) * (len(shape) - array.ndim)] for array in arrays)
        return _decoded(buffer_callback(_callback(job, by), words, vmap_method="expand_dims")(*aligned))
    with jax.ensure_compile_time_eval():
        space, records = job.run(by, arrays)
        return _decoded(space.on_gpu.computed(_as_words, records) if space.on_gpu else _as_words(records))


_fields.defjvp(_refuse)


def _as_words(records: Any) -> Any:
    return records.view(np.uint32)


@functools.lru_cache(maxsize=256)
def _callback(job: Job, by: tuple[int, ...]) -> Callable[..., None]:
    job.check(by)
    fill, (device, threads, _) = job.queued(by), job.options

    def callback(context: Any, out: Any, *arrays: Any) -> None:
        place, ordinal = out.__dlpack_device__()
        home, stream = (None, None) if place == 1 else (int(ordinal), context.stream)
        if 0 not in out.shape:
            rows = job.operands([_lent(array, home) for array in arrays]), out.shape[:-2]
            fill(_devices.native(_devices.gpu_named(device, home), threads, stream), rows, _lent(out, home))

    return callback


def _lent(buffer: Any, gpu: int | None) -> object:
    return np.atleast_1d(np.asarray(buffer)) if gpu is None else _core.GpuArray(buffer.__dlpack__())


@jax.jit
def _decoded(words: Any) -> Fields:
    """The fields of `RECORD`, or for a fixed rule only the first."""
    estimate = _float(words[..., :2])
    if words.shape[-1] == 2:
        return {"estimate": estimate}
    rounding = 0 if jax.config.jax_enable_x64 else abs(estimate) * np.finfo(np.float32).eps
    code, proved = (words[..., 5] & 0xFFFF).astype(np.int16), (words[..., 5] >> 16).astype(np.int16)
    error, evaluations = _float(words[..., 2:4]) + rounding, words[..., 4].astype(np.int32)
    return {"estimate": estimate, "error": error, "evaluations": evaluations, "code": code, "proved": proved}


def _float(words: Any) -> Any:
    """An f64 from its two words, rounded to f32 unless JAX has 64-bit types."""
    if jax.config.jax_enable_x64:
        return jax.lax.bitcast_convert_type(words, np.float64)
    low, high = words[..., 0], words[..., 1]
    exponent, size = high >> 20 & 0x7FF, high & 0x7FFFFFFF
    bits = ((size - (MORE_BIAS << 20)) << 3 | low >> DROPPED_BITS) + (low >> (DROPPED_BITS - 1) & 1)
    beyond = jnp.where(size > 0x7FF00000, jnp.nan, jnp.inf)
    value = jnp.where(exponent < MORE_BIAS + 0xFF, jax.lax.bitcast_convert_type(bits, np.float32), beyond)
    return jnp.where(exponent > MORE_BIAS, value, 0) * jnp.where(high >> 31, -1, 1)
