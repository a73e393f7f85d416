"""Each program of examples/, on each device, against a closed form or mpmath."""

import functools

import correlation
import distance_table
import distances
import fermi_dirac
import halo
import heston
import kramers_kronig
import lensing
import likelihood
import microphysics
import mpmath as mp
import numpy as np
import pytest
import radiance
import scattering
import scipy.interpolate
import scipy.special
import survival
from numpy.testing import assert_allclose

import warpquad as wq


@pytest.fixture(autouse=True)
def on_each_device(device, monkeypatch):
    monkeypatch.setattr(wq, "quad", functools.partial(wq.quad, device=device))
    monkeypatch.setattr(wq, "cumulative_quad", functools.partial(wq.cumulative_quad, device=device))


def test_distances():
    z, matter, w = np.array([0.1, 1, 9]), 0.3, np.array([[-1], [-0.8]])

    def from_zero(a):
        return (
            2
            * np.sqrt(a / matter)
            * scipy.special.hyp2f1(0.5, -1 / (6 * w), 1 - 1 / (6 * w), (1 - 1 / matter) * a ** (-3 * w))
        )

    expected = distances.HUBBLE_DISTANCE * (1 + z) * (from_zero(1) - from_zero(1 / (1 + z)))
    assert_allclose(distances.luminosity_distance(z, matter, w), expected, rtol=1e-8)


def test_fermi_dirac():
    eta = np.array([-100, -5, 0, 3, 40, 700, 5000, 1e4])
    expected = [
        [float(-mp.gamma(k + 1) * mp.re(mp.polylog(k + 1, -mp.exp(own)))) for own in eta] for k in (0.5, 1.5, 2.5)
    ]
    assert_allclose(fermi_dirac.fermi_dirac(eta, np.zeros(1)), expected, rtol=1e-12)
    relativistic = mp.quad(lambda x: mp.sqrt(x + x * x) / (mp.exp(x - 20) + 1), [0, 1, 10, 20, 30, 60, mp.inf])
    assert_allclose(fermi_dirac.fermi_dirac(np.array([20]), np.array([2]))[0], float(relativistic), rtol=1e-12)
    assert np.all(np.diff(fermi_dirac.fermi_dirac(np.linspace(-100, 1e4, 5000), np.zeros(1))) > 0)


def test_heston():
    model = {"v0": 0.04, "theta": 0.04, "sigma": 0.3, "rho": -0.7, "kappa": 1.5}
    assert_allclose(heston.call_price(100, 100, np.array([0.02]), 0.05, **model), 1.17751562383613722, rtol=1e-8)
    # With little volatility of volatility, and no correlation, the model is Black and Scholes's.
    strikes = np.array([80, 100, 125])
    d1 = (np.log(100 / strikes) + 0.07) / 0.2
    expected = 100 * scipy.special.ndtr(d1) - strikes * np.exp(-0.05) * scipy.special.ndtr(d1 - 0.2)
    assert_allclose(
        heston.call_price(100, strikes, np.ones(1), 0.05, **model | {"sigma": 3e-3, "rho": 0}), expected, rtol=1e-4
    )


def test_likelihood():
    counts = np.unique(np.geomspace(1, 1e5 + 1, 3000).astype(int) - 1)[:, None]
    # The trapezoid rule, in steps of a fifth of the peak's width, is exact to rounding.
    steps = 0.2 / np.sqrt(counts + 1)
    nodes = np.log(counts + 1) - 0.5 + steps * np.arange(-200, 100)
    expected = scipy.special.logsumexp(likelihood.log_joint(nodes, counts, 0.5, 2.5), axis=1, b=steps)
    arguments = (counts[:, 0], np.array([0.5]), np.array([2.5]))
    assert_allclose(likelihood.log_likelihood(*arguments), expected, atol=1e-8, rtol=0)
    text = "exp(y*(x+mu) - exp(x+mu) - lgamma(y+1) - x**2/(2*s**2))/(s*sqrt(2*pi))"
    plain = wq.quad(text, -np.inf, np.inf, {"y": np.arange(100_001), "mu": 0.5, "s": 2.5}).value
    assert_allclose(plain[counts[:, 0]], np.exp(expected), rtol=1e-8)
    assert_allclose(plain[183], 1.4835810787752907e-4, rtol=1e-8)
    assert np.all(np.diff(plain) < 0)


def test_radiance():
    def spectral(wavelength):
        response = np.interp(float(wavelength), radiance.WAVELENGTHS, radiance.RESPONSE)
        return (
            response
            * (0.95 + 0.02 * (wavelength - 10.8))
            * radiance.C1
            / wavelength**5
            / mp.expm1(radiance.C2 / wavelength / 250)
        )

    expected = mp.quad(spectral, radiance.WAVELENGTHS.tolist(), method="gauss-legendre")
    assert_allclose(radiance.band_radiance(np.array([250]), np.array([0.02])), float(expected), rtol=1e-8)


