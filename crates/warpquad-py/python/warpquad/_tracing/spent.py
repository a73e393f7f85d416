"""What a stand-in becomes when its call is over. The user's objects may still hold it, as a cache of the last value does."""

import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np

if TYPE_CHECKING:
    from .trace import Trace


class StandIn:
    """The memory of a tracer, which stays when its class changes."""

    __slots__ = ("is_array", "is_truth", "trace", "traits", "word")
    trace: "Trace"
    word: str
    traits: int
    is_truth: bool
    is_array: bool


class Spent(StandIn):
    """Like NaN it equals nothing, so a cache that holds it computes afresh."""

    __slots__ = ()
    __hash__ = object.__hash__

    def _no(self, _: object = None) -> bool:
        return False

    def _same(self, *_: object) -> Self:
        return self

    def __ne__(self, _: object) -> bool:
        return True

    __eq__ = __lt__ = __le__ = __gt__ = __ge__ = __bool__ = _no
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _same
    __pow__ = __rpow__ = __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __neg__ = __pos__ = __abs__ = _same

    def __float__(self) -> float:
        return math.nan

    def __array__(self, dtype: Any = None, copy: object = None) -> Any:
        return np.array(math.nan, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return float, ("nan",)

    def __repr__(self) -> str:
        return "nan"


# A tracer hides its true `__class__`.
set_class = vars(object)["__class__"].__set__
