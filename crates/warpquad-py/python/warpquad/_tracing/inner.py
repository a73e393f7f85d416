"""A call of ``quad`` inside an integrand that is being traced."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core, _weights
from .._result import Result
from .recorder import Recorder

_STEP = re.compile(r"\s*([^\W\d]\w*)\s*=(?!=)([^;\n]*)[;\n]")
# A word that is neither part of a number nor called.
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*\b(?!\s*\()")


def steps_and_result(formula: str) -> tuple[list[tuple[str, str]], str]:
    """Its named steps, and what follows them."""
    _core.names(formula)
    steps, rest = [], re.sub("#.*", "", formula)
    while step := _STEP.match(rest):
        steps.append((step[1], step[2]))
        rest = rest[step.end() :].lstrip("; \n")
    return steps, " ".join(rest.rstrip("; \n").split())


def as_function(trace: Recorder, formula: str, values: Mapping[str, Any]) -> Callable[[Any], Any]:
    """The formula, as a function of a stand-in for its x."""
    if missing := [name for name in _core.names(formula) if name != "x" and name not in values]:
        raise TypeError(f"`{missing[0]}` has no value in `args`")
    if _core.outputs(formula)[0] > 1:
        trace.refuse("a formula with several outputs inside an integrand")
    steps, result = steps_and_result(formula)

    def function(x: Any) -> Any:
        known = {**values, "x": x}
        for name, text in (*steps, ("", result)):
            known[name] = _step(trace, text, known)
        return known[""]

    return function


def _step(trace: Recorder, text: str, known: Mapping[str, Any]) -> Any:
    used = [word for word in dict.fromkeys(_NAME.findall(text)) if word in known]
    spelling = _NAME.sub(lambda word: f"{{{used.index(word[0])}}}" if word[0] in used else word[0], text)
    return trace.step(spelling, [known[word] for word in used])


def inner_quad(
    trace: Recorder, function: Callable[[Any], Any], limits: Sequence[Any], weight: str | None, wvar: Any
) -> Result:
    """Its error and any failure count in those of the whole, so here it shows neither."""
    if weight == "cauchy" or any(isinstance(limit, str) for limit in limits):
        trace.refuse("a principal value, or a limit that is a formula, inside an integrand")
    if weight is not None:
        text, values = _weights.spelled(weight, wvar, "_lower", "_upper")
        function = _times(function, as_function(trace, text, values | {"_lower": limits[0], "_upper": limits[1]}))
    outputs = trace.integral(function, limits)
    value = outputs[0] if len(outputs) == 1 else np.fromiter(outputs, object)
    parts = {"error": 0.0, "status": "ok", "ok": True, "evaluations": 0, "proved": False}
    return Result((parts | {"value": value, "estimate": value}).__getitem__)


def _times(function: Callable[[Any], Any], factor: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def product(x: Any) -> Any:
        value = function(x)
        return [own * factor(x) for own in value] if isinstance(value, tuple | list) else value * factor(x)

    return product
