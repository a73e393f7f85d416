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

    def given(self, values: Mapping[str, Any]) -> "Call":
        """With these arguments fixed."""
        fixed = {key: values[name] for key, name in self.slots.items() if name in values}
        args = tuple(fixed.get(at, own) for at, own in enumerate(self.args))
        named = self.named | {key: own for key, own in fixed.items() if isinstance(key, str)}
        return Call(self.function, args, named, {key: name for key, name in self.slots.items() if key not in fixed})
