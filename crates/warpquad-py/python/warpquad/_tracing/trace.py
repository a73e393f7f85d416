"""One trace: its steps, its parameters, and its way through every branch."""

import linecache
import math
import numbers
import sys
from collections.abc import Callable, Mapping, Sequence
from types import CodeType, FrameType
from typing import Any, NoReturn

import numpy as np

from .._arrays.libraries import dtype_name
from .._knots import Knots
from . import check, handlers, scalar_math
from .call import Call
from .literals import caller, is_literal
from .spellings import FLAT, KINKED, NUMPY, WHERE
from .spent import Spent, set_class
from .tracer import OF_NUMPY, PLATEAU, SLOPE, Tracer, is_condition

MOST_PATHS = 512
# Further numbers are written into the formula, which can have only 256 parameters.
MOST_NUMBERS = 200
NUMBERS = (float, int, numbers.Real, np.bool_)
CONSTANTS = (math.pi, math.inf, -math.inf)
# NumPy makes a condition of these when their last two operands are conditions.
_LOGICAL_IN_NUMPY = (WHERE, *(NUMPY[name] for name in ("add", "multiply", "minimum", "maximum")))
_PYTHON_NUMBERS = (float, int, bool, complex)
_SHORT_FLOATS = ("float16", "float32", "complex64")
_ADVICE = "wq.opaque(f) runs any function on the CPU, where it can only be sampled"


class TraceError(TypeError):
    """A function does something that a formula cannot."""


class _TooManyWays(TraceError):
    """There are too many ways through the function, or one is too long."""


class _SpentOperand(Exception):
    """A stand-in from an earlier call has come up."""


