"""An index that depends on the variable. Each of its values is a branch, up to the first that raises ``IndexError``."""

import itertools
import re
from collections.abc import Callable

from .paths import Paths
from .words import Words

_SHIFT = re.compile(r"(\w+) ([+-]) \((-?\d+)\.0\)")


def value_of(word: str, words: Words, paths: Paths, decide: Callable[[str], bool]) -> int:
    """On the present path. Once `i` has a value so has `i + 1`, or two indices would multiply their paths."""
    text = next((text for text, own in words.steps.items() if own == word), "")
    base, shift = (found[1], int(found[3]) * int(found[2] + "1")) if (found := _SHIFT.fullmatch(text)) else (word, 0)
    route, known = paths.indices.get(base, (None, 0))
    if route is not None and paths.route.startswith(route):
        return known + shift
    for value in itertools.count(-1, -1) if decide(words.of_step(f"{word} < 0")) else itertools.count():
        is_past_the_end = paths.route + "y" in paths.dead_ends
        if decide(words.of_step(f"{word} == ({value})")) or is_past_the_end:
            break
    paths.indices[base] = (paths.route, value - shift)
    return value
