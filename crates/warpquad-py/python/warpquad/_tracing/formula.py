"""From a function to a formula that has passed its check, or to the reason why there is none."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import check, foreign
from .attempts import text_of
from .call import Call
from .errors import ConsumesArrays, TooManyWays, TraceError, consumed_whole, place_of
from .trace import Trace
from .tracer import OF_NUMPY, SLOPE

# A longer formula may have gone through an array of data element by element, where a loop would do.
MANY_STEPS = 1000


def formula_of(
    trace: Trace,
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
            text = text_of(trace, call, traits)
    except TooManyWays:
        if not trace.has_overflow:
            raise
        trace.follows_overflow = False
        text = text_of(trace, call, traits)
    is_long = len(trace.words.steps) > MANY_STEPS
    if not trace.has_data and (trace.has_elements or (trace.has_arrays and is_long)):
        has_rows = any(np.ndim(own) for own in trace.words.captured.values())
        if trace.has_elements if has_rows else is_long:
            raise ConsumesArrays(
                f"cannot trace what reshapes or combines the elements of a captured array; {trace.advice}"
            )
    may_take_whole = trace.has_arrays and not is_vectorized
    real = call._replace(function=foreign.on_tensors(call.function)) if trace.package == "torch" else call
    if trace.package == "jax" and not sys.modules["jax"].config.jax_enable_x64:
        trace.words.rounding = float(np.finfo(np.float32).eps)
    claim = check.Claim(real, text, trace.words.captured, trace.words.rounding, arrays, limits, x_type, may_take_whole)
    if not check.is_checkable(trace.words.captured):
        has_axes = any(getattr(own, "ndim", 0) for own in trace.words.captured.values())
        if has_axes and (
            trace.has_any_or_all or (trace.has_arrays and not trace.package and check.gives_one_number(claim))
        ):
            reason = "a function that captures an array which is not NumPy's, and combines its elements"
            raise TraceError(f"cannot trace {reason}; pass that array in `args`")
    else:
        with foreign.at_once(trace.package):
            if found := (check.mismatch_with_integrals if trace.has_integrals else check.mismatch)(claim):
                if trace.rounds_tails or not trace.has_derived_tails:
                    raise _contradiction(trace, call, traits, found)
                # SciPy may have lost digits that our tails keep. A formula that loses them too is checked afresh.
                trace.rounds_tails = True
                return formula_of(trace, call, arrays, limits, x_type, is_vectorized)
    return text


def _contradiction(trace: Trace, call: Call, traits: Mapping[str, int], found: check.Mismatch) -> TraceError:
    """It names the line at which the real call left the ways that the trace took, or else the last that it ran."""
    real = check.lines_run(lambda: check.real_call(call, found.values))
    traced = set(check.lines_run(lambda: text_of(trace, call, traits)))
    real = [line for line in real if line[0] == real[0][0]]
    parting = next((at for at, line in enumerate(real) if line not in traced), len(real))
    place = place_of(*real[max(parting - 1, 0)]) if real else ""
    if found.is_of_arrays:
        return consumed_whole(place)
    if found.real is None:
        return TraceError(
            f"cannot check the trace of the function{place}, which is 0 wherever it was tried; {trace.advice}"
        )
    at = f" at x = {found.values['x']}" if "x" in found.values else ""
    return TraceError(
        f"cannot trace the function{place}: it gives {found.real}{at}, but its trace gives {found.traced}. It must "
        f"not keep state, draw random numbers, ask the type of a number, use `is` or `~` on a condition, or "
        f"combine the elements of an array; {trace.advice}"
    )
