"""A trace is a claim about a function. Here the function is called on plain numbers, and must agree with the formula."""

import contextlib
import contextvars
import functools
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._arrays.libraries import package_of, packages_of
from .._outputs import outputs_of, with_real_parts
from .call import Call
from .errors import TraceError

# The function and the formula may differ by this share, which SciPy's own special functions keep within,
AGREEMENT = 1e-8
# or by so many times what rounding in each step does to the formula.
SCATTER = 64
# These stand for the elements of an array that is lazy or on a GPU. The claim is about any values.
TYPICAL = (0.83, 2.0)
# A real call works on all of a captured array, so past this size there is only one.
MANY = 4096
# A probe gives so many samples of a formula without branches.
PLAIN_SAMPLES = 3
WHOLE_LINE = (-math.inf, math.inf)

# While this holds, a real call is being checked, and an integral that it makes is quiet, close and brief.
is_checking = contextvars.ContextVar("is_checking", default=False)
_FLOAT = frozenset({float})
_DOUBLE = np.dtype(float)
probe_of = functools.lru_cache(maxsize=256)(_core.Probe)


class Mismatch(NamedTuple):
    # The arguments, by their names in the formula.
    values: dict[str, Any]
    # `None` if the function was 0 wherever it was tried, which shows nothing.
    real: Any
    traced: Any
    # The function was given whole arrays.
    is_of_arrays: bool = False


class Claim(NamedTuple):
    """That `call` is the formula `text`."""

    call: Call
    text: str
    captured: dict[str, Any]
    # The relative rounding of the function's arithmetic, which may be in float32.
    rounding: float
    # The user's arrays, by their names in the formula.
    arrays: Mapping[str, Any]
    # The limits of x.
    limits: tuple[Any, Any]
    # How SciPy passes x: `float` or `np.ndarray`. For anything else the function takes NumPy's scalars one by one.
    x_type: type | None
    # The function has shown an interest in arrays, and so may treat a whole one unlike its elements.
    may_take_whole: bool


def is_checkable(captured: Mapping[str, Any]) -> bool:
    """On other libraries' arrays a real call is lazy, runs on a GPU or broadcasts by name."""
    return packages_of(captured.values()) <= {"numpy"}


def mismatch(claim: Claim) -> Mismatch | None:
    """The first that is found."""
    call, text, captured, _, arrays, (a, b), x_type, _ = claim
    with np.errstate(all="ignore"):
        # Most single integrals need only this, and cannot spare the time for more.
        if x_type is float and not arrays and isinstance(a, (float, int)) and isinstance(b, (float, int)):
            function, args, named, _ = call
            is_simple = not named and _FLOAT.issuperset(map(type, captured.values()))
            if is_simple and probe_of(text).agrees((function, args[1:]), captured, (a, b), AGREEMENT):
                return None
        return next(_mismatches(claim), None)


def mismatch_with_integrals(claim: Claim) -> Mismatch | None:
    token = is_checking.set(True)
    try:
        return mismatch(claim)
    finally:
        is_checking.reset(token)


def gives_one_number(claim: Claim) -> bool:
    """Whether a real call fails to give an array."""
    with np.errstate(all="ignore"):
        real = real_call(claim.call, dict.fromkeys(claim.call.slots.values(), TYPICAL[0]))
    return real is None or is_one_number(real)


def is_one_number(value: Any) -> bool:
    return isinstance(value, float | int | complex) or getattr(value, "shape", None) == ()


def element(array: Any, end: int, otherwise: float) -> Any:
    """Its first or its last, as a Python number. What is wrong with a bad array is for others to say."""
    try:
        if type(array) is np.ndarray and array.dtype is _DOUBLE:
            return array.item(end)
        while isinstance(array, list | tuple | range):
            array = array[end]
        if not isinstance(array, float | int):
            array = np.asarray(array).item(end) if package_of(array) == "numpy" else otherwise
        return array if isinstance(array, complex) else float(array)
    except (TypeError, ValueError, IndexError, OverflowError):
        return otherwise


