"""``math`` and ``cmath`` take nothing but numbers, so a trace that needs them swaps in functions that also take tracers.
A trace that needs stand-ins for arrays swaps in those of `array_swaps` as well.

Other threads see no difference: the modules give them the real functions, and a stand-in that they meet in a user's
globals calls the real one, and pickles as it.
"""

import cmath
import contextlib
import functools
import importlib
import math
import os
import pkgutil
import threading
from collections.abc import Callable
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, Self

import numpy as np

from . import array_swaps, foreign, handlers, scipy_objects
from .arrays import Array
from .spellings import CMATH, MATH
from .tracer import OF_NUMPY, Tracer


class _Traceable:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._spellings = function, MATH if function.__module__ == "math" else CMATH
        functools.update_wrapper(self, function)

    def __call__(self, *args: Any, **options: Any) -> Any:
        name, spellings = self._function.__name__, self._spellings
        if Array in map(type, args) and name != "fsum":
            args = tuple(own.item() if type(own) is Array and own.size == 1 else own for own in args)
        if name == "fsum" and len(args) == 1:
            args = (list(args[0]),)
            if any(type(term) is Tracer for term in args[0]):
                return sum(args[0])
        for tracer in args:
            if type(tracer) is Tracer:
                break
        else:
            return self._function(*args, **options)
        if name == "log" and len(args) == 2 and spellings is MATH:
            return self(args[0]) / self(args[1])
        if name == "hypot" and len(args) > 2:
            return functools.reduce(self, args)
        if name not in spellings or len(args) != 1 + ("{1}" in spellings[name]):
            tracer.trace.refuse(f"{self._function.__module__}.{name}")
        if faults := (handlers.OF_MATH if spellings is MATH else handlers.OF_CMATH).get(name):
            tracer.trace.raise_as_python(faults, args)
        step = tracer.trace.step(spellings[name], args)
        if type(step) is Tracer:
            step.traits &= ~OF_NUMPY
        return step

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"{self._function.__module__}:{self._function.__name__}",)


class _Swapped(ModuleType):
    """The class of the modules while a thread traces."""

    thread: int | None = None
    has_arrays = False

    def __getattribute__(self, name: str) -> Any:
        value = ModuleType.__getattribute__(self, name)
        return stand_in(value) if threading.get_ident() == _Swapped.thread else value

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.__name__,)


_STAND_INS = {
    value: _Traceable(value)
    for module in (math, cmath)
    for value in vars(module).values()
    if type(value) is BuiltinFunctionType
}
_lock = threading.RLock()


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()
    _Swapped.thread, _Swapped.has_arrays = None, False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


def stand_in(value: Any) -> Any:
    if _Swapped.has_arrays and id(value) in array_swaps.STAND_INS:
        return array_swaps.STAND_INS[id(value)]
    if type(value) is BuiltinFunctionType:
        return _STAND_INS.get(value, value)
    return foreign.of_jax(value) if _Swapped.thread and foreign.is_of_jax(value) else value


class Swaps:
    """Swaps that last for a ``with``."""

    def __init__(self) -> None:
        self._undoings: list[Callable[[], object]] = []

    def __enter__(self) -> Self:
        self._lock = _lock
        self._lock.acquire()
        self._undoings.append(functools.partial(_set_modules, type(math), _Swapped.thread))
        _set_modules(_Swapped, threading.get_ident())
        for module in foreign.jax_modules():
            self._set(module, "__class__", _Swapped)
        return self

    def __exit__(self, *_: object) -> None:
        while self._undoings:
            self._undoings.pop()()
        self._lock.release()

    def for_arrays(self, trace: Any) -> None:
        self._undoings.append(functools.partial(array_swaps.running.reset, array_swaps.running.set(trace)))
        if not _Swapped.has_arrays:
            self._set(_Swapped, "has_arrays", True)
            self._set(np, "__class__", _Swapped)
            for function, recipe in scipy_objects.recipes():
                self._set(function, "__code__", array_swaps.redirected_code(function, recipe))

    def of_numbers(self, code: CodeType, namespace: dict[str, Any]) -> None:
        """Lets ``float(x)`` and ``int(x)`` in `code` pass a stand-in on."""
        for name, kind in array_swaps.NUMBER_TYPES.items():
            if name in code.co_names and name not in namespace:
                namespace[name] = kind
                self._undoings.append(functools.partial(namespace.pop, name))

    def in_globals(self, code: CodeType, namespace: dict[str, Any]) -> None:
        """Swaps what `code` may have from ``from ... import ...``."""
        real = {name: value for name in code.co_names if stand_in(value := namespace.get(name)) is not value}
        if real:
            namespace.update({name: stand_in(value) for name, value in real.items()})
            self._undoings.append(functools.partial(namespace.update, real))

    def in_function(self, function: object, seen: set[int]) -> None:
        """The same for a closure and for default arguments, and on into the functions that those hold."""
        if not isinstance(function, FunctionType) or id(function) in seen:
            return
        seen.add(id(function))
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):
                self._set(cell, "cell_contents", stand_in(cell.cell_contents))
                self.in_function(cell.cell_contents, seen)
        if function.__defaults__ and any(stand_in(value) is not value for value in function.__defaults__):
            self._set(function, "__defaults__", tuple(map(stand_in, function.__defaults__)))
        for name in function.__code__.co_names:
            helper = function.__globals__.get(name)
            if getattr(helper, "__module__", None) == function.__module__:
                self.in_function(helper, seen)

    def _set(self, owner: object, attribute: str, value: object) -> None:
        if value is not getattr(owner, attribute):
            self._undoings.append(functools.partial(setattr, owner, attribute, getattr(owner, attribute)))
            setattr(owner, attribute, value)


def _set_modules(kind: type[ModuleType], thread: int | None) -> None:
    math.__class__ = cmath.__class__ = kind
    _Swapped.thread = thread
