"""What ``quad`` answers."""

import contextvars
import functools
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from . import _core, _devices
from ._arrays.libraries import library_of, module_of, package_of
from ._arrays.space import Space
from ._cached import cached
from ._outputs import Outputs

STATUSES = ("ok", "rounding", "unconverged", "divergent", "invalid")
_WORDS_OF_CODES = np.array(STATUSES)
FIRST_FAILURE = 2
# The layout of the library's `Integral`.
RECORD = np.dtype([("estimate", "f8"), ("error", "f8"), ("evaluations", "i4"), ("code", "i2"), ("proved", "i2")])
# A record in an array of f64; the place of its evaluations among int32; and those of its last two fields among int16.
WORDS, EVALUATIONS, CODE, PROVED = 3, 4, 10, 11
PARTS = ("value", "error", "status", "ok", "estimate", "evaluations", "proved", "code")
# Several threads copy a field of so many records.
MANY_ROWS = 1 << 19
_ADVICE = ". See .status and .estimate"
# While it holds a list, warnings go there.
_messages: contextvars.ContextVar[list[str] | None] = contextvars.ContextVar("messages", default=None)


class IntegrationWarning(UserWarning):
    """Some integrals of a call failed."""


class Result:
    """The integrals of one call. Each attribute has the broadcast shape, and is the caller's kind of array.

    Several outputs lie along a further, first axis. It unpacks as SciPy's does: ``value, error = result``.
    """

    __slots__ = ("__dict__", "_part", "gradient")

    def __init__(self, part: Callable[[str], Any], gradient: "dict[str, Result] | None" = None) -> None:
        self._part = part
        self.gradient: dict[str, Result] = gradient or {}
        """The derivative by each parameter that was named in ``gradient``."""

    def _mapped(self, change: Callable[[Any], Any]) -> "Result":
        """With ``change`` made to each attribute, and to those of the derivatives."""
        gradient = {name: own._mapped(change) for name, own in self.gradient.items()}
        return Result(lambda name: change(getattr(self, name)), gradient)

    @cached
    def value(self) -> Any:
        """The integrals, with NaN for any that failed."""
        return self._part("value")

    @cached
    def error(self) -> Any:
        """How far the true value may be: where ``proved``, a bound on truncation plus an estimate of rounding."""
        return self._part("error")

    @cached
    def status(self) -> Any:
        """``ok`` or ``rounding`` for a success; else ``unconverged``, ``divergent`` or ``invalid``. Never on a GPU."""
        return self._part("status")

    @cached
    def code(self) -> Any:
        """Each status as an index into ``STATUSES``. Unlike ``status``, it stays on a GPU, and can be read under ``jit``."""
        try:
            return self._part("code")
        except KeyError:
            # Format version 1 has only the words.
            return sum((self.status == word) * np.int16(code) for code, word in enumerate(STATUSES))

    @cached
    def ok(self) -> Any:
        """Whether each integral is a success."""
        return self._part("ok")

    @cached
    def estimate(self) -> Any:
        """The value, or for an integral that failed the best effort."""
        return self._part("estimate")

    @cached
    def evaluations(self) -> Any:
        """The work that each integral took, counted in evaluations of the integrand."""
        return self._part("evaluations")

    @cached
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
        return Result, ({name: getattr(self, name) for name in PARTS}.__getitem__, self.gradient)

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
        super().__init__(functools.partial(getattr, result), result.gradient)
        self._messages = messages

    def __iter__(self) -> Iterator[Any]:
        return iter((self.value, self.error, Details(neval=self.evaluations, success=self.ok), *self._messages))

    def __len__(self) -> int:
        return 3 + len(self._messages)

    def __getitem__(self, index: int | slice) -> Any:
        return tuple(self)[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return FullResult, (Result(self._part, self.gradient), self._messages)


def in_full(run: Callable[..., Result], *args: Any) -> FullResult:
    messages: list[str] = []
    token = _messages.set(messages)
    try:
        return FullResult(run(*args), messages)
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
            return _WORDS_OF_CODES[code]
        case "code":
            return np.int16(code)
        case "ok":
            return np.bool_(code < FIRST_FAILURE)
        case "proved":
            return np.bool_(is_proved)
    return np.float64(estimate) if name == "estimate" else np.int32(evaluations)


def with_gradient(part: Callable[[int, str], Any], names: Sequence[str]) -> Result:
    """``part`` takes 0 for the value, or the number of a derivative, and the name of an attribute."""
    gradient = {name: Result(functools.partial(part, number)) for number, name in enumerate(names, 1)}
    return Result(functools.partial(part, 0), gradient)


def words_of(codes: Any) -> Any:
    library = library_of(codes)
    if library and library.is_traced(codes):
        raise TypeError("`.status` holds words, which cannot be traced; use `.code`, an index into wq.STATUSES")
    return _WORDS_OF_CODES[library.to_host(codes) if library else codes]


def part_of_fields(field: Callable[[str], Any], module: Any, outputs: Outputs, has_failures: bool, name: str) -> Any:
    """``field`` gives one of `RECORD`'s, with the parts along a last axis."""
    own = {"value": "estimate", "ok": "code", "status": "code"}.get(name, name)
    part = outputs.arranged(field(own), own, module)
    if name == "value" and has_failures:
        return module.where(part_of_fields(field, module, outputs, True, "ok"), part, outputs.nan)
    if name == "status":
        return part.map_blocks(words_of, dtype=_WORDS_OF_CODES.dtype) if package_of(part) == "dask" else words_of(part)
    return part < FIRST_FAILURE if name == "ok" else part > 0 if name == "proved" else part


def field_of(records: Any, module: Any, threads: int | None, name: str) -> Any:
    """``records`` is any kind of f64 array, whose last axis holds the three words of each `RECORD`."""
    if name in ("estimate", "error"):
        column = records[..., word := int(name == "error")]
        if module is np and column.size >= MANY_ROWS and records.flags.c_contiguous:
            _core.copy_word(_devices.native(None, threads), records, word, out := np.empty(column.shape))
            return out
        return column.copy() if module is np else column
    if name == "evaluations":
        return records.view(module.int32)[..., EVALUATIONS] + 0
    return records.view(module.int16)[..., CODE if name == "code" else PROVED] + 0


def part_of_records(
    records: Any, outputs: Outputs, has_failures: bool, number: int, name: str, threads: int | None = None
) -> Any:
    module, own = module_of(records), records[..., outputs.place(number), :] if outputs.derivatives else records
    return part_of_fields(functools.partial(field_of, own, module, threads), module, outputs, has_failures, name)


def part_of_lazy_records(records: Any, outputs: Outputs, number: int, name: str) -> Any:
    own = records[..., outputs.place(number)] if outputs.derivatives else records
    return part_of_fields(own.__getitem__, np, outputs, True, name)


def part_for_caller(space: Space, records: Any, outputs: Outputs, has_failures: bool, number: int, name: str) -> Any:
    if name == "status":
        return words_of(part_for_caller(space, records, outputs, has_failures, number, "code"))
    if space.on_gpu:
        return space.on_gpu.computed(part_of_records, records, outputs, has_failures, number, name)
    return space.returned(part_of_records(records, outputs, has_failures, number, name, space.threads))


def warn(message: str) -> None:
    """Warns at the caller's own line."""
    if (messages := _messages.get()) is not None:
        return messages.append(message)
    frame, level = sys._getframe(), 1
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith(("warpquad.", "xarray.", "torch.", "jax.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, IntegrationWarning, stacklevel=level)


def warn_of_records(records: Any, outputs: Outputs, gradient: Sequence[str] = ()) -> None:
    """A derivative counts only where its integral is a success."""
    codes, *others = (part_of_records(records, outputs, True, number, "code") for number in range(1 + len(gradient)))
    named = zip((f"derivatives by {name}" for name in gradient), others, strict=True)
    kinds = [("integrals", codes), *((noun, np.where(codes < FIRST_FAILURE, own, 0)) for noun, own in named)]
    warn(". ".join(filter(None, (_failures(*kind) for kind in kinds))) + _ADVICE)


def warn_of_failures(codes: Any) -> None:
    warn(_failures("integrals", codes) + _ADVICE)


def _failures(noun: str, codes: Any) -> str:
    failed = np.asarray(codes) >= FIRST_FAILURE
    counts = zip(np.bincount(np.asarray(codes)[failed]), STATUSES, strict=False)
    if not (kinds := ", ".join(f"{count} {status}" for count, status in counts if count)):
        return ""
    first = [int(index) for index in np.unravel_index(failed.argmax(), failed.shape)]
    place = f"; the first is at {first}" if first else ""
    return f"{failed.sum()} of {failed.size} {noun} failed ({kinds}), and are NaN{place}"
