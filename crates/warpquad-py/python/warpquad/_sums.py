"""Sums and prefix sums."""

import functools
import math
import operator
import types
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._arrays import labelled, lazy
from ._arrays.libraries import as_numpy, bits_of_halves, dtype_name, library_of, native_dtype, package_of
from ._arrays.space import Options, options_of, single
from ._checks import axis_among
from ._integrand import as_tuple

_BOOL = np.dtype(bool)
_WIDENED = {"int32": "int64", "uint32": "uint64"}
Shape = tuple[int, ...]
Axes = int | str | tuple[int | str, ...] | None


def sum(
    v: Any,
    axis: Axes = None,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    device: object = None,
    threads: int | None = None,
) -> Any:
    """The sum of all elements, or along an axis or a tuple of them. For xarray an axis may be a name.

    Floats keep their type, and non-negative ones give a sum within 1 ulp, with the same bits on every device.
    Integers give the exact sum in 64 bits, or ``OverflowError``.

    With a ``dtype``, the terms are first converted to that, as in NumPy, and the result has that type. With ``keepdims``,
    the axes that are added stay, with the length 1.
    """
    return _add(v, axis, None, options_of(device, threads), dtype, keepdims)


def cumsum(
    v: Any,
    axis: int | str | None = None,
    dtype: Any = None,
    *,
    exclusive: bool = False,
    device: object = None,
    threads: int | None = None,
) -> Any:
    """The prefix sums along an axis, or of the flattened array, each as accurate as :func:`sum`.

    With ``exclusive``, each leaves out its own element, so that 1, 2, 3 gives 0, 1, 3. ``dtype`` is as for :func:`sum`.
    """
    return _add(v, axis, bool(exclusive), options_of(device, threads), dtype)


def _add(v: Any, axis: Any, exclusive: bool | None, options: Options, dtype: Any = None, keepdims: bool = False) -> Any:
    """Sums if ``exclusive`` is ``None``, and otherwise prefixes."""
    if exclusive is not None and type(axis) is tuple:
        raise TypeError(f"`axis` of prefix sums must be one axis, not {axis}")
    if type(v) is not np.ndarray:
        if package_of(v) == "xarray":
            return _add_labelled(v, axis, exclusive, options, dtype, keepdims)
        if package_of(v) == "dask":
            return _add_chunked(lazy.aligned({"v": v}, {})[0]["v"], axis, exclusive, options, dtype, keepdims)
        v = v if dtype is None or package_of(v) != "numpy" else as_numpy("v", v)
    total = narrow = half = None
    if dtype is not None:
        total = _named(dtype)
        v = v if total == "float64" or _holds(total, native_dtype("v", v)) else _cast(v, total)
    if type(v) is np.ndarray and v.dtype is _BOOL:
        # Bytes are read in place, where booleans would be converted.
        v, total = v.view(np.uint8), total or "int64"
    elif not total and (type(v) is not np.ndarray or v.itemsize == 2) and (bits := bits_of_halves("v", v)) is not None:
        v, half, total = bits, dtype_name(v.dtype), "float32"
    space, terms = single("v", v, options)
    if space.on_gpu and total in _WIDENED:
        narrow, total = total, _WIDENED[total]
    strides = terms.strides if type(terms) is np.ndarray else _strides_on_gpu(terms)
    axes = axis if axis is None or type(axis) is int else tuple(map(operator.index, as_tuple(axis)))
    order, lines, shape, back = _layout(terms.shape, strides, axes, exclusive is None, bool(keepdims))
    terms = _permuted(terms, order) if order else terms
    lent = space.lend_in_order(terms) if space.on_gpu or half else space.lend(terms), half
    result = space.fill(shape, total or _total_of(terms.dtype), _core.add, lent, lines, exclusive)
    result = _narrowed(result, narrow) if narrow else result
    return _permuted(result, back) if back else result


def _axes_among(axis: Any, count: int) -> list[int]:
    axes = sorted(axis_among(own, count) for own in (range(count) if axis is None else as_tuple(axis)))
    if len({*axes}) < len(axes):
        raise ValueError(f"`axis` names an axis twice: {axis}")
    return axes


@functools.lru_cache(maxsize=256)
def _layout(
    shape: Shape, strides: Shape, axis: int | Shape | None, is_sum: bool, keepdims: bool
) -> tuple[Shape, Shape, Shape, Shape]:
    """How to permute the terms, their (outer, length, inner), the shape of the results, and how to permute those.

    A line keeps its terms in C order. The lines follow the order of memory, which changes no result. An empty
    permutation changes nothing.
    """
    axes = _axes_among(axis, len(shape))
    rank = {at: (-abs(stride), at) for at, stride in enumerate(strides)}
    others = sorted((at for at in rank if at not in axes), key=rank.__getitem__)
    outer = [at for at in others if not axes or rank[at] < max(rank[own] for own in axes)]
    parts = outer, axes, others[len(outer) :]
    order, lines = [at for part in parts for at in part], tuple(math.prod(shape[at] for at in part) for part in parts)
    if axis is None and not is_sum:
        return (), lines, (lines[1],), ()
    kept = others if is_sum and not keepdims else order
    lengths = tuple(1 if is_sum and at in axes else shape[at] for at in kept)
    back = () if kept == sorted(kept) else tuple(kept.index(at) for at in sorted(kept))
    return () if order == sorted(order) else tuple(order), lines, lengths, back


