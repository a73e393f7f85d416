"""The functions of PyTorch and JAX, as those of NumPy and SciPy that do the same."""

import contextlib
import functools
import importlib
import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from .._arrays.libraries import library_of
from .errors import TraceError
from .spellings import NUMPY, SPECIAL
from .spent import StandIn

# JAX's functions take no stand-ins, so those of these modules are swapped while a function is traced.
JAX_MODULES = ("jax.numpy", "jax.scipy.special", "jax.nn")
_NO_SCOPE = contextlib.nullcontext()
_TO_NUMBERS = ("__float__", "__complex__", "item", "tolist")
_ALIASES = {name: "arc" + name[1:] for name in ("asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh")} | dict(
    pair.split("=")
    for pair in """abs=absolute neg=negative pow=power mul=multiply sub=subtract div=divide true_divide=divide
    truediv=divide floordiv=floor_divide mod=remainder lt=less le=less_equal gt=greater ge=greater_equal eq=equal
    ne=not_equal sigmoid=expit log_sigmoid=log_expit clamp=clip igamma=gammainc igammac=gammaincc bessel_j0=j0
    bessel_j1=j1""".split()  # noqa: SIM905
)
# A formula has functions of these names, but they run over a table.
_REDUCTIONS = ("sum", "prod", "data")
_OTHERS: dict[str, Callable[..., Any]] = {
    "where": np.where,
    "clip": lambda x, min=None, max=None: np.clip(x, min, max),
    "interp": np.interp,
    "sinc": np.sinc,
    "real": np.real,
    "imag": np.imag,
    "zeros_like": np.zeros_like,
    "ones_like": np.ones_like,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "relu": lambda x, inplace=False: np.maximum(x, 0),
    "softplus": lambda x: np.logaddexp(x, 0),
    "and": operator.and_,
    "or": operator.or_,
}


def call(package: str, name: str, args: Sequence[Any], options: Mapping[str, Any]) -> Any:
    """One of the `args` is a stand-in."""
    tracer: Any = next(own for own in (*args, *options.values(), *_inner(args)) if issubclass(type(own), StandIn))
    plain = name.strip("_").removeprefix("special_")
    if name.startswith("__r"):
        plain, args = plain[1:], args[::-1]
    plain, trace = _ALIASES.get(plain, plain), tracer.trace
    trace.package = package
    # A name such as `add_` changes a tensor in place.
    if not name.endswith("_") or name.endswith("__"):
        if plain in _OTHERS:
            return _OTHERS[plain](*args, **options)
        spelling = None if plain in _REDUCTIONS else NUMPY.get(plain) or SPECIAL.get(plain)
        if spelling and not options and f"{{{len(args) - 1}}}" in spelling and f"{{{len(args)}}}" not in spelling:
            return tracer.ufunc(plain, args) if plain in NUMPY else trace.step(spelling, args)
    trace.refuse(f"{package}'s {name}{' with keywords' if options else ''}")


def _inner(args: Sequence[Any]) -> list[Any]:
    return [item for own in args if isinstance(own, list | tuple) for item in own]


def jax_modules() -> list[ModuleType]:
    return [sys.modules[name] for name in JAX_MODULES if name in sys.modules]


def is_of_jax(value: Any) -> bool:
    """Whether it is one of the functions of those modules."""
    if "jax" not in sys.modules or isinstance(value, type) or not callable(value):
        return False
    name = getattr(value, "__name__", None)
    return type(name) is str and any(vars(module).get(name) is value for module in jax_modules())


def of_jax(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def traceable(*args: Any, **options: Any) -> Any:
        if any(issubclass(type(own), StandIn) for own in (*args, *options.values(), *_inner(args))):
            return call("jax", function.__name__, args, options)
        return function(*args, **options)

    return traceable


def on_tensors(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a check of a function that PyTorch's own functions keep from taking floats."""
    torch = importlib.import_module("torch")

    def tensor(value: Any) -> Any:
        return torch.as_tensor(np.asarray(value)) if isinstance(value, float | np.ndarray) else value

    def wrapped(*args: Any, **named: Any) -> Any:
        result = function(*map(tensor, args), **{name: tensor(own) for name, own in named.items()})
        return tuple(map(np.asarray, result)) if isinstance(result, tuple | list) else np.asarray(result)

    return wrapped


def keeping_gradients() -> contextlib.AbstractContextManager[object]:
    """A scope that refuses to make a plain number of a tensor which needs a gradient. JAX refuses by itself."""
    return _gradient_keeper()() if "torch" in sys.modules and sys.modules["torch"].is_grad_enabled() else _NO_SCOPE


@functools.cache
def _gradient_keeper() -> Any:
    torch = sys.modules["torch"]

    def call(_: object, function: Any, __: object, args: Sequence[Any] = (), options: Any = None) -> Any:
        if getattr(function, "__name__", "") in _TO_NUMBERS and (own := library_of(args[0])) and own.is_traced(args[0]):
            raise TraceError(
                "the function makes a plain number of a tensor that requires gradients, as float(), .item() and "
                "`math` do, so its gradient would be lost; use torch's functions on it, or else its .detach()"
            )
        return function(*args, **options or {})

    return type("GradientKeeper", (torch.overrides.TorchFunctionMode,), {"__torch_function__": call})


def at_once(package: str) -> contextlib.AbstractContextManager[object]:
    """A scope in which the package's functions give numbers, even under ``jit``."""
    return sys.modules["jax"].ensure_compile_time_eval() if package == "jax" else _NO_SCOPE
