"""The stand-in for a number."""

import functools
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._knots import Knots
from . import foreign, handlers
from .literals import is_subscripting
from .piecewise import horner, interpolated, with_ends, within_knots
from .recorder import Recorder
from .spellings import BITWISE, EXACT_DIVISION, NEAREST, NEAREST_OR_EVEN, NUMPY, SPECIAL, TRUTHS, WHERE
from .spent import Spent, StandIn

# A tracer's traits. Under SciPy it may be one of NumPy's numbers, and not Python's.
OF_NUMPY = 1
# It changes steadily with the variable somewhere; it may stay level somewhere, though it depends on the variable.
SLOPE, PLATEAU = 2, 4


def _operator(name: str, is_reflected: bool = False) -> Callable[..., Any]:
    spelling, is_truth = NUMPY[name], name in TRUTHS
    if name in EXACT_DIVISION:
        return lambda self, other: divided(self.trace, name, (other, self) if is_reflected else (self, other), True)
    if is_reflected:
        return lambda self, other: self.trace.step(spelling, (other, self), False, True)
    if "{1}" not in spelling:
        return lambda self: self.trace.step(spelling, (self,), False, True)
    return lambda self, other: (
        NotImplemented if type(other) is Spent else self.trace.step(spelling, (self, other), is_truth, True)
    )


def divided(trace: Recorder, name: str, operands: Sequence[Any], is_python: bool = False) -> Any:
    """`//` or `%`. Python has 1 // 0.2 == 4, since 0.2 is a little over a fifth, though 1 / 0.2 rounds to 5.

    That counts unless the quotient moves with the variable, and so is whole only at single points.
    """
    has_slope = any(type(value) is Tracer and value.traits & SLOPE for value in operands)
    if is_python and trace.may_raise(any(value.traits & OF_NUMPY for value in operands if type(value) is Tracer)):
        trace.raise_as_python((handlers.ZERO_DIVISOR,), operands)
    is_plain = has_slope or type(operands[1]) is int
    return trace.step((NUMPY if is_plain else EXACT_DIVISION)[name], operands, False, is_python)


def _in_place(name: str) -> Callable[..., Any]:
    """Other names for an array see it change. A number is left to the plain operator."""

    def update(self: "Tracer", other: Any) -> Any:
        if not self.is_array:
            return NotImplemented
        step = self.trace.step(NUMPY[name], (self, other))
        if type(step) is not Tracer:
            return step
        self.word, self.traits = step.word, step.traits
        return self

    return update


def _bitwise(name: str) -> Callable[..., Any]:
    return lambda self, *other: self.ufunc(name, (self, *other))


def _of_a_number(answer: object) -> Any:
    """An array in its place would answer otherwise."""

    def get(self: "Tracer") -> object:
        self.trace.has_arrays = True
        return answer

    return property(get)


