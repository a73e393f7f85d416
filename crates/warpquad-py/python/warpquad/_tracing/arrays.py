"""The stand-in for an array. It holds a stand-in or a number for each element, so NumPy itself does all reshaping.

A traced mask that picks elements is a branch for each of them, after which it is an ordinary mask.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy import asarray, empty, full
from numpy.lib.mixins import NDArrayOperatorsMixin

from . import loops, matrices
from .loops import Looped
from .recorder import Recorder
from .tracer import ELEMENTWISE, OF_NUMPY, Tracer, is_condition, is_stepped

# Each element takes its own steps, and a formula has room for about 40,000 in all.
MOST_ELEMENTS = 20_000
_REDUCTIONS: dict[object, np.ufunc] = {
    **dict.fromkeys((np.max, np.amax), np.maximum),
    **dict.fromkeys((np.min, np.amin), np.minimum),
    np.any: np.logical_or,
    np.all: np.logical_and,
}
_FILLINGS: dict[object, float] = {np.zeros_like: 0.0, np.ones_like: 1.0, np.empty_like: math.nan}
# These are NumPy's functions of the same names. The others only move elements about.
_COMPUTING_METHODS = frozenset(
    [
        "sum",
        "prod",
        "mean",
        "std",
        "var",
        "max",
        "min",
        "any",
        "all",
        "dot",
        "clip",
        "cumsum",
        "cumprod",
        "conj",
        "conjugate",
    ]
)
_MOVING_METHODS = frozenset(
    [
        "squeeze",
        "reshape",
        "ravel",
        "flatten",
        "copy",
        "transpose",
        "swapaxes",
        "repeat",
        "take",
        "item",
        "tolist",
        "fill",
    ]
)
ATTRIBUTES = _COMPUTING_METHODS | _MOVING_METHODS | {"T", "dtype", "astype", "flat"}


class Array(NDArrayOperatorsMixin):
    __array_priority__ = __pandas_priority__ = 20_000
    device = "cpu"

    def __init__(self, trace: Recorder, items: Any) -> None:
        """The `items` are an array of objects, or looped."""
        self.trace, self.held, self.shape = trace, items, items.shape
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        trace.has_elements = True
        trace.arrays.append(self)

    @property
    def items(self) -> Any:
        if type(self.held) is Looped:
            self.held = self.held.unrolled().copy()
        return self.held

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ndarray

    @property
    def dtype(self) -> np.dtype[Any]:
        items = self.held.pattern if type(self.held) is Looped else self.held
        return np.dtype(bool if self.size and all(map(is_condition, items.flat)) else float)

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        return converted(self.trace, self, dtype, copy)

    def __getattr__(self, name: str) -> Any:
        if name in _COMPUTING_METHODS:
            return functools.partial(getattr(np, name), self)
        if name == "copy" and type(self.held) is Looped:
            return self.__copy__
        if name in _MOVING_METHODS:
            return lambda *args, **options: wrapped(self.trace, getattr(self.items, name)(*args, **options))
        if name in ("T", "flat", "flags"):
            return wrapped(self.trace, getattr(self.items, name))
        if name in ("real", "imag"):
            return getattr(np, name)(self)
        raise AttributeError(f"`.{name}` is not known for a traced array")

    def __len__(self) -> int:
        return self.shape[0] if self.shape else len(self.items)

    def __iter__(self) -> Iterator[Any]:
        return (wrapped(self.trace, item) for item in self.items)

    def __getitem__(self, key: Any) -> Any:
        if type(self.held) is Looped and _keeps_all(key):
            shape = np.broadcast_to(0, self.shape)[key].shape
            return Array(self.trace, self.held.mapped(shape, self.held.pattern, lambda items: items[key]))
        return wrapped(self.trace, self.items[_decided(key)])

    def __setitem__(self, key: Any, value: Any) -> None:
        is_looped = type(self.held) is Looped and type(value) is Array and type(value.held) is Looped
        if is_looped and key is Ellipsis and value.shape == self.shape:
            self.held = value.held
            return
        items = self.trace.objects(value)
        self.items[_decided(key)] = items.item() if items.size == 1 else items

    def __bool__(self) -> bool:
        return bool(self.items)

    def __float__(self) -> float:
        return float(self.items.item())

    def __int__(self) -> int:
        return int(self.items.item())

    def __copy__(self, *_: object) -> "Array":
        return Array(self.trace, self.held if type(self.held) is Looped else self.held.copy())

    __deepcopy__ = __copy__

    def __array__(self, dtype: Any = None, copy: object = None) -> Any:
        if self.dtype == bool or not trace_of(self.items):
            return self.items.astype(dtype or self.dtype)
        self.trace.note_array()
        return self.items.copy() if copy else self.items

    def __array_namespace__(self, api_version: str | None = None) -> Any:
        return np

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **options: Any) -> Any:
        return apply_ufunc(self.trace, ufunc, method, inputs, options)

    def __array_function__(self, function: Any, _: object, args: Sequence[Any], options: dict[str, Any]) -> Any:
        return apply_function(self.trace, function, args, options)


def trace_of(value: Any) -> Recorder | None:
    """That of any stand-in in the value, which may be a list or an array of objects."""
    if type(value) is Tracer or type(value) is Array:
        return value.trace
    if type(value) is np.ndarray and value.dtype == object:
        value = list(value.flat)
    return next(filter(None, map(trace_of, value)), None) if type(value) in (list, tuple) else None


def objects(value: Any) -> Any:
    """The elements, in an array of objects."""
    if type(value) is Array:
        return value.items
    if type(value) is Tracer:
        items = empty((), object)
        items[()] = Tracer(value.trace, value.word, value.traits | OF_NUMPY, value.is_truth)
        return items
    if type(value) in (list, tuple) and trace_of(value):
        return np.stack([objects(own) for own in value])
    return asarray(value).astype(object, copy=False)


def wrapped(trace: Recorder, value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(wrapped(trace, own) for own in value)
    return Array(trace, value) if type(value) is np.ndarray and value.dtype == object else value


def converted(trace: Recorder, value: Any, dtype: Any = None, copy: bool = False) -> Any:
    """As ``np.asarray`` gives it."""
    array = value if type(value) is Array else Array(trace, objects(value))
    if dtype is not None and (dtype := np.dtype(dtype)) not in (array.dtype, object):
        if dtype not in (float, complex, bool):
            trace.refuse(f"a conversion to {dtype}")
        return converted(trace, array != 0 if dtype == bool else array * (1.0 if dtype == float else 1 + 0j))
    return array.copy() if copy else array


def filled(trace: Recorder, shape: Any, value: Any) -> Array:
    array = Array(trace, full(shape, None))
    array[...] = value
    return array


def _keeps_all(key: Any) -> bool:
    keys = key if type(key) is tuple else (key,)
    return all(own is None or own is Ellipsis or (type(own) is slice and own == slice(None)) for own in keys)


def _decided(key: Any) -> Any:
    if type(key) is tuple:
        return tuple(map(_decided, key))
    if type(key) not in (Tracer, Array):
        return key
    if type(key) is Tracer and is_stepped(key):
        return key.trace.index(key.word)
    return objects(key).astype(bool) if is_condition(key) or not key.size else key.trace.refuse("a traced index")


def each(trace: Recorder, function: Callable[..., Any], operands: Sequence[Any]) -> Any:
    """`function` of each element of the broadcast `operands`."""

    def on_objects(arrays: Sequence[Any]) -> Any:
        columns = np.broadcast_arrays(*arrays)
        if columns[0].size > MOST_ELEMENTS:
            trace.refuse(f"an array of {columns[0].size} elements one by one, which is more than {MOST_ELEMENTS}")
        results = empty(columns[0].shape, object)
        for at in np.ndindex(results.shape):
            results[at] = function(*(column[at] for column in columns))
        return results

    if trace.has_data:
        held = [own.held if type(own) is Array else objects(own) if trace_of(own) else asarray(own) for own in operands]
        if looped := loops.elementwise(trace, on_objects, held):
            return Array(trace, looped)
    results = on_objects([*map(trace.objects, operands)])
    return Array(trace, results) if results.ndim else results[()]


def is_looped(value: Any) -> bool:
    return type(value) is Array and type(value.held) is Looped


def _along_loop(trace: Recorder, function: Any, args: Sequence[Any], options: dict[str, Any]) -> Any:
    """A sum, a mean, a product or an inner product with a long axis. Anything else gives `None`."""
    if function in (np.dot, np.matmul) and trace.has_data and not options and len(args) == 2:
        a, b = (own if type(own) is Array else converted(trace, own) if trace_of(own) else asarray(own) for own in args)
        is_long = max(a.shape + b.shape, default=0) >= loops.LONG
        if is_long and (a.ndim, b.ndim) in ((1, 1), (2, 1), (1, 2)) and a.shape[-1] == b.shape[0]:
            return np.sum(a * b, -1) if b.ndim == 1 else np.sum(a[:, None] * b, 0)
    ufunc = {np.sum: np.add, np.mean: np.add, np.prod: np.multiply}.get(function)
    if not (ufunc and is_looped(args[0]) and len(args) <= 2 and options.keys() <= {"axis", "keepdims"}):
        return None
    axis = args[1] if args[1:] else options.get("axis")
    total = loops.reduced(trace, ufunc, args[0].held, axis, options.get("keepdims", False))
    count, total = args[0].size // math.prod(total.shape), Array(trace, total) if total.shape else total[()]
    return total / count if function is np.mean else total


def apply_ufunc(trace: Recorder, ufunc: Any, method: str, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
    trace.has_elements |= method != "__call__" or ufunc is np.matmul
    (out,), where = options.pop("out", (None,)), options.pop("where", True)
    if options.get("dtype") in (None, float):
        options.pop("dtype", None)
    if (out is not None and type(out) is not Array) or (out is None and where is not True):
        trace.refuse(f"{ufunc.__name__}({'where' if out is None else 'out'}=...)", may_be_math=True)
    if ufunc is np.matmul:
        if (result := _along_loop(trace, ufunc, inputs, options)) is None:
            result = wrapped(trace, np.matmul(*map(trace.objects, inputs), **options))
    elif method == "__call__" and not options:
        result = each(trace, ufunc, inputs)
    elif method in ("reduce", "accumulate", "outer"):
        on_objects = np.frompyfunc(ufunc, 2, 1, identity=ufunc.identity)
        result = wrapped(trace, getattr(on_objects, method)(*map(trace.objects, inputs), **options))
    else:
        trace.refuse(f"{ufunc.__name__}({next(iter(options))}=...)" if options else f"{ufunc.__name__}.{method}")
    if out is None:
        return result
    out[...] = result if where is True else np.where(where, result, out)
    return out


def apply_function(trace: Recorder, function: Any, args: Sequence[Any], options: dict[str, Any]) -> Any:
    if options.get("out") is not None:
        trace.refuse(f"{function.__name__}(out=...)")
    if function in (np.place, np.putmask, np.copyto) and type(args[0]) is not Array:
        trace.refuse(f"{function.__name__} into an array of floats", may_be_math=True)
    if function in ELEMENTWISE and (function is not np.where or args[1:]):
        result = ELEMENTWISE[function](trace, *args, **options)
        return converted(trace, result) if function in (np.where, np.select, np.piecewise) else result
    if function in _FILLINGS or function is np.full_like:
        value = _FILLINGS[function] if function in _FILLINGS else args[1] if args[1:] else options["fill_value"]
        return converted(trace, filled(trace, options.get("shape", args[0].shape), value), options.get("dtype"))
    if function is np.result_type:
        return function(*(converted(trace, own).dtype if trace_of(own) else own for own in args))
    trace.has_elements = True
    if function in matrices.FUNCTIONS:
        return matrices.FUNCTIONS[function](trace, *args, **options)
    if function in _REDUCTIONS:
        truths = args[0] != 0 if function in (np.any, np.all) else args[0]
        return _REDUCTIONS[function].reduce(
            converted(trace, truths), *args[1:], **({} if args[1:] else {"axis": None}) | options
        )
    if function in (np.sum, np.mean, np.cumsum) and is_condition(args[0]):
        args = (1 * args[0], *args[1:])
    if (total := _along_loop(trace, function, args, options)) is not None:
        return total

    def bare(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(bare, value))
        if type(value) is np.ndarray and not trace.has_data:
            trace.refuse_rows(value)
        return objects(value) if type(value) in (Tracer, Array) else value

    return wrapped(trace, function(*map(bare, args), **{name: bare(own) for name, own in options.items()}))
