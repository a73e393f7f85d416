"""An everyday integral with its gradient under JAX's jit, vmap and grad, by warpquad or quadax. Prints the median seconds."""

import csv
import statistics
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import erfc

import warpquad as wq

NAMES = ("p", "q", "r")
# Few intervals make quadax quicker, and these suffice.
MOST_INTERVALS = 32
J0_NODES = 14


def j0(x: Any) -> Any:
    """JAX's own fails at 0. The midpoint rule gives Bessel's integral to 1e-13 up to 24."""
    return jnp.cos(x[..., None] * np.sin((np.arange(J0_NODES) + 0.5) * np.pi / (2 * J0_NODES))).mean(-1)


def by_quadax(work: dict[str, str]) -> Callable[[dict[str, Any]], Any]:
    import quadax

    def value(text: str, named: dict[str, Any]) -> Any:
        return eval(text, vars(jnp) | {"erfc": erfc, "j0": j0}, named)

    def integral(named: dict[str, Any]) -> Any:
        ends = jnp.array([value(work[end], named) for end in ("lower", "upper")], float)
        settings = {"epsabs": 0.0, "epsrel": 1e-8, "max_ninter": MOST_INTERVALS}
        return quadax.quadgk(lambda x, own: value(work["formula"], own | {"x": x}), ends, (named,), **settings)[0]

    return integral


def by_warpquad(work: dict[str, str]) -> Callable[[dict[str, Any]], Any]:
    return lambda named: wq.quad(work["formula"], work["lower"], work["upper"], named).value


def median_seconds(side: str, work: dict[str, str], rows: int) -> float:
    ranges = np.array(work["ranges"].split(), float).reshape(-1, 2)
    shares = np.arange(1, rows + 1) * np.sqrt([[2], [3], [5]]) % 1
    drawn = zip(NAMES, ranges, shares, strict=True)
    named = {name: jnp.asarray(low + (high - low) * own) for name, (low, high), own in drawn if high > low}
    batch = jax.jit(jax.vmap(jax.value_and_grad((by_quadax if side == "quadax" else by_warpquad)(work))))
    np.testing.assert_allclose(batch(named)[0][:100].sum(), float(work["sum"]), rtol=1e-6)
    return statistics.median(timeit.repeat(lambda: jax.block_until_ready(batch(named)), number=1, repeat=5))


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    works = list(csv.DictReader((Path(__file__).parents[1] / "everyday.csv").read_text(encoding="utf-8").splitlines()))
    print(median_seconds(sys.argv[1], works[int(sys.argv[2])], int(sys.argv[3])))
