"""A trace is a claim about a function. Here the function is called on plain numbers, and must agree with the formula."""

import functools
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._arrays.libraries import package_of
from .._outputs import Outputs, outputs_of, with_real_operands
from .call import Call

# The function and the formula may differ by this share, which SciPy's own special functions keep within,
AGREEMENT = 1e-8
# or by so many times what rounding in each step does to the formula.
SCATTER = 64
# These stand for the elements of an array that is lazy or on a GPU. The claim is about any values.
TYPICAL = (0.83, 2.0)
# A real call works on all of a captured array, so past this size there is only one.
MANY = 4096
WHOLE_LINE = (-math.inf, math.inf)

_probe = functools.lru_cache(maxsize=256)(_core.Probe)


class Mismatch(NamedTuple):
    # The arguments, by their names in the formula.
    values: dict[str, Any]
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


def is_checkable(captured: Mapping[str, Any]) -> bool:
    """On other libraries' arrays a real call is lazy, runs on a GPU or broadcasts by name."""
    return all(type(value) is float or package_of(value) == "numpy" for value in captured.values())


def mismatch(claim: Claim) -> Mismatch | None:
    """The first that is found."""
    call, text, captured, _, arrays, (a, b), x_type = claim
    with np.errstate(all="ignore"):
        # Most single integrals need only this, and cannot spare the time for more.
        if x_type is float and not arrays and isinstance(a, float | int) and isinstance(b, float | int):
            function, (_, *args), named, _ = call
            try:
                if all(type(value) is float for value in captured.values()):
                    for x, (traced,) in _probe(text).samples(captured, (a, b)):
                        if not abs(function(x, *args, **named) - traced) <= AGREEMENT * abs(traced):
                            break
                    else:
                        return None
            except Exception:  # noqa: BLE001, S110
                pass
        return next(_mismatches(claim), None)


def two_elements(array: Any, otherwise: tuple[float, float] = TYPICAL) -> list[Any]:
    """Its first and its last, as NumPy's scalars. What is wrong with a bad array is for others to say."""
    found = []
    for end in (0, -1):
        value = array
        try:
            while isinstance(value, list | tuple | range):
                value = value[end]
            if not isinstance(value, float | int):
                value = np.asarray(value).flat[end] if package_of(value) == "numpy" else otherwise[end]
            found.append(np.complex128(value) if isinstance(value, complex | np.complex64) else np.float64(value))
        except (TypeError, ValueError, IndexError, OverflowError):
            found.append(np.float64(otherwise[end]))
    return found


def ends_of_two_rows(limits: tuple[Any, Any]) -> list[tuple[float, float]]:
    lower, upper = (two_elements(limit, (end, end)) for limit, end in zip(limits, WHOLE_LINE, strict=True))
    return [(float(a.real), float(b.real)) for a, b in zip(lower, upper, strict=True)]


def small_arrays(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Two different elements for each array, or none if no array has several."""
    sizes = (
        len(own) if isinstance(own, list | range) else math.prod(getattr(own, "shape", (2,))) for own in arrays.values()
    )
    if all(size <= 1 for size in sizes):
        return {}
    pairs = {name: two_elements(array) for name, array in arrays.items()}
    return {name: np.array([first, last if last != first else first + 1]) for name, (first, last) in pairs.items()}


def real_call(call: Call, values: Mapping[str, Any]) -> Any:
    """`None` where the function fails, and so has no value to contradict."""
    try:
        return call(values)
    except Exception:  # noqa: BLE001
        return None


def _mismatches(claim: Claim) -> Iterator[Mismatch]:
    call, _, captured, _, arrays, limits, x_type = claim
    wholes = small_arrays(arrays)
    pairs = wholes or {name: two_elements(array) for name, array in arrays.items()}
    held = {name: np.asarray(value) for name, value in captured.items() if not isinstance(value, float | _core.Table)}
    shape = _core.broadcast_shape([("a captured array", array.shape) for array in held.values()])
    size, ends = math.prod(shape), ends_of_two_rows(limits)
    for end in () if size == 0 else (0,) if size > MANY or not (pairs or shape or ends[0] != ends[1]) else (0, -1):
        values = {name: pair[end] for name, pair in pairs.items()}
        row = _Row(claim, values | captured | {name: own.flat[end].item() for name, own in held.items()})
        samples = row.probe.samples(row.numbers, ends[end])[: 1 if size > MANY else None]
        samples = [(x, parts) for x, parts in samples if any(map(math.isfinite, parts))]
        if x_type is np.ndarray and not shape and samples:
            given = values | {"x": np.array([x for x, _ in samples])}
            if (real := real_call(call, given)) is not None:
                for at, sample in enumerate(samples):
                    if differing := row.differing(real, (len(samples),), at, *sample):
                        yield Mismatch(given, *differing)
                samples = samples if wholes else []
        for x, parts in samples:
            given = {"x": x if x_type is float else np.float64(x)} | values
            if differing := row.differing(real_call(call, given), shape, end, x, parts):
                yield Mismatch(given, *differing)
            if wholes and x_type:
                given |= {name: whole.copy() for name, whole in wholes.items()}
                real = real_call(call, given)
                if not np.isscalar(real) and getattr(real, "shape", None) != ():
                    wholes = {}
                elif differing := row.differing(real, (), 0, x, parts):
                    yield Mismatch(given, *differing)._replace(is_of_arrays=True)


class _Row:
    """The formula with a value for each of its parameters."""

    def __init__(self, claim: Claim, numbers: dict[str, Any]) -> None:
        is_complex = any(isinstance(value, complex) for value in numbers.values())
        text = with_real_operands(claim.text, numbers) if is_complex else claim.text
        self.numbers, self.probe, self.rounding = numbers, _probe(text), claim.rounding
        self.outputs: Outputs = outputs_of(text)

    def differing(self, result: Any, shape: tuple[int, ...], at: int, x: float, parts: list[float]) -> Any:
        """The function's value and the formula's, if they differ. `result` is read at the flat index `at` of `shape`."""
        if result is None:
            return None
        count, traced = self.outputs.number, self._joined(parts)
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
            if sys.float_info.min < gap < math.inf:
                scatter = self._joined(self.probe.scatter(self.numbers, x, self.rounding))[own]
                if gap > SCATTER * abs(scatter):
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
