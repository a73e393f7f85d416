"""One trace: its steps, its parameters, and its way through every branch."""

import itertools
import math
import numbers
import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from types import CodeType, FrameType, FunctionType
from typing import Any, NoReturn

import numpy as np

from .. import _core
from .._arrays.libraries import dtype_name
from . import arrays, check, foreign, handlers
from .arrays import Array
from .call import Call
from .errors import ConsumesArrays, Enclosed, TooManyWays, TraceError, consumed_whole, place_of
from .literals import caller, is_literal
from .spellings import FLAT, KINKED, NUMPY, WHERE
from .spent import Spent, SpentArray, set_class
from .swaps import Swaps, stand_in
from .tracer import OF_NUMPY, PLATEAU, SLOPE, Tracer, is_condition

MOST_PATHS = 512
# Further numbers are written into the formula, which can have only 256 parameters.
MOST_NUMBERS = 200
# A longer formula may have gone through an array of data element by element, where a loop would do.
MANY_STEPS = 1000
NUMBERS = (float, int, numbers.Real, np.bool_)
CONSTANTS = (math.pi, math.inf, -math.inf)
# NumPy makes a condition of these when their last two operands are conditions.
_LOGICAL_IN_NUMPY = (WHERE, *(NUMPY[name] for name in ("add", "multiply", "minimum", "maximum")))
_PYTHON_NUMBERS = (float, int, bool, complex)
_SHORT_FLOATS = ("float16", "float32", "complex64")
_ADVICE = "wq.opaque(f) runs any function on the CPU, where it can only be sampled"
_serials = itertools.count()
# Functions that have asked a stand-in for a float, as `math` does. Their later traces skip the attempt that would fail.
_float_users: weakref.WeakSet[CodeType] = weakref.WeakSet()


class _SpentOperand(Exception):
    """A stand-in from an earlier call has come up."""


