"""Sums and prefix sums."""

import functools
import math
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core
from ._arrays import labelled, lazy
from ._arrays.libraries import as_numpy, bits_of_halves, dtype_name, library_of, native_dtype, package_of
from ._arrays.space import Options, is_ready, options_of, single
from ._checks import axis_among
from ._integrand import as_tuple

_BOOL = np.dtype(bool)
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
    if dtype is None and not keepdims and type(axis) is not tuple:
        return _add(v, axis, None, options_of(device, threads))
    if dtype is None and type(axis) is int and type(v) is np.ndarray:
        return _add(v, axis, None, options_of(device, threads))[(*(slice(None),) * (axis % v.ndim), None)]
    if package_of(v) == "xarray":
        return _sum_labelled(v, axis, functools.partial(sum, dtype=dtype, device=device, threads=threads), keepdims)
    v = _with_shape(v)
    axes = sorted(axis_among(own, v.ndim) for own in (range(v.ndim) if axis is None else as_tuple(axis)))
    if len({*axes}) < len(axes):
        raise ValueError(f"`axis` names an axis twice: {axis}")
    shape = [1 if at in axes else length for at, length in enumerate(v.shape)]
    total = _converted(*_as_one_axis(v, axes), None, options_of(device, threads), dtype)
    return total.reshape(shape) if keepdims else total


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
    if dtype is None:
        return _add(v, axis, bool(exclusive), options_of(device, threads))
    return _converted(_with_shape(v), axis, bool(exclusive), options_of(device, threads), dtype)


def _with_shape(v: Any) -> Any:
    if package_of(v) == "dask":
        return lazy.aligned({"v": v}, {})[0]["v"]
    return v if package_of(v) != "numpy" or type(v) is np.ndarray else as_numpy("v", v)


def _as_one_axis(v: Any, axes: list[int]) -> tuple[Any, int | None]:
    """The terms in C order along one axis, which stands where the first did."""
    if len(axes) == v.ndim:
        return v, None
    first, others = axes[0] if axes else 0, [at for at in range(v.ndim) if at not in axes]
    lengths = [v.shape[at] for at in others]
    lengths.insert(first, math.prod(v.shape[at] for at in axes))
    return _permuted(v, [*others[:first], *axes, *others[first:]]).reshape(lengths), first


def _permuted(v: Any, order: Sequence[int]) -> Any:
    return v.permute(order) if package_of(v) == "torch" else v.transpose(order)


def _cast(v: Any, dtype: str) -> Any:
    library = library_of(v)
    return (
        v
        if dtype_name(v.dtype) == dtype
        else library.computed(library.converted, v, dtype)
        if library
        else v.astype(dtype)
    )


def _converted(v: Any, axis: Any, exclusive: bool | None, options: Options, dtype: Any) -> Any:
    if dtype is None:
        return _add(v, axis, exclusive, options)
    if package_of(v) == "xarray":
        return _add_labelled(v, axis, exclusive, lambda data, axis: _converted(data, axis, exclusive, options, dtype))
    name = dtype_name(dtype if package_of(dtype) == "torch" else np.dtype(dtype))
    if name not in ("float32", "float64", "int32", "int64", "uint32", "uint64"):
        raise TypeError(f"`dtype` must be a float or an integer of 32 or 64 bits, not {name}")
    native_dtype("v", v)
    if name == "float64" and package_of(v) != "dask":
        return _add(v, axis, exclusive, options, name)
    total = _add(_cast(v, name), axis, exclusive, options)
    return total.map_blocks(_narrowed, name, dtype=name) if package_of(total) == "dask" else _narrowed(total, name)


def _narrowed(total: Any, dtype: str) -> Any:
    narrow = _cast(total, dtype)
    if dtype in ("int32", "uint32") and (_cast(narrow, dtype_name(total.dtype)) != total).any():
        raise OverflowError(f"a sum does not fit in {dtype}")
    return narrow


@functools.cache
def _total_of(dtype: Any) -> str:
    name = native_dtype("v", types.SimpleNamespace(dtype=dtype))
    return name if name[0] == "f" else "uint64" if name[0] == "u" else "int64"


def _add(v: Any, axis: Any, exclusive: bool | None, options: Options, total: str | None = None) -> Any:
    """Sums if ``exclusive`` is ``None``, and otherwise prefixes."""
    if type(v) is np.ndarray:
        # Bytes are read in place, where booleans would be converted.
        if v.dtype is _BOOL and total is None:
            return _add(v.view(np.uint8), axis, exclusive, options).view(np.int64)
    elif package_of(v) == "xarray":
        return _add_labelled(v, axis, exclusive, lambda data, axis: _add(data, axis, exclusive, options))
    elif package_of(v) == "dask":
        return _add_lazily(lazy.aligned({"v": v}, {})[0]["v"], axis, exclusive, options)
    bits = None if total or is_ready(v) else bits_of_halves("v", v)
    space, terms = single("v", v if bits is None else bits, options)
    half = None if bits is None else dtype_name(v.dtype)
    shape, total = terms.shape, total or _total_of(v.dtype if half else terms.dtype)
    if axis is None:
        shape = () if exclusive is None else (math.prod(shape),)
    else:
        axis = axis_among(axis, len(shape))
        if len(shape) > 1 and (order := _order_in_memory(terms)) != sorted(order):
            kept = [at for at in order if at != axis or exclusive is not None]
            turned = _permuted(v if half or package_of(v) != "numpy" else terms, order)
            result = _add(turned, order.index(axis), exclusive, options, None if half else total)
            return _permuted(result, [kept.index(at) for at in sorted(kept)])
        shape = (*shape[:axis], *shape[axis + 1 :]) if exclusive is None else shape
    lent = space.lend_in_order(terms) if space.on_gpu or half else space.lend(terms), half
    return space.fill(shape, total, _core.add, lent, axis, exclusive)


def _order_in_memory(terms: Any) -> list[int]:
    """The axes from the slowest to the fastest. Each line keeps its terms, so their order does not change a result."""
    strides = terms.stride() if package_of(terms) == "torch" else getattr(terms, "strides", (0,) * terms.ndim)
    return sorted(range(terms.ndim), key=lambda at: -abs(strides[at]))


def _add_labelled(v: Any, axis: Any, exclusive: bool | None, add: Callable[[Any, int | None], Any]) -> Any:
    axis = v.get_axis_num(axis) if isinstance(axis, str) else 0 if axis is None and v.ndim == 1 else axis
    if axis is None and exclusive is not None:
        raise ValueError(f"`axis` must say along which of {v.dims} to add")
    data = add(v.data, axis)
    dropped = () if exclusive is not None else v.dims if axis is None else (v.dims[axis],)
    return labelled.with_new_axes(v, data, dropped, ()).rename(v.name)


def _sum_labelled(v: Any, axis: Axes, add: Callable[..., Any], keepdims: bool) -> Any:
    axes = tuple(
        v.get_axis_num(own) if isinstance(own, str) else own for own in (v.dims if axis is None else as_tuple(axis))
    )
    data, dropped = add(v.data, axes), tuple(v.dims[at] for at in axes)
    total = labelled.with_new_axes(v, data, dropped, ()).rename(v.name)
    return total.expand_dims(dropped).transpose(*v.dims) if keepdims else total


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