class Trace:
    def __init__(self, advice: str = _ADVICE, is_for_any_type: bool = False) -> None:
        """A trace `is_for_any_type` if it is not known whether the function will get Python's numbers or NumPy's."""
        self._advice, self._is_for_any_type = advice, is_for_any_type
        self.captured: dict[str, Any] = {}
        self._words: dict[object, str] = {}
        # The word for the text of each step.
        self._steps: dict[str, str] = {}
        self._rounding = sys.float_info.epsilon
        # The outcome of each condition on the present path, in the order in which they were met.
        self._path: dict[str, bool] = {}
        # It is kept, since the function may catch it and carry on with something else.
        self._refusal: TraceError | None = None
        self._wants_float: tuple[CodeType, dict[str, Any]] | None = None
        # Kinds of exception with the handlers that were seen to let them pass.
        self._uncaught: set[object] = set()
        # Whether a caught overflow is a branch, and whether one has been met.
        self._follows_overflow, self._has_overflow = True, False
        # Whether the function has asked if a stand-in is an array or treated it as one, and whether with any or all.
        self.has_arrays = self.has_any_or_all = False

        # The rest is about the present call: its outcomes so far, how many numbers it has used, and its stand-ins.
        self._route, self._numbers_met = "", 0
        self.tracers: list[Tracer] = []
        self._frame: FrameType | None = None
        # The exception that was raised in Python's stead, and its entry for `_uncaught`.
        self._raised: tuple[Exception, object] | None = None
        self._cleanups: list[Callable[[], None]] = []

    def step(self, spelling: str, operands: Sequence[Any], is_truth: bool = False, is_python: bool = False) -> Any:
        """The step `is_python` if it is an operator of Python's, and not a function of NumPy's."""
        traits = 0 if is_python else OF_NUMPY
        for value in operands:
            traits |= value.traits if type(value) is Tracer else 0 if type(value) in _PYTHON_NUMBERS else OF_NUMPY
        if spelling in _LOGICAL_IN_NUMPY and is_condition(operands[-2]) and is_condition(operands[-1]):
            if spelling == NUMPY["add"] and traits & OF_NUMPY:
                self.refuse("a sum of two conditions, which is `or` in NumPy (write a | b, or 1*a + b to count them)")
            is_truth = spelling != NUMPY["add"]
        if spelling in handlers.OF_OPERATORS and is_python and self.may_raise(bool(traits & OF_NUMPY)):
            self.raise_as_python(handlers.OF_OPERATORS[spelling], operands)
        if traits & SLOPE and (is_truth or spelling in KINKED):
            traits = traits & ~SLOPE | PLATEAU if is_truth or spelling in FLAT else traits | PLATEAU
        try:
            text = spelling.format(*map(self.word, operands))
        except _SpentOperand:
            return spelling == NUMPY["not_equal"] if is_truth else Spent()
        return Tracer(self, self._named(text), traits, is_truth)

    def _named(self, text: str) -> str:
        return self._steps.get(text) or self._steps.setdefault(text, f"_t{len(self._steps)}")

    def may_raise(self, is_of_numpy: bool) -> bool:
        """NumPy's operators only warn."""
        return self._is_for_any_type or not is_of_numpy

    def raise_as_python(self, faults: Sequence[handlers.Fault], operands: Sequence[Any]) -> None:
        """Where the function may catch what a float would raise, that is one more way through it."""
        if not (blocks := handlers.around_caller(self._frame)):
            return
        for fault in faults:
            kind, condition = fault
            entry = (kind, *((frame.f_code, handler) for frame, handler in blocks))
            if entry in self._uncaught or (kind is ZeroDivisionError and _is_plain_nonzero(operands, fault)):
                continue
            # A condition that is not followed still stands in the formula, so the check looks where it holds.
            holds = self.step(condition, operands, is_truth=True)
            self._has_overflow |= kind is OverflowError
            is_followed = self._follows_overflow if kind is OverflowError else not _is_seldom_zero(operands, fault)
            if is_followed and holds:
                self._raised = (kind("math domain or range error, or division by zero"), entry)
                raise self._raised[0]

    def note_array(self) -> None:
        """Code that makes an array of a stand-in may fail where it would not on a float, and that must not pass unseen."""
        self.has_arrays = True
        if blocks := handlers.around_caller(self._frame):
            self._cleanups.append(handlers.listen([frame for frame, _ in blocks], self._note_exception))

    def _note_exception(self, frame: FrameType, error: BaseException) -> None:
        if self._refusal is None and not (self._raised and error is self._raised[0]):
            place = _place(frame.f_code.co_filename, frame.f_lineno)
            self._refusal = TraceError(f"cannot trace what raises {error!r}{place}; {self._advice}")

    def word(self, value: Any) -> str:
        if type(value) is Tracer:
            if value.trace is not self:
                value.trace.refuse("an integral inside an integrand")
            return value.word
        if type(value) is Spent:
            raise _SpentOperand
        if type(value) is np.ndarray and value.dtype == object:
            return self.word(value.item()) if value.size == 1 else self.refuse("an array of traced numbers")
        key: object = id(value)
        if type(value) not in _PYTHON_NUMBERS and (dtype := dtype_name(getattr(value, "dtype", ""))) in _SHORT_FLOATS:
            self._rounding = max(self._rounding, float(np.finfo(dtype).eps))
        if isinstance(value, complex) and is_literal(value):
            return f"({value.real!r} + {value.imag!r}j)" if value.real else f"({value.imag!r}j)"
        if isinstance(value, NUMBERS):
            if is_literal(value) or value in CONSTANTS or math.isnan(value) or len(self.captured) > MOST_NUMBERS:
                return "(0/0)" if math.isnan(value) else f"({float(value)!r})"
            # Two numbers that happen to be equal today must not share a parameter, or tomorrow's formula would differ.
            self._numbers_met += 1
            key = (self._route, self._numbers_met, value := float(value))
        elif type(value) is np.ndarray and value.flags.writeable:
            # The function, or its caller, may go on to change the array.
            while key in self._words and not np.array_equal(self.captured[self._words[key]], value, equal_nan=True):
                key = (key,)
            value = self.captured[self._words[key]] if key in self._words else value.copy()
        elif not (hasattr(value, "__array__") or hasattr(value, "__dlpack__") or isinstance(value, complex | Knots)):
            self.refuse(f"a value of type {type(value).__name__}")
        word = self._words.setdefault(key, f"_c{len(self.captured)}")
        self.captured[word] = value
        return word

    def refuse(self, operation: str, may_be_math: bool = False, kind: type[TraceError] = TraceError) -> NoReturn:
        frame = caller()
        is_ours = str(frame.f_globals.get("__name__")).startswith("warpquad.")
        place = "" if is_ours else _place(frame.f_code.co_filename, frame.f_lineno)
        error = kind(f"cannot trace {operation}{place}; {self._advice}")
        if self._refusal is None:
            self._refusal, self._wants_float = error, (frame.f_code, frame.f_globals) if may_be_math else None
        raise error

    def decide(self, condition: str) -> bool:
        if condition not in self._path and len(self._path) >= MOST_PATHS // 2:
            self.refuse("a loop whose end depends on a traced number", kind=_TooManyWays)
        self._route += "ny"[outcome := self._path.setdefault(condition, True)]
        return outcome

    def formula(
        self,
        call: Call,
        arrays: Mapping[str, Any],
        limits: tuple[Any, Any] = check.WHOLE_LINE,
        x_type: type | None = None,
        is_vectorized: bool = False,
    ) -> str:
        """The text of `call`, once real calls have borne it out. `check.Claim` explains the other arguments."""
        traits = {name: 0 if type(array) is list else OF_NUMPY for name, array in arrays.items()}
        if x_type:
            traits["x"] = SLOPE | (0 if x_type is float else OF_NUMPY)
        try:
            text = self._text(call, traits)
        except _TooManyWays:
            if not self._has_overflow:
                raise
            self._follows_overflow = False
            text = self._text(call, traits)
        may_take_whole = self.has_arrays and not is_vectorized
        claim = check.Claim(call, text, self.captured, self._rounding, arrays, limits, x_type, may_take_whole)
        if not check.is_checkable(self.captured):
            if self.has_any_or_all or (self.has_arrays and check.gives_one_number(claim)):
                reason = "a function that captures an array which is not NumPy's, and combines its elements"
                raise TraceError(f"cannot trace {reason}; pass that array in `args`")
        elif found := check.mismatch(claim):
            raise self._contradiction(call, traits, found)
        return text

    def _contradiction(self, call: Call, traits: Mapping[str, int], found: check.Mismatch) -> TraceError:
        """It names the line at which the real call left the ways that the trace took, or else the last that it ran."""
        real = check.lines_run(lambda: check.real_call(call, found.values))
        traced = set(check.lines_run(lambda: self._text(call, traits)))
        real = [line for line in real if line[0] == real[0][0]]
        parting = next((at for at, line in enumerate(real) if line not in traced), len(real))
        place = _place(*real[max(parting - 1, 0)]) if real else ""
        if found.is_of_arrays:
            return consumed_whole(place)
        if found.real is None:
            return TraceError(
                f"cannot check the trace of the function{place}, which is 0 wherever it was tried; {self._advice}"
            )
        at = f" at x = {found.values['x']}" if "x" in found.values else ""
        return TraceError(
            f"cannot trace the function{place}: it gives {found.real}{at}, but its trace gives {found.traced}. It must "
            f"not keep state, draw random numbers, ask the type of a number, use `is` or `~` on a condition, or "
            f"combine the elements of an array; {self._advice}"
        )

    def _text(self, call: Call, traits: Mapping[str, int]) -> str:
        function = call.function
        call = Call(scalar_math.stand_in(function), tuple(map(scalar_math.stand_in, call.args)), call.named, call.slots)

        def on_stand_ins() -> Any:
            return call({name: Tracer(self, name, traits[name]) for name in call.slots.values()})

        def attempt() -> str | None:
            self._refusal, self._wants_float, self._path = None, None, {}
            result = self._all_paths(on_stand_ins)
            if self._refusal:
                return None
            return "".join([f"{word} = {text}; " for text, word in self._steps.items()]) + ", ".join(result)

        text = attempt()
        if self._wants_float:
            with scalar_math.Swaps() as swaps:
                swaps.in_function(getattr(function, "__func__", function), set())
                swaps.in_globals(*self._wants_float)
                while (text := attempt()) is None and self._wants_float and swaps.in_globals(*self._wants_float):
                    pass
        if text is None:
            raise self._refusal or AssertionError("a trace without a text has a refusal")
        return text

    def _all_paths(self, call: Callable[[], Any]) -> list[str]:
        """Calls the function once for each way through its conditions, and joins the outputs with ``where``."""
        taken: dict[str, list[str]] = {}
        complaints: list[Exception] = []
        paths = 0
        for _ in range(MOST_PATHS):
            outputs = self._one_path(call, complaints)
            paths += bool(outputs)
            if self._refusal:
                return outputs
            while self._path:
                condition, outcome = self._path.popitem()
                if outcome:
                    taken[condition], self._path[condition] = outputs, False
                    break
                outputs = self._joined(condition, taken[condition], outputs)
            else:
                if len(complaints) == paths:
                    raise complaints[0]
                return outputs
        raise _TooManyWays(
            f"cannot trace more than {MOST_PATHS} ways through `if`; use np.where, or else {self._advice}"
        )

    def _joined(self, condition: str, yes: list[str], no: list[str]) -> list[str]:
        """One output, such as a plain 0, stands for each of the other branch's."""
        if not yes or not no:
            return yes or no
        if len(yes) != len(no) and 1 not in (len(yes), len(no)):
            raise TraceError(f"the function gives {len(yes)} outputs in one branch, and {len(no)} in another")
        pairs = ((yes[at % len(yes)], no[at % len(no)]) for at in range(max(len(yes), len(no))))
        return [self._named(f"where({condition}, {first}, {second})") for first, second in pairs]

    def _one_path(self, call: Callable[[], Any], complaints: list[Exception]) -> list[str]:
        """A branch that raises, or returns nothing, is NaN. So only a row that reaches it fails.

        An overflow or the like that the function does not turn into a number is no branch, and has no outputs.
        """
        self._route, self._numbers_met, self._frame, self._raised = "", 0, sys._getframe(), None
        try:
            result = call()
            if self._raised and isinstance(result, float) and type(result) is not Tracer and not math.isfinite(result):
                raise self._raised[0]
            if result is None:
                raise ValueError("the function returns nothing")
            is_array = type(result) is np.ndarray and result.dtype == object and result.ndim == 1
            if (is_array or isinstance(result, tuple | list)) and len(result):
                return [self.word(output) for output in result]
            return [self.word(result)]
        except _SpentOperand:
            raise TraceError(f"cannot trace a result that is kept from an earlier call; {self._advice}") from None
        except Exception as error:
            if self._raised and self._refusal is None and self._raised[0] in (error, error.__context__):
                self._uncaught.add(self._raised[1])
                return []
            if self._refusal is None and isinstance(error, TypeError | AttributeError):
                if "argument" in str(error) or isinstance(error, TraceError):
                    raise
                is_indexed = any(word in str(error) for word in ("subscriptable", "iterable", "iteration", "len()"))
                hint = " (an array in `args` gives a number to each integral, so pass a tuple)" if is_indexed else ""
                raise TraceError(f"cannot trace the function: {error}{hint}; {self._advice}") from error
            if type(error) is NameError:
                raise
            complaints.append(error)
        finally:
            while self._cleanups:
                self._cleanups.pop()()
            for tracer in self.tracers:
                set_class(tracer, Spent)
            self.tracers.clear()
            self._frame = None
        return ["(0/0)"]


def consumed_whole(place: str = "") -> TraceError:
    return TraceError(
        f"the function makes one number of a whole array{place}, but an array in `args` gives a number to each "
        "integral; pass data as a tuple, or wrap the function in np.vectorize for one integral of each element"
    )


def _is_plain_nonzero(operands: Sequence[Any], fault: handlers.Fault) -> bool:
    """Whether the divisor, or the base of a power, is a number that is not 0."""
    value = operands[fault is handlers.ZERO_DIVISOR]
    return type(value) is not Tracer and bool(np.all(value != 0))


def _is_seldom_zero(operands: Sequence[Any], fault: handlers.Fault) -> bool:
    """Whether the fault is a division by what is 0 at single points at most."""
    value = operands[fault is handlers.ZERO_DIVISOR]
    return fault[0] is ZeroDivisionError and type(value) is Tracer and value.traits & (SLOPE | PLATEAU) == SLOPE


def _place(file: str, number: int) -> str:
    line = linecache.getline(file, number).strip()
    return f" in `{line}` ({file}, line {number})" if line else f" in {file}, line {number}"
