"""A short way for calls whose arrays are ready on one GPU. A `Space` takes longer to set up than a small kernel."""

from typing import Any

from .. import _core, _devices
from .libraries import NATIVE, Library, dtype_name, library_of

Rows = tuple[dict[str, Any], tuple[int, ...]]
Ready = tuple[Library, int, _core.Device, Rows]


def resident(lent: dict[str, Any]) -> Ready | None:
    """The arrays' library, their card, its device and the rows; or ``None`` for anything that needs a `Space`.

    The operands in ``lent`` are replaced by what the rows hold.
    """
    library, gpu, shape = None, None, ()
    for name, value in lent.items():
        if type(value) is float or type(value) is int:
            lent[name] = float(value)
            continue
        own = library_of(value)
        if own is None or own.is_immutable or dtype_name(value.dtype) not in NATIVE:
            return None
        try:
            own_gpu = own.gpu(name, value)
        except (TypeError, ValueError):
            return None
        if own_gpu is None or (library and (own, own_gpu, value.shape) != (library, gpu, shape)):
            return None
        library, gpu, shape, lent[name] = own, own_gpu, value.shape, own.lend(value)
    if library is None or gpu is None:
        return None
    return library, gpu, _devices.native(gpu, None, library.stream(gpu)), (lent, shape)
