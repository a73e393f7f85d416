"""Sums of Dask's arrays. Each chunk passes on its sum in two words, so that chunks which cancel lose nothing.

For floats those are the sum and its rounding error. For integers they are the sums of the upper and the lower 32 bits.
"""

import contextlib
import functools
import math
from typing import Any

import numpy as np

from .._arrays import lazy
from .._arrays.space import Options
from .._checks import axis_among
from . import at_hand, dtypes
from .layout import axes_among

_WORD = np.uint8(32)
_LOWER_BITS = np.uint32(2**32 - 1)


def add(v: Any, axis: Any, exclusive: bool | None, options: Options, dtype: Any, keepdims: bool) -> Any:
    """As `at_hand.add`."""
    axes, name = axes_among(axis, v.ndim), None if dtype is None else dtypes.named(dtype)
    shape = [1 if at in axes else length for at, length in enumerate(v.shape)]
    v, axis = _as_one_axis(v, axes) if exclusive is None else (v, axis)
    total = _along(dtypes.cast(v, name) if name else v, axis, exclusive, options)
    total = total.map_blocks(dtypes.narrowed, name, dtype=name) if name else total
    return _reshaped(total, shape) if keepdims else total


def _reshaped(v: Any, shape: list[int]) -> Any:
    """Dask can reshape an empty array only if it is one chunk."""
    return (v if v.size else v.rechunk(-1)).reshape(shape)


def _as_one_axis(v: Any, axes: list[int]) -> tuple[Any, int | None]:
    """The terms in C order along one axis, which stands where the first did."""
    if len(axes) in (1, v.ndim):
        return v, axes[0] if len(axes) == 1 else None
    first, others = axes[0] if axes else 0, [at for at in range(v.ndim) if at not in axes]
    lengths = [v.shape[at] for at in others]
    lengths.insert(first, math.prod(v.shape[at] for at in axes))
    return _reshaped(v.transpose([*others[:first], *axes, *others[first:]]), lengths), first


def _along(v: Any, axis: int | None, exclusive: bool | None, options: Options) -> Any:
    import dask.array as da

    dtype = dtypes.total_of(v.dtype)
    wide = "float64" if dtype == "float32" else dtype
    if axis is None and exclusive is not None:
        v, axis = _reshaped(v, [v.size]), 0
    axis = None if axis is None else axis_among(axis, v.ndim)
    v = v[None] if not v.ndim else v
    along = axis or 0
    is_added = [axis in (None, own) for own in range(v.ndim)]
    chunks = [(1 + (at == along),) * len(own) if is_added[at] else own for at, own in enumerate(v.chunks)]
    partials = v.map_blocks(_two_words, axis, wide, options, chunks=chunks, meta=np.empty((0,) * v.ndim, wide))
    partials = partials.rechunk({at: -1 for at in range(v.ndim) if is_added[at]})
    if exclusive is None:
        dropped = [at for at in range(v.ndim) if is_added[at]]
        meta = np.empty((0,) * (v.ndim - len(dropped)), dtype)
        return partials.map_blocks(_total, axis, dtype, options, drop_axis=dropped, meta=meta)
    task = functools.partial(_prefixes, along, exclusive, dtype, options)
    return da.map_blocks(task, v, partials, chunks=v.chunks, meta=np.empty((0,) * v.ndim, dtype))


def _on_worker(block: Any, axis: int | None, exclusive: bool | None, options: Options) -> Any:
    return at_hand.add(block, axis, exclusive, lazy.on_worker(options, wants_gpu=False))


def _two_words(block: Any, axis: int | None, wide: str, options: Options) -> Any:
    terms, along = block.astype(wide, copy=False), axis or 0
    terms = terms.reshape(-1, *(1,) * (block.ndim - 1)) if axis is None else terms

    def total(terms: Any) -> Any:
        return np.expand_dims(_on_worker(terms, along, None, options), along)

    if wide == "float64":
        low = total(np.concatenate([terms, -(high := total(terms))], along))
        return np.concatenate([high, np.where(np.isfinite(high), low, 0)], along)
    with contextlib.suppress(OverflowError):
        return np.concatenate(_halves(total(terms)), along)
    return np.concatenate([total(half) for half in _halves(terms)], along)


def _halves(integers: Any) -> list[Any]:
    return [integers >> _WORD, integers & _LOWER_BITS]


def _as_terms(words: Any, axis: int | None, options: Options) -> Any:
    """Those of floats are terms already. Those of integers become one term."""
    if words.dtype.kind == "f":
        return words
    parts = (words[(*(slice(None),) * (axis or 0), slice(first, None, 2))] for first in (0, 1))
    upper, lower = (at_hand.add(part, axis, None, lazy.on_worker(options, False), None, True) for part in parts)
    carry, lower = _halves(lower)
    if ((shifted := (upper + carry) << _WORD) >> _WORD != upper + carry).any():
        raise OverflowError(f"a sum does not fit in {words.dtype}")
    return shifted | lower


def _total(partials: Any, axis: int | None, dtype: str, options: Options) -> Any:
    return _on_worker(_as_terms(partials, axis, options), axis, None, options).astype(dtype)


def _prefixes(
    axis: int, exclusive: bool, dtype: str, options: Options, block: Any, partials: Any, block_id: tuple[int, ...] = ()
) -> Any:
    lead = (slice(None),) * axis
    earlier = _as_terms(partials[(*lead, slice(2 * block_id[axis]))], axis, options)
    terms = np.concatenate([earlier, block.astype(partials.dtype, copy=False)], axis)
    return _on_worker(terms, axis, exclusive, options)[(*lead, slice(earlier.shape[axis], None))].astype(dtype)
