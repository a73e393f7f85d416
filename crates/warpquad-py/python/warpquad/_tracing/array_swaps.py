"""Stand-ins for what makes an array or a float without asking its argument, and for SciPy's objects.

Each does what the real one does unless it is given a stand-in, or is called for a trace that needs it.
"""

import contextvars
import functools
import sys
from collections.abc import Callable
from types import FrameType, FunctionType
from typing import Any

import numpy as np

from .arrays import Array, converted, filled, objects, trace_of
from .recorder import Recipe, Recorder
from .tracer import OF_NUMPY, Tracer

running: contextvars.ContextVar[Recorder | None] = contextvars.ContextVar("running", default=None)


def _is_inner(frame: FrameType) -> bool:
    """NumPy's own code, and ours, work on arrays of objects."""
    return str(frame.f_globals.get("__name__")).startswith(("numpy.", "warpquad."))


def _conversion(real: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(real)
    def convert(*args: Any, **options: Any) -> Any:
        if (
            not args
            or not (trace := trace_of(args[0]))
            or (type(args[0]) is np.ndarray and _is_inner(sys._getframe(1)))
        ):
            return real(*args, **options)
        dtype, is_copy = args[1] if args[1:] else options.get("dtype"), options.get("copy", real.__name__ == "array")
        array = converted(trace, args[0], dtype, bool(is_copy))
        missing = options.get("ndmin", 0) - array.ndim
        return array[(None,) * missing] if missing > 0 else array

    return convert


def _creation(real: Callable[..., Any]) -> Callable[..., Any]:
    """Once a function has put a stand-in into an array of floats, its new arrays are such as can hold one."""

    @functools.wraps(real)
    def create(*args: Any, **options: Any) -> Any:
        if real in _FILLERS and (trace := trace_of(filling := args[1] if args[1:] else options.get("fill_value"))):
            return filled(trace, real(*args[:1], **options | {"fill_value": 0.0}).shape, filling)
        array, trace = real(*args, **options), running.get()
        if trace and trace.float_users and type(array) is np.ndarray and array.dtype.kind in "fc":
            asker = sys._getframe(1)
            # SciPy makes an array in one function and fills it in another.
            if not _is_inner(asker) and (
                asker.f_code in trace.float_users or asker.f_globals.get("__name__", "").startswith("scipy.")
            ):
                return Array(trace, objects(array))
        return array

    return create


class _NumberLike(type):
    """Makes a class that passes for `float` or `int`, but lets a stand-in through."""

    _real: type

    def __call__(cls, *args: Any, **options: Any) -> Any:
        is_traced = args and (type(args[0]) is Tracer or (type(args[0]) is Array and args[0].size == 1))
        if is_traced and type(number := objects(args[0]).item()) is Tracer:
            number = number.ufunc("trunc", (number,)) if cls._real is int else number
            return Tracer(number.trace, number.word, number.traits & ~OF_NUMPY)
        return cls._real(*args, **options)

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, cls._real)

    def __subclasscheck__(cls, other: type) -> bool:
        return issubclass(other, cls._real)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls._real

    def __hash__(cls) -> int:
        return hash(cls._real)

    def __getattr__(cls, name: str) -> Any:
        return getattr(cls._real, name)


NUMBER_TYPES = {
    real.__name__: _NumberLike(real.__name__, (), {"_real": real, "dtype": np.dtype(real)}) for real in (float, int)
}
_FILLERS: tuple[Any, ...] = (np.full, np.full_like)
_CREATORS = (np.zeros, np.ones, np.empty, np.full, np.zeros_like, np.ones_like, np.empty_like, np.full_like)
STAND_INS: dict[int, Any] = {
    **{id(real): _conversion(real) for real in (np.array, np.asarray, np.asanyarray, np.ascontiguousarray)},
    **{id(real): _creation(real) for real in _CREATORS},
}


def _passed_on(*args: Any, **options: Any) -> Any:
    target: Any = "target"
    return target(*args, **options)


def redirected_code(function: FunctionType, recipe: Recipe) -> Any:
    """Code for `function` that calls `recipe` on stand-ins. Changing the code also reaches methods that are already bound."""
    real = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    real.__kwdefaults__ = function.__kwdefaults__

    def target(*args: Any, **options: Any) -> Any:
        trace = trace_of((args, *options.values()))
        return recipe(trace, *args, **options) if trace else real(*args, **options)

    code = _passed_on.__code__
    constants = tuple(target if own == "target" else own for own in code.co_consts)
    return code.replace(co_consts=constants, co_freevars=function.__code__.co_freevars)
