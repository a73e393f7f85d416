"""A short way for arrays that need no conversion or broadcast. A `Space` takes longer to set up than a small job."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core, _devices
from .libraries import LIBRARIES, NATIVE, Library, dtype_name
from .space import Rows, is_ready


class _Host(Library):
    """NumPy, whose arrays the library reads as they are."""

    def empty(self, shape: Sequence[int], dtype: str, gpu: int | None) -> Any:
        return np.empty(shape, dtype)

    def lend(self, array: Any) -> Any:
        return array


_HOST = _Host(np)


def ready(operands: Mapping[str, Any]) -> tuple[Library, Any, _core.Device, Rows] | None:
    """The arrays' library, their card or ``None``, the device and the rows; or ``None`` for what needs a `Space`.

    Beside floats, there must be arrays of one shape: all NumPy's, or all of one library on one GPU.
    """
    lent, first = {**operands}, None
    for name, value in operands.items():
        if (kind := type(value)) is float:
            continue
        if (library := LIBRARIES[kind]) is None:
            if not (is_ready(value) and value.ndim):
                return None
            library, gpu = _HOST, None
        else:
            try:
                if (
                    library.is_immutable
                    or dtype_name(value.dtype) not in NATIVE
                    or (gpu := library.gpu(name, value)) is None
                ):
                    return None
            except (TypeError, ValueError):
                return None
        if first is None:
            first = (library, gpu, value.shape)
        elif first != (library, gpu, value.shape):
            return None
        lent[name] = library.lend(value)
    if first is None:
        return None
    library, gpu, shape = first
    device = _devices.native(_devices.AUTO, None) if gpu is None else _devices.native(gpu, None, library.stream(gpu))
    return library, gpu, device, (lent, shape)
