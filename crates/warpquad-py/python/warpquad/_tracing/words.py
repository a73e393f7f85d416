"""The words of a formula: its named steps, its parameters, and the numbers that are written into it."""

import math
import numbers
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._arrays.libraries import dtype_name
from .literals import is_literal

# Further numbers are written into the formula, which can have only 256 parameters.
MOST_NUMBERS = 200
NUMBERS = (float, int, numbers.Real, np.bool_)
CONSTANTS = (math.pi, math.inf, -math.inf)
_SHORT_FLOATS = ("float16", "float32", "complex64")


class Words:
    def __init__(self) -> None:
        # How the names of parameters start.
        self.prefix = "_c"
        # The word for the text of each step, and the value of each parameter.
        self.steps: dict[str, str] = {}
        self.captured: dict[str, Any] = {}
        # The relative rounding of the shortest kind of float that has been met.
        self.rounding = sys.float_info.epsilon
        # How many parameters the present call has used, and each number of any call with its word.
        self.numbers_met = 0
        self.met: list[tuple[Any, str]] = []
        self._parameters: dict[object, str] = {}
        self._tables: dict[object, Any] = {}

    def clear(self) -> None:
        self.steps, self.captured, self._parameters, self.met = {}, {}, {}, []

    def text(self, outputs: Sequence[str]) -> str:
        return "".join([f"{word} = {text}; " for text, word in self.steps.items()]) + ", ".join(outputs)

    def table(self, kind: type, knots: Any, values: Any) -> Any:
        """Equal tables are one parameter."""
        key = (kind, knots.dtype, knots.tobytes(), values.dtype, values.tobytes())
        return self._tables.get(key) or self._tables.setdefault(key, kind(knots, values))

    def of_step(self, text: str) -> str:
        return self.steps.get(text) or self.steps.setdefault(text, f"_t{len(self.steps)}")

    def of_number(self, value: Any, route: str) -> str:
        self.met.append((value, word := self._of_number(value, route)))
        return word

    def _of_number(self, value: Any, route: str) -> str:
        if math.isnan(value):
            return "(0/0)"
        if is_literal(value) or value in CONSTANTS or len(self.captured) > MOST_NUMBERS:
            return f"({float(value)!r})"
        # Two numbers that happen to be equal today must not share a parameter, or tomorrow's formula would differ.
        self.numbers_met += 1
        return self._parameter((route, self.numbers_met, value := float(value)), value)

    def of_constant(self, value: Any, route: str) -> str | None:
        """A number, an array or a table. A formula has no word for anything else."""
        value = value[()] if type(value) is np.ndarray and not value.ndim else value
        key: object = id(value)
        if (dtype := dtype_name(getattr(value, "dtype", ""))) in _SHORT_FLOATS:
            self.rounding = max(self.rounding, float(np.finfo(dtype).eps))
        if isinstance(value, complex) and is_literal(value):
            return f"({value.real!r} + {value.imag!r}j)" if value.real else f"({value.imag!r}j)"
        if isinstance(value, NUMBERS):
            return self.of_number(value, route)
        if type(value) is np.ndarray and value.flags.writeable:
            # The function, or its caller, may go on to change the array.
            while (word := self._parameters.get(key)) and not np.array_equal(
                self.captured[word], value, equal_nan=True
            ):
                key = (key,)
            return word or self._parameter(key, value.copy())
        if hasattr(value, "__array__") or hasattr(value, "__dlpack__") or isinstance(value, complex | _core.Table):
            return self._parameter(key, value)
        return None

    def _parameter(self, key: object, value: Any) -> str:
        word = self._parameters.setdefault(key, f"{self.prefix}{len(self.captured)}")
        self.captured[word] = value
        return word
