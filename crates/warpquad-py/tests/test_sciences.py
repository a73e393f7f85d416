"""Integrands of several sciences, written for SciPy's `quad` and run unchanged."""

import functools
import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import constants, integrate, interpolate, special, stats

import warpquad as wq


@dataclass
class Cosmology:
    matter: float = 0.31
    w0: float = -0.95
    wa: float = 0.2

    @property
    def dark_energy(self):
        return 1 - self.matter

    def inverse_rate(self, z):
        z = np.asanyarray(z)
        if (z < 0).any():
            raise ValueError("negative redshift")
        growth = (1 + z) ** (3 * (1 + self.w0 + self.wa)) * np.exp(-3 * self.wa * z / (1 + z))
        return 1.0 / np.sqrt(self.matter * (1 + z) ** 3 + self.dark_energy * growth)


def stellar_mass(m):
    i = np.searchsorted([0.08, 0.5], m)
    return m * [25.0, 2.0, 1.0][i] * m ** -[0.3, 1.3, 2.3][i]


def heston(u, spot, strike, t, r, v0, kappa, theta, sigma, rho):
    i = complex(0, 1)
    b = kappa - rho * sigma * i * u
    d = np.sqrt(b**2 + sigma**2 * (i * u + u**2))
    g = (b - d) / (b + d)
    drift = r * i * u * t + kappa * theta / sigma**2 * ((b - d) * t - 2 * np.log((1 - g * np.exp(-d * t)) / (1 - g)))
    slope = (b - d) / sigma**2 * (1 - np.exp(-d * t)) / (1 - g * np.exp(-d * t))
    return (np.exp(-i * u * np.log(strike)) * np.exp(drift + slope * v0 + i * u * np.log(spot)) / (i * u)).real


def defaults(z, k, n, chance, rho):
    p = stats.norm.cdf((stats.norm.ppf(chance) - np.sqrt(rho) * z) / np.sqrt(1 - rho))
    return stats.binom.pmf(k, n, p) * stats.norm.pdf(z)


def reflectance(wavelength, layers):
    transfer = np.eye(2, dtype=complex)
    for n, thickness in layers:
        phase = 2 * np.pi * n * thickness / wavelength
        transfer = transfer @ np.array(
            [[np.cos(phase), 1j * np.sin(phase) / n], [1j * n * np.sin(phase), np.cos(phase)]]
        )
    b, c = transfer.dot([1, 1.52])
    return abs((b - c) / (b + c)) ** 2


HEAT = {"low": [3.78, -3.0e-3, 9.85e-6, -9.68e-9, 3.24e-12], "high": [3.28, 1.48e-3, -7.58e-7, 2.09e-10, -2.17e-14]}


def entropy(t):
    assert 200 <= t <= 3500, f"T={t} is out of range"
    return constants.R * np.dot(HEAT["low" if t < 1000 else "high"], t ** np.arange(5)) / t


RAIN = np.array([0.0, 2.5, 8.1, 12.0, 4.2, 1.1, 0.0, 0.3])


def runoff(tau, t, n, k):
    return RAIN[int(tau)] * stats.gamma.pdf(t - tau, a=n, scale=k)


SURVEY = pd.DataFrame({"count": [0, 3, 1, 7, 2], "effort": [1.0, 2.0, 1.5, 3.0, 1.0]})


def random_effect(u, data, beta, s):
    mu = data["effort"].values * np.exp(beta + u)
    return np.exp(stats.poisson.logpmf(data["count"].values, mu).sum()) * stats.norm(0, s).pdf(u)


def hydrogen(r, n, ell):
    rho = 2 * r / n
    norm = math.sqrt((2 / n) ** 3 * math.factorial(n - ell - 1) / (2 * n * math.factorial(n + ell)))
    return r**3 * (norm * np.exp(-rho / 2) * rho**ell * special.genlaguerre(n - ell - 1, 2 * ell + 1)(rho)) ** 2


STATE, INPUT, OUTPUT = np.array([[0, 1.0], [-4, -0.4]]), np.array([0, 1.0]), np.array([1.0, 0])


def gain(w):
    return np.abs(OUTPUT @ np.linalg.solve(1j * w * np.eye(2) - STATE, INPUT)) ** 2 / np.pi


JOINT = stats.multivariate_normal([0.5, -1], [[1, 0.6], [0.6, 2]])


def concentration(t, doses, ka=1.1, ke=0.2):
    total = 0.0
    for start, amount in doses.items():
        if t >= start:
            total += amount * ka / (ka - ke) * (math.exp(-ke * (t - start)) - math.exp(-ka * (t - start)))
    return total


