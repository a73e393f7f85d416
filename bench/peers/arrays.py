"""NumPy's sum, cumsum and boolean mask on uniform f32 values. Usage: arrays.py sum|scan f32 N, or select SHARE N"""

import statistics
import sys
import timeit
from collections.abc import Callable

import numpy as np


def main(operation: str, kind: str, length: int) -> None:
    values = np.random.default_rng(1).random(length, dtype=np.float32)
    out = np.empty_like(values)
    calls: dict[str, Callable[[], object]] = {
        "sum": values.sum,
        "scan": lambda: np.cumsum(values, out=out),
        "select": lambda: values[values < float(kind)],
    }
    found = np.asarray(calls[operation]())
    if operation == "select":
        np.testing.assert_allclose(found.size, float(kind) * length, rtol=1e-2)
    else:
        # An f32 cumsum stalls at 2^24, which these values reach only at the very end.
        np.testing.assert_allclose(found.flat[-1], values.sum(dtype=np.float64), rtol=1e-2)
    print(statistics.median(timeit.repeat(calls[operation], number=1, repeat=15)))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
