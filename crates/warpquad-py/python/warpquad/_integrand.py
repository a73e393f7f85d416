"""What a caller may give as a function, and how it is bound to its arguments."""

import dataclasses
import inspect
import numbers
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _core
from ._checks import refuse_constants
from ._sampler import Sampler
from ._tracing import inner, modes, repeats
from ._tracing.call import Call
from ._tracing.check import TYPICAL, WHOLE_LINE
from ._tracing.errors import TraceError
from ._tracing.recorder import Recorder
from ._tracing.swaps import stand_in


@dataclasses.dataclass(frozen=True)
class Integrand:
    """A function that has been turned into a formula. It pickles, and is not traced again."""

    text: str
    parameters: tuple[str, ...]
    """The names that ``args`` must supply, in the order of a tuple."""
    captured: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """The numbers and arrays that the function had captured."""


@dataclasses.dataclass(frozen=True)
class Opaque:
    """A function that is called and not traced; see :func:`opaque`."""

    function: Callable[..., Any]

    def __call__(self, x: Any, *args: Any, **named: Any) -> Any:
        return self.function(x, *args, **named)


Function = str | Integrand | Callable[..., Any]


def compile(func: str | Callable[..., Any]) -> Integrand:
    """Checks a formula, or traces a function of ``x`` and of its further arguments that have no default.

    Captured numbers keep the values that they have now. Machine code is made, and cached, where it is first used.
    """
    if isinstance(func, str):
        return Integrand(func, tuple(name for name in _core.names(func) if name != "x"))
    names = required_arguments(func)[1:]
    if "x" in names:
        raise ValueError("only the first argument, the variable of integration, may be called `x`")
    refuse_constants(names)
    call = Call(func, (None,) * (1 + len(names)), {}, dict(enumerate(("x", *names))))
    trace, text, _ = modes.with_rows(
        call, dict.fromkeys(names, np.float64(TYPICAL[0])), WHOLE_LINE, np.float64, is_for_any_type=True
    )
    return Integrand(text, tuple(names), trace.words.captured)


def opaque(func: Callable[..., Any]) -> Opaque:
    """Marks a function that cannot be traced, so that ``quad`` and ``fixed_quad`` call it on the CPU.

    It gets a block of points, and each array argument as a block of the same length. If it fails on blocks, or mixes
    their points, it is called point by point. Such a function can only be sampled: as in SciPy, a peak that no sample touches is missed
    without a warning, so give ``points`` at peaks and singular points. A row whose samples are all 0 fails.
    """
    if not callable(func):
        raise TypeError(f"`func` must be callable, not {type(func).__name__}")
    return Opaque(func)


def required_arguments(func: Callable[..., Any], known: Container[str] = ()) -> list[str]:
    """Its arguments that have no default, or are ``known``."""
    if isinstance(func, np.ufunc):
        return ["x"]
    plain = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = inspect.signature(func).parameters.values()
    return [own.name for own in parameters if own.kind in plain and (own.default is own.empty or own.name in known)]


# A formula or a sampler, the values of its parameters, and what the caller calls those.
Bound = tuple[str | Sampler, dict[str, Any], dict[str, str]]


def bind(
    func: Function,
    args: Any,
    limits: Sequence[object] = WHOLE_LINE,
    x_type: type = float,
    shapes: list[tuple[int, ...]] | None = None,
) -> Bound:
    """Those of the ``limits`` that are formulas may take columns of a DataFrame too.

    SciPy's ``quad`` passes x as a float, and its ``fixed_quad`` as an array. A function may give an array of any shape if
    there is a list of `shapes` to add that to.
    """
    if isinstance(func, str):
        return (func, args if type(args) is dict else arguments_by_name(args, (func, *limits), None), {})
    if isinstance(func, Integrand):
        named = arguments_by_name(args, (func.text, *limits), func.parameters)
        in_limits = {name for limit in limits if isinstance(limit, str) for name in _core.names(limit)}
        if unknown := sorted(named.keys() - in_limits - {*func.parameters}):
            raise TypeError(f"`{unknown[0]}` is not among the compiled parameters: {', '.join(func.parameters)}")
        return func.text, {**func.captured, **named}, {}
    if not callable(func):
        raise TypeError(f"`func` must be a formula or a function, not {type(func).__name__}")

    log = repeats.log_of(func, x_type, args) if shapes is None and type(args) is tuple else None
    if log and (known := repeats.recalled(log, func, args, limits)):
        return known
    call, operands, labels = _call_of(func, args)
    if isinstance(func, Opaque):
        return (Sampler(call._replace(function=func.function)), operands, labels)
    is_vectorized = False
    if isinstance(func, np.vectorize):
        call, x_type, is_vectorized = (
            call._replace(function=func.pyfunc),
            float if x_type is float else np.float64,
            True,
        )
    ends: tuple[Any, Any] = (limits[0], limits[1])
    trace, text, rows = modes.traced(call, operands, ends, x_type, is_vectorized, may_give_array=shapes is not None)
    if log and not trace.has_data:
        repeats.remember(log, call, text, trace.words, labels)
    if shapes is not None:
        shapes.append(trace.result_shape)
    elif (
        trace.has_data
        and (shape := trace.result_shape)
        and (len(shape) > 1 or rows or any(np.ndim(end) for end in ends))
    ):
        raise TraceError(f"the function gives an array of shape {shape}; use wq.quad_vec, or return a tuple")
    return (text, rows | trace.words.captured, labels | dict.fromkeys(trace.words.captured, "a captured array"))


