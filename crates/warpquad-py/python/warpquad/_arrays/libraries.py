"""What we need of NumPy, PyTorch, CuPy and JAX. None but NumPy is imported unless the caller already has."""

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core

NATIVE = frozenset({"float64", "float32", "uint8", "uint16", "int32", "uint32", "int64", "uint64"})
# Each of these is held exactly by a native type.
WIDER = {"bool": "int32", "int8": "int32", "int16": "int32", "float16": "float32", "bfloat16": "float32"}
ONLY_INTEGRALS = "which only integrals of formulas and of traced functions support"
PACKAGES = {"torch": "torch", "cupy": "cupy", "jax": "jax", "jaxlib": "jax", "dask": "dask", "xarray": "xarray"}


@functools.cache
def _package(kind: type) -> str:
    roots = (base.__module__.partition(".")[0] for base in kind.__mro__)
    return next((PACKAGES[root] for root in roots if root in PACKAGES), "numpy")


def package_of(value: object) -> str:
    """The array library that a value comes from, or else ``numpy``."""
    return _package(type(value))  # type: ignore[arg-type]


def packages_of(values: Iterable[object]) -> set[str]:
    return set(map(_package, map(type, values)))


@functools.cache
def dtype_name(dtype: Any) -> str:
    return str(getattr(dtype, "name", dtype)).removeprefix("torch.")


def native_dtype(label: str, array: Any) -> str:
    name = dtype_name(array.dtype)
    if name in NATIVE or name in WIDER:
        return WIDER.get(name, name)
    advice = "pass its real and imaginary parts apart" if "complex" in name else "convert it to float64"
    raise TypeError(f"`{label}` holds {name} values, which are not supported; {advice}")


def refuse_masks_and_units(label: str, value: Any) -> None:
    """Astropy has `unit`, and pint and unyt have `units`. In pandas such a name is only a label."""
    items = value if isinstance(value, list | tuple) else [value]
    for item in {type(item): item for item in items}.values():
        if isinstance(item, list | tuple):
            refuse_masks_and_units(label, item)
        if isinstance(item, np.ma.MaskedArray):
            raise TypeError(f"`{label}` is a masked array; say what the mask means, as with .filled(np.nan)")
        owner = getattr(item, "dtype", None) if hasattr(item, "iloc") else item
        if any(not isinstance(getattr(owner, name, None), str | None) for name in ("unit", "units")):
            raise TypeError(f"`{label}` has units, which would be lost; pass its plain values")


def as_numpy(label: str, value: Any) -> NDArray[Any]:
    """An aligned array of a native type. Integers that no one type of 64 bits holds become floats."""
    if type(value) is list and (floats := _core.floats_of(value)):
        return np.frombuffer(floats)
    if type(value) is not np.ndarray:
        refuse_masks_and_units(label, value)
        if type(value) in (list, tuple) and value and (library := library_of(value[0])) and library.is_traced(value[0]):
            raise TypeError(f"`{label}` is a list of arrays that need gradients or are being compiled; stack them")
        try:
            is_foreign = hasattr(value, "__dlpack__") and not hasattr(value, "__array__")
            value = np.from_dlpack(value) if is_foreign else np.asarray(value)
        except ValueError as error:
            raise ValueError(f"`{label}` is not an array of numbers: {error}") from None
    if value.dtype == object and all(isinstance(item, int | float) for item in value.flat):
        value = value.astype(np.float64)
    dtype = native_dtype(label, value)
    if value.dtype == dtype and value.flags.aligned:
        return value  # type: ignore[no-any-return]
    # What is broadcast stays so.
    distinct = value[(..., *(slice(None) if stride else slice(1) for stride in value.strides))]
    return np.broadcast_to(distinct.astype(dtype), value.shape)


def bits_of(label: str, value: Any, dtype: str) -> Any:
    """The same memory as unsigned integers of the same size."""
    if library := library_of(value):
        # This refuses what needs a gradient, which the view would drop.
        library.gpu(label, value)
    return value.view(getattr(library.module if library else np, dtype))


class Library:
    """Arrays that can live on a GPU. ``module`` has NumPy's names."""

    # Whether its arrays never change once it has them, so that we must wait for the results.
    is_immutable = False

    def __init__(self, module: Any) -> None:
        self.module = module

    def gpu(self, label: str, array: Any) -> int | None:
        raise NotImplementedError

    def is_traced(self, array: Any) -> bool:
        """Whether it stands under a transformation, such as a derivative, that must see what is done with it."""
        return False

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array)

    def from_host(self, array: NDArray[Any], gpu: int | None) -> Any:
        raise NotImplementedError

    def stream(self, gpu: int) -> int:
        return 0

    def empty(self, shape: Sequence[int], dtype: str, gpu: int) -> Any:
        raise NotImplementedError

    def lend(self, array: Any) -> _core.GpuArray:
        """We order the streams ourselves."""
        raise NotImplementedError

    def converted(self, array: Any, dtype: str) -> Any:
        return array.astype(dtype)

    def contiguous(self, array: Any) -> Any:
        return array

    def adopted(self, array: Any) -> Any:
        """One of this library's arrays, sharing the memory of another's."""
        return self.module.from_dlpack(array)

    def computed(self, function: Callable[..., Any], array: Any, *settings: Hashable) -> Any:
        """``function(array, *settings)``, with 64-bit values left as they are."""
        return function(array, *settings)


