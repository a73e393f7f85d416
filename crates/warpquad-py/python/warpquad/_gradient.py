"""What a formula calls the parameters that are named in ``gradient``."""

import inspect
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ._integrand import Bound, Function, Integrand, Opaque, as_tuple, bind, is_array, slot_name
from ._outputs import is_complex

_BY_PLACE = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def by_name(
    gradient: Iterable[str], func: Function, args: Any, limits: Sequence[object]
) -> tuple[Bound, Sequence[tuple[str, str]]]:
    """The bound function, and for each derivative the name in its formula and the caller's."""
    labels = [gradient] if isinstance(gradient, str) else list(gradient)
    if not labels:
        return bind(func, args, limits), ()
    if not all(isinstance(label, str) for label in labels):
        raise TypeError(f"`gradient` must hold the names of parameters, not {labels}")
    if isinstance(func, str | Integrand | Opaque) or not callable(func):
        bound, names = bind(func, args, limits), labels
    else:
        args, names = _with_slots(func.pyfunc if isinstance(func, np.vectorize) else func, args, labels)
        text, operands, own_labels = bind(func, args, limits)
        if lost := [label for name, label in zip(names, labels, strict=True) if name not in operands]:
            raise ValueError(
                f"there is no derivative by `{lost[0]}`, since the function takes that array whole, as data"
            )
        # An argument that the function ignores is still a parameter.
        bound = ("".join(f"_has{name} = {name}; " for name in {*names}) + str(text), operands, own_labels)
    for name, label in zip(names, labels, strict=True):
        if is_complex(bound[1].get(name)):
            raise ValueError(f"there is no derivative by `{label}`, since it is complex; pass its two parts")
        if labels.count(label) > 1:
            raise ValueError(f"there is no derivative by `{label}`, since it is named twice")
    return bound, list(zip(names, labels, strict=True))


def _with_slots(func: Any, args: Any, labels: list[str]) -> tuple[Any, list[str]]:
    """The arguments, with an array for each that is named, so that it stays a parameter of the formula."""
    parameters = [] if isinstance(func, np.ufunc) else list(inspect.signature(func).parameters.values())[1:]
    defaults = {own.name: own.default for own in parameters if own.default is not own.empty}
    if isinstance(args, Mapping):
        given = {**args} | {name: defaults[name] for name in defaults if name not in args and name in labels}
        known = [*args, *(name for name in defaults if name not in args)]
    else:
        values, places = as_tuple(args), [own.name for own in parameters if own.kind in _BY_PLACE]
        known = places[: len(values)] + [name for name in places[len(values) :] if name in defaults]
        last = max((known.index(label) + 1 for label in labels if label in known), default=0)
        keys = [*places[: len(values)], *(f"{at}" for at in range(len(places), len(values)))]
        given = dict(zip(keys, values, strict=True)) | {name: defaults[name] for name in known[len(values) : last]}
    for label in labels:
        if label not in known:
            fault = f"it is not among the parameters: {', '.join(known)}" if known else "the function has no parameters"
            raise ValueError(f"there is no derivative by `{label}`, since {fault}")
        if isinstance(given[label], numbers.Number):
            given[label] = np.asarray(given[label] + 0.0)
        if not is_array(given[label]):
            raise TypeError(f"there is no derivative by `{label}`, since it is a {type(given[label]).__name__}")
    names = [slot_name(list(given).index(label)) for label in labels]
    return given if isinstance(args, Mapping) else tuple(given.values()), names
