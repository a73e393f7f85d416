"""A loop over ``quad`` traces the same function again and again with other numbers. This spares it the trace.

A *plain* function only computes: it has no branch or loop, stores nothing and catches nothing. Such a function is run
on stand-ins that only log each operation. If an earlier call left the same log, its formula is checked and used again.
"""

import builtins
import dis
import functools
import math
import re
from collections.abc import Callable, Sequence
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from . import check
from .call import Call
from .words import CONSTANTS, Words

MOST_KNOWN, LONGEST_LOG = 256, 4096
_RULES = {"constants": CONSTANTS, "agreement": check.AGREEMENT, "element": check.element, "typical": check.TYPICAL}
# Bytecodes that go straight on and change nothing outside the call, in the Pythons that we know.
_PLAIN = re.compile(
    r"LOAD_(FAST|CONST|SMALL_INT|GLOBAL|DEREF|ATTR|METHOD)\w*|STORE_FAST\w*|BINARY_(OP|SUBSCR)|UNARY_NEGATIVE|COMPARE_OP"
    r"|UNPACK_SEQUENCE|(PRE)?CALL(_KW)?|KW_NAMES|PUSH_NULL|RETURN_VALUE|COPY(_FREE_VARS)?|SWAP|RESUME|NOP|EXTENDED_ARG"
)
# The operations of a call, and the numbers that they have met.
Steps = tuple[object, ...]
Numbers = list[Any]


@functools.lru_cache(maxsize=1024)
def _globals_of(code: CodeType) -> tuple[str, ...] | None:
    """``None`` unless the code is plain. An operator such as ``*=`` is not, since it may change an array."""
    steps = list(dis.get_instructions(code))
    if not all(
        _PLAIN.fullmatch(own.opname) and not (own.opname == "BINARY_OP" and "=" in own.argrepr) for own in steps
    ):
        return None
    return tuple({own.argval for own in steps if own.opname == "LOAD_GLOBAL"})


@functools.lru_cache(maxsize=256)
def _is_step(function: Any) -> bool:
    """SciPy's polynomials are not, since their degree is no parameter of a formula."""
    if type(function) is np.ufunc:
        return not function.__name__.startswith("eval_")
    return function is abs or (type(function) is BuiltinFunctionType and function.__self__ is math)


log_of = _core.Mirrors(
    {
        "function": FunctionType,
        "method": MethodType,
        "cell": CellType,
        "array": np.ndarray,
        "float64": np.float64,
        "builtins": vars(builtins),
        "globals_of": _globals_of,
        "is_step": _is_step,
    }
).log_of


class _Known(NamedTuple):
    text: str
    repeat: _core.Repeat
    # What the caller calls each array.
    labels: dict[str, str]
    # Whether NumPy has a part in it, and so may warn.
    may_warn: bool


_known: dict[Steps, _Known] = {}


def recalled(
    log: tuple[Steps, Numbers], function: Callable[..., Any], args: tuple[Any, ...], limits: Sequence[Any]
) -> tuple[str, dict[str, Any], dict[str, str]] | None:
    """The text, its parameters and their labels, as a new trace would give them."""
    if (known := _known.get(log[0])) is None:
        return None
    text, repeat, labels, may_warn = known
    if may_warn:
        with np.errstate(all="ignore"):
            parameters = repeat.parameters(log[1], function, args, limits[0], limits[1])
    else:
        parameters = repeat.parameters(log[1], function, args, limits[0], limits[1])
    return None if parameters is None else (text, parameters, labels)


def remember(log: tuple[Steps, Numbers], call: Call, text: str, words: Words, labels: dict[str, str]) -> None:
    """The rest is of a checked trace of the same call."""
    steps, numbers = log
    spelled = tuple(word if word in words.captured else number for number, word in words.met)
    slots = {key - 1: name for key, name in call.slots.items() if isinstance(key, int) and key}
    is_whole = numbers == [number for number, _ in words.met] and [*words.captured] == [
        own for own in spelled if type(own) is str
    ]
    # The first step is the type of x. Any other kind of array than NumPy's has left no such mark.
    has_all_rows = sum(own is np.ndarray for own in steps[1:]) == len(slots)
    if is_whole and has_all_rows and len(steps) <= LONGEST_LOG:
        if len(_known) >= MOST_KNOWN:
            _known.clear()
        may_warn = any(type(own) is np.ufunc or own is np.float64 for own in steps)
        known = {"probe": check.probe_of(text), "words": spelled, "slots": [*slots.items()]}
        _known[steps] = _Known(text, _core.Repeat(known | _RULES), labels, may_warn)