def test_halo(device):
    def expected(radius):
        def pressure(depth):
            r = mp.hypot(depth, radius) / 0.5
            return r**-0.3 * (1 + r) ** -3.2

        return 2 * float(mp.quad(pressure, [0, *np.logspace(-7, 4, 12), mp.inf]))

    radii = np.array([1e-6, 0.03, 100])
    assert_allclose(
        halo.projected(radii, np.array([0.5]), np.array([-3.5]), device), [*map(expected, radii)], rtol=1e-9
    )


def test_microphysics():
    cuts = sorted([0, 1e-4, (11.7 / 700) ** (1 / 0.59), 2e-3, 1e-2, 1e-1])

    def moment(k):
        return mp.quad(lambda size: 1e20 * microphysics.moments(float(size), 1.5, 2e3, 2e-3)[k], cuts)

    found = microphysics.fall_speeds(*np.array([[1.5], [2e3], [2e-3]]))
    assert_allclose(np.ravel(found), [float(moment(1) / moment(0)), float(moment(3) / moment(2))], rtol=2e-8)


def test_scattering():
    """A cylinder without width is a rod, whose averages are sine integrals."""
    half = np.geomspace(1e-4, 1, 40) * 10_000
    expected = [scipy.special.sici(half)[0] / half, scipy.special.sici(2 * half)[0] / half - (np.sin(half) / half) ** 2]
    assert_allclose(scattering.averages(half / 10_000, 1e-6, 20_000), expected, rtol=1e-8)
    thick = mp.quad(
        lambda angle: scattering.amplitude_and_square(float(angle), 0.5, 20, 100)[1], np.linspace(1e-9, np.pi / 2, 20)
    )
    assert_allclose(scattering.averages(np.array([0.5]), 20, 100)[1], float(thick), rtol=1e-8)


def test_correlation():
    """A spline is exact for a line, whose transform has a closed form."""
    radius, ends = np.array([1.0, 50, 2000]), correlation.WAVENUMBERS[[0, -1], None]
    spectrum = scipy.interpolate.CubicSpline(correlation.WAVENUMBERS, correlation.WAVENUMBERS)
    phase = ends * radius
    primitives = (2 * phase * np.sin(phase) + (2 - phase**2) * np.cos(phase)) / (2 * np.pi**2 * radius**4)
    assert_allclose(correlation.correlation(radius, spectrum), primitives[1] - primitives[0], rtol=1e-8)


def test_kramers_kronig():
    omega = np.array([0.01, 0.97, 1, 2.5, 40])
    lines = (a / (centre**2 - omega**2 - 1j * width * omega) for a, centre, width in kramers_kronig.LINES)
    assert_allclose(kramers_kronig.permittivity(omega) - 1, sum(lines).real, rtol=1e-8)


def test_distance_table():
    z = np.linspace(0, 10, 1000)
    expected = [2 - 2 / np.sqrt(1 + z), 2 / 3 * (1 - (1 + z) ** -1.5)]
    assert_allclose(distance_table.distances_and_times(z, np.ones(1))[:, 0], expected, rtol=1e-8)


def test_lensing():
    """With matter alone the distance has a closed form."""

    def distance(z):
        return 2 - 2 / mp.sqrt(1 + z)

    def expected(z):
        behind = mp.quad(
            lambda u: 12 * u * u * mp.exp(-((2 * u) ** 1.5)) * (1 - distance(z) / distance(u)), [z, 5, mp.inf]
        )
        return float(1.5 * (1 + z) * distance(z) * behind)

    assert_allclose(lensing.kernel(np.array([0.01, 0.5, 3]), 0.5, 1), [*map(expected, (0.01, 0.5, 3))], rtol=1e-7)


def test_survival():
    def integrated(age):
        """The hump is a Gaussian in log age."""
        hump = 0.011 * mp.sqrt(mp.pi / 10) * mp.exp(0.025) * mp.erf(mp.sqrt(10) * (mp.log(age / 22) - 0.05))
        return 4e-4 * age + hump + 10 * mp.log1p(3e-5 * mp.exp(age / 10))

    def expected(age):
        return float(mp.quad(lambda t: mp.exp(integrated(age) - integrated(t)), np.linspace(age, 250, 20)))

    assert_allclose(survival.years_left(np.array([1, 70]), 0.1), [expected(1), expected(70)], rtol=1e-8)
