"""A correlation function from a spline, and a running distance integral: ours, or SciPy's. Prints the median seconds."""

import statistics
import sys
import timeit
from typing import Any

import numpy as np
from scipy import integrate, interpolate

import warpquad as wq

WAVENUMBERS, RADII = np.geomspace(1e-4, 10, 500), np.linspace(1, 200, 200)
SPECTRUM = interpolate.CubicSpline(
    WAVENUMBERS,
    WAVENUMBERS
    / (1 + (WAVENUMBERS / 0.02) ** 2) ** 1.8
    * (1 + 0.05 * np.sin(105 * WAVENUMBERS) * np.exp(-50 * WAVENUMBERS**2)),
)
REDSHIFTS = np.linspace(0, 10, 1_000_000)


def correlation(is_ours: bool) -> Any:
    def moment(k: float) -> Any:
        return k * SPECTRUM(k)

    if is_ours:
        return wq.quad(moment, 1e-4, 10, weight="sin", wvar=RADII, threads=1).value
    return np.array(
        [
            integrate.quad(moment, 1e-4, 10, weight="sin", wvar=r, epsabs=0, epsrel=1e-8, limit=10**4, full_output=1)[0]
            for r in RADII
        ]
    )


def running(is_ours: bool) -> Any:
    def slope(z: Any) -> Any:
        return 1 / np.sqrt(0.3 * (1 + z) ** 3 + 0.7)

    if is_ours:
        return wq.cumulative_quad(slope, REDSHIFTS, threads=1).value
    return integrate.cumulative_trapezoid(slope(REDSHIFTS), REDSHIFTS, initial=0)


if __name__ == "__main__":
    job, is_ours = {"correlation": correlation, "running": running}[sys.argv[1]], sys.argv[2] == "ours"
    if is_ours:
        np.testing.assert_allclose(job(True), job(False), rtol=1e-8, atol=1e-13)
    print(statistics.median(timeit.repeat(lambda: job(is_ours), number=1, repeat=3 if job is correlation else 15)))