def _strides_on_gpu(terms: Any) -> Shape:
    """JAX shows none, and its arrays are in C order."""
    return tuple(terms.stride() if package_of(terms) == "torch" else getattr(terms, "strides", (0,) * terms.ndim))


def _permuted(v: Any, order: Sequence[int]) -> Any:
    return v.permute(order) if package_of(v) == "torch" else v.transpose(order)


def _named(dtype: Any) -> str:
    name = dtype_name(dtype if package_of(dtype) == "torch" else np.dtype(dtype))
    if name not in ("float32", "float64", "int32", "int64", "uint32", "uint64"):
        raise TypeError(f"`dtype` must be a float or an integer of 32 or 64 bits, not {name}")
    return name


@functools.cache
def _holds(dtype: str, other: str) -> bool:
    """Whether a conversion of integers of the ``other`` type would change none."""
    return "int" in dtype and np.can_cast(other, dtype)


def _cast(v: Any, dtype: str) -> Any:
    if dtype_name(v.dtype) == dtype:
        return v
    return library.computed(library.converted, v, dtype) if (library := library_of(v)) else v.astype(dtype)


def _narrowed(total: Any, dtype: str) -> Any:
    narrow = _cast(total, dtype)
    if dtype in _WIDENED and (_cast(narrow, dtype_name(total.dtype)) != total).any():
        raise OverflowError(f"a sum does not fit in {dtype}")
    return narrow


@functools.cache
def _total_of(dtype: Any) -> str:
    name = native_dtype("v", types.SimpleNamespace(dtype=dtype))
    return name if name[0] == "f" else "uint64" if name[0] == "u" else "int64"


def _add_labelled(v: Any, axis: Any, exclusive: bool | None, options: Options, dtype: Any, keepdims: bool) -> Any:
    named = v.dims if axis is None else as_tuple(axis)
    axes = tuple(v.get_axis_num(own) if isinstance(own, str) else own for own in named)
    if exclusive is not None and len(axes) != 1:
        raise ValueError(f"`axis` must say along which of {v.dims} to add")
    data = _add(v.data, axes if exclusive is None else axes[0], exclusive, options, dtype)
    dropped = tuple(v.dims[at] for at in axes) if exclusive is None else ()
    total = labelled.with_new_axes(v, data, dropped, ()).rename(v.name)
    return total.expand_dims(dropped).transpose(*v.dims) if keepdims else total


def _add_chunked(v: Any, axis: Any, exclusive: bool | None, options: Options, dtype: Any, keepdims: bool) -> Any:
    axes, name = _axes_among(axis, v.ndim), None if dtype is None else _named(dtype)
    shape = [1 if at in axes else length for at, length in enumerate(v.shape)]
    native_dtype("v", v)
    v, axis = _as_one_axis(v, axes) if exclusive is None else (v, axis)
    total = _add_lazily(_cast(v, name) if name else v, axis, exclusive, options)
    total = total.map_blocks(_narrowed, name, dtype=name) if name else total
    return total.reshape(shape) if keepdims else total


def _as_one_axis(v: Any, axes: list[int]) -> tuple[Any, int | None]:
    """The terms in C order along one axis, which stands where the first did."""
    if len(axes) in (1, v.ndim):
        return v, axes[0] if len(axes) == 1 else None
    first, others = axes[0] if axes else 0, [at for at in range(v.ndim) if at not in axes]
    lengths = [v.shape[at] for at in others]
    lengths.insert(first, math.prod(v.shape[at] for at in axes))
    return v.transpose([*others[:first], *axes, *others[first:]]).reshape(lengths), first


def _add_lazily(v: Any, axis: int | None, exclusive: bool | None, options: Options) -> Any:
    """Each chunk passes on its sum in two words, so that chunks which cancel lose nothing."""
    import dask.array as da

    dtype = _total_of(v.dtype)
    wide = "float64" if dtype == "float32" else dtype
    if axis is None and exclusive is not None:
        v, axis = v.ravel(), 0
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
    return _add(block, axis, exclusive, lazy.on_worker(options, wants_gpu=False))


def _two_words(block: Any, axis: int | None, wide: str, options: Options) -> Any:
    terms, along = block.astype(wide, copy=False), axis or 0
    terms = terms.reshape(-1, *(1,) * (block.ndim - 1)) if axis is None else terms
    high = np.expand_dims(_on_worker(terms, along, None, options), along)
    if wide != "float64":
        return np.concatenate([high, np.zeros_like(high)], along)
    low = np.expand_dims(_on_worker(np.concatenate([terms, -high], along), along, None, options), along)
    return np.concatenate([high, np.where(np.isfinite(high), low, 0)], along)


def _total(partials: Any, axis: int | None, dtype: str, options: Options) -> Any:
    return _on_worker(partials, axis, None, options).astype(dtype)


def _prefixes(
    axis: int, exclusive: bool, dtype: str, options: Options, block: Any, partials: Any, block_id: tuple[int, ...] = ()
) -> Any:
    earlier, lead = 2 * block_id[axis], (slice(None),) * axis
    terms = np.concatenate([partials[(*lead, slice(earlier))], block.astype(partials.dtype, copy=False)], axis)
    return _on_worker(terms, axis, exclusive, options)[(*lead, slice(earlier, None))].astype(dtype)
