"""The real part of a permittivity from its absorption, by the Kramers-Kronig relation."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import warpquad as wq

# The strength, the frequency and the width of each resonance.
LINES = ((0.4, 1.0, 0.05), (2.0, 2.5, 0.6))


def absorption(omega: Any) -> Any:
    return sum(a * width * omega / ((centre**2 - omega**2) ** 2 + (width * omega) ** 2) for a, centre, width in LINES)


def kernel(nu: Any, omega: Any) -> Any:
    return 2 / np.pi * nu * absorption(nu) / (nu**2 - omega**2)


def permittivity(omega: Any) -> Any:
    return 1 + wq.quad(kernel, 0, np.inf, args=(omega,), principal=True).value


if __name__ == "__main__":
    omega = np.linspace(0.01, 5, 10_000)
    plt.plot(omega, permittivity(omega), label="real part")
    plt.plot(omega, absorption(omega), label="imaginary part")
    plt.gca().set(xlabel="frequency", ylabel="permittivity", title="Two resonances")
    plt.legend()
    plt.show()
