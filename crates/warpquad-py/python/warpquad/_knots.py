"""The knots and values of a tabulated function."""

from typing import Any, Self

import numpy as np

from . import _core
from ._arrays.libraries import as_numpy, library_of


class Knots(_core.Table):
    """A table as data: checked, and picklable."""

    _arguments: tuple[Any, ...]

    def __new__(cls, knots: Any, values: Any, kind: str = "linear") -> Self:
        if kind not in ("linear", "cubic"):
            raise ValueError(f'`kind` must be "linear" or "cubic", not {kind!r}')
        columns = _column("knots", knots), _column("values", values)
        table = super().__new__(cls, *columns, kind)
        table._arguments = (*columns, kind)
        return table

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments


class Pieces(_core.Table):
    """A cubic on each interval, by four coefficients in the distance from its first knot, from the constant up."""

    _arguments: tuple[Any, ...]

    def __new__(cls, knots: Any, coefficients: Any) -> Self:
        columns = _column("knots", knots), _column("coefficients", coefficients)
        table = super().__new__(cls, *columns, "pieces")
        table._arguments = columns
        return table

    __reduce__ = Knots.__reduce__


def _column(label: str, values: Any) -> Any:
    library = library_of(values)
    if library and library.is_traced(values):
        raise ValueError(f"`{label}` requires gradients or is under jit or vmap, but a table is a constant")
    column = as_numpy(label, library.to_host(values) if library else values).astype(np.float64)
    if column.ndim != 1:
        raise ValueError(f"`{label}` must have one axis, not the shape {column.shape}")
    return column