class Trace:
    def __init__(self, advice: str = _ADVICE, is_for_any_type: bool = False, has_data: bool = False) -> None:
        """A trace `is_for_any_type` if it is not known whether the function will get Python's numbers or NumPy's.

        If it `has_data`, each array that the function meets is taken element by element, and is no axis of the batch.
        """
        self.has_data, self.takes_arrays = has_data, False
        # Of two traces that meet, the earlier encloses the other.
        self.serial, self._has_integrals = next(_serials), False
        # How many inner integrals are being traced.
        self._depth = 0
        # Whether there has been a stand-in for an array, and the shape of a result that is one.
        self.has_elements = False
        self.result_shape: tuple[int, ...] = ()
        # The code that has asked a stand-in for a float, and the code that has asked for a float or an array.
        self.float_users: set[CodeType] = set()
        self._users: dict[CodeType, dict[str, Any]] = {}
        self._tables: dict[object, Any] = {}
        self._has_complaints = False
        # PyTorch or JAX, if the function has used one of their functions.
        self.package = ""
        self._advice, self._is_for_any_type = advice, is_for_any_type
        self.captured: dict[str, Any] = {}
        self._words: dict[object, str] = {}
        # The word for the text of each step.
        self._steps: dict[str, str] = {}
        self._rounding = sys.float_info.epsilon
        # The outcome of each condition on the present path, in the order in which they were met.
        self._path: dict[str, bool] = {}
        # It is kept, since the function may catch it and carry on with something else.
        self.refusal: TraceError | None = None
        # Kinds of exception with the handlers that were seen to let them pass.
        self._uncaught: set[object] = set()
        # Whether a caught overflow is a branch, and whether one has been met.
        self._follows_overflow, self._has_overflow = True, False
        # Whether SciPy derives a tail that has been met from a cdf or an sf, and whether the formula then does so too.
        self.has_derived_tails = self.rounds_tails = False
        # Whether the function has asked if a stand-in is an array or treated it as one, and whether with any or all.
        self.has_arrays = self.has_any_or_all = False

        # The rest is about the present call: its outcomes so far, how many numbers it has used, the variable of the
        # last integral that it has met, and its stand-ins.
        self._route, self._numbers_met, self._variable = "", 0, ""
        self.tracers: list[Tracer] = []
        self.arrays: list[Array] = []
        self._frame: FrameType | None = None
        # The exception that was raised in Python's stead, and its entry for `_uncaught`.
        self._raised: tuple[Exception, object] | None = None
        self._cleanups: list[Callable[[], None]] = []

    def step(self, spelling: str, operands: Sequence[Any], is_truth: bool = False, is_python: bool = False) -> Any:
        """The step `is_python` if it is an operator of Python's, and not a function of NumPy's."""
        if self.takes_arrays and self.has_axes(operands):
            return arrays.each(self, lambda *items: self.step(spelling, items, is_truth), operands)
        if self.has_data and spelling == NUMPY["power"] and type(operands[1]) is int:
            spelling = spelling.replace("{1}", f"({operands[1]})")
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
            text = spelling.format(*[self.word(value) for value in operands])
        except _SpentOperand:
            return spelling == NUMPY["not_equal"] if is_truth else Spent()
        return Tracer(self, self._named(text), traits, is_truth)

    def has_axes(self, operands: Sequence[Any]) -> bool:
        """Whether an operation must go element by element."""
        return any(
            type(own) in (Array, list, tuple) or (self.has_data and type(own) is not Tracer and getattr(own, "ndim", 0))
            for own in operands
        )

    def refuse_rows(self, value: Any) -> None:
        if not arrays.trace_of(value) and np.size(value) > 1:
            self.refuse("an array of rows together with an array of traced numbers", kind=ConsumesArrays)

    def objects(self, value: Any) -> Any:
        if not self.has_data:
            self.refuse_rows(value)
        return arrays.objects(value)

    array, array_ufunc, array_function = arrays.converted, arrays.apply_ufunc, arrays.apply_function

    def has_attribute_of_arrays(self, name: str) -> bool:
        """NumPy's own code takes an element that has a `dtype` for one of its numbers."""
        return (
            self.takes_arrays
            and name in arrays.ATTRIBUTES
            and caller().f_globals.get("__package__") not in ("numpy._core", "numpy.core")
        )

    def is_traced(self, value: Any) -> bool:
        return arrays.trace_of(value) is not None

    def table(self, kind: type, knots: Any, values: Any) -> Any:
        """Equal tables are one parameter."""
        key = (kind, knots.dtype, knots.tobytes(), values.dtype, values.tobytes())
        return self._tables.get(key) or self._tables.setdefault(key, kind(knots, values))

    def is_about_to_raise(self) -> bool:
        """Then a number is wanted only for the message."""
        asker = caller()
        return handlers.leads_to_raise(asker.f_code, asker.f_lasti) and not self.is_in_try()

    def is_in_try(self) -> bool:
        return bool(handlers.around_caller(self._frame))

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
        asker = caller()
        self._users[asker.f_code] = asker.f_globals
        if blocks := handlers.around_caller(self._frame):
            self._cleanups.append(handlers.listen([frame for frame, _ in blocks], self._note_exception))

    def _note_exception(self, frame: FrameType, error: BaseException) -> None:
        if self.refusal is None and not (self._raised and error is self._raised[0]):
            place = place_of(frame.f_code.co_filename, frame.f_lineno)
            self.refusal = TraceError(f"cannot trace what raises {error!r}{place}; {self._advice}")

    def word(self, value: Any) -> str:
        if type(value) is Tracer:
            if value.trace is not self:
                raise Enclosed(self if self.serial < value.trace.serial else value.trace)
            return value.word
        if type(value) is float or type(value) is int:
            return self._number(value)
        if type(value) is Spent:
            raise _SpentOperand
        value = value.items if type(value) is Array else value
        if type(value) is np.ndarray and (value.dtype == object or self.has_data):
            return self.word(value.item()) if value.size == 1 else self.refuse("an array of traced numbers")
        value = value[()] if type(value) is np.ndarray and not value.ndim else value
        key: object = id(value)
        if type(value) not in _PYTHON_NUMBERS and (dtype := dtype_name(getattr(value, "dtype", ""))) in _SHORT_FLOATS:
            self._rounding = max(self._rounding, float(np.finfo(dtype).eps))
        if isinstance(value, complex) and is_literal(value):
            return f"({value.real!r} + {value.imag!r}j)" if value.real else f"({value.imag!r}j)"
        if isinstance(value, NUMBERS):
            return self._number(value)
        if type(value) is np.ndarray and value.flags.writeable:
            # The function, or its caller, may go on to change the array.
            while key in self._words and not np.array_equal(self.captured[self._words[key]], value, equal_nan=True):
                key = (key,)
            value = self.captured[self._words[key]] if key in self._words else value.copy()
        elif not (
            hasattr(value, "__array__") or hasattr(value, "__dlpack__") or isinstance(value, complex | _core.Table)
        ):
            self.refuse(f"a value of type {type(value).__name__}")
        return self._parameter(key, value)

    def _number(self, value: Any) -> str:
        if math.isnan(value):
            return "(0/0)"
        if is_literal(value) or value in CONSTANTS or len(self.captured) > MOST_NUMBERS:
            return f"({float(value)!r})"
        # Two numbers that happen to be equal today must not share a parameter, or tomorrow's formula would differ.
        self._numbers_met += 1
        return self._parameter((self._route, self._numbers_met, value := float(value)), value)

    def _parameter(self, key: object, value: Any) -> str:
        word = self._words.setdefault(key, f"_c{len(self.captured)}")
        self.captured[word] = value
        return word

    def refuse(self, operation: str, may_be_math: bool = False, kind: type[TraceError] = TraceError) -> NoReturn:
        frame = caller()
        is_ours = str(frame.f_globals.get("__name__")).startswith("warpquad.")
        place = "" if is_ours else place_of(frame.f_code.co_filename, frame.f_lineno)
        error = kind(f"cannot trace {operation}{place}; {self._advice}")
        if self.refusal is None:
            self.refusal = error
            if may_be_math:
                self._users[frame.f_code] = frame.f_globals
                self.float_users.add(frame.f_code)
        raise error

    def decide(self, condition: str) -> bool:
        if condition not in self._path and len(self._path) >= MOST_PATHS // 2:
            self.refuse("a loop whose end depends on a traced number", kind=TooManyWays)
        self._route += "ny"[outcome := self._path.setdefault(condition, True)]
        return outcome

    def integral(self, integrand: Callable[[Tracer], Any], limits: Sequence[Any]) -> list[Tracer]:
        """Each output's. The ways through the `integrand` are joined inside it."""
        name, (lower, upper), self._has_integrals = f"{self._variable}y", map(self.word, limits), True
        outside = (self._route, self._frame, self._raised, self.result_shape, self.tracers, self.arrays, self._cleanups)
        self.tracers, self.arrays, self._cleanups = [], [], []
        self._depth += 1
        try:
            outputs = self._all_paths(lambda: integrand(Tracer(self, name, SLOPE)), (self._route + name, f"{name}_"))
        finally:
            self._depth -= 1
            self._route, self._frame, self._raised, self.result_shape, self.tracers, self.arrays, self._cleanups = (
                outside
            )
        if self.refusal:
            raise self.refusal
        self._route, self._numbers_met, self._variable = f"{self._route}({name})", 0, name
        words = (self._named(f"integral({output}, {name}, {lower}, {upper})") for output in outputs or ["(0/0)"])
        return [Tracer(self, word, OF_NUMPY | SLOPE | PLATEAU) for word in words]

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
            with foreign.keeping_gradients():
                text = self._text(call, traits)
        except TooManyWays:
            if not self._has_overflow:
                raise
            self._follows_overflow = False
            text = self._text(call, traits)
        is_long = len(self._steps) > MANY_STEPS
        if not self.has_data and (self.has_elements or (self.has_arrays and is_long)):
            has_rows = any(np.ndim(own) for own in self.captured.values())
            if self.has_elements if has_rows else is_long:
                raise ConsumesArrays(
                    f"cannot trace what reshapes or combines the elements of a captured array; {self._advice}"
                )
        may_take_whole = self.has_arrays and not is_vectorized
        real = call._replace(function=foreign.on_tensors(call.function)) if self.package == "torch" else call
        if self.package == "jax" and not sys.modules["jax"].config.jax_enable_x64:
            self._rounding = float(np.finfo(np.float32).eps)
        claim = check.Claim(real, text, self.captured, self._rounding, arrays, limits, x_type, may_take_whole)
        if not check.is_checkable(self.captured):
            has_axes = any(getattr(own, "ndim", 0) for own in self.captured.values())
            if has_axes and (
                self.has_any_or_all or (self.has_arrays and not self.package and check.gives_one_number(claim))
            ):
                reason = "a function that captures an array which is not NumPy's, and combines its elements"
                raise TraceError(f"cannot trace {reason}; pass that array in `args`")
        else:
            with foreign.at_once(self.package):
                if found := (check.mismatch_with_integrals if self._has_integrals else check.mismatch)(claim):
                    if self.rounds_tails or not self.has_derived_tails:
                        raise self._contradiction(call, traits, found)
                    # SciPy may have lost digits that our tails keep. A formula that loses them too is checked afresh.
                    self.rounds_tails = True
                    return self.formula(call, arrays, limits, x_type, is_vectorized)
        return text

    def _contradiction(self, call: Call, traits: Mapping[str, int], found: check.Mismatch) -> TraceError:
        """It names the line at which the real call left the ways that the trace took, or else the last that it ran."""
        real = check.lines_run(lambda: check.real_call(call, found.values))
        traced = set(check.lines_run(lambda: self._text(call, traits)))
        real = [line for line in real if line[0] == real[0][0]]
        parting = next((at for at, line in enumerate(real) if line not in traced), len(real))
        place = place_of(*real[max(parting - 1, 0)]) if real else ""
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
        """Each attempt that fails brings in more stand-ins: for `math`, and then for arrays and for SciPy's objects."""
        function, self.takes_arrays = call.function, False
        call = Call(stand_in(function), tuple(map(stand_in, call.args)), call.named, call.slots)
        code = function.__code__ if type(function) is FunctionType else None
        is_known = not self.has_data and code in _float_users
        if code and is_known:
            self._users[code] = function.__globals__
            self.float_users.add(code)
        if is_known or self.has_data or not self._is_whole(outcome := self._attempt(call, traits)):
            if code and code in self.float_users:
                _float_users.add(code)
            with Swaps() as swaps:
                swaps.in_function(getattr(function, "__func__", function), set())
                may_do = self.float_users or (foreign.jax_modules() and not self.has_data)
                if not (may_do and self._is_whole(outcome := self._attempts(call, traits, swaps))):
                    swaps.for_arrays(self)
                    self.float_users.clear()
                    self.takes_arrays, self.has_arrays = True, False
                    outcome = self._attempts(call, traits, swaps)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _attempts(self, call: Call, traits: Mapping[str, int], swaps: Swaps) -> str | Exception:
        """Each may show more code that needs the swaps in its own globals."""
        while True:
            known = len(self._users), len(self.float_users)
            for code, namespace in self._users.items():
                swaps.in_globals(code, namespace)
                if self.takes_arrays and code in self.float_users:
                    swaps.of_float(code, namespace)
            outcome = self._attempt(call, traits)
            if self._is_whole(outcome) or known == (len(self._users), len(self.float_users)):
                return outcome

    def _attempt(self, call: Call, traits: Mapping[str, int]) -> str | Exception:
        self.refusal, self._path, self._steps, self._words, self.captured = None, {}, {}, {}, {}
        try:
            outputs = self._all_paths(
                lambda: call({name: Tracer(self, name, traits[name]) for name in call.slots.values()})
            )
        except TooManyWays:
            raise
        except Exception as error:  # noqa: BLE001
            return self.refusal or error
        if isinstance(self.refusal, TooManyWays):
            raise self.refusal
        steps = "".join([f"{word} = {text}; " for text, word in self._steps.items()])
        return self.refusal or steps + ", ".join(outputs)

    def _is_whole(self, outcome: str | Exception) -> bool:
        """NumPy may have raised at an array of objects where it would not at one of floats."""
        return type(outcome) is str and not (self._has_complaints and self.has_arrays and not self.takes_arrays)

    def _all_paths(self, call: Callable[[], Any], start: tuple[str, str] = ("", "_")) -> list[str]:
        """Calls the function once for each way through its conditions, and joins the outputs with ``where``.

        Each call has a `start` for its route, and for the names of its variables of integration.
        """
        taken: dict[str, list[str]] = {}
        complaints: list[Exception] = []
        paths, settled = 0, len(self._path)
        for _ in range(MOST_PATHS):
            self._route, self._variable = start
            outputs = self._one_path(call, complaints)
            paths, self._has_complaints = paths + bool(outputs), bool(complaints)
            if self.refusal:
                return outputs
            while len(self._path) > settled:
                condition, outcome = self._path.popitem()
                if outcome:
                    taken[condition], self._path[condition] = outputs, False
                    break
                outputs = self._joined(condition, taken[condition], outputs)
            else:
                if len(complaints) == paths:
                    raise complaints[0]
                return outputs
        raise TooManyWays(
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
        self._numbers_met, self._frame, self._raised = 0, sys._getframe(), None
        try:
            if type(result := call()) is Tracer:
                return [self.word(result)]
            if self._raised and isinstance(result, float) and not math.isfinite(result):
                raise self._raised[0]
            if result is None:
                raise ValueError("the function returns nothing")
            if type(result) is Array or (self.has_data and type(result) is np.ndarray):
                self.result_shape = result.shape if result.size > 1 else self.result_shape
                result = list(arrays.objects(result).flat)
            is_array = type(result) is np.ndarray and result.dtype == object and result.ndim == 1
            if (is_array or isinstance(result, tuple | list)) and len(result):
                return [self.word(output) for output in result]
            return [self.word(result)]
        except Enclosed as enclosed:
            if enclosed.trace is not self or self._depth:
                raise
            self.refusal = TraceError(
                f"cannot trace a call other than quad inside an integrand{enclosed.place()}; {self._advice}"
            )
        except _SpentOperand:
            raise TraceError(f"cannot trace a result that is kept from an earlier call; {self._advice}") from None
        except Exception as error:
            if self._raised and self.refusal is None and self._raised[0] in (error, error.__context__):
                self._uncaught.add(self._raised[1])
                return []
            if self.refusal is None and isinstance(error, TypeError | AttributeError):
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
            while self.arrays:
                set_class(self.arrays.pop(), SpentArray)
            self._frame = None
        return ["(0/0)"]


def _is_plain_nonzero(operands: Sequence[Any], fault: handlers.Fault) -> bool:
    """Whether the divisor, or the base of a power, is a number that is not 0."""
    value = operands[fault is handlers.ZERO_DIVISOR]
    return type(value) is not Tracer and bool(np.all(value != 0))


def _is_seldom_zero(operands: Sequence[Any], fault: handlers.Fault) -> bool:
    """Whether the fault is a division by what is 0 at single points at most."""
    value = operands[fault is handlers.ZERO_DIVISOR]
    return fault[0] is ZeroDivisionError and type(value) is Tracer and value.traits & (SLOPE | PLATEAU) == SLOPE
