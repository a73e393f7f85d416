"""Where the arrays of one call live, and so where it runs and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .. import _core, _devices
from .libraries import NATIVE, Library, as_numpy, dtype_name, library_of, native_dtype

T = TypeVar("T")
Rows = tuple[dict[str, Any], tuple[int, ...]]
_DTYPES = {name: np.dtype(name) for name in NATIVE}
_READY = frozenset(_DTYPES.values())
NO_LABELS: Mapping[str, str] = {}


class Options(NamedTuple):
    device: object = None
    threads: int | None = None
    progress: bool | _devices.Report = False


class Space:
    """Takes the operands by their names. ``labels`` has what the caller calls them, where that differs."""

    __slots__ = ("_array_names", "_gpu", "_home", "_options", "_stream", "arrays", "labels", "library", "on_gpu")

    def __init__(self, operands: Mapping[str, Any], options: Options, labels: Mapping[str, str] = NO_LABELS) -> None:
        self.labels, self._options = labels, options
        self.library: Library | None = None
        self.arrays = arrays = {**operands}
        self._array_names: list[str] = []
        homes: dict[int | None, str] = {}
        for name, value in operands.items():
            if type(value) is not float and not isinstance(value, _core.Table):
                arrays[name] = self._admitted(labels.get(name, name), value, homes)
                self._array_names.append(name)
        if len(homes) > 1:
            places = (f"`{label}` is on {'the CPU' if gpu is None else f'cuda:{gpu}'}" for gpu, label in homes.items())
            raise ValueError(f"the arrays are on different devices: {', and '.join(places)}")
        self._home = home = homes.popitem()[0] if homes else None
        self._gpu = _devices.gpu_named(options.device, home)
        # The library of the arrays, if they stay on their GPU.
        self.on_gpu = on_gpu = self.library if home is not None and self._gpu == home else None
        self._stream = on_gpu.stream(home or 0) if on_gpu else None
        if home is not None and (on_gpu is None or len(self._array_names) > 1):
            arrays.update((name, self._gathered(arrays[name])) for name in self._array_names)

    def _admitted(self, label: str, value: Any, homes: dict[int | None, str]) -> Any:
        library = library_of(value)
        gpu = library.gpu(label, value) if library else None
        if library:
            if self.library is None or (gpu is not None and gpu not in homes):
                self.library = library
            if dtype_name(value.dtype) not in NATIVE:
                value = library.converted(value, native_dtype(label, value))
        if gpu is None:
            value = as_numpy(label, library.to_host(value) if library else value)
        if gpu is not None or value.ndim:
            homes.setdefault(gpu, label)
        return value

    def _gathered(self, array: Any) -> Any:
        library = library_of(array)
        if library is None:
            return array
        if self.on_gpu is None:
            return library.to_host(array)
        return array if library is self.on_gpu else self.on_gpu.adopted(array)

    @property
    def threads(self) -> int | None:
        return self._options.threads

    def rows(self) -> Rows:
        """The operands as rows of a job, with the shape to which they broadcast."""
        lent, shapes = self.arrays.copy(), []
        for name in self._array_names:
            array = lent[name]
            if type(array) is np.ndarray and not array.ndim:
                lent[name] = float(array)
            else:
                lent[name] = self.lend(array)
                shapes.append((self.labels.get(name, name), array.shape))
        return lent, _core.broadcast_shape(shapes)

    def lend(self, array: Any) -> object:
        # The buffer protocol gives no shape for an array without axes.
        return self.on_gpu.lend(array) if self.on_gpu else array if array.ndim else array.reshape(1)

    def lend_in_order(self, array: Any) -> object:
        """The same for an array that is read from end to end."""
        return self.lend(self.on_gpu.contiguous(array) if self.on_gpu else np.ascontiguousarray(array))

    def empty(self, shape: Sequence[int], dtype: str = "float64") -> Any:
        return self.on_gpu.empty(shape, dtype, self._home or 0) if self.on_gpu else np.empty(shape, dtype)

    def run(self, job: Callable[..., T], *args: object) -> T:
        """``job(device, *args)``."""
        _, threads, progress = self._options
        if progress and not callable(progress):
            with _devices.progress_bar() as report:
                return job(_devices.reporting(self._gpu, threads, self._stream, report), *args)
        if progress:
            return job(_devices.reporting(self._gpu, threads, self._stream, progress), *args)
        return job(_devices.native(self._gpu, threads, self._stream), *args)

    def filled(self, out: Any) -> Any:
        """What ``empty`` gave, once its library may have it."""
        if self.on_gpu and self.on_gpu.is_immutable:
            self.run(_core.Device.synchronize)
        return out

    def returned(self, array: Any) -> Any:
        """An array from where the work ran, as the caller's kind."""
        if self.on_gpu:
            return array
        return self.library.from_host(np.asarray(array), self._home) if self.library else array[()]

    def fill(self, shape: Sequence[int], dtype: str, job: Callable[..., object], *args: object) -> Any:
        """The caller's kind of array, once ``job(device, *args, out)`` has filled it."""
        out = self.empty(shape, dtype)
        self.run(job, *args, self.lend(out))
        return self.returned(self.filled(out))


class _Plain(Space):
    """That of NumPy arrays which are ready, with no options. It spares a small call all set-up."""

    __slots__ = ()

    def lend_in_order(self, array: Any) -> object:
        return np.ascontiguousarray(array)

    def fill(self, shape: Sequence[int], dtype: str, job: Callable[..., object], *args: object) -> Any:
        job(_devices.native(_devices.AUTO, None), *args, out := np.empty(shape or 1, _DTYPES[dtype]))
        return out if shape else out[0]


NO_OPTIONS = Options()
PLAIN = _Plain({}, NO_OPTIONS)


def options_of(device: object, threads: int | None, progress: bool | _devices.Report = False) -> Options:
    return NO_OPTIONS if device is threads is None and not progress else Options(device, threads, progress)


def is_ready(value: Any) -> bool:
    """Whether it is a NumPy array that the library can read as it is."""
    return type(value) is np.ndarray and value.dtype in _READY and value.flags.aligned


def single(label: str, value: Any, options: Options) -> tuple[Space, Any]:
    """The space of a call with one array, and that array."""
    if options is NO_OPTIONS and is_ready(value):
        return PLAIN, value
    space = Space({label: np.asarray(value) if type(value) is float else value}, options)
    return space, space.arrays[label]
