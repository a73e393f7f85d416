"""The exceptions that a function catches. Each is a branch, though no `if` shows it."""

import dis
import functools
import re
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from .spellings import NUMPY

# An exception, and the spelling of the condition on which Python raises it.
Fault = tuple[type[Exception], str]

_LOG_OF_LARGEST = 709.782712893384
ZERO_DIVISOR: Fault = (ZeroDivisionError, "{1} == 0")
_HUGE_POWER: Fault = (OverflowError, f"{{1}}*log(abs({{0}})) > {_LOG_OF_LARGEST}")
_POLE_OF_GAMMA: Fault = (ValueError, "{0} <= 0 and floor({0}) == {0}")

OF_OPERATORS: dict[str, tuple[Fault, ...]] = {
    NUMPY["divide"]: (ZERO_DIVISOR,),
    NUMPY["power"]: ((ZeroDivisionError, "{0} == 0 and {1} < 0"), _HUGE_POWER),
}
OF_MATH: dict[str, tuple[Fault, ...]] = {
    **dict.fromkeys(("exp", "expm1"), ((OverflowError, f"{{0}} > {_LOG_OF_LARGEST}"),)),
    **dict.fromkeys(("sinh", "cosh"), ((OverflowError, "abs({0}) > 710.4758600739439"),)),
    **dict.fromkeys(("log", "log2", "log10"), ((ValueError, "{0} <= 0"),)),
    **dict.fromkeys(("asin", "acos"), ((ValueError, "abs({0}) > 1"),)),
    "exp2": ((OverflowError, "{0} >= 1024"),),
    "log1p": ((ValueError, "{0} <= -1"),),
    "sqrt": ((ValueError, "{0} < 0"),),
    "acosh": ((ValueError, "{0} < 1"),),
    "atanh": ((ValueError, "abs({0}) >= 1"),),
    "fmod": ((ValueError, "{1} == 0"),),
    "gamma": (_POLE_OF_GAMMA, (OverflowError, "{0} > 171.6243769563027")),
    "lgamma": (_POLE_OF_GAMMA,),
    "pow": ((ValueError, "({0} < 0 and floor({1}) != {1}) or ({0} == 0 and {1} < 0)"), _HUGE_POWER),
}
OF_CMATH: dict[str, tuple[Fault, ...]] = {"exp": ((OverflowError, f"real({{0}}) > {_LOG_OF_LARGEST}"),)}


@functools.lru_cache(maxsize=1024)
def _blocks(code: CodeType) -> list[Any]:
    """Generators and comprehensions have entries in the table too, but catch nothing."""
    bytecode: Any = dis.Bytecode(code)
    return bytecode.exception_entries if any(step.opname == "PUSH_EXC_INFO" for step in bytecode) else []


def around_caller(outermost: FrameType | None) -> list[tuple[FrameType, int]]:
    """Each of the user's frames below `outermost` that is inside a `try` or a `with`, and the place of its handler."""
    found: list[tuple[FrameType, int]] = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame is not outermost:
        if frame.f_code.co_exceptiontable and frame.f_globals.get("__package__") != __package__:
            found += ((frame, own.target) for own in _blocks(frame.f_code) if own.start <= frame.f_lasti < own.end)
        frame = frame.f_back
    return found


@functools.lru_cache(maxsize=1024)
def leads_to_raise(code: CodeType, offset: int) -> bool:
    """Whether the code runs straight on from there to a `raise`."""
    for step in dis.get_instructions(code):
        if step.offset > offset and re.search("RAISE|JUMP|RETURN|YIELD|FOR_ITER", step.opname):
            return step.opname == "RAISE_VARARGS"
    return False


def listen(frames: list[FrameType], report: Callable[[FrameType, BaseException], None]) -> Callable[[], None]:
    """Reports each exception that reaches one of the running `frames`, until the function that this gives is called."""

    def hook(frame: FrameType, event: str, detail: Any) -> Any:
        if event == "exception" and not issubclass(detail[0], StopIteration):
            report(frame, detail[1])
        return hook

    earlier = sys.gettrace()
    for frame in frames:
        frame.f_trace = hook
    sys.settrace(lambda *_: None)
    return functools.partial(sys.settrace, earlier)
