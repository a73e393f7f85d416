"""The paths through a function's branches. They are walked depth first, and their outputs joined with ``where``."""

from collections.abc import Callable

from .errors import TooManyWays, TraceError
from .words import Words

MOST_PATHS = 512
MOST_DEPTH = 256
# One call. It gives the words of its outputs, or `None` after a refusal, and adds what the function raises to the list.
Run = Callable[[list[Exception]], list[str] | None]


class Paths:
    def __init__(self) -> None:
        # The outcome of each condition on the present path, in the order in which they were met.
        self._outcomes: dict[str, bool] = {}
        # The outcomes that the present call has met so far, as letters.
        self.route = ""
        self.has_complaints = False
        # The routes that have ended in an IndexError; and the value of each index, with the route that settled it.
        self.dead_ends: set[str] = set()
        self.indices: dict[str, tuple[str, int]] = {}

    def clear(self) -> None:
        self._outcomes, self.dead_ends, self.indices = {}, set(), {}

    def is_too_deep(self, condition: str) -> bool:
        return condition not in self._outcomes and len(self._outcomes) >= MOST_DEPTH

    def decide(self, condition: str) -> bool:
        self.route += "ny"[outcome := self._outcomes.setdefault(condition, True)]
        return outcome

    def joined(self, run: Run, words: Words, advice: str) -> list[str]:
        """Runs the function once for each way through the conditions that are not yet settled."""
        taken: dict[str, list[str]] = {}
        complaints: list[Exception] = []
        paths, settled = 0, len(self._outcomes)
        for _ in range(MOST_PATHS):
            outputs = run(complaints)
            paths, self.has_complaints = paths + bool(outputs), bool(complaints)
            if outputs is None:
                return []
            while len(self._outcomes) > settled:
                condition, outcome = self._outcomes.popitem()
                if outcome:
                    taken[condition], self._outcomes[condition] = outputs, False
                    break
                outputs = _either(words, condition, taken[condition], outputs)
            else:
                if len(complaints) == paths:
                    raise complaints[0]
                return outputs
        raise TooManyWays(f"cannot trace more than {MOST_PATHS} ways through `if`; use np.where, or else {advice}")


def _either(words: Words, condition: str, yes: list[str], no: list[str]) -> list[str]:
    """One output, such as a plain 0, stands for each of the other branch's."""
    if not yes or not no:
        return yes or no
    if len(yes) != len(no) and 1 not in (len(yes), len(no)):
        raise TraceError(f"the function gives {len(yes)} outputs in one branch, and {len(no)} in another")
    pairs = ((yes[at % len(yes)], no[at % len(no)]) for at in range(max(len(yes), len(no))))
    return [words.of_step(f"where({condition}, {first}, {second})") for first, second in pairs]