class Torch(Library):
    def gpu(self, label: str, array: Any) -> int | None:
        if self.is_traced(array):
            raise ValueError(f"`{label}` requires gradients or is under vmap, {ONLY_INTEGRALS}; pass its .detach()")
        if array.layout is not self.module.strided or not (array.is_cuda or array.is_cpu):
            raise TypeError(f"`{label}` must be a dense tensor on the CPU or on an NVIDIA GPU")
        return array.get_device() if array.is_cuda else None

    def is_traced(self, array: Any) -> bool:
        torch, forward = self.module, self.module.autograd.forward_ad
        return bool(
            (array.requires_grad and torch.is_grad_enabled())
            or torch._C._functorch.is_functorch_wrapped_tensor(array)
            or (forward._current_level >= 0 and forward.unpack_dual(array).tangent is not None)
        )

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.numpy(force=True))

    def from_host(self, array: NDArray[Any], gpu: int | None) -> Any:
        tensor = self.module.from_numpy(array)
        return tensor if gpu is None else tensor.cuda(gpu)

    def stream(self, gpu: int) -> int:
        # The public way builds a Stream object, which takes longer than a small kernel.
        return int(self.module._C._cuda_getCurrentRawStream(gpu))

    def empty(self, shape: Sequence[int], dtype: str, gpu: int) -> Any:
        return _torch_model(self.module, dtype, gpu).new_empty(shape)

    def lend(self, array: Any) -> _core.GpuArray:
        return _core.GpuArray(self.module.to_dlpack(array.resolve_neg() if array.is_neg() else array))

    def converted(self, array: Any, dtype: str) -> Any:
        return array.to(getattr(self.module, dtype))

    def contiguous(self, array: Any) -> Any:
        return array.contiguous()


@functools.cache
def _torch_model(torch: Any, dtype: str, gpu: int) -> Any:
    """Making a tensor like this one is quicker than naming a device."""
    return torch.empty(0, dtype=getattr(torch, dtype), device=gpu)


class CuPy(Library):
    def gpu(self, label: str, array: Any) -> int | None:
        return int(array.device.id)

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.get())

    def from_host(self, array: NDArray[Any], gpu: int | None) -> Any:
        with self.module.cuda.Device(gpu):
            return self.module.asarray(array)

    def stream(self, gpu: int) -> int:
        return int(self.module.cuda.get_current_stream(gpu).ptr)

    def empty(self, shape: Sequence[int], dtype: str, gpu: int) -> Any:
        if self.module.cuda.runtime.getDevice() == gpu:
            return self.module.empty(shape, dtype)
        with self.module.cuda.Device(gpu):
            return self.module.empty(shape, dtype)

    def lend(self, array: Any) -> _core.GpuArray:
        return _core.GpuArray(array.__dlpack__(stream=-1))

    def contiguous(self, array: Any) -> Any:
        return array if array.flags.c_contiguous else array.copy(order="C")


class Jax(Library):
    is_immutable = True

    def gpu(self, label: str, array: Any) -> int | None:
        if self.is_traced(array):
            raise TypeError(f"`{label}` is under jit, vmap or grad, {ONLY_INTEGRALS}")
        place, ordinal = array.__dlpack_device__()
        return None if place == 1 else int(ordinal)

    def is_traced(self, array: Any) -> bool:
        return isinstance(array, sys.modules["jax"].core.Tracer)

    def from_host(self, array: NDArray[Any], gpu: int | None) -> Any:
        jax = sys.modules["jax"]
        with self.in_f64():
            return jax.device_put(array, jax.local_devices(backend="cpu" if gpu is None else "gpu")[gpu or 0])

    def empty(self, shape: Sequence[int], dtype: str, gpu: int) -> Any:
        """Nothing else sees it until we have filled it."""
        with self.in_f64():
            return _jax_maker(tuple(shape), dtype, gpu)()

    def computed(self, function: Callable[..., Any], array: Any, *settings: Hashable) -> Any:
        with self.in_f64():
            return _jitted(function, settings)(array)

    def lend(self, array: Any) -> _core.GpuArray:
        # JAX keeps its streams to itself, and makes the legacy default one wait.
        return _core.GpuArray(array.__dlpack__(stream=1))

    def adopted(self, array: Any) -> Any:
        with self.in_f64():
            return self.module.from_dlpack(array)

    def in_f64(self) -> contextlib.AbstractContextManager[object]:
        jax = sys.modules["jax"]
        if jax.config.jax_enable_x64:
            return contextlib.nullcontext()
        # It left `experimental` in JAX 0.8.
        home = jax if hasattr(jax, "enable_x64") else importlib.import_module("jax.experimental")
        return home.enable_x64(True)  # type: ignore[no-any-return]


@functools.lru_cache(maxsize=256)
def _jax_maker(shape: tuple[int, ...], dtype: str, gpu: int) -> Any:
    jax = sys.modules["jax"]
    sharding = jax.sharding.SingleDeviceSharding(jax.local_devices(backend="gpu")[gpu])
    return jax.jit(lambda: jax.numpy.zeros(shape, dtype), out_shardings=sharding).lower().compile()


@functools.lru_cache(maxsize=256)
def _jitted(function: Callable[..., Any], settings: tuple[Hashable, ...]) -> Any:
    """One compiled step takes a tenth of the time of JAX's own indexing."""
    return sys.modules["jax"].jit(lambda array: function(array, *settings))


class _Libraries(dict[type, Library | None]):
    """By the type of an array. Every call looks here, and a dict is twice as quick as a cached function."""

    def __missing__(self, kind: type) -> Library | None:
        known = {"torch": (Torch, "torch"), "cupy": (CuPy, "cupy"), "jax": (Jax, "jax.numpy")}.get(_package(kind))
        return self.setdefault(kind, _shared(*known) if known else None)


LIBRARIES = _Libraries()


def library_of(value: object) -> Library | None:
    """``None`` for what NumPy reads."""
    return LIBRARIES[type(value)]


def module_of(array: object) -> Any:
    return library.module if (library := library_of(array)) else np


@functools.cache
def _shared(library: type[Library], module: str) -> Library:
    return library(sys.modules[module])
