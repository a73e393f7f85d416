"""Legendre tables, image moments and reconstruction."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _devices
from ._arrays import labelled, lazy
from ._arrays.libraries import package_of
from ._arrays.space import Options, Space, options_of, single
from ._checks import count


def gauss_legendre(n: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The nodes, ascending, and the weights of the ``n``-node rule on [-1, 1], in linear time."""
    nodes, weights = _core.gauss_legendre(_devices.native(None, None), count("n", n))
    return np.asarray(nodes).view(np.float64), np.asarray(weights).view(np.float64)


def legendre(
    order: int, x: Any = None, *, pixels: int | None = None, device: object = None, threads: int | None = None
) -> Any:
    """P_0 to P_order at ``x``, with the shape ``(order + 1, *x.shape)``.

    With ``pixels`` in place of ``x``, their exact means over so many equal pixels that cover [-1, 1].
    """
    order, options = count("order", order), options_of(device, threads)
    if (x is None) == (pixels is None):
        raise TypeError("give one of `x` and `pixels`")
    if package_of(x) == "xarray":
        return labelled.with_new_axes(x, legendre(order, x.data, device=device, threads=threads), (), ("order",), True)
    if x is None:
        space, shape, points = Space({}, options), (count("pixels", pixels),), None
    else:
        space, array = single("x", x, options)
        shape, points = tuple(array.shape), space.lend_in_order(array)
    _core.table_size(order, math.prod(shape))
    return space.fill((order + 1, *shape), "float64", _core.legendre, order, points)


def moments(
    images: Any,
    order: int,
    *,
    axes: int = 2,
    normalize: bool = False,
    device: object = None,
    threads: int | None = None,
    progress: bool | _devices.Report = False,
) -> Any:
    """The exact Legendre moments of images that cover [-1, 1] on each of their last ``axes`` axes.

    Each of those axes becomes the orders from 0 to ``order``, and any earlier axes are a batch. Use ``axes=3`` for
    volumes. With ``normalize``, the moments do not depend on where a shape is, or how large.
    """
    return _moments(
        images, count("order", order), count("axes", axes), normalize, options_of(device, threads, progress)
    )


def reconstruct(
    m: Any, shape: Sequence[int], *, solve: bool = False, device: object = None, threads: int | None = None
) -> Any:
    """Images of ``shape`` from the moments in the last axes of ``m``: the mean of the Legendre series on each pixel.

    ``solve`` recovers the pixels of an image that had this shape. An axis of W pixels then needs the order ⌈πW/2⌉.
    """
    shape = tuple([count("shape", length) for length in (shape if type(shape) is tuple else np.ravel(shape).tolist())])
    if package_of(m) == "xarray":
        data = reconstruct(m.data, shape, solve=solve, device=device, threads=threads)
        return labelled.with_new_axes(m, data, m.dims[-len(shape) :], ("z", "y", "x")[-len(shape) :])
    space, array = single("m", m, options_of(device, threads))
    batch, lengths = _split("m", array.shape, len(shape))
    if 0 in lengths:
        raise ValueError(f"`m` has the shape {tuple(array.shape)}, which holds no moments")
    prepared = _reconstruction(lengths, shape, bool(solve), threads)
    return space.fill(batch + shape, "float64", prepared.run, space.lend_in_order(array))


@functools.lru_cache(maxsize=64)
def _split(label: str, shape: tuple[int, ...], axes: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    if not (1 <= axes <= 3 and axes <= len(shape)):
        raise ValueError(f"an image has 1 to 3 axes, and `{label}` of shape {tuple(shape)} cannot give it {axes}")
    return tuple(shape[:-axes]), tuple(shape[-axes:])


@functools.lru_cache(maxsize=8)
def _prepared(shape: tuple[int, ...], order: int, threads: int | None) -> _core.Moments:
    return _core.Moments(_devices.native(None, threads), shape, order)


@functools.lru_cache(maxsize=4)
def _reconstruction(
    lengths: tuple[int, ...], shape: tuple[int, ...], solve: bool, threads: int | None
) -> _core.Reconstruction:
    orders = [length - 1 for length in lengths]
    return _core.Reconstruction(_devices.native(_devices.AUTO, threads), orders, shape, solve)


def _moments(images: Any, order: int, axes: int, normalize: bool, options: Options) -> Any:
    orders = (order + 1,) * min(axes, 3)
    match package_of(images):
        case "xarray":
            data = _moments(images.data, order, axes, normalize, options)
            return labelled.with_new_axes(images, data, images.dims[-axes:], ("p", "q", "r")[:axes])
        case "dask":
            images = lazy.aligned({"images": images}, {})[0]["images"]
            batch = len(_split("images", images.shape, axes)[0])
            is_split = max(images.numblocks[batch:]) > 1
            whole = images.rechunk(("auto",) * batch + (-1,) * axes) if is_split else images
            task = functools.partial(_moments_of_block, order, axes, normalize, options._replace(progress=False))
            return whole.map_blocks(task, chunks=(*whole.chunks[:batch], *orders), meta=np.empty((0,) * images.ndim))
    space, array = single("images", images, options._replace(device="cpu") if normalize else options)
    leading, shape = _split("images", array.shape, axes)
    prepared = _prepared(shape, order, options.threads)
    lent = space.lend_in_order(array) if normalize or space.on_gpu else space.lend(array)
    if normalize:
        found = np.asarray(space.run(prepared.run_normalized, lent)).view(np.float64)
        return space.returned(found.reshape(*leading, *orders))
    return space.fill(leading + orders, "float64", prepared.run, lent)


def _moments_of_block(order: int, axes: int, normalize: bool, options: Options, block: Any) -> Any:
    return _moments(block, order, axes, normalize, lazy.on_worker(options))
