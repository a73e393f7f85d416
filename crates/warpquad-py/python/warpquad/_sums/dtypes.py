"""The type of a sum, and conversions to and from it."""

import functools
import types
from typing import Any

import numpy as np

from .._arrays.libraries import dtype_name, library_of, native_dtype, package_of

# Sums of these are formed in 64 bits.
WIDENED = {"int32": "int64", "uint32": "uint64"}


def named(dtype: Any) -> str:
    name = dtype_name(dtype if package_of(dtype) == "torch" else np.dtype(dtype))
    if name not in ("float32", "float64", "int32", "int64", "uint32", "uint64"):
        raise TypeError(f"`dtype` must be a float or an integer of 32 or 64 bits, not {name}")
    return name


@functools.cache
def holds(dtype: str, other: str) -> bool:
    """Whether a conversion of integers of the ``other`` type would change none."""
    return np.dtype(dtype).kind in "iu" and np.can_cast(other, dtype)


def cast(v: Any, dtype: str) -> Any:
    if dtype_name(v.dtype) == dtype:
        return v
    return library.computed(library.converted, v, dtype) if (library := library_of(v)) else v.astype(dtype)


def narrowed(total: Any, dtype: str) -> Any:
    narrow = cast(total, dtype)
    if dtype in WIDENED and (cast(narrow, dtype_name(total.dtype)) != total).any():
        raise OverflowError(f"a sum does not fit in {dtype}")
    return narrow


@functools.cache
def total_of(dtype: Any) -> str:
    name = native_dtype("v", types.SimpleNamespace(dtype=dtype))
    return name if name[0] == "f" else "uint64" if name[0] == "u" else "int64"