class Tracer(StandIn):
    """One word of a formula: the variable, a parameter or a step. It lasts for one call of the function."""

    __slots__ = ()
    # These make arrays leave an operator to us.
    __array_priority__ = __pandas_priority__ = 10_000
    shape, ndim, size = _of_a_number(()), _of_a_number(0), _of_a_number(1)

    def __init__(self, trace: Recorder, word: str, traits: int, is_truth: bool = False) -> None:
        self.trace, self.word, self.traits, self.is_truth, self.is_array = trace, word, traits, is_truth, False
        trace.tracers.append(self)

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __floordiv__, __rfloordiv__ = _operator("floor_divide"), _operator("floor_divide", True)
    __mod__, __rmod__ = _operator("remainder"), _operator("remainder", True)
    __pow__, __rpow__ = _operator("power"), _operator("power", True)
    __iadd__, __isub__, __imul__ = _in_place("add"), _in_place("subtract"), _in_place("multiply")
    __itruediv__, __ipow__ = _in_place("divide"), _in_place("power")
    __neg__, __pos__, __abs__ = _operator("negative"), _operator("positive"), _operator("absolute")
    __floor__, __ceil__, __trunc__ = _operator("floor"), _operator("ceil"), _operator("trunc")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")
    __and__ = __rand__ = _bitwise("bitwise_and")
    __or__ = __ror__ = _bitwise("bitwise_or")
    __xor__ = __rxor__ = _bitwise("bitwise_xor")
    __invert__ = _bitwise("invert")

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """A function that asks ``isinstance`` must take the branch that it would take for SciPy."""
        asker = sys._getframe(1)
        module = str(asker.f_globals.get("__name__"))
        # JAX leaves an operator to us unless we are a float.
        if module.startswith("jax."):
            return Tracer
        if not module.startswith("warpquad."):
            self.trace.has_arrays = True
        if asker.f_code.co_name == "__instancecheck__":
            module = str((asker := sys._getframe(2)).f_globals.get("__name__"))
        if not module.startswith("xarray."):
            return float
        # xarray leaves a ufunc to what it does not know, and an operator only to a Dataset.
        return sys.modules["xarray"].Dataset if asker.f_code.co_name == "_binary_op" else Tracer

    @property
    def real(self) -> Any:
        return self.trace.step("real({0})", (self,))

    @property
    def imag(self) -> Any:
        return self.trace.step("imag({0})", (self,))

    def __bool__(self) -> bool:
        return self.trace.decide(self.word)

    def __copy__(self, *_: object) -> "Tracer":
        copy = Tracer(self.trace, self.word, self.traits, self.is_truth)
        copy.is_array = self.is_array
        return copy

    __deepcopy__ = __copy__

    def __format__(self, _: str) -> str:
        return repr(self)

    def __float__(self) -> float:
        if self.trace.is_about_to_raise():
            return math.nan
        self.trace.refuse("a conversion to float", may_be_math=True)

    def __int__(self) -> int:
        self.trace.refuse("int()", may_be_math=True)

    def __round__(self, ndigits: int | None = None) -> Any:
        return _round(self.trace, self, ndigits or 0, is_python=True)

    def __index__(self) -> int:
        """NumPy also asks this of operands that it only hopes are whole."""
        if not (is_stepped(self) and is_subscripting()):
            raise TypeError("a traced number cannot be interpreted as an integer")
        return self.trace.index(self.word)

    def __hash__(self) -> int:
        """What changes steadily equals a key at single points at most, so a cache computes afresh.

        One from outside an inner integral would be found again on its next path, with the last path's value.
        """
        if not (is_steady(self) and any(own is self for own in self.trace.tracers)):
            self.trace.refuse("a lookup in a dict, a set or a cache")
        return object.__hash__(self)

    def __repr__(self) -> str:
        return f"<traced {self.word}>"

    def __getattr__(self, name: str) -> Any:
        """An array of objects calls each ufunc as a method, and NumPy's numbers have the methods of arrays."""
        if name not in NUMPY:
            if self.traits & OF_NUMPY and self.trace.has_attribute_of_arrays(name):
                return getattr(self.trace.array(self), name)
            if name == "__array__":
                self.trace.note_array()
            raise AttributeError(f"`.{name}` is not known for a traced number")
        return lambda *other: self.ufunc(name, (self, *other))

    def ufunc(self, name: str, inputs: Sequence[Any]) -> Any:
        if name in BITWISE and not all(map(is_condition, inputs)):
            self.trace.refuse(f"{name} of what is not a comparison")
        name = BITWISE.get(name, name)
        if name in EXACT_DIVISION:
            return divided(self.trace, name, inputs)
        return self.trace.step(NUMPY[name], inputs, name in TRUTHS)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        name = ufunc.__name__
        if self.trace.takes_arrays and (
            method != "__call__" or options or ufunc is np.matmul or self.trace.has_axes(inputs)
        ):
            return self.trace.array_ufunc(ufunc, method, inputs, options)
        if method != "__call__" or options:
            self.trace.refuse(f"{name}({next(iter(options))}=...)" if method == "__call__" else f"{name}.{method}")
        if (name in NUMPY or name in BITWISE) and ufunc is getattr(np, name):
            return self.ufunc(name, inputs)
        if name in SPECIAL and ufunc is getattr(sys.modules.get("scipy.special"), name, None):
            if name.startswith("eval_"):
                return self.trace.step(SPECIAL[name].replace("{0}", _degree(self.trace, inputs[0])), (0, *inputs[1:]))
            return self.trace.step(SPECIAL[name], inputs)
        self.trace.refuse(name)

    @classmethod
    def __torch_function__(cls, function: Any, _: object, args: Sequence[Any] = (), options: Any = None) -> Any:
        return foreign.call("torch", function.__name__, args, options or {})

    def __array_function__(self, function: Any, _: object, args: Sequence[Any], options: dict[str, Any]) -> Any:
        if self.trace.takes_arrays:
            return self.trace.array_function(function, args, options)
        if function not in ARRAY_FUNCTIONS:
            self.trace.refuse(f"{function.__module__}.{function.__name__}")
        if options.get("out") is not None:
            self.trace.refuse(f"{function.__name__}(out=...)")
        return ARRAY_FUNCTIONS[function](self.trace, *args, **options)


def is_condition(value: Any) -> bool:
    return value.is_truth if type(value) is Tracer else getattr(value, "dtype", type(value)) == bool


def is_steady(value: Any) -> bool:
    """Whether it has any one value at single points at most."""
    return type(value) is Tracer and value.traits & (SLOPE | PLATEAU) == SLOPE


def is_stepped(value: Tracer) -> bool:
    """Whether it is a number that changes with the variable, but only by jumps."""
    return value.traits & (SLOPE | PLATEAU) == PLATEAU and not value.is_truth


