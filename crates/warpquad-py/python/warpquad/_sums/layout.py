"""How the axes of an array become the lines that the library adds."""

import functools
import math
from typing import Any, NamedTuple

from .._checks import axis_among
from .._integrand import as_tuple

Shape = tuple[int, ...]
# A line that lies in shorter runs than this is better read across the lines.
SHORTEST_RUN = 16


class Layout(NamedTuple):
    # How to permute the terms, if at all, so that they have the shape of the `lines`: (outer, length, inner).
    order: Shape | None
    lines: Shape
    # The shape in which the results come, and how to permute them, if at all.
    shape: Shape
    back: Shape | None


def axes_among(axis: Any, count: int) -> list[int]:
    axes = sorted(axis_among(own, count) for own in (range(count) if axis is None else as_tuple(axis)))
    if len({*axes}) < len(axes):
        raise ValueError(f"`axis` names an axis twice: {axis}")
    return axes


@functools.lru_cache(maxsize=256)
def layout_of(shape: Shape, strides: Shape, axis: int | Shape | None, is_sum: bool, keepdims: bool) -> Layout:
    """A line keeps its terms in C order. The lines follow the order of memory, which changes no result."""
    axes = axes_among(axis, len(shape))
    outer, inner = _round(axes, shape, strides)
    order = [*outer, *axes, *inner]
    lines = tuple(math.prod(shape[at] for at in part) for part in (outer, axes, inner))
    if axis is None and not is_sum:
        return Layout(None, lines, (lines[1],), None)
    kept = [*outer, *inner] if is_sum and not keepdims else order
    lengths = tuple(1 if is_sum and at in axes else shape[at] for at in kept)
    return Layout(_unless_idle(order), lines, lengths, _unless_idle([kept.index(at) for at in sorted(kept)]))


def _round(axes: list[int], shape: Shape, strides: Shape) -> tuple[list[int], list[int]]:
    """The other axes that go before these and after them, each from the slowest in memory to the fastest."""
    in_memory = sorted(range(len(shape)), key=lambda at: -abs(strides[at]))
    places = [place for place, at in enumerate(in_memory) if at in axes] or [0]
    place = places[-1] if axes and shape[in_memory[places[-1]]] >= SHORTEST_RUN else places[0]
    return [at for at in in_memory[:place] if at not in axes], [at for at in in_memory[place:] if at not in axes]


def _unless_idle(permutation: list[int]) -> Shape | None:
    return None if permutation == sorted(permutation) else tuple(permutation)
