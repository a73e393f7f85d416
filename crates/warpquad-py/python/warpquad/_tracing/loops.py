"""Arrays with a long axis of data. One stand-in serves the whole axis, and a sum along it is a loop in the formula."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._knots import Knots
from .recorder import Recorder
from .tracer import Tracer

# A shorter axis is quicker with steps of its own for each element.
LONG = 48
# Each line of data along the long axis is a parameter of the formula.
MOST_LINES = 32
SPELLINGS = {np.add: "sum({0})", np.multiply: "prod({0})"}


class Looped(NamedTuple):
    shape: tuple[int, ...]
    # The elements, with one for the whole long axis.
    pattern: Any
    # Gives them all, for an operation that needs them one by one.
    unrolled: Callable[[], Any]

    def mapped(self, shape: tuple[int, ...], pattern: Any, function: Callable[[Any], Any]) -> "Looped":
        """What `function` makes of it. That keeps the long axis, and gives this `shape` and `pattern`."""
        return Looped(shape, pattern.reshape(_short(shape)), functools.cache(lambda: function(self.unrolled())))


def long_axis(shape: tuple[int, ...]) -> int | None:
    """Counted from the end, if there is just one."""
    axes = [at - len(shape) for at, size in enumerate(shape) if size >= LONG]
    return axes[0] if len(axes) == 1 else None


def _short(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(1 if size >= LONG else size for size in shape)


def _of_data(trace: Recorder, data: Any) -> Looped | None:
    axis = long_axis(data.shape)
    if axis is None:
        return Looped(data.shape, data.astype(object), lambda: data.astype(object))
    if data.dtype == object and not any(type(own) is Tracer for own in data.flat):
        data = np.array(data.tolist())
    lines = np.moveaxis(data, axis, -1).reshape(-1, data.shape[axis])
    if data.dtype.kind not in "biuf" or len(lines) > MOST_LINES or not np.all(np.abs(lines) < 1e300):
        return None
    is_truth, places = data.dtype == bool, np.arange(lines.shape[1], dtype=float)
    pattern = np.full(len(lines), None)
    for at, line in enumerate(lines):
        word = trace.word(trace.table(Knots, places, line.astype(float)))
        pattern[at] = trace.step(f"data({word})" + " != 0" * is_truth, (), is_truth)
    return Looped(data.shape, pattern.reshape(_short(data.shape)), lambda: data.astype(object))


def elementwise(trace: Recorder, each: Callable[[Sequence[Any]], Any], operands: Sequence[Any]) -> Looped | None:
    """`each` goes through arrays of objects. The `operands` are NumPy's arrays, or are looped already."""
    shape = np.broadcast_shapes(*(own.shape for own in operands))
    if long_axis(shape) is None:
        return None
    found = [own if type(own) is Looped else _of_data(trace, own.copy()) for own in operands]
    if len(looped := [own for own in found if own]) < len(found):
        return None
    unrolled = functools.cache(lambda: each([own.unrolled() for own in looped]))
    return Looped(shape, each([own.pattern for own in looped]), unrolled)


def reduced(trace: Recorder, ufunc: Any, own: Looped, axis: Any, keepdims: bool) -> Any:
    """The sum or the product: an array of objects if it takes in the long axis, and else looped."""
    dimensions = len(own.shape)
    axes = tuple(range(dimensions) if axis is None else np.arange(dimensions)[np.atleast_1d(axis)].tolist())
    shape = tuple(1 if at in axes else size for at, size in enumerate(own.shape) if keepdims or at not in axes)

    def reduce(items: Any) -> Any:
        return ufunc.reduce(items, axes, keepdims=True)

    if long_axis(shape) is not None:
        return own.mapped(shape, reduce(own.pattern), lambda items: reduce(items).reshape(shape))
    results = reduce(own.pattern).ravel()
    for at, term in enumerate(results):
        results[at] = trace.step(SPELLINGS[ufunc], (term,))
    return results.reshape(shape)