EPIDEMIC = integrate.solve_ivp(
    lambda t, y: [-0.4 * y[0] * y[1], (0.4 * y[0] - 0.1) * y[1]], (0, 100), [0.99, 0.01], dense_output=True, rtol=1e-8
)


def waves(f, peak=0.1, gamma=3.3):
    sigma = np.where(f <= peak, 0.07, 0.09)
    with np.errstate(divide="ignore", over="ignore"):
        power = 0.0081 * 9.81**2 * (2 * np.pi) ** -4 * np.power(f, -5.0) * np.exp(-1.25 * (peak / f) ** 4)
    power *= gamma ** np.exp(-np.square(f - peak) / (2 * sigma**2 * peak**2))
    return power if np.isfinite(power) else 0.0


ANGLES, DEGREES = np.linspace(0, 90, 10), np.linspace(0, 60, 7)
PANEL = interpolate.RectBivariateSpline(ANGLES, DEGREES, np.outer(np.cos(np.radians(ANGLES)) ** 0.3, 1 - DEGREES / 250))


def band_energy(k, t1, t2, beta):
    hamiltonian = np.array([[0.1, t1 + t2 * np.exp(-1j * k)], [t1 + t2 * np.exp(1j * k), -0.1]])
    levels = np.linalg.eigvalsh(hamiltonian)
    return np.sum(levels * special.expit(-beta * levels)) / (2 * np.pi)


def field_of_a_loop(phi, point):
    r = point - np.array([np.cos(phi), np.sin(phi), 0])
    return (np.cross(np.array([-np.sin(phi), np.cos(phi), 0]), r) / np.linalg.norm(r) ** 3)[2]


@functools.cache
def survival(t, age):
    return math.exp(-2.2e-4 * t - 2.7e-6 / math.log(1.124) * 1.124**age * (1.124**t - 1))


DENSITY = np.polynomial.Polynomial.fit(np.linspace(0, 6371, 30), 13 - 9 * np.linspace(0, 1, 30) ** 2, 3)
# The function, its limits with the breakpoints that SciPy needs between them, and its arguments.
CASES = {
    "cosmology": (Cosmology().inverse_rate, [0, 3], ()),
    "stars": (stellar_mass, [0.01, 0.08, 0.5, 100], ()),
    "options": (heston, [0, 200], (100, 110, 1.0, 0.02, 0.04, 1.5, 0.05, 0.4, -0.7)),
    "credit": (defaults, [-8, 8], (3, 50, 0.02, 0.2)),
    "optics": (reflectance, [400, 700], ([(1.38, 100.0), (2.1, 65.0), (1.38, 100.0)],)),
    "chemistry": (entropy, [298.15, 1000, 2500], ()),
    "hydrology": (runoff, [*range(8), 7.5], (9.0, 3, 1.2)),
    "ecology": (random_effect, [-10, 10], (SURVEY, 0.2, 0.8)),
    "atoms": (hydrogen, [0, np.inf], (4, 1)),
    "control": (gain, [0, np.inf], ()),
    "statistics": (lambda x, y: x * JOINT.pdf([x, y]), [-np.inf, np.inf], (0.3,)),
    "pharmacy": (concentration, [0, 12, 24, 36, 72], ({0: 100, 12: 50, 24: 50, 36: 75},)),
    "epidemics": (lambda t: EPIDEMIC.sol(t)[1] * np.exp(-0.03 * t), EPIDEMIC.t, ()),
    "oceans": (waves, [0.01, 0.1, 2], ()),
    "solar power": (lambda angle, t: PANEL(angle, t)[0, 0] * np.sin(np.deg2rad(2 * angle)), ANGLES, (35.0,)),
    "solids": (band_energy, [-np.pi, np.pi], (1.0, 0.6, 5.0)),
    "magnets": (field_of_a_loop, [0, 2 * np.pi], (np.array([0.3, 0.1, 0.5]),)),
    "insurance": (lambda t: 1.02 ** math.floor(t) * pow(1.05, -t) * survival(t, 60), range(11), ()),
    "geophysics": (lambda r: 4 * np.pi * r**2 * (DENSITY(r) + 2 * np.heaviside(3480 - r, 0.5)), [0, 3480, 6371], ()),
}


@pytest.mark.parametrize("science", CASES)
def test_it_gives_what_scipy_does_with_breakpoints(science):
    function, cuts, args = CASES[science]
    truth = sum(integrate.quad(function, *ends, args, epsabs=0, epsrel=1e-10, limit=500)[0] for ends in pairwise(cuts))
    result = wq.quad(function, cuts[0], cuts[-1], args)
    assert result.value.shape == () and result.value == pytest.approx(truth, rel=1e-8)