def _round(trace: Recorder, a: Any, decimals: int = 0, is_python: bool = False) -> Any:
    if decimals:
        trace.refuse("rounding to decimals")
    return trace.step(NEAREST if is_steady(a) else NEAREST_OR_EVEN, (a,), False, is_python)


def _degree(trace: Recorder, degree: Any) -> str:
    if type(degree) is Tracer or np.ndim(degree) or degree < 0 or degree % 1:
        trace.refuse("a polynomial whose degree is not one whole number")
    return str(int(degree))


def _clip(trace: Recorder, value: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **newer: Any) -> Any:
    if out is not None or newer.keys() - {"min", "max"}:
        trace.refuse("clip with more than its bounds")
    a_min, a_max = newer.get("min", a_min), newer.get("max", a_max)
    value = value if a_min is None else trace.step(NUMPY["maximum"], (value, a_min))
    return value if a_max is None else trace.step(NUMPY["minimum"], (value, a_max))


def _where(trace: Recorder, condition: Any, yes: Any, no: Any) -> Any:
    return trace.step(WHERE, (condition, yes, no))


def _select(trace: Recorder, condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    cases = reversed(list(zip(condlist, choicelist, strict=True)))
    return functools.reduce(lambda otherwise, case: _where(trace, case[0], case[1], otherwise), cases, default)


def _interp(trace: Recorder, x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Any:
    if period is not None or trace.is_traced((xp, fp)):
        trace.refuse("np.interp with a period, or of a traced table")
    xp, fp = np.asarray(xp), np.asarray(fp)
    if xp.ndim == 1 and xp.shape == fp.shape and len(xp) > 2 and np.diff(xp).min() == 0:
        # A repeated knot is a jump.
        at = np.flatnonzero(np.diff(xp))
        lines = np.array([np.diff(fp)[at] / np.diff(xp)[at], fp[at]])
        inside = _where(trace, x == xp[-1], fp[-1], within_knots(trace, np.append(xp[at], xp[-1]), lines, x))
    else:
        inside = interpolated(trace, trace.table(Knots, xp, fp), x)
    return with_ends(trace, xp, inside, x, fp[0] if left is None else left, fp[-1] if right is None else right)


def _is_close(trace: Recorder, a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return (a == b) | ((abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b))


def _nan_to_num(
    trace: Recorder, x: Any, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    ends = (-sys.float_info.max if neginf is None else neginf, sys.float_info.max if posinf is None else posinf)
    return _select(trace, (np.isnan(x), x == -math.inf, x == math.inf), (nan, *ends), x)


def _piecewise(trace: Recorder, x: Any, condlist: Sequence[Any], funclist: Sequence[Any]) -> Any:
    """The last condition that holds wins."""
    condlist = condlist if isinstance(condlist, list | tuple) else [condlist]
    values = [function(x) if callable(function) else function for function in funclist]
    return _select(trace, condlist[::-1], values[: len(condlist)][::-1], *values[len(condlist) :])


def _filled(trace: Recorder, value: Any) -> Tracer:
    array = Tracer(trace, trace.word(value), OF_NUMPY | (value.traits if type(value) is Tracer else 0))
    array.is_array = True
    return array


def _any_or_all(trace: Recorder, value: Any) -> Any:
    trace.has_arrays = trace.has_any_or_all = True
    return trace.step("{0} != 0", (value,), is_truth=True)


def _shape(trace: Recorder, _: Any) -> tuple[()]:
    trace.has_arrays = True
    return ()


def _spelled(spelling: str) -> Callable[..., Any]:
    return lambda trace, value: trace.step(spelling, (value,))


ELEMENTWISE: dict[object, Callable[..., Any]] = {
    np.where: _where,
    np.clip: _clip,
    np.select: _select,
    np.interp: _interp,
    np.piecewise: _piecewise,
    **dict.fromkeys((np.round, np.around), _round),
    np.isclose: _is_close,
    np.nan_to_num: _nan_to_num,
    np.polyval: lambda _, p, x: horner(list(p), x),
    **{function: _spelled(function.__name__ + "({0})") for function in (np.real, np.imag, np.angle, np.sinc, np.i0)},
}
# These do without stand-ins for arrays.
ARRAY_FUNCTIONS: dict[object, Callable[..., Any]] = ELEMENTWISE | {
    np.any: _any_or_all,
    np.all: _any_or_all,
    np.full_like: lambda trace, _, fill_value: _filled(trace, fill_value),
    np.zeros_like: lambda trace, *_, **__: _filled(trace, 0.0),
    np.ones_like: lambda trace, *_, **__: _filled(trace, 1.0),
    np.ndim: lambda trace, value: len(_shape(trace, value)),
    np.shape: _shape,
}
