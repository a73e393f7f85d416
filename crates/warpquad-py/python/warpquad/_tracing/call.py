"""A user's function with its arguments."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class Call(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...]
    named: dict[str, Any]
    # The name in the formula of each argument that varies, by its position or its keyword.
    slots: dict[int | str, str]

    def __call__(self, values: Mapping[str, Any]) -> Any:
        args, named = [*self.args], {**self.named}
        for key, name in self.slots.items():
            if isinstance(key, int):
                args[key] = values[name]
            else:
                named[key] = values[name]
        return self.function(*args, **named)
