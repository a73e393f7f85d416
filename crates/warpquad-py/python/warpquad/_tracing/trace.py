"""What the stand-ins of one trace report to: it records each operation, and runs one call of the function at a time."""

import itertools
import math
import sys
from collections.abc import Callable, Sequence
from types import CodeType, FrameType
from typing import Any, NoReturn

import numpy as np

from . import arrays, handlers, indices
from .arrays import Array
from .errors import ConsumesArrays, Enclosed, TooManyWays, TraceError, place_of
from .literals import caller
from .paths import MOST_DEPTH, Paths
from .spellings import FLAT, KINKED, NUMPY, WHERE
from .spent import Spent, SpentArray, set_class
from .tracer import OF_NUMPY, PLATEAU, SLOPE, Tracer, is_condition, is_steady
from .words import Words

# NumPy makes a condition of these when their last two operands are conditions.
_LOGICAL_IN_NUMPY = (WHERE, *(NUMPY[name] for name in ("add", "multiply", "minimum", "maximum")))
_PYTHON_NUMBERS = (float, int, bool, complex)
_ADVICE = "wq.opaque(f) runs any function on the CPU, where it can only be sampled"
_serials = itertools.count()


class _SpentOperand(Exception):
    """A stand-in from an earlier call has come up."""


class Trace:
    def __init__(self, advice: str = _ADVICE, is_for_any_type: bool = False, has_data: bool = False) -> None:
        """A trace `is_for_any_type` if it is not known whether the function will get Python's numbers or NumPy's.

        If it `has_data`, each array that the function meets is taken element by element, and is no axis of the batch.
        """
        self.has_data, self.takes_arrays = has_data, False
        # Of two traces that meet, the earlier encloses the other.
        self.serial, self.has_integrals = next(_serials), False
        # How many inner integrals are being traced.
        self._depth = 0
        # Whether there has been a stand-in for an array, and the shape of a result that is one.
        self.has_elements = False
        self.result_shape: tuple[int, ...] = ()
        # The code that has asked a stand-in for a float, and the code that has asked for a float or an array.
        self.float_users: set[CodeType] = set()
        self.users: dict[CodeType, dict[str, Any]] = {}
        # PyTorch or JAX, if the function has used one of their functions.
        self.package = ""
        self.advice, self._is_for_any_type = advice, is_for_any_type
        self.words, self.paths = Words(), Paths()
        # It is kept, since the function may catch it and carry on with something else.
        self.refusal: TraceError | None = None
        # Kinds of exception with the handlers that were seen to let them pass.
        self._uncaught: set[object] = set()
        # Whether a caught overflow is a branch, and whether one has been met.
        self.follows_overflow, self.has_overflow = True, False
        # Whether SciPy derives a tail that has been met from a cdf or an sf, and whether the formula then does so too.
        self.has_derived_tails = self.rounds_tails = False
        # Whether the function has asked if a stand-in is an array or treated it as one, and whether with any or all.
        self.has_arrays = self.has_any_or_all = False

        # The rest is about the present call: the variable of the last integral that it has met, and its stand-ins.
        self._variable = ""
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
        return Tracer(self, self.words.of_step(text), traits, is_truth)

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

    def is_about_to_raise(self) -> bool:
        """Then a number is wanted only for the message."""
        asker = caller()
        return handlers.leads_to_raise(asker.f_code, asker.f_lasti) and not self.is_in_try()

    def is_in_try(self) -> bool:
        return bool(handlers.around_caller(self._frame))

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
            self.has_overflow |= kind is OverflowError
            is_followed = self.follows_overflow if kind is OverflowError else not _is_seldom_zero(operands, fault)
            if is_followed and holds:
                self._raised = (kind("math domain or range error, or division by zero"), entry)
                raise self._raised[0]

    def note_array(self) -> None:
        """Code that makes an array of a stand-in may fail where it would not on a float, and that must not pass unseen."""
        self.has_arrays = True
        asker = caller()
        self.users[asker.f_code] = asker.f_globals
        if blocks := handlers.around_caller(self._frame):
            self._cleanups.append(handlers.listen([frame for frame, _ in blocks], self._note_exception))

    def _note_exception(self, frame: FrameType, error: BaseException) -> None:
        if self.refusal is None and not (self._raised and error is self._raised[0]):
            place = place_of(frame.f_code.co_filename, frame.f_lineno)
            self.refusal = TraceError(f"cannot trace what raises {error!r}{place}; {self.advice}")

    def word(self, value: Any) -> str:
        if type(value) is Tracer:
            if value.trace is not self:
                raise Enclosed(self if self.serial < value.trace.serial else value.trace)
            return value.word
        if type(value) is float or type(value) is int:
            return self.words.of_number(value, self.paths.route)
        if type(value) is Spent:
            raise _SpentOperand
        value = value.items if type(value) is Array else value
        if type(value) is np.ndarray and (value.dtype == object or self.has_data):
            return self.word(value.item()) if value.size == 1 else self.refuse("an array of traced numbers")
        return self.words.of_constant(value, self.paths.route) or self.refuse(f"a value of type {type(value).__name__}")

    def table(self, kind: type, knots: Any, values: Any) -> Any:
        return self.words.table(kind, knots, values)

    def refuse(self, operation: str, may_be_math: bool = False, kind: type[TraceError] = TraceError) -> NoReturn:
        frame = caller()
        is_ours = str(frame.f_globals.get("__name__")).startswith("warpquad.")
        place = "" if is_ours else place_of(frame.f_code.co_filename, frame.f_lineno)
        error = kind(f"cannot trace {operation}{place}; {self.advice}")
        if self.refusal is None:
            self.refusal = error
            if may_be_math:
                self.users[frame.f_code] = frame.f_globals
                self.float_users.add(frame.f_code)
        raise error

    def decide(self, condition: str) -> bool:
        if self.paths.is_too_deep(condition):
            self.refuse(
                f"a loop whose end depends on a traced number, or over {MOST_DEPTH} branches in a row", kind=TooManyWays
            )
        return self.paths.decide(condition)

    def index(self, word: str) -> int:
        return indices.value_of(word, self.words, self.paths, self.decide)

    def integral(self, integrand: Callable[[Tracer], Any], limits: Sequence[Any]) -> list[Tracer]:
        """Each output's. The ways through the `integrand` are joined inside it."""
        name, (lower, upper), self.has_integrals = f"{self._variable}y", map(self.word, limits), True
        route = self.paths.route
        outside = (self._frame, self._raised, self.result_shape, self.tracers, self.arrays, self._cleanups)
        self.tracers, self.arrays, self._cleanups = [], [], []
        self._depth += 1
        try:
            outputs = self.outputs(lambda: integrand(Tracer(self, name, SLOPE)), route + name, f"{name}_")
        finally:
            self._depth -= 1
            self._frame, self._raised, self.result_shape, self.tracers, self.arrays, self._cleanups = outside
        if self.refusal:
            raise self.refusal
        self.paths.route, self.words.numbers_met, self._variable = f"{route}({name})", 0, name
        words = (self.words.of_step(f"integral({output}, {name}, {lower}, {upper})") for output in outputs or ["(0/0)"])
        return [Tracer(self, word, OF_NUMPY | SLOPE | PLATEAU) for word in words]

    def outputs(self, call: Callable[[], Any], route: str = "", variable: str = "_") -> list[str]:
        """The word for each, over all paths. The names of the variables of inner integrals start with `variable`."""

        def run(complaints: list[Exception]) -> list[str] | None:
            self.paths.route, self._variable = route, variable
            outputs = self._one_path(call, complaints)
            return None if self.refusal else outputs

        return self.paths.joined(run, self.words, self.advice)

    def _one_path(self, call: Callable[[], Any], complaints: list[Exception]) -> list[str]:
        """A branch that raises, or returns nothing, is NaN. So only a row that reaches it fails.

        An overflow or the like that the function does not turn into a number is no branch, and has no outputs.
        """
        self.words.numbers_met, self._frame, self._raised = 0, sys._getframe(), None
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
                f"cannot trace a call other than quad inside an integrand{enclosed.place()}; {self.advice}"
            )
        except _SpentOperand:
            raise TraceError(f"cannot trace a result that is kept from an earlier call; {self.advice}") from None
        except Exception as error:
            if self._raised and self.refusal is None and self._raised[0] in (error, error.__context__):
                self._uncaught.add(self._raised[1])
                return []
            if self.refusal is None and isinstance(error, TypeError | AttributeError):
                if "argument" in str(error) or isinstance(error, TraceError):
                    raise
                is_indexed = any(word in str(error) for word in ("subscriptable", "iterable", "iteration", "len()"))
                hint = " (an array in `args` gives a number to each integral, so pass a tuple)" if is_indexed else ""
                raise TraceError(f"cannot trace the function: {error}{hint}; {self.advice}") from error
            if type(error) is NameError:
                raise
            if isinstance(error, IndexError):
                self.paths.dead_ends.add(self.paths.route)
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
    return fault[0] is ZeroDivisionError and is_steady(value)
