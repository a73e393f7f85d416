"""A call of ``quad`` inside an integrand that is being traced."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core
from .trace import Trace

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


def as_function(trace: Trace, formula: str, values: Mapping[str, Any]) -> Callable[[Any], Any]:
    """The formula, as a function of a stand-in for its x."""
    if missing := [name for name in _core.names(formula) if name != "x" and name not in values]:
        raise TypeError(f"`{missing[0]}` has no value in `args`")
    if _core.outputs(formula)[0] > 1:
        trace.refuse("a formula with several outputs inside an integrand")
    steps, result = steps_and_result(formula)

    def function(x: Any) -> Any:
        known = {**values, "x": x}
        for name, text in (*steps, ("", result)):
            used = [word for word in dict.fromkeys(_NAME.findall(text)) if word in known]
            spelling = _NAME.sub(
                lambda word, used=used: f"{{{used.index(word[0])}}}" if word[0] in used else word[0], text
            )  # type: ignore[misc]
            known[name] = trace.step(spelling, [known[word] for word in used])
        return known[""]

    return function


def parts_of_result(trace: Trace, integrand: Callable[[Any], Any], limits: Sequence[Any]) -> dict[str, Any]:
    """Its error and any failure count in those of the whole, so here it shows neither."""
    outputs = trace.integral(integrand, limits)
    value = outputs[0] if len(outputs) == 1 else np.fromiter(outputs, object)
    return {
        "value": value,
        "estimate": value,
        "error": 0.0,
        "status": "ok",
        "ok": True,
        "evaluations": 0,
        "proved": False,
    }
