"""What a trace refuses."""

import linecache
import traceback
from typing import Any


class TraceError(TypeError):
    """A function does something that a formula cannot."""


class TooManyWays(TraceError):
    """There are too many ways through the function, or one is too long."""


class ConsumesArrays(TraceError):
    """The function may treat an array as a whole, and not as a number for each integral."""


def consumed_whole(place: str = "") -> TraceError:
    return ConsumesArrays(
        f"the function makes one number of a whole array{place}, but an array in `args` gives a number to each "
        "integral; pass data as a tuple, or wrap the function in np.vectorize for one integral of each element"
    )


def place_of(file: str, number: int) -> str:
    line = linecache.getline(file, number).strip()
    return f" in `{line}` ({file}, line {number})" if line else f" in {file}, line {number}"


class Enclosed(BaseException):
    """A call has met a stand-in from the trace of an integrand that makes that call. No user's handler should catch this."""

    def __init__(self, trace: Any) -> None:
        self.trace = trace

    def place(self) -> str:
        """The user's outermost line on its way."""
        for frame, line in traceback.walk_tb(self.__traceback__):
            if not str(frame.f_globals.get("__name__")).startswith("warpquad."):
                return place_of(frame.f_code.co_filename, line)
        return ""
