"""An integral as the library takes it: formulas, and operands by their names in those."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _core, _devices
from ._arrays import lazy
from ._arrays.resident import Ready, resident
from ._arrays.space import Options, Space
from ._checks import CONSTANTS, refuse_constants
from ._integrand import Bound
from ._outputs import Outputs, outputs_of, with_real_operands
from ._sampler import Sampler
from ._tracing.arrays import Array
from ._tracing.errors import Enclosed
from ._tracing.tracer import Tracer

# rtol, atol and the most evaluations.
Wanted = tuple[float, float, int]
MOST_EVALUATIONS = 1_000_000
RTOL = 1e-8
RESERVED = frozenset({"x", *CONSTANTS})
LIMITS = {"_lower": "a (the lower limit)", "_upper": "b (the upper limit)"}

adaptive = functools.lru_cache(maxsize=256)(_core.Quad)
_running = functools.lru_cache(maxsize=64)(_core.RunningQuad)


class Problem(NamedTuple):
    """An integral without the values of its parameters. It pickles."""

    integrand: str | Sampler
    lower: str
    upper: str
    points: tuple[str, ...]
    labels: dict[str, str]
    outputs: Outputs
    is_log: bool
    is_principal: bool = False
    weight: str | None = None
    # The upper limits along the last axis are the points of a running integral.
    is_running: bool = False
    # The parameters to differentiate by: what the formulas call each, and what the caller does.
    gradient: tuple[tuple[str, str], ...] = ()

    def with_gradient(self, gradient: Sequence[tuple[str, str]]) -> "Problem":
        if gradient and isinstance(self.integrand, Sampler):
            raise ValueError("an opaque function has no derivatives, since it is not traced into a formula")
        return self._replace(gradient=tuple(gradient), outputs=self.outputs._replace(derivatives=len(gradient)))

    @property
    def gradient_labels(self) -> list[str]:
        return [label for _, label in self.gradient]

    def to_tolerance(self) -> _core.Quad | _core.RunningQuad:
        formulas = (str(self.integrand), self.lower, self.upper, self.points, self.weight)
        names = tuple(name for name, _ in self.gradient)
        return (_running if self.is_running else adaptive)((*formulas, self.is_log, self.is_principal, names))

    def by_rule(self, nodes: int) -> _core.FixedQuad:
        return fixed((str(self.integrand), self.lower, self.upper), nodes, tuple(name for name, _ in self.gradient))


@functools.lru_cache(maxsize=16)
def fixed(formulas: tuple[str, str, str], nodes: int, gradient: tuple[str, ...] = ()) -> _core.FixedQuad:
    return _core.FixedQuad(_devices.native(None, None), formulas, nodes, gradient)


def pose(
    bound: Bound, a: Any, b: Any, points: Sequence[Any], is_log: bool, is_principal: bool = False
) -> tuple[Problem, dict[str, Any]]:
    integrand, given, labels = bound
    operands = {**given}
    if "x" in operands:
        raise ValueError("`x` is the variable of integration, so `args` cannot give it a value")
    refuse_constants(operands)
    if isinstance(integrand, Sampler):
        if is_log:
            raise ValueError("an opaque function cannot be integrated in log space")
        if is_principal:
            raise ValueError(
                "a principal value needs a formula in which to find the poles, and an opaque function has none"
            )
    else:
        integrand = with_real_operands(integrand, operands)
    lower, upper, cuts = a, b, []
    if not isinstance(a, str):
        lower, operands["_lower"] = "_lower", a
    if not isinstance(b, str):
        upper, operands["_upper"] = "_upper", b
    labels = labels | LIMITS if labels or points else LIMITS
    for at, point in enumerate(points):
        # A formula can have only so many parameters.
        point = repr(float(point)) if at >= 64 and isinstance(point, int | float) else point
        cuts.append(point if isinstance(point, str) else f"_point{at}")
        if not isinstance(point, str):
            operands[cuts[-1]], labels[cuts[-1]] = point, f"points[{at}]"
    refuse_tracers(operands)
    for name, value in operands.items():
        if isinstance(value, (int, float)):
            operands[name] = float(value)
    outputs = Outputs() if isinstance(integrand, Sampler) else outputs_of(integrand)
    return Problem(integrand, lower, upper, tuple(cuts), labels, outputs, is_log, is_principal), operands


def refuse_tracers(operands: dict[str, Any]) -> None:
    for value in operands.values():
        if type(value) is Tracer or type(value) is Array:
            raise Enclosed(value.trace)


def ready_rows(a: Any, b: Any, parameters: dict[str, Any]) -> Ready | None:
    return resident({**parameters, "_lower": a, "_upper": b}) if RESERVED.isdisjoint(parameters) else None


def space_of(problem: Problem, options: Options, operands: dict[str, Any]) -> Space:
    if isinstance(problem.integrand, Sampler):
        if _devices.gpu_named(options.device, None) not in (None, _devices.AUTO):
            raise ValueError("an opaque function runs on the CPU, so `device` cannot be a GPU")
        options = options._replace(device="cpu")
    return Space(operands, options, problem.labels)


def on_worker(problem: Problem, options: Options) -> Options:
    return lazy.on_worker(options, wants_gpu=not isinstance(problem.integrand, Sampler))
