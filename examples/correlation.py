"""The correlation function of matter, from a tabulated power spectrum with baryon wiggles."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from scipy.interpolate import CubicSpline

import warpquad as wq

WAVENUMBERS = np.geomspace(1e-4, 10, 500)  # h/Mpc
WIGGLES = 1 + 0.5 * np.sinc(105 * WAVENUMBERS / np.pi) * np.exp(-50 * WAVENUMBERS**2)
POWER = 2e6 * WAVENUMBERS / (1 + (WAVENUMBERS / 0.025) ** 2) ** 1.5 * WIGGLES * np.exp(-(WAVENUMBERS**2))


def correlation(radius: Any, spectrum: Any) -> Any:
    """The Fourier transform of an isotropic spectrum."""

    def shell(k: Any, radius: Any) -> Any:
        return k * spectrum(k) * np.sin(k * radius) / (2 * np.pi**2 * radius)

    return wq.quad(shell, WAVENUMBERS[0], WAVENUMBERS[-1], args=(radius,)).value


if __name__ == "__main__":
    radius = np.linspace(1, 200, 2000)
    plt.plot(radius, radius**2 * correlation(radius, CubicSpline(WAVENUMBERS, POWER)))
    plt.gca().set(xlabel="r, in Mpc/h", ylabel="r² ξ(r)", title="The acoustic peak")
    plt.show()