def whole_arrays(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The arrays, or none if no array has several elements. Two elements stand for one that is large, lazy or on a GPU."""
    sizes = [
        len(own) if isinstance(own, list | range) else math.prod(getattr(own, "shape", (2,))) for own in arrays.values()
    ]
    if max(sizes, default=0) <= 1:
        return {}
    if max(sizes) <= MANY and all(package_of(own) == "numpy" for own in arrays.values()):
        with contextlib.suppress(TypeError, ValueError):
            return {name: np.asarray(own) for name, own in arrays.items()}
    return {name: np.array([element(own, end, TYPICAL[end]) for end in (0, -1)]) for name, own in arrays.items()}


def real_call(call: Call, values: Mapping[str, Any]) -> Any:
    """`None` where the function fails, and so has no value to contradict."""
    try:
        return call(values)
    except Exception as error:
        # An inner integral has checked its own trace.
        if type(error) is TraceError and is_checking.get():
            raise
        return None


def _mismatches(claim: Claim) -> Iterator[Mismatch]:
    """In the first row, and in the last if that can differ."""
    held = {name: np.asarray(own) for name, own in claim.captured.items() if not isinstance(own, float | _core.Table)}
    shape = _core.broadcast_shape([("a captured array", array.shape) for array in held.values()]) if held else ()
    size, (a, b) = math.prod(shape), claim.limits
    has_rows = claim.arrays or shape or not (isinstance(a, float | int) and isinstance(b, float | int))
    wholes, has_digits = whole_arrays(claim.arrays) if claim.may_take_whole else {}, False
    for end in () if size == 0 else (0, -1) if has_rows and size <= MANY else (0,):
        row = _Row(claim, held, shape, end)
        if claim.x_type:
            ends = (element(a, end, -math.inf).real, element(b, end, math.inf).real) if has_rows else (a, b)
            samples = row.probe.samples(row.numbers, ends)
        else:
            samples = [(math.nan, row.probe.at(row.numbers, math.nan))]
        has_digits = has_digits or not claim.may_take_whole or any(any(parts) for _, parts in samples)
        # One point does in the last row of a formula without branches.
        if size > MANY or (end and len(samples) <= PLAIN_SAMPLES):
            samples = samples[:1]
        yield from row.mismatches([sample for sample in samples if any(map(math.isfinite, sample[1]))], wholes)
    if claim.may_take_whole and claim.x_type and (wholes or size > 1) and not has_digits:
        yield Mismatch(row.values | {"x": samples[0][0]}, None, None)


class _Row:
    """The formula with a value for each of its parameters: the element at the `end` of each array."""

    def __init__(self, claim: Claim, held: dict[str, Any], shape: tuple[int, ...], end: int) -> None:
        self.claim, self.shape, self.end, self.values = claim, shape, end, {}
        self.numbers = numbers = {**claim.captured}
        for name, array in claim.arrays.items():
            numbers[name] = number = element(array, end, TYPICAL[end])
            # A loop over a list gives Python's numbers, and one over an array NumPy's.
            self.values[name] = number if type(array) is list or type(number) is complex else np.float64(number)
        for name, array in held.items():
            numbers[name] = array.item(end)
        text = claim.text
        for name in [name for name, number in numbers.items() if isinstance(number, complex)]:
            text = with_real_parts(text, numbers, name)
        self.probe, self.outputs = probe_of(text), outputs_of(text)

    def mismatches(self, samples: list[tuple[float, list[float]]], wholes: dict[str, Any]) -> Iterator[Mismatch]:
        call, x_type, singly = self.claim.call, self.claim.x_type, samples
        if x_type is np.ndarray and not self.shape and len(samples) > 1:
            given = self.values | {"x": np.array([x for x, _ in samples])}
            if (real := real_call(call, given)) is not None:
                singly = []
                for at, sample in enumerate(samples):
                    if differing := self._differing(real, (len(samples),), at, *sample):
                        yield Mismatch(given, *differing)
        for x, parts in singly:
            given = {"x": x if x_type is float else np.float64(x), **self.values}
            if differing := self._differing(real_call(call, given), self.shape, self.end, x, parts):
                yield Mismatch(given, *differing)
        for x, parts in samples if wholes else ():
            given = {"x": x, **{name: whole.copy() for name, whole in wholes.items()}}
            real = real_call(call, given)
            # SciPy takes only one number. A selection is meant to give what NumPy would.
            if not is_one_number(real) and (x_type or not isinstance(real, np.ndarray) or not real.size):
                return
            if differing := self._differing(real, np.shape(real), self.end, x, parts, is_strict=not x_type):
                yield Mismatch(given, *differing)._replace(is_of_arrays=bool(x_type))

    def _differing(
        self, result: Any, shape: tuple[int, ...], at: int, x: float, parts: list[float], is_strict: bool = False
    ) -> Any:
        """The function's value and the formula's, if they differ. `result` is read at the flat index `at` of `shape`."""
        if result is None:
            return None
        if len(parts) == 1:
            value = result.item(at) if type(result) is np.ndarray and result.shape == shape else result
            if isinstance(value, float | int | np.bool_) and abs(float(value) - parts[0]) <= AGREEMENT * abs(parts[0]):
                return None
        count, traced, rounding = self.outputs.number, self._joined(parts), self.claim.rounding
        least = np.finfo(np.float32 if rounding > sys.float_info.epsilon else np.float64).tiny.item()
        result = result.ravel() if type(result) is np.ndarray and result.size == count and not shape else result
        is_listed = isinstance(result, tuple | list) or (count > 1 and np.shape(result)[:1] == (count,))
        outputs = list(result) if is_listed else [result]
        for own, (output, expected) in enumerate(zip(outputs * (count // len(outputs or [0])), traced, strict=False)):
            try:
                if not isinstance(output, float | int):
                    array = np.asarray(output)
                    output = array.item() if array.size == 1 else np.broadcast_to(array, shape).flat[at]
                gap = abs(output - expected) - AGREEMENT * abs(expected)
            except (TypeError, ValueError, OverflowError):
                return output, expected
            # What is not finite is flagged, here or by SciPy.
            if least < gap < math.inf:
                scatter = self._joined(self.probe.scatter(self.numbers, x, rounding))[own]
                if is_strict or gap > SCATTER * abs(scatter):
                    return output, expected
        return None

    def _joined(self, parts: list[float]) -> list[Any]:
        return list(map(complex, parts[::2], parts[1::2])) if self.outputs.is_complex else parts


def lines_run(job: Callable[[], object]) -> list[tuple[str, int]]:
    """The file and the number of each line, in order."""
    lines: list[tuple[str, int]] = []

    def hook(frame: Any, event: str, _: object) -> Any:
        if event == "line" and not str(frame.f_globals.get("__name__")).startswith("warpquad."):
            lines.append((frame.f_code.co_filename, frame.f_lineno))
        return hook

    earlier = sys.gettrace()
    sys.settrace(hook)
    try:
        job()
    finally:
        sys.settrace(earlier)
    return lines
