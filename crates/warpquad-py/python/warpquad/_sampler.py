"""Calls an opaque function on blocks of points."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._tracing import check, foreign
from ._tracing.call import Call
from ._tracing.errors import consumed_whole


def _largest_at(values: NDArray[Any]) -> int:
    """The index of the finite value of the greatest size."""
    return int(np.argmax(np.nan_to_num(abs(values), posinf=0)))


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
        with np.errstate(all="ignore"), foreign.keeping_gradients():
            values = self._on_blocks(columns)
            if values is None:
                values = np.array(
                    [self._at(point, operands) for point in zip(*(own.tolist() for own in columns), strict=True)]
                )
        if values.size != x.size or values.dtype.kind not in "biufO":
            raise TypeError(f"an opaque function must give one real number for each point, not {values.dtype}")
        values = (
            np.array([float(value) for value in values]) if values.dtype == object else values.astype(float).ravel()
        )
        self._refuse_whole_arrays(operands, x, values)
        return values

    def _refuse_whole_arrays(self, operands: Mapping[str, Any], x: NDArray[Any], values: NDArray[Any]) -> None:
        """SciPy gives one integral of a function that makes one number of an array, where we would give many others."""
        if wholes := check.whole_arrays({name: operands[name] for name in self.parameters}):
            point = {"x": float(x[_largest_at(values)])}
            with np.errstate(all="ignore"):
                whole = check.real_call(self.call, {name: own.copy() for name, own in wholes.items()} | point)
                for end in (0, -1) if check.is_one_number(whole) else ():
                    alone = check.real_call(self.call, {name: own.item(end) for name, own in wholes.items()} | point)
                    if alone is not None and abs(whole - alone) > check.AGREEMENT * abs(whole):
                        raise consumed_whole()

    def _call(self, *values: Any) -> Any:
        return self.call(dict(zip(self.call.slots.values(), values, strict=True)))

    def _at(self, point: Sequence[float], operands: Mapping[str, Any]) -> Any:
        """Where NumPy would give NaN or infinity, Python raises. At a limit or a breakpoint anything may."""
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
            for at in {0, count // 3, count - 1, _largest_at(values)}:
                alone = self._call(*(column[at : at + 1].copy() for column in columns))
                if not np.allclose(alone, values[at], rtol=1e-12, atol=0, equal_nan=True):
                    return None
        except Exception:  # noqa: BLE001
            return None
        return values
