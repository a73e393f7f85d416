"""A call without its arrays: what an operation of PyTorch or JAX does to them."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from .. import _broadcast, _core, _result
from .._arrays import lazy
from .._arrays.libraries import as_numpy, library_of
from .._arrays.space import Options, Space
from .._outputs import Outputs
from .._problem import Problem, Wanted
from .._result import Result
from .._sampler import Sampler

NO_SECOND = "warpquad gives first derivatives only, so a derivative of an integral cannot be differentiated again"


@dataclasses.dataclass(frozen=True)
class Job:
    problem: Problem = dataclasses.field(hash=False)
    work: Wanted | int
    options: Options
    # Of the arrays, in their order.
    names: tuple[str, ...]
    # The numbers and the tables.
    constants: tuple[tuple[str, Any], ...]
    # It makes the hash tell problems apart.
    integrand: str

    @property
    def words(self) -> int:
        """The f64 in one result."""
        return 1 if isinstance(self.work, int) else _result.WORDS

    def used(self, arrays: Sequence[int]) -> tuple[int, ...]:
        """Those of these arrays, by their numbers, that the integral depends on."""
        known = _names_in(self.integrand, self.problem.lower, self.problem.upper, self.problem.weight or "0")
        return tuple(at for at in arrays if self.names[at] in known)

    def posed(self, by: Sequence[int]) -> Problem:
        """With the derivatives by these arrays too, after any that the caller has named."""
        named, labels = dict(self.problem.gradient), self.problem.labels
        further = [(name, labels.get(name, name)) for at in by if (name := self.names[at]) not in named]
        return self.problem.with_gradient(further)

    def places(self, by: Sequence[int]) -> dict[int, slice]:
        """Where among a row's results the derivative by each of these arrays is."""
        order, parts = [name for name, _ in self.posed(by).gradient], self.problem.outputs.parts
        starts = {at: (1 + order.index(self.names[at])) * parts for at in by}
        return {at: slice(start, start + parts) for at, start in starts.items()}

    def operands(self, arrays: Sequence[Any]) -> dict[str, Any]:
        return dict(self.constants) | dict(zip(self.names, arrays, strict=True))

    def shape(self, shapes: Sequence[Sequence[int]]) -> tuple[int, ...]:
        labels = (self.problem.labels.get(name, name) for name in self.names)
        return _core.broadcast_shape(list(zip(labels, shapes, strict=True)))

    def run(self, by: Sequence[int], arrays: Sequence[Any]) -> tuple[Space, Any]:
        """As a plain call does, with its warning. The records have axes for the results of a row and for their words."""
        problem = self.posed(by)
        space, records = self._run(problem, self.options, self.operands(arrays))
        rows = records.shape[: records.ndim - len(problem.outputs.axes) - (self.words > 1)]
        return space, records.reshape((*rows, problem.outputs.width, self.words))

    def check(self, by: Sequence[int]) -> None:
        """Shows a mistake now, and not when compiled code runs."""
        self._run(self.posed(by), Options(), dict(self.constants) | lazy.without_rows(dict.fromkeys(self.names)))

    def _run(self, problem: Problem, options: Options, operands: dict[str, Any]) -> tuple[Space, Any]:
        if isinstance(self.work, int):
            return _broadcast.by_rule(problem, self.work, options, operands)
        return _broadcast.records(problem, self.work, options, operands)[:2]

    def queued(self, by: Sequence[int]) -> Callable[[_core.Device, Any, object], object]:
        """It fills the records from a device and rows. It gives no warning, and so need not wait for a GPU."""
        if isinstance(work := self.work, int):
            return self.posed(by).by_rule(work).run
        compiled = self.posed(by).to_tolerance()
        start = compiled.enqueue if isinstance(compiled, _core.Quad) else compiled.run
        return lambda device, rows, out: start(device, rows, work, out)


@functools.lru_cache(maxsize=256)
def _names_in(*formulas: str) -> frozenset[str]:
    return frozenset(name for formula in formulas for name in _core.names(formula))


def job_of(problem: Problem, work: Wanted | int, options: Options, operands: dict[str, Any]) -> tuple[Job, list[Any]]:
    if isinstance(problem.integrand, Sampler):
        raise TypeError(
            "an opaque function cannot be differentiated or compiled, since it is not traced into a formula"
        )
    arrays, constants = {}, {}
    for name, value in operands.items():
        if type(value) is float or isinstance(value, _core.Table):
            constants[name] = value
        elif library_of(value) or (value := as_numpy(problem.labels.get(name, name), value)).ndim:
            arrays[name] = value
        else:
            constants[name] = float(value)
    return Job(problem, work, options, tuple(arrays), tuple(constants.items()), problem.integrand), [*arrays.values()]


def result_of(
    outputs: Outputs,
    gradient: Sequence[str],
    module: Any,
    estimates: Any,
    field: Callable[[str], Any],
    final: Callable[[Any], Any],
) -> Result:
    """`estimates` are those of the value, and can be differentiated. What has passed through `final` refuses to be."""

    def part(number: int, name: str) -> Any:
        def own(name: str) -> Any:
            whole = field(name) if name != "estimate" else final(field(name)) if number else estimates
            return whole[..., outputs.place(number)]

        if name != "value":
            return _result.part_of_fields(own, module, outputs, True, name)
        # A sum, since `where` would give a failed row the gradient 0.
        estimate, ok = (_result.part_of_fields(own, module, outputs, True, name) for name in ("estimate", "ok"))
        return estimate + module.where(ok, 0, outputs.nan)

    return _result.with_gradient(part, gradient)
