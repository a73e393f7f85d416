"""An integral as the library takes it: formulas, and operands by their names in those."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from . import _core, _devices, _weights
from ._arrays import lazy
from ._arrays.space import Options, Space
from ._cached import cached
from ._checks import CONSTANTS, refuse_constants
from ._integrand import Bound
from ._outputs import Outputs, is_complex, outputs_of, with_real_parts
from ._sampler import Sampler
from ._tracing.arrays import Array
from ._tracing.errors import Enclosed
from ._tracing.tracer import Tracer

# rtol, atol and the most evaluations.
Wanted = tuple[float, float, int]
Labels = tuple[tuple[str, str], ...]
MOST_EVALUATIONS = 1_000_000
RTOL = 1e-8
_RESERVED = frozenset({"x", *CONSTANTS})
LIMITS = {"_lower": "a (the lower limit)", "_upper": "b (the upper limit)"}

_adaptive = functools.lru_cache(maxsize=256)(_core.Quad)
_running = functools.lru_cache(maxsize=64)(_core.RunningQuad)


@dataclasses.dataclass(frozen=True)
class Problem:
    """An integral without the values of its parameters. It pickles."""

    integrand: str | Sampler
    lower: str
    upper: str
    points: tuple[str, ...]
    labels: Mapping[str, str]
    outputs: Outputs
    is_log: bool = False
    is_principal: bool = False
    weight: str | None = None
    # The upper limits along the last axis are the points of a running integral.
    is_running: bool = False
    # The parameters to differentiate by: what the formulas call each, and what the caller does.
    gradient: tuple[tuple[str, str], ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what has been compiled."""
        return Problem, tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    def with_gradient(self, further: Sequence[tuple[str, str]]) -> "Problem":
        """Also with these derivatives, each by the formulas' name and the caller's."""
        if further and isinstance(self.integrand, Sampler):
            raise ValueError("an opaque function has no derivatives, since it is not traced into a formula")
        gradient = (*self.gradient, *further)
        return dataclasses.replace(self, gradient=gradient, outputs=self.outputs._replace(derivatives=len(gradient)))

    @property
    def gradient_labels(self) -> list[str]:
        return [label for _, label in self.gradient]

    @cached
    def _texts(self) -> tuple[tuple[str, str, str], tuple[str, ...]]:
        """The integrand with its limits, and the names of the `gradient`."""
        return (str(self.integrand), self.lower, self.upper), tuple(name for name, _ in self.gradient)

    def to_tolerance(self) -> _core.Quad | _core.RunningQuad:
        formulas, names = self._texts
        texts = (*formulas, self.points, self.weight, self.is_log, self.is_principal, names)
        return (_running if self.is_running else _adaptive)(texts)

    @cached
    def plain_quad(self) -> _core.Quad | None:
        """The same, but only for a formula whose rows stand alone and have no derivatives."""
        if isinstance(self.integrand, Sampler) or self.gradient:
            return None
        return compiled if isinstance(compiled := self.to_tolerance(), _core.Quad) else None

    def by_rule(self, nodes: int) -> _core.FixedQuad:
        formulas, names = self._texts
        return fixed(formulas, nodes, names)


@functools.lru_cache(maxsize=16)
def fixed(formulas: tuple[str, str, str], nodes: int, gradient: tuple[str, ...] = ()) -> _core.FixedQuad:
    return _core.FixedQuad(_devices.native(None, None), formulas, nodes, gradient)


def breakpoints(points: Iterable[Any]) -> tuple[Any, ...]:
    return (points,) if isinstance(points, str | float | int) else tuple(points)


