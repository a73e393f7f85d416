"""What ``quad`` answers."""

import contextvars
import functools
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._arrays.libraries import library_of
from ._arrays.space import Space
from ._outputs import Outputs

STATUSES = np.array(["ok", "rounding", "unconverged", "divergent", "invalid"])
FIRST_FAILURE = 2
# The layout of the library's `Integral`.
RECORD = np.dtype([("estimate", "f8"), ("error", "f8"), ("evaluations", "i4"), ("code", "i2"), ("proved", "i2")])
# A record in an array of f64; the place of its evaluations among int32; and those of its last two fields among int16.
WORDS, EVALUATIONS, CODE, PROVED = 3, 4, 10, 11
PARTS = ("value", "error", "status", "ok", "estimate", "evaluations", "proved")
# While it holds a list, warnings go there.
_messages: contextvars.ContextVar[list[str] | None] = contextvars.ContextVar("messages", default=None)


class IntegrationWarning(UserWarning):
    """Some integrals of a call failed."""


class Result:
    """The integrals of one call. Each attribute has the broadcast shape, and is the caller's kind of array.

    Several outputs lie along a further, first axis. It unpacks as SciPy's does: ``value, error = result``.
    """

    __slots__ = ("__dict__", "_part")

    def __init__(self, part: Callable[[str], Any]) -> None:
        self._part = part

    @functools.cached_property
    def value(self) -> Any:
        """The integrals, with NaN for any that failed."""
        return self._part("value")

    @functools.cached_property
    def error(self) -> Any:
        """How far the true value may be: where ``proved``, a bound on truncation plus an estimate of rounding."""
        return self._part("error")

    @functools.cached_property
    def status(self) -> Any:
        """``ok`` or ``rounding`` for a success; else ``unconverged``, ``divergent`` or ``invalid``. Never on a GPU."""
        return self._part("status")

    @functools.cached_property
    def ok(self) -> Any:
        """Whether each integral is a success."""
        return self._part("ok")

    @functools.cached_property
    def estimate(self) -> Any:
        """The value, or for an integral that failed the best effort."""
        return self._part("estimate")

    @functools.cached_property
    def evaluations(self) -> Any:
        """The work that each integral took, counted in evaluations of the integrand."""
        return self._part("evaluations")

    @functools.cached_property
    def proved(self) -> Any:
        """Whether each integral is a success whose truncation error is bounded by a theorem."""
        try:
            return self._part("proved")
        except KeyError:
            # A result that was pickled in format version 1 proves nothing.
            return self.ok & False

    def __iter__(self) -> Iterator[Any]:
        return iter((self._part("value"), self._part("error")))

    def __len__(self) -> int:
        return 2

    def __getitem__(self, index: int | slice) -> Any:
        return self._part("value") if index == 0 else (self.value, self.error)[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return Result, ({name: getattr(self, name) for name in PARTS}.__getitem__,)

    def __repr__(self) -> str:
        return f"Result(value={self.value!r}, error={self.error!r}, status={self.status!r})"


class Details(dict[str, Any]):
    """SciPy's ``quad`` gives these as items, and its ``quad_vec`` as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class FullResult(Result):
    """It unpacks as SciPy's does with ``full_output``."""

    __slots__ = ("_messages",)

    def __init__(self, result: Result, messages: list[str]) -> None:
        self._part, self._messages = functools.partial(getattr, result), messages

    def __iter__(self) -> Iterator[Any]:
        return iter((self.value, self.error, Details(neval=self.evaluations, success=self.ok), *self._messages))

    def __len__(self) -> int:
        return 3 + len(self._messages)

    def __getitem__(self, index: int | slice) -> Any:
        return tuple(self)[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return FullResult, (Result(self._part), self._messages)


def in_full(run: Callable[[], Result]) -> FullResult:
    messages: list[str] = []
    token = _messages.set(messages)
    try:
        return FullResult(run(), messages)
    finally:
        _messages.reset(token)


def part_of_one(integral: tuple[float, float, int, int, bool], name: str) -> Any:
    estimate, error, evaluations, code, is_proved = integral
    match name:
        case "value":
            return np.float64(estimate if code < FIRST_FAILURE else np.nan)
        case "error":
            return np.float64(error)
        case "status":
            return STATUSES[code]
        case "ok":
            return np.bool_(code < FIRST_FAILURE)
        case "proved":
            return np.bool_(is_proved)
    return np.float64(estimate) if name == "estimate" else np.int32(evaluations)


def part_of_records(records: Any, outputs: Outputs, has_failures: bool, name: str) -> Any:
    """``records`` is any kind of f64 array, whose last axis holds the three words of each `RECORD`."""
    library = library_of(records)
    if name == "error" or name == "estimate" or (name == "value" and not has_failures):
        column = records[..., int(name == "error")]
        return outputs.arranged(column if library else column.copy(), name)
    module = library.module if library else np
    if name == "evaluations":
        return outputs.arranged(records.view(module.int32)[..., EVALUATIONS] + 0, name)
    words = records.view(module.int16)
    if name == "proved":
        return outputs.arranged(words[..., PROVED], name) > 0
    codes = outputs.arranged(words[..., CODE], "code")
    if name == "status":
        return STATUSES[library.to_host(codes) if library else codes]
    is_ok = codes < FIRST_FAILURE
    return is_ok if name == "ok" else module.where(is_ok, outputs.arranged(records[..., 0]), outputs.nan)


def part_of_lazy_records(records: Any, outputs: Outputs, name: str) -> Any:
    def field(own: str) -> Any:
        return outputs.arranged(records[own], own)

    if name == "status":
        return field("code").map_blocks(STATUSES.take, dtype=STATUSES.dtype)
    if name in ("ok", "value"):
        is_ok = field("code") < FIRST_FAILURE
        return is_ok if name == "ok" else np.where(is_ok, field("estimate"), outputs.nan)
    return field(name) > 0 if name == "proved" else field(name)


def part_for_caller(space: Space, records: Any, outputs: Outputs, has_failures: bool, name: str) -> Any:
    if space.on_gpu and space.on_gpu.is_immutable:
        with space.on_gpu.in_f64():
            return part_of_records(records, outputs, has_failures, name)
    part = part_of_records(records, outputs, has_failures, name)
    return part if name == "status" else space.returned(part)


def warn(message: str) -> None:
    """Warns at the caller's own line."""
    if (messages := _messages.get()) is not None:
        return messages.append(message)
    frame, level = sys._getframe(), 1
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith(("warpquad.", "xarray.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, IntegrationWarning, stacklevel=level)


def warn_of_records(records: Any, outputs: Outputs) -> None:
    warn_of_failures(outputs.arranged(records.view(np.int16)[..., CODE], "code"))


def warn_of_failures(codes: Any) -> None:
    failed = np.asarray(codes) >= FIRST_FAILURE
    counts = zip(np.bincount(np.asarray(codes)[failed]), STATUSES, strict=False)
    kinds = ", ".join(f"{count} {status}" for count, status in counts if count)
    first = [int(index) for index in np.unravel_index(failed.argmax(), failed.shape)]
    place = f"; the first is at {first}" if first else ""
    warn(f"{failed.sum()} of {failed.size} integrals failed ({kinds}), and are NaN{place}. See .status and .estimate")
