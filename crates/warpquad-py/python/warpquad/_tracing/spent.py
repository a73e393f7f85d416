"""What a stand-in becomes when its call is over. The user's objects may still hold it, as a cache of the last value does."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .recorder import Recorder

# No argument comes within any tolerance of this, and its square is still finite.
FAR = 1e100


class StandIn:
    """The memory of a tracer, which stays when its class changes."""

    __slots__ = ("is_array", "is_truth", "number", "trace", "traits", "word")
    trace: Recorder
    word: str
    traits: int
    is_truth: bool
    is_array: bool
    number: Any


def _number(value: Any) -> Any:
    """A living tracer counts as an ordinary number."""
    return getattr(value, "number", FAR) if type(value) is Spent else 1.0 if issubclass(type(value), StandIn) else value


def _arithmetic(function: Callable[..., Any], is_reflected: bool = False) -> Callable[..., "Spent"]:
    def method(*operands: Any) -> "Spent":
        result = Spent()
        result.number = function(*map(_number, operands[::-1] if is_reflected else operands))
        return result

    return method


def _comparison(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda self, other: function(_number(self), _number(other))


class Spent(StandIn):
    """It equals nothing and is far from everything, so a cache that holds it computes afresh."""

    __slots__ = ()
    __hash__ = object.__hash__

    def __eq__(self, _: object) -> bool:
        return False

    __lt__, __le__, __gt__, __ge__ = map(_comparison, (operator.lt, operator.le, operator.gt, operator.ge))
    __add__, __sub__, __mul__ = map(_arithmetic, (operator.add, operator.sub, operator.mul))
    __truediv__, __pow__ = _arithmetic(operator.truediv), _arithmetic(operator.pow)
    __neg__, __abs__ = _arithmetic(operator.neg), _arithmetic(abs)
    __radd__, __rmul__ = __add__, __mul__
    __rsub__, __rtruediv__ = _arithmetic(operator.sub, True), _arithmetic(operator.truediv, True)

    def __float__(self) -> float:
        return float(_number(self))

    def __array__(self, dtype: Any = None, copy: object = None) -> Any:
        return np.array(_number(self), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return float, (float(self),)

    def __repr__(self) -> str:
        return "<left over from a trace>"


# A tracer hides its true `__class__`.
set_class = vars(object)["__class__"].__set__


class SpentArray(np.lib.mixins.NDArrayOperatorsMixin):
    """A stand-in for an array goes on as the array of floats that it would have been."""

    held: Any

    @functools.cached_property
    def _array(self) -> Any:
        items = np.broadcast_to(getattr(self.held, "pattern", self.held), self.held.shape)
        return np.array([_number(item) for item in items.flat]).reshape(items.shape)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ndarray

    def __getattr__(self, name: str) -> Any:
        return getattr(self._array, name)

    def __getitem__(self, key: Any) -> Any:
        return self._array[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._array[key] = value

    def __len__(self) -> int:
        return len(self._array)

    def __array__(self, dtype: Any = None, copy: object = None) -> Any:
        return self._array.astype(dtype or self._array.dtype, copy=bool(copy))

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **options: Any) -> Any:
        def bare(values: Any) -> tuple[Any, ...]:
            return tuple(own._array if type(own) is SpentArray else own for own in values)

        return getattr(ufunc, method)(
            *bare(inputs), **options | ({"out": bare(options["out"])} if "out" in options else {})
        )

    def __reduce__(self) -> Any:
        return self._array.__reduce__()

    def __repr__(self) -> str:
        return repr(self._array)
