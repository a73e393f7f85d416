"""Swaps cost time, so a function is first traced with none, and then with as many as it turns out to need."""

import weakref
from collections.abc import Mapping
from types import CodeType, FunctionType

from . import foreign
from .call import Call
from .errors import TooManyWays
from .swaps import Swaps, stand_in
from .trace import Trace
from .tracer import Tracer

# Functions that have asked a stand-in for a float, as `math` does. Their later traces skip the attempt that would fail.
_float_users: weakref.WeakSet[CodeType] = weakref.WeakSet()


def text_of(trace: Trace, call: Call, traits: Mapping[str, int]) -> str:
    """Each attempt that fails brings in more stand-ins: for `math`, and then for arrays and for SciPy's objects."""
    function, trace.takes_arrays = call.function, False
    call = Call(stand_in(function), tuple(map(stand_in, call.args)), call.named, call.slots)
    code = function.__code__ if type(function) is FunctionType else None
    is_known = not trace.has_data and code in _float_users
    if code and is_known:
        trace.users[code] = function.__globals__
        trace.float_users.add(code)
    if is_known or trace.has_data or not _is_whole(trace, outcome := _attempt(trace, call, traits)):
        if code and code in trace.float_users:
            _float_users.add(code)
        with Swaps() as swaps:
            swaps.in_function(getattr(function, "__func__", function), set())
            may_do = trace.float_users or (foreign.jax_modules() and not trace.has_data)
            if not (may_do and _is_whole(trace, outcome := _attempts(trace, call, traits, swaps))):
                swaps.for_arrays(trace)
                trace.float_users.clear()
                trace.takes_arrays, trace.has_arrays = True, False
                outcome = _attempts(trace, call, traits, swaps)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _attempts(trace: Trace, call: Call, traits: Mapping[str, int], swaps: Swaps) -> str | Exception:
    """Each may show more code that needs the swaps in its own globals."""
    while True:
        known = len(trace.users), len(trace.float_users)
        for code, namespace in trace.users.items():
            swaps.in_globals(code, namespace)
            if trace.takes_arrays and code in trace.float_users:
                swaps.of_numbers(code, namespace)
        outcome = _attempt(trace, call, traits)
        if _is_whole(trace, outcome) or known == (len(trace.users), len(trace.float_users)):
            return outcome


def _attempt(trace: Trace, call: Call, traits: Mapping[str, int]) -> str | Exception:
    trace.refusal = None
    trace.words.clear()
    trace.paths.clear()
    try:
        outputs = trace.outputs(lambda: call({name: Tracer(trace, name, traits[name]) for name in call.slots.values()}))
    except Exception as error:  # noqa: BLE001
        failure = error if isinstance(error, TooManyWays) else trace.refusal or error
    else:
        if trace.refusal is None:
            return trace.words.text(outputs)
        failure = trace.refusal
    # The branches may be those of a search through an array, in one of SciPy's objects that a swap would replace.
    if isinstance(failure, TooManyWays) and (trace.takes_arrays or not trace.has_arrays):
        raise failure
    return failure


def _is_whole(trace: Trace, outcome: str | Exception) -> bool:
    """NumPy may have raised at an array of objects where it would not at one of floats."""
    return type(outcome) is str and not (trace.paths.has_complaints and trace.has_arrays and not trace.takes_arrays)
