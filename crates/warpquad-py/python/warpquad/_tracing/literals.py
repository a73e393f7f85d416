"""What the caller's code is doing: above all, which numbers were written into its expression.

All others were captured, and may differ at the next call.
"""

import dis
import functools
import sys
from types import CodeType, FrameType

Span = tuple[tuple[int, int], tuple[int, int]]


def _span(line: int | None, last_line: int | None, column: int | None, last_column: int | None) -> Span:
    return (line or 0, column or 0), (last_line or 0, last_column or 0)


@functools.lru_cache(maxsize=1024)
def _by_instruction(code: CodeType) -> list[tuple[object, ...]]:
    """A constant belongs to the first later instruction whose place in the source surrounds its own."""
    spans = [_span(*position) for position in code.co_positions()]
    operands: dict[Span, tuple[object, ...]] = {}
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_CONST", "LOAD_SMALL_INT") and isinstance(step.argval, int | float | complex):
            start, end = own = spans[step.offset // 2]
            later = (spans[at] for at in range(step.offset // 2, len(spans)))
            parent = next((span for span in later if span != own and span[0] <= start and end <= span[1]), own)
            operands[parent] = (*operands.get(parent, ()), step.argval)
    return [operands.get(span, ()) for span in spans]


def caller() -> FrameType:
    """The innermost frame outside this package. Before 1.25, NumPy put one of its own around each function."""
    frame = sys._getframe(1)
    while frame.f_back and (
        frame.f_globals.get("__package__") == __package__
        or frame.f_code.co_filename == "<__array_function__ internals>"
    ):
        frame = frame.f_back
    return frame


@functools.lru_cache(maxsize=1024)
def _subscripts(code: CodeType) -> frozenset[int]:
    return frozenset(
        step.offset
        for step in dis.get_instructions(code)
        if step.opname == "BINARY_SUBSCR" or (step.opname, step.argrepr) == ("BINARY_OP", "[]")
    )


def is_subscripting() -> bool:
    """Whether the operation that the caller is performing is `a[i]`."""
    frame = caller()
    return frame.f_lasti in _subscripts(frame.f_code)


def is_literal(number: object) -> bool:
    """Whether it is written as an operand of the operation that the caller is performing."""
    frame = caller()
    return number in _by_instruction(frame.f_code)[frame.f_lasti // 2]
