"""Calls an opaque function on blocks of points."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._tracing import check
from ._tracing.call import Call
from ._tracing.trace import consumed_whole


class Sampler(NamedTuple):
    call: Call

    @property
    def parameters(self) -> list[str]:
        return [*self.call.slots.values()][1:]

    def __call__(
        self, operands: Mapping[str, Any], x: NDArray[np.float64], *blocks: NDArray[Any]
    ) -> NDArray[np.float64]:
        """The blocks come as f64, and get back the type of their operand if that is whole."""
        kinds = (operands[name].dtype for name in self.parameters)
        columns = [
            x,
            *(block if kind.kind == "f" else block.astype(kind) for block, kind in zip(blocks, kinds, strict=True)),
        ]
        with np.errstate(all="ignore"):
            values = self._on_blocks(columns)
            if values is None:
                values = np.array(
                    [self._at(point, operands) for point in zip(*(own.tolist() for own in columns), strict=True)]
                )
        if values.size != x.size or values.dtype.kind not in "biufO":
            raise TypeError(f"an opaque function must give one real number for each point, not {values.dtype}")
        return np.array([float(value) for value in values]) if values.dtype == object else values.astype(float).ravel()

    def refuse_whole_arrays(self, operands: Mapping[str, Any], limits: tuple[Any, Any]) -> None:
        """SciPy gives one integral of a function that makes one number of an array, where we would give many others."""
        wholes = check.small_arrays(operands)
        points = _core.Probe("x").samples({}, check.ends_of_two_rows(limits)[0]) if wholes else []
        with np.errstate(all="ignore"):
            for x, _ in points:
                whole = check.real_call(self.call, {name: own.copy() for name, own in wholes.items()} | {"x": x})
                if whole is None or np.ndim(whole):
                    return
                for end in (0, -1):
                    alone = check.real_call(self.call, {name: own[end] for name, own in wholes.items()} | {"x": x})
                    if alone is None or not np.allclose(alone, whole, rtol=check.AGREEMENT, atol=0, equal_nan=True):
                        raise consumed_whole()

    def _call(self, *values: Any) -> Any:
        return self.call(dict(zip(self.call.slots.values(), values, strict=True)))

    def _at(self, point: Sequence[float], operands: Mapping[str, Any]) -> Any:
        """Where NumPy would give NaN or infinity, Python raises. At a limit or a break point anything may."""
        try:
            return self._call(*point)
        except (ZeroDivisionError, OverflowError):
            return np.nan
        except Exception:
            if any(np.any(value == point[0]) for name, value in operands.items() if name not in self.parameters):
                return np.nan
            raise

    def _on_blocks(self, columns: list[NDArray[Any]]) -> NDArray[Any] | None:
        """``None`` unless each value depends on its own point alone, which ``np.sum`` or ``np.max`` would break."""
        count = len(columns[0])
        try:
            values = np.asarray(self._call(*(column.copy() for column in columns)))
            if values.shape != (count,):
                return None
            for at in {0, count // 3, count - 1, int(np.argmax(np.nan_to_num(abs(values), posinf=0)))}:
                alone = self._call(*(column[at : at + 1].copy() for column in columns))
                if not np.allclose(alone, values[at], rtol=1e-12, atol=0, equal_nan=True):
                    return None
        except Exception:  # noqa: BLE001
            return None
        return values
