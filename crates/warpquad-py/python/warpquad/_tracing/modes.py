"""Which arrays are rows of the batch, and which are data that the function consumes whole, as ``np.sum(w*x)`` does."""

import copy
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._arrays.libraries import package_of
from . import check
from .call import Call
from .errors import ConsumesArrays, consumed_whole
from .formula import formula_of
from .trace import Trace

# Where in its range a function is tried on whole arrays.
SHARES = (0.07, 0.31, 0.53, 0.71, 0.94)
# Of more arrays than this, only all together and each alone are tried as data.
MOST_COMBINED = 6


class Traced(NamedTuple):
    trace: Trace
    text: str
    # Those of the arrays that are rows.
    rows: dict[str, Any]


def traced(
    call: Call,
    arrays: dict[str, Any],
    limits: tuple[Any, Any],
    x_type: type,
    is_vectorized: bool = False,
    may_give_array: bool = False,
) -> Traced:
    """An array is rows unless SciPy's ``quad`` could have passed it whole. A list counts as the array that it equals.

    The function `may_give_array` under ``quad_vec``, which passes every array whole.
    """
    may_be_data = bool(arrays) and x_type is float and not is_vectorized
    try:
        found = with_rows(call, arrays, limits, x_type, is_vectorized)
    except Exception:
        if not (may_be_data and (data := _data(call, arrays, limits, may_give_array))):
            raise
    else:
        trace = found.trace
        may_combine = trace.has_elements or trace.has_any_or_all or (may_give_array and trace.has_arrays)
        if not (may_be_data and may_combine and (data := _data(call, arrays, limits, may_give_array))):
            return found
    rows = {name: own for name, own in arrays.items() if name not in data}
    return with_rows(call.given(data), rows, limits, x_type, has_data=True)


def with_rows(
    call: Call,
    rows: dict[str, Any],
    limits: tuple[Any, Any],
    x_type: type,
    is_vectorized: bool = False,
    is_for_any_type: bool = False,
    has_data: bool = False,
) -> Traced:
    """Captured arrays are rows too if they can be, and else data."""
    trace = Trace(is_for_any_type=is_for_any_type, has_data=has_data)
    try:
        return Traced(trace, formula_of(trace, call, rows, limits, x_type, is_vectorized), rows)
    except Exception as error:
        has_captured = any(getattr(own, "ndim", 0) for own in trace.words.captured.values())
        if has_data or not (isinstance(error, ConsumesArrays) or (has_captured and error is not trace.refusal)):
            raise
    return with_rows(call, rows, limits, x_type, is_vectorized, is_for_any_type, has_data=True)


def _data(call: Call, arrays: dict[str, Any], limits: tuple[Any, Any], may_give_array: bool) -> dict[str, Any]:
    """The most arrays with which, whole, the function gives one number, each in the form that it takes."""
    on_host = {name: own for name, own in arrays.items() if package_of(own) in ("numpy", "pandas")}
    wholes = (check.whole_arrays(arrays) if len(on_host) < len(arrays) else {}) | on_host
    wholes = {name: own for name, own in wholes.items() if getattr(arrays[name], "ndim", 1)}

    def taken(names: Iterable[str], test: Callable[..., bool]) -> dict[str, Any]:
        forms = _forms({name: wholes[name] for name in names})
        return next((form for form in forms if test(call, arrays, form, limits)), {})

    for size in range(len(wholes), 0, -1) if len(wholes) <= MOST_COMBINED else (len(wholes), 1):
        match [data for names in itertools.combinations(wholes, size) if (data := taken(names, _gives_one_number))]:
            case []:
                continue
            case [data] if on_host.keys() >= data.keys() and not _takes_the_first(call, arrays, data, limits):
                return data
        raise consumed_whole()
    data = taken(wholes, _mixes_elements) if may_give_array else {}
    if not on_host.keys() >= data.keys():
        raise consumed_whole()
    return data


def _forms(wholes: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """First as they were given, which is how SciPy passes them, and then as NumPy's arrays."""
    yield wholes
    if any(type(own) is not np.ndarray for own in wholes.values()):
        try:
            converted = {name: np.asarray(own) for name, own in wholes.items()}
        except (TypeError, ValueError):
            return
        yield converted


def _values(call: Call, arrays: Mapping[str, Any], wholes: dict[str, Any], limits: tuple[Any, Any]) -> list[Any]:
    """At a few points, with the first element of each array that is not among the `wholes`."""
    ends = zip(limits, check.WHOLE_LINE, strict=True)
    low, high = (math.atan(check.element(limit, 0, otherwise).real) for limit, otherwise in ends)
    row = {name: check.element(own, 0, check.TYPICAL[0]) for name, own in arrays.items()}
    points = ({"x": math.tan(low + share * (high - low))} for share in SHARES)
    with np.errstate(all="ignore"):
        return [check.real_call(call, row | copy.deepcopy(wholes) | x) for x in points]


def _gives_one_number(call: Call, arrays: Mapping[str, Any], wholes: dict[str, Any], limits: tuple[Any, Any]) -> bool:
    """Wherever it does for the first row."""
    pairs = zip(values := _values(call, arrays, wholes, limits), _values(call, arrays, {}, limits), strict=True)
    return any(own is not None for own in values) and all(
        row is None if own is None else _is_numbers(own) for own, row in pairs
    )


def _mixes_elements(call: Call, arrays: Mapping[str, Any], wholes: dict[str, Any], limits: tuple[Any, Any]) -> bool:
    """Whether the function of whole arrays gives anything but its rows, along its last axes."""
    values = _values(call, arrays, wholes, limits)
    if all(own is None for own in values):
        return False
    try:
        shape = np.broadcast_shapes(*map(np.shape, wholes.values()))
        for end in (0, -1):
            rows = _values(call, arrays, {name: check.element(own, end, 0) for name, own in wholes.items()}, limits)
            for own, row in zip(values, rows, strict=True):
                if own is None:
                    continue
                if row is None:
                    return True
                # An output that does not depend on the arrays may be one number.
                own = np.broadcast_arrays(*own) if type(own) is tuple else own
                part = np.broadcast_to(own, np.shape(row) + shape).reshape(*np.shape(row), -1)[..., end]
                if not np.allclose(part, row, check.AGREEMENT, 0, equal_nan=True):
                    return True
    except ValueError:
        return True
    return False


def _takes_the_first(call: Call, arrays: Mapping[str, Any], wholes: dict[str, Any], limits: tuple[Any, Any]) -> bool:
    """Code for one number often ends in `[0]`, which would drop all rows but the first without a word."""
    first, last = (
        _values(call, arrays, {name: check.element(whole, end, 0) for name, whole in wholes.items()}, limits)
        for end in (0, -1)
    )
    flipped = {name: np.flip(np.asarray(whole)) for name, whole in wholes.items()}

    def is_same(one: list[Any], other: list[Any]) -> bool:
        return all(
            a is b if a is None or b is None else np.allclose(a, b, 1e-12, 0, equal_nan=True)
            for a, b in zip(one, other, strict=True)
        )

    return not is_same(first, last) and all(
        is_same(row, _values(call, arrays, given, limits)) for row, given in ((first, wholes), (last, flipped))
    )


def _is_numbers(result: Any) -> bool:
    return all(np.size(own) == 1 for own in (result if isinstance(result, tuple) else (result,)))
