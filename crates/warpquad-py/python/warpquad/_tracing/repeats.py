"""A loop over ``quad`` traces the same function again and again with other numbers. This spares it most of that work.

A *plain* function only computes: it stores nothing, catches nothing, and does not branch on x. Such a function is run
on an `Echo`, which only logs each operation. If an earlier call left the same log, its checked formula holds again.
"""

import builtins
import dis
import functools
import math
import re
import sys
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .._core import Echo, Echoing
from .words import CONSTANTS, Words

MOST_KNOWN, LONGEST_LOG = 256, 4096
_AS_THEY_ARE = frozenset({float, int, np.float64, bool, str, type(None)})
# Bytecodes that change nothing outside the call, in the Pythons that we know.
_PLAIN = re.compile(
    r"LOAD_(FAST|CONST|SMALL_INT|GLOBAL|DEREF|ATTR|METHOD)\w*|STORE_FAST\w*|BINARY_(OP|SUBSCR)|UNARY_(NEGATIVE|NOT)"
    r"|COMPARE_OP|TO_BOOL|(POP_)?JUMP\w*|(GET|FOR|POP)_ITER|END_FOR|UNPACK_SEQUENCE|(PRE)?CALL(_KW)?|KW_NAMES|PUSH_NULL"
    r"|RETURN_(VALUE|CONST)|COPY(_FREE_VARS)?|SWAP|POP_TOP|RESUME|NOP|NOT_TAKEN|EXTENDED_ARG"
)


class _NotPlain(Exception):
    pass


def _refuse(*_: object) -> NoReturn:
    raise _NotPlain


class _Mirror:
    """An object, of which a plain function may only read the attributes and the items."""

    __slots__ = ("_read",)
    __bool__ = __eq__ = __ne__ = __array__ = __array_ufunc__ = _refuse

    def __init__(self, real: Any, log: list[object]) -> None:
        self._read = real, log

    def __getattribute__(self, name: str) -> Any:
        real, log = _of_mirror(self)
        return _mirrored(getattr(real, name), log)

    def __getitem__(self, key: Any) -> Any:
        real, log = _of_mirror(self)
        return _mirrored(real[key], log) if type(key) in _AS_THEY_ARE and type(real) in _HOLDERS else _refuse()

    def __iter__(self) -> Iterator[Any]:
        real, log = _of_mirror(self)
        return (_mirrored(own, log) for own in (real if type(real) in _HOLDERS else _refuse()))


_of_mirror = vars(_Mirror)["_read"].__get__
_HOLDERS = (tuple, list, dict, np.ndarray)
_FUNCTIONS: dict[object, Any] = {abs: abs, range: range, np.where: Echoing(np.where)} | {
    own: Echoing(own) for own in vars(math).values() if type(own) is BuiltinFunctionType
}


@functools.lru_cache(maxsize=256)
def _of_ufunc(ufunc: np.ufunc) -> Echoing:
    """The degree of a polynomial is no number of its formula."""
    return _refuse() if ufunc.__name__.startswith("eval_") else Echoing(ufunc)


def _mirrored(value: Any, log: list[object]) -> Any:
    """What a plain function gets in the place of a value."""
    if (kind := type(value)) in _AS_THEY_ARE:
        return value
    if kind is BuiltinFunctionType or value is range or value is np.where:
        return _FUNCTIONS.get(value) or _refuse()
    if kind is np.ufunc:
        return _of_ufunc(value)
    if kind is FunctionType:
        return lambda *args, **named: _copy(value, log)(*args, **named)
    if kind is MethodType:
        return functools.partial(_mirrored(value.__func__, log), _mirrored(value.__self__, log))
    return _Mirror(value, log)


@functools.lru_cache(maxsize=1024)
def _globals_of(code: CodeType) -> tuple[str, ...] | None:
    """``None`` unless the code is plain."""
    steps = list(dis.get_instructions(code))
    if not all(_PLAIN.fullmatch(step.opname) for step in steps):
        return None
    return tuple({step.argval for step in steps if step.opname == "LOAD_GLOBAL"})


def _copy(function: FunctionType, log: list[object]) -> Callable[..., Any]:
    """The same code, which reaches nothing but mirrors."""
    if (names := _globals_of(code := function.__code__)) is None or function.__kwdefaults__:
        raise _NotPlain
    # Which numbers are written into a formula depends on the code.
    log.append(code)
    real, seen, defaults, cells = function.__globals__, {}, function.__defaults__, function.__closure__
    for name in names:
        seen[name] = _mirrored(real[name] if name in real else getattr(builtins, name), log)
    if defaults:
        defaults = tuple([_mirrored(own, log) for own in defaults])
    if cells:
        cells = tuple([CellType(_mirrored(own.cell_contents, log)) for own in cells])
    return FunctionType(code, seen, None, defaults, cells)


class _Known(NamedTuple):
    text: str
    # For each number, the name of its parameter, or else the value that is written into the text.
    places: tuple[str | float, ...]


_known: dict[tuple[object, ...], _Known] = {}
Log = tuple[tuple[object, ...], list[Any]]


def log_of(function: Any, args: tuple[Any, ...]) -> Log | None:
    """With the numbers that it has met. ``None`` unless the function is plain. None of the `args` may be rows."""
    log: list[object] = []
    numbers: list[Any] = []
    x = Echo(log, numbers)
    try:
        copy = _copy(function, log) if type(function) is FunctionType else _mirrored(function, log)
        result = copy(x, *[_mirrored(own, log) for own in args]) if args else copy(x)
    except Exception:  # noqa: BLE001
        return None
    return ((*log, result.at), numbers) if type(result) is Echo else None


def recalled(log: Log) -> tuple[str, dict[str, Any]] | None:
    """The text and its parameters, as a new trace would give them."""
    if (known := _known.get(log[0])) is None:
        return None
    captured = {}
    for place, number in zip(known.places, log[1]):  # noqa: B905
        if type(place) is str and -sys.float_info.max <= number <= sys.float_info.max and number not in CONSTANTS:
            captured[place] = float(number)
        elif place != number:
            return None
    return known.text, captured


def remember(log: Log, text: str, words: Words) -> None:
    """The `words` are those of a checked trace of the same call."""
    places = tuple(word if word in words.captured else number for number, word in words.met)
    names = [place for place in places if type(place) is str]
    if len(log[0]) <= LONGEST_LOG and log[1] == [number for number, _ in words.met] and names == list(words.captured):
        if len(_known) >= MOST_KNOWN:
            _known.clear()
        _known[log[0]] = _Known(text, places)
