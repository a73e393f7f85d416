"""The double integrals of src/double.rs by SciPy's dblquad, or by quadax's cubegm on a GPU. Prints the median seconds.

Each gets only some of the rows, and its time is scaled up.
"""

import functools
import math
import statistics
import sys
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

SCIPY_ROWS, QUADAX_ROWS = 64, 2**16
# Few regions make quadax quicker, and these suffice. Its highest degree is its quickest here.
QUADAX_SETTINGS = {"max_nregion": 16, "degree": 13, "extrapolate": False}


def integrand(name: str, module: Any) -> Callable[[Any, Any, Any], Any]:
    exp, cos, sqrt = module.exp, module.cos, module.sqrt
    return {
        "gaussian": lambda y, x, p: exp(-p * (x * x + y * y - x * y)),
        "corner": lambda y, x, p: (1 + p * x + 2 * y) ** -3,
        "wave": lambda y, x, p: cos(p * x * y + x - y),
        "triangle": lambda y, x, p: sqrt(1 + p * x * y) * exp(-y),
    }[name]


def by_rule(name: str, p: Any) -> Any:
    nodes, weights = np.polynomial.legendre.leggauss(40)
    x = (nodes[:, None] + 1) / 2
    end = x if name == "triangle" else 1
    return np.sum(weights[:, None] * weights * end * integrand(name, np)(end * x.T, x, p[:, None, None]), (1, 2)) / 4


def by_scipy(name: str, p: Any) -> Callable[[], Any]:
    from scipy.integrate import dblquad

    f, end = integrand(name, math), (lambda x: x) if name == "triangle" else 1
    return lambda: [dblquad(f, 0, 1, 0, end, (own,), epsabs=0, epsrel=1e-8)[0] for own in p.tolist()]


def by_quadax(name: str, p: Any) -> Callable[[], Any]:
    import jax
    import quadax

    jax.config.update("jax_enable_x64", True)
    f, whole = integrand(name, jax.numpy), jax.numpy.array([0.0, 1.0])
    ranges = [whole, (lambda outer, _: whole * outer[0]) if name == "triangle" else whole]

    def one(p: Any) -> Any:
        return quadax.cubegm(lambda v, p: f(v[1], v[0], p), ranges, (p,), epsabs=0.0, epsrel=1e-8, **QUADAX_SETTINGS)[0]

    batch = functools.partial(jax.jit(jax.vmap(one)), jax.numpy.asarray(p))
    return lambda: batch().block_until_ready()


if __name__ == "__main__":
    peer, name, rows = sys.argv[1:]
    p = np.linspace(0.5, 4, QUADAX_ROWS if peer == "quadax" else SCIPY_ROWS)
    job = (by_quadax if peer == "quadax" else by_scipy)(name, p)
    np.testing.assert_allclose(np.asarray(job())[:: len(p) // 16], by_rule(name, p[:: len(p) // 16]), rtol=1e-8)
    print(statistics.median(timeit.repeat(job, number=1, repeat=7)) * int(rows) / len(p))
