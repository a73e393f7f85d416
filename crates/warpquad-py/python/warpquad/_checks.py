"""Checks of plain arguments."""

import operator
from collections.abc import Collection
from typing import Any

CONSTANTS = ("pi", "inf")


def count(name: str, value: Any) -> int:
    """A whole number from 0 up. One too large to hold is cut to a size that every limit refuses."""
    if type(value) is int and 0 <= value < 2**62:
        return value
    try:
        whole = operator.index(int(value) if isinstance(value, float) and value.is_integer() else value)
    except TypeError:
        raise TypeError(f"`{name}` must be a whole number, not {value!r}") from None
    if whole < 0:
        raise ValueError(f"`{name}` cannot be {whole}")
    return min(whole, 2**62)


def refuse_constants(names: Collection[object]) -> None:
    for name in CONSTANTS:
        if name in names:
            raise ValueError(f"`{name}` is a constant in formulas, so it cannot name an argument")


def axis_among(axis: int, axes: int) -> int:
    try:
        whole = operator.index(axis)
    except TypeError:
        raise TypeError(f"`axis` must be a whole number, or for a sum a tuple of them, not {axis!r}") from None
    if not -axes <= whole < axes:
        raise ValueError(f"`axis` is {axis}, but the array has {axes} axes")
    return whole % axes
