"""Sums of arrays that are in memory, on the host or on a GPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._arrays.libraries import as_numpy, bits_of, dtype_name, library_of, native_dtype, package_of
from .._arrays.space import Options, single
from . import dtypes
from .layout import Shape, axes_among, layout_of

_HALVES = ("float16", "bfloat16")
# Floats hold every integer below this.
_LEAST_ROUNDED = 2.0**53


def add(v: Any, axis: Any, exclusive: bool | None, options: Options, dtype: Any = None, keepdims: bool = False) -> Any:
    """Sums if ``exclusive`` is ``None``, and otherwise prefixes."""
    total = None if dtype is None else dtypes.named(dtype)
    if type(v) is not np.ndarray and not library_of(v):
        v = _as_array(v, total)
    if total not in (None, "float64") and not dtypes.holds(total, native_dtype("v", v)):
        v = dtypes.cast(v, total)
    # These are read in place, where they would otherwise be converted.
    half, name = None, dtype_name(v.dtype)
    if name == "bool":
        v, total = bits_of("v", v, "uint8"), total or "int64"
    elif name in _HALVES and not total and getattr(v.dtype, "isnative", True):
        v, half, total = bits_of("v", v, "uint16"), name, "float32"
    space, terms = single("v", v, options)
    strides = terms.strides if type(terms) is np.ndarray else _strides_on_gpu(terms)
    axes = axis if axis is None or type(axis) is int else tuple(axes_among(axis, terms.ndim))
    order, lines, shape, back = layout_of(terms.shape, strides, axes, exclusive is None, bool(keepdims))
    terms = _permuted(terms, order) if order else terms
    lent = space.lend_in_order(terms) if space.on_gpu or half else space.lend(terms), half
    if space.on_gpu and total in dtypes.WIDENED:
        result = dtypes.narrowed(space.fill(shape, dtypes.WIDENED[total], _core.add, lent, lines, exclusive), total)
    else:
        result = space.fill(shape, total or dtypes.total_of(terms.dtype), _core.add, lent, lines, exclusive)
    return _permuted(result, back) if back else result


def _as_array(v: Any, total: str | None) -> Any:
    """Integers have an exact sum, so they are not rounded unless a float is asked for."""
    array = as_numpy("v", v)
    may_round = (
        array.dtype == float and total not in ("float32", "float64") and isinstance(v, int | list | tuple | range)
    )
    if may_round and (abs(array) >= _LEAST_ROUNDED).any():
        items = np.array(v, object).ravel()
        if all(isinstance(item, int | np.integer) for item in items) and any(int(own) != float(own) for own in items):
            raise OverflowError('no one type of 64 bits holds the integers in `v`; to round them, give dtype="float64"')
    return array


def _strides_on_gpu(terms: Any) -> Shape:
    """JAX shows none, and its arrays are in C order."""
    return tuple(terms.stride() if package_of(terms) == "torch" else getattr(terms, "strides", (0,) * terms.ndim))


def _permuted(v: Any, order: Sequence[int]) -> Any:
    return v.permute(order) if package_of(v) == "torch" else v.transpose(order)
