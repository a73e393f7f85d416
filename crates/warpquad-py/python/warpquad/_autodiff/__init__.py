"""Integrals as operations of PyTorch and JAX. Neither is imported unless the caller's arrays are its own."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from .._arrays.libraries import library_of, package_of
from .._arrays.space import Options
from .._problem import Problem, Wanted
from .._result import Result
from .job import job_of

Arguments = ParamSpec("Arguments")
T = TypeVar("T")


def compilable(function: Callable[Arguments, T]) -> Callable[Arguments, T]:
    """Keeps ``torch.compile``, which reads Python and does not run it, from reading the function."""

    @functools.wraps(function)
    def call(*args: Arguments.args, **named: Arguments.kwargs) -> T:
        if "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling():
            from . import torch_graph

            return torch_graph.called(function, args, named)
        return function(*args, **named)

    return call


def tracing(packages: set[str], operands: dict[str, Any]) -> str | None:
    """The package that must see the call, if any. `packages` are those of the operands."""
    if "torch" in packages or "jax" in packages:
        for value in operands.values():
            if (library := library_of(value)) and library.is_traced(value):
                return package_of(value)
    return None


def integrate(package: str, problem: Problem, work: Wanted | int, options: Options, operands: dict[str, Any]) -> Result:
    """`work` is a tolerance, or the nodes of a fixed rule, whose result has only an ``estimate``."""
    # Each of these imports its package.
    if package == "torch":
        from .in_torch import integrate
    else:
        from .in_jax import integrate
    return integrate(*job_of(problem, work, options, operands))
