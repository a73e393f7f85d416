"""Dask: each block becomes one call on a worker."""

import functools
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .. import _core
from .libraries import as_numpy, native_dtype, package_of, refuse_masks_and_units
from .space import Options


@functools.cache
def _own_gpus() -> list[int]:
    return _core.gpus()


def on_worker(options: Options, wants_gpu: bool = True) -> Options:
    """Dask runs a task on each of its threads, so a task takes one. Workers that see several GPUs spread over them."""
    device = options.device
    if device is None and wants_gpu and (gpus := _own_gpus()):
        device = f"cuda:{gpus[_turn_of_worker() % len(gpus)]}"
    return Options("cpu" if device is None else device, options.threads or 1)


def _turn_of_worker() -> int:
    """Which of the cards that this process sees is its own."""
    try:
        name = sys.modules["distributed"].get_worker().name
    except (KeyError, ValueError):
        return 0
    # dask-cuda shows each worker all the cards, turned round so that its own comes first.
    if not isinstance(name, int) or "dask_cuda" in sys.modules:
        return 0
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    in_order = sorted(range(len(visible)), key=lambda at: (len(visible[at]), visible[at]))
    return in_order[name % len(visible)] if len(visible) > 1 else name


def aligned(operands: Mapping[str, Any], labels: Mapping[str, str]) -> tuple[dict[str, Any], tuple[int, ...]]:
    """The operands that have axes or are lazy, as Dask arrays, and the shape to which they broadcast."""
    import dask.array as da

    arrays = {}
    for name, value in operands.items():
        label = labels.get(name, name)
        if package_of(value) != "dask":
            if not isinstance(value, _core.Table) and (value := as_numpy(label, value)).ndim:
                arrays[name] = da.from_array(value, chunks=-1)
            continue
        arrays[name] = value if isinstance(value, da.Array) else value.to_dask_array(lengths=True)
        native_dtype(label, arrays[name])
        refuse_masks_and_units(label, arrays[name]._meta)
        if np.isnan(arrays[name].shape).any():
            raise ValueError(f"`{label}` has chunks of unknown size; call its compute_chunk_sizes()")
        arrays[name] = _without_empty_chunks(arrays[name])
    return arrays, _core.broadcast_shape([(labels.get(name, name), array.shape) for name, array in arrays.items()])


def _without_empty_chunks(array: Any) -> Any:
    """A filter leaves them, and Dask then takes an axis of length 1 with several chunks for one to broadcast."""
    for axis, lengths in enumerate(array.chunks):
        if 0 in lengths and len(lengths) > 1:
            array = array.blocks[(*(slice(None),) * axis, [at for at, own in enumerate(lengths) if own] or [0])]
    return array


def without_rows(operands: Mapping[str, Any]) -> dict[str, Any]:
    """Operands for a trial run, which shows a mistake now and not on a worker."""
    return {name: value if isinstance(value, _core.Table) else np.empty(0) for name, value in operands.items()}


def call(job: Callable[[dict[str, Any]], Any], numbers: dict[str, Any], names: list[str], *blocks: Any) -> Any:
    return job(numbers | dict(zip(names, blocks, strict=True)))


def elementwise(
    job: Callable[[dict[str, Any]], Any], operands: Mapping[str, Any], labels: Mapping[str, str], dtype: Any, parts: int
) -> Any:
    """``job`` on each block of the broadcast operands. Its results have a last axis if there are several ``parts``."""
    import dask.array as da

    arrays, shape = aligned(operands, labels)
    numbers = {name: value for name, value in operands.items() if name not in arrays}
    axes = tuple(range(len(shape)))
    indexed = [entry for array in arrays.values() for entry in (array, axes[len(axes) - array.ndim :])]
    task = functools.partial(call, job, numbers, list(arrays))
    new_axes = {len(axes): parts} if parts > 1 else {}
    meta = np.empty((0,) * (len(axes) + len(new_axes)), dtype)
    return da.blockwise(task, (*axes, *new_axes), *indexed, new_axes=new_axes, meta=meta, token="warpquad")