def pose(
    bound: Bound, a: Any, b: Any, points: Sequence[Any], is_log: bool, is_principal: bool = False
) -> tuple[Problem, dict[str, Any]]:
    """The problem and its operands, among which each plain number is a float."""
    integrand, given, labels = bound
    operands, lower, upper = {**given}, a, b
    for name in given:
        if name in _RESERVED:
            refuse_constants(given)
            raise ValueError("`x` is the variable of integration, so `args` cannot give it a value")
        if type(value := given[name]) is int:
            operands[name] = float(value)
        elif type(value) is not float:
            operands[name] = _operand(value)
            if isinstance(integrand, str) and is_complex(value):
                integrand = with_real_parts(integrand, operands, name)
    if type(a) is float or type(a) is int:
        lower, operands["_lower"] = "_lower", float(a)
    elif not isinstance(a, str):
        lower, operands["_lower"] = "_lower", _operand(a)
    if type(b) is float or type(b) is int:
        upper, operands["_upper"] = "_upper", float(b)
    elif not isinstance(b, str):
        upper, operands["_upper"] = "_upper", _operand(b)
    cuts: tuple[str, ...] = ()
    if points:
        cuts, labels = _with_points(points, operands, labels)
    make: Callable[..., Problem] = _of_sampler if type(integrand) is Sampler else _of_formula
    return make(integrand, lower, upper, cuts, is_log, is_principal, tuple(labels.items()) if labels else ()), operands


def _operand(value: Any) -> Any:
    if type(value) is Tracer or type(value) is Array:
        raise Enclosed(value.trace)
    return float(value) if isinstance(value, (float, int)) else value


def _with_points(
    points: Sequence[Any], operands: dict[str, Any], labels: dict[str, str]
) -> tuple[tuple[str, ...], dict[str, str]]:
    """The formula of each, and the further labels. Those that are no formulas join the operands."""
    cuts, labels = [], {**labels}
    for at, point in enumerate(points):
        point = _operand(point)
        # A formula can have only so many parameters.
        point = repr(point) if at >= 64 and type(point) is float else point
        cuts.append(point if isinstance(point, str) else f"_point{at}")
        if not isinstance(point, str):
            operands[cuts[-1]], labels[cuts[-1]] = point, f"points[{at}]"
    return tuple(cuts), labels


# Building a problem, and finding its compiled form, take about as long as a small integral.
@functools.lru_cache(maxsize=256)
def _of_formula(
    text: str, lower: str, upper: str, points: tuple[str, ...], is_log: bool, is_principal: bool, labels: Labels
) -> Problem:
    return Problem(text, lower, upper, points, dict(labels) | LIMITS, outputs_of(text), is_log, is_principal)


def _of_sampler(
    sampler: Sampler, lower: str, upper: str, points: tuple[str, ...], is_log: bool, is_principal: bool, labels: Labels
) -> Problem:
    if is_log:
        raise ValueError("an opaque function cannot be integrated in log space")
    if is_principal:
        raise ValueError(
            "a principal value needs a formula in which to find the poles, and an opaque function has none"
        )
    return Problem(sampler, lower, upper, points, dict(labels) | LIMITS, Outputs())


def weighted(problem: Problem, operands: dict[str, Any], weight: str, wvar: Any) -> Problem:
    """With one of SciPy's weights, whose numbers join the operands."""
    if type(problem.integrand) is Sampler:
        raise ValueError("an opaque function takes no `weight`; write it into the function")
    text, values = _weights.spelled(weight, wvar, problem.lower, problem.upper)
    operands |= {name: _operand(value) for name, value in values.items()}
    return dataclasses.replace(problem, weight=text, labels={**problem.labels, **dict.fromkeys(values, "wvar")})


def space_of(problem: Problem, options: Options, operands: dict[str, Any]) -> Space:
    if isinstance(problem.integrand, Sampler):
        if _devices.gpu_named(options.device, None) not in (None, _devices.AUTO):
            raise ValueError("an opaque function runs on the CPU, so `device` cannot be a GPU")
        options = options._replace(device="cpu")
    return Space(operands, options, problem.labels)


def on_worker(problem: Problem, options: Options) -> Options:
    return lazy.on_worker(options, wants_gpu=not isinstance(problem.integrand, Sampler))
