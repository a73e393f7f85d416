"""Integrands with several outputs or complex ones. The library gives their real parts along a last axis."""

import functools
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arrays.libraries import dtype_name, library_of, module_of


class Outputs(NamedTuple):
    number: int = 1
    is_complex: bool = False
    # The parts of each follow those of the value.
    derivatives: int = 0

    @property
    def parts(self) -> int:
        return self.number * (1 + self.is_complex)

    @property
    def width(self) -> int:
        return self.parts * (1 + self.derivatives)

    @property
    def axes(self) -> tuple[int, ...]:
        return (self.width,) if self.number > 1 or self.is_complex or self.derivatives else ()

    def place(self, number: int) -> int | slice:
        """Where along that axis the value is, for 0, or else the derivative with this number."""
        return number if self.parts == 1 else slice(number * self.parts, (number + 1) * self.parts)

    @property
    def nan(self) -> complex:
        return complex(np.nan, np.nan) if self.is_complex else np.nan

    def arranged(self, parts: Any, name: str = "value", module: Any = None) -> Any:
        """Joins the halves of a complex result, and puts the outputs along a first axis."""
        if self.number == 1 and not self.is_complex:
            return parts
        module = module or module_of(parts)
        if self.is_complex:
            real, imaginary = parts[..., 0::2], parts[..., 1::2]
            join = {"error": module.hypot, "code": module.maximum, "evaluations": module.maximum}.get(name)
            join = module.minimum if name == "proved" else join
            parts = join(real, imaginary) if join else real + 1j * imaginary
        return module.moveaxis(parts, -1, 0) if self.number > 1 else parts[..., 0]


@functools.lru_cache(maxsize=256)
def outputs_of(formula: str) -> Outputs:
    return Outputs(*_core.outputs(formula))


def is_complex(value: Any) -> bool:
    if (dtype := getattr(value, "dtype", None)) is not None:
        return "complex" in dtype_name(dtype)
    if isinstance(value, (list, tuple)) and value and not library_of(value[0]):
        return any(isinstance(item, complex) for item in np.ravel(np.array(value, object)))
    return isinstance(value, complex)


def with_real_parts(formula: str, operands: dict[str, Any], name: str) -> str:
    """Replaces a complex operand by its two parts, which a step at the head of the formula joins again."""
    value = operands.pop(name)
    value = (
        np.asarray(value) if isinstance(value, list | tuple) else value.to_numpy() if hasattr(value, "iloc") else value
    )
    operands[f"{name}__real"], operands[f"{name}__imag"] = value.real, value.imag
    return f"{name} = {name}__real + 1j*{name}__imag; {formula}"
