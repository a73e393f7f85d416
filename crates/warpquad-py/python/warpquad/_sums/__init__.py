"""Sums and prefix sums."""

from typing import Any

from numpy import ndarray

from .._arrays import labelled, lazy
from .._arrays.libraries import package_of
from .._arrays.space import Options, options_of
from .._integrand import as_tuple
from . import at_hand, chunked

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
    if type(v) is not ndarray:
        if package_of(v) == "xarray":
            return _add_labelled(v, axis, exclusive, options, dtype, keepdims)
        if package_of(v) == "dask":
            return chunked.add(lazy.aligned({"v": v}, {})[0]["v"], axis, exclusive, options, dtype, keepdims)
    return at_hand.add(v, axis, exclusive, options, dtype, keepdims)


def _add_labelled(v: Any, axis: Any, exclusive: bool | None, options: Options, dtype: Any, keepdims: bool) -> Any:
    if type(v).__name__ in ("Dataset", "Variable"):
        raise TypeError(f"`v` must be a DataArray, not a {type(v).__name__}")
    named = v.dims if axis is None else as_tuple(axis)
    axes = tuple(v.get_axis_num(own) if isinstance(own, str) else own for own in named)
    if exclusive is not None and len(axes) != 1:
        raise ValueError(f"`axis` must say along which of {v.dims} to add")
    data = _add(v.data, axes if exclusive is None else axes[0], exclusive, options, dtype)
    dropped = tuple(v.dims[at] for at in axes) if exclusive is None else ()
    total = labelled.with_new_axes(v, data, dropped, ()).rename(v.name)
    return total.expand_dims(dropped).transpose(*v.dims) if keepdims else total