def _call_of(func: Callable[..., Any], args: Any) -> tuple[Call, dict[str, Any], dict[str, str]]:
    """With the arrays and their labels. Only those vary from row to row, and anything else reaches it as it is."""
    is_named = type(args) is not tuple and isinstance(args, Mapping)
    positional, named = ([None], dict(args)) if is_named else ([None, *as_tuple(args)], {})
    slots: dict[int | str, str] = {0: "x"}
    operands, labels = {}, {}
    given: Iterable[tuple[Any, Any]] = args.items() if is_named else enumerate(positional[1:], 1)
    for at, (key, value) in enumerate(given):
        if is_array(value):
            name = slots[key] = slot_name(at)
            operands[name], labels[name] = value, _label(func, key)
            # A call may be sent to Dask's workers, which must not get the whole arrays with it.
            if is_named:
                del named[key]
            else:
                positional[key] = None
    return Call(func, tuple(positional), named, slots), operands, labels


def inside(trace: Recorder, func: Function, args: Any) -> Callable[[Any], Any]:
    """With its arguments, as a function of a stand-in that belongs to the trace of another integrand."""
    if isinstance(func, str | Integrand):
        text, values, _ = bind(func, args)
        return inner.as_function(trace, str(text), values)
    if isinstance(func, Opaque):
        trace.refuse("an opaque function inside an integrand, unless that is opaque too")
    function = stand_in(func.pyfunc if isinstance(func, np.vectorize) else func)
    positional, named = ((), args) if isinstance(args, Mapping) else (as_tuple(args), {})
    return lambda x: function(x, *positional, **named)


def slot_name(at: int) -> str:
    """What a formula calls the function's argument with this number, counted without x."""
    return f"_p{at}"


def as_tuple(args: Any) -> tuple[Any, ...]:
    return args if isinstance(args, tuple) else (args,)


def is_array(value: Any) -> bool:
    if isinstance(value, (float, int, np.generic)):
        return False
    if type(value) is np.ndarray:
        return True
    if isinstance(value, list):
        return not value or isinstance(value[0], numbers.Number | list | np.ndarray)
    has_values = hasattr(value, "__array__") or hasattr(value, "__dlpack__") or isinstance(value, range)
    return has_values and not isinstance(value, numbers.Number) and not callable(value)


def _label(func: Callable[..., Any], key: int | str) -> str:
    if isinstance(key, str):
        return key
    code = func.__code__ if inspect.isfunction(func) else None
    return f"args[{key - 1}]" + (f" ({code.co_varnames[key]})" if code and key < code.co_argcount else "")


def arguments_by_name(
    args: Any, formulas: Sequence[object], order: Sequence[str] | None, known: Container[str] = ()
) -> dict[str, Any]:
    if not (values := as_tuple(args)):
        return {}
    if isinstance(args, Mapping):
        return dict(args)
    used = {
        name: None
        for text in formulas
        if isinstance(text, str)
        for name in _core.names(text)
        if name != "x" and name not in known
    }
    if hasattr(args, "columns"):
        return {name: args[name] for name in used if name in args.columns}
    names = list(used) if order is None else order
    if len(values) != len(names) or (order is None and len(names) > 1):
        raise TypeError(f"`args` must give these by name, in a dict: {', '.join(names) or 'nothing'}")
    return dict(zip(names, values, strict=True))
