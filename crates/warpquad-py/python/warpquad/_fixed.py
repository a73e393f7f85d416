"""Integrals by a fixed rule."""

from typing import Any

from numpy import ndarray

from . import _autodiff, _devices, _run
from ._arrays.space import options_of
from ._checks import count
from ._integrand import Function, bind
from ._problem import pose


@_autodiff.compilable
def fixed_quad(
    func: Function,
    a: Any,
    b: Any,
    args: Any = (),
    n: int = 5,
    *,
    device: object = None,
    threads: int | None = None,
    progress: bool | _devices.Report = False,
) -> Any:
    """Integrates as :func:`quad` does, but by the ``n``-node Gauss-Legendre rule, and gives an array of values.

    The limits must be finite, and the error is not estimated. On the host, values that are not finite give a warning.
    PyTorch and JAX can differentiate the values.
    """
    bound, nodes = bind(func, args, (a, b), ndarray), count("n", n)
    problem, operands = pose(bound, a, b, (), False)
    return _run.by_rule(problem, nodes, options_of(device, threads, progress), operands)
