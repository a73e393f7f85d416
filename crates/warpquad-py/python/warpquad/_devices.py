"""The options that say where and how a call runs."""

import contextlib
import functools
import os
import re
import sys
from collections.abc import Callable, Iterator

from . import _core
from ._checks import count

AUTO = -1

Report = Callable[[float], object]

_core.look_for_nvrtc_in([entry for entry in sys.path if isinstance(entry, str)])


def devices() -> list[str]:
    """The names that ``device`` can take here: ``"cpu"``, then each usable GPU. Asking for another says why not."""
    return ["cpu", *(f"cuda:{ordinal}" for ordinal in _core.gpus())]


def gpu_named(device: object, default: int | None) -> int | None:
    """The card that a ``device`` option means, where the arrays are on the card ``default``, or on none."""
    if device is None:
        return AUTO if default is None else default
    name = str(device).strip().lower()
    if name == "cpu":
        return None
    if name in ("auto", "cuda"):
        return default if default is not None else AUTO if name == "auto" else 0
    if found := re.fullmatch(r"cuda:(\d{1,4})", name):
        return int(found[1])
    raise ValueError(f'`device` must be "cpu", "cuda", "cuda:N" or "auto", not {device!r}')


def reporting(gpu: int | None, threads: int | None, stream: int | None, report: Report | None) -> _core.Device:
    return _core.Device(gpu, threads if threads is None else count("threads", threads), stream, report)


@functools.lru_cache(maxsize=64)
def native(gpu: int | None, threads: int | None, stream: int | None = None) -> _core.Device:
    return reporting(gpu, threads, stream, None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=native.cache_clear)


@contextlib.contextmanager
def progress_bar() -> Iterator[Report]:
    """A bar on standard error, which appears at the first report."""
    is_shown = False

    def draw(share: float, end: str = "") -> None:
        nonlocal is_shown
        is_shown, share = True, min(share, 1)
        print(f"\r|{'#' * int(40 * share):40}| {share:4.0%}", end=end, file=sys.stderr, flush=True)

    try:
        yield draw
        if is_shown:
            draw(1)
    finally:
        if is_shown:
            print(file=sys.stderr)
