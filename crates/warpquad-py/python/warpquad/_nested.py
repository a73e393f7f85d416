"""Double and triple integrals, with SciPy's calls. Each is a ``quad`` of a ``quad``."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ._autodiff import compilable
from ._integrand import Opaque, arguments_by_name, as_tuple
from ._integrate import quad
from ._result import Result
from ._tracing.arrays import trace_of
from ._tracing.inner import inner_quad, steps_and_result
from ._tracing.swaps import stand_in

# The variables of a formula, from the outermost.
VARIABLES = ("x", "y", "z")
# An opaque function's inner integrals get this share of the tolerance, and each level about so many samples.
INNER_SHARE, MOST_SAMPLES = 1 / 64, 5000
# Each level's limits, given the outer variables from the nearest outward, and then the arguments.
Range = Callable[..., Sequence[Any]] | Sequence[Any]
Settings = Callable[..., Mapping[str, Any]] | Mapping[str, Any]


@compilable
def dblquad(
    func: Any,
    a: Any,
    b: Any,
    gfun: Any,
    hfun: Any,
    args: Any = (),
    epsabs: float | None = None,
    epsrel: float | None = None,
    **options: Any,
) -> Result:
    """Integrates ``func(y, x, *args)`` over y from ``gfun(x)`` to ``hfun(x)``, and that over x from ``a`` to ``b``.

    The inner limits may also be numbers or arrays. ``func`` may be a formula in x and y, and then they may be formulas in
    x. All else is as for :func:`quad`, whose keywords it takes.
    """
    return _nested(func, [_range(gfun, hfun, 1), (a, b)], [{}, {}], args, epsabs=epsabs, epsrel=epsrel, **options)


@compilable
def tplquad(
    func: Any,
    a: Any,
    b: Any,
    gfun: Any,
    hfun: Any,
    qfun: Any,
    rfun: Any,
    args: Any = (),
    epsabs: float | None = None,
    epsrel: float | None = None,
    **options: Any,
) -> Result:
    """As :func:`dblquad`, for ``func(z, y, x, *args)`` with z from ``qfun(x, y)`` to ``rfun(x, y)``."""
    ranges = [_range(qfun, rfun, 2), _range(gfun, hfun, 1), (a, b)]
    return _nested(func, ranges, [{}, {}, {}], args, epsabs=epsabs, epsrel=epsrel, **options)


@compilable
def nquad(
    func: Any,
    ranges: Sequence[Range],
    args: Any = None,
    opts: Settings | Sequence[Settings] | None = None,
    full_output: bool = False,
    **options: Any,
) -> Result:
    """Integrates ``func(x0, x1, x2, *args)`` over one to three variables, of which x0 is the innermost.

    Each of the ``ranges`` is a pair of limits, or a function of the later variables and ``args`` that gives one. ``opts``
    holds keywords of :func:`quad`, for all variables or for each. The tolerance of the last is that of the whole.
    """
    if not 1 <= len(ranges) <= len(VARIABLES):
        raise ValueError(f"`ranges` must have from 1 to {len(VARIABLES)} variables, not {len(ranges)}")
    settings = opts if isinstance(opts, Sequence) else [opts or {}] * len(ranges)
    if len(settings) != len(ranges):
        raise ValueError(f"`opts` has {len(settings)} entries for {len(ranges)} ranges")
    return _nested(func, ranges, settings, () if args is None else args, full_output=full_output, **options)


def _range(lower: Any, upper: Any, variables: int) -> Range:
    """SciPy gives these limits the outer variables alone, from the outermost."""
    if isinstance(lower, Opaque) or isinstance(upper, Opaque):
        raise TypeError("a limit cannot be opaque; make `func` opaque, and its limits are called as they are")
    if not (callable(lower) or callable(upper)):
        return lower, upper
    return lambda *outer: [stand_in(end)(*outer[:variables][::-1]) if callable(end) else end for end in (lower, upper)]


def _given(entry: Any, values: Sequence[Any]) -> Any:
    return entry(*values) if callable(entry) else entry


def _nested(func: Any, ranges: Sequence[Range], settings: Sequence[Settings], args: Any, **options: Any) -> Result:
    values = () if isinstance(args, Mapping) else as_tuple(tuple(args) if isinstance(args, list) else args)
    (a, b), options = _given(ranges[-1], values), {**_given(settings[-1], values), **options}
    if isinstance(func, str):
        return _of_formula(func, ranges[:-1], (a, b), args, options)
    if isinstance(func, Opaque):
        rtol = options.get("epsrel") or options.get("rtol", 1e-8)
        options.setdefault("max_evaluations", MOST_SAMPLES)
        func = functools.reduce(lambda inner, own: _sampled(inner, own, rtol * INNER_SHARE), ranges[:-1], func)
    else:
        func = functools.reduce(_integrated, zip(ranges[:-1], settings, strict=False), func)
    return quad(func, a, b, args if isinstance(args, Mapping) else values, **options)


def _integrated(func: Callable[..., Any], level: tuple[Range, Settings]) -> Callable[..., Any]:
    """Its integral over its first argument, as a function of the others."""
    if not callable(func):
        raise TypeError(f"`func` must be a formula or a function, not {type(func).__name__}")
    function = func.pyfunc if isinstance(func, np.vectorize) else func

    def integral(x: Any, /, *others: Any, **named: Any) -> Any:
        (lower, upper), settings = (_given(entry, (x, *others)) for entry in level)
        weight, wvar, trace = settings.get("weight"), settings.get("wvar"), trace_of(x)

        def integrand(y: Any, *outer: Any) -> Any:
            return stand_in(function)(y, *outer, **named)

        if trace:
            value = inner_quad(trace, lambda y: integrand(y, x, *others), (lower, upper), weight, wvar).value
            return tuple(value) if type(value) is np.ndarray else value
        return quad(integrand, lower, upper, (x, *others), weight=weight, wvar=wvar).value

    # It has the function's signature without the first argument, so `gradient` finds the names.
    integral.__wrapped__ = functools.partial(function, None)  # type: ignore[attr-defined]
    return integral


def _sampled(func: Opaque, limits: Range, rtol: float) -> Opaque:
    def integral(x: Any, *others: Any) -> Any:
        lower, upper = _given(limits, (x, *others))
        result = quad(
            func, lower, upper, (x, *others), full_output=True, rtol=max(rtol, 1e-14), max_evaluations=MOST_SAMPLES
        )
        # Samples that are all 0, or cancel, are no failure so long as some at another x are not.
        is_zero = (result.estimate == 0) | (result.ok & (abs(result.value) <= result.error))
        return np.where(is_zero, 0.0, result.value)

    return Opaque(integral)


def _of_formula(
    formula: str, inner: Sequence[Range], ends: Sequence[Any], args: Any, options: dict[str, Any]
) -> Result:
    steps, text = steps_and_result(formula)
    values: dict[str, Any] = {}
    for variable, limits in zip(VARIABLES[len(inner) : 0 : -1], inner, strict=True):
        if callable(limits):
            raise TypeError("the limits of a formula must be numbers, arrays or formulas, and not functions")
        words = [end if isinstance(end, str) else f"_{variable}{at}" for at, end in enumerate(limits)]
        values |= {word: end for word, end in zip(words, limits, strict=True) if not isinstance(end, str)}
        text = f"integral({text}, {variable}, {words[0]}, {words[1]})"
    text = "".join(f"{name} = {step}; " for name, step in steps) + text
    return quad(text, ends[0], ends[1], arguments_by_name(args, (text, *ends), None, values) | values, **options)
