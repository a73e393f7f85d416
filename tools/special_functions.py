"""Write the series behind the error, Bessel and incomplete gamma functions, and their tests' data.

Needs mpmath.
"""

import random
import textwrap
from collections.abc import Callable
from pathlib import Path

from mpmath import besseli, besselj, besselk, bessely, erf, erfc, exp, gammainc, log, mp, mpf, sqrt

mp.dps = 50
LIBRARY = Path(__file__).parent.parent / "crates/warpquad"
NOTICE = "Written by tools/special_functions.py; change that instead."
HASTINGS_TERMS = 12
Real = Callable[[mpf], mpf]


def chebyshev(function: Real) -> list[float]:
    """The coefficients on [-1, 1], until they no longer matter in f64."""
    angles = [mp.pi * (k + mpf(0.5)) / 96 for k in range(96)]
    values = [function(mp.cos(angle)) for angle in angles]
    found = [
        sum(value * mp.cos(n * angle) for value, angle in zip(values, angles, strict=True)) / 48 for n in range(80)
    ]
    found[0] /= 2
    return [float(c) for c in found[: 1 + max(n for n, c in enumerate(found) if abs(c) > 2e-17 * abs(found[0]))]]


def from_zero(function: Real, power: float, middle: int) -> list[float]:
    """(1 + x)^power f(x) on [0, inf), in y = (x - middle) / (x + middle)."""
    return chebyshev(lambda y: (1 + (x := middle * (1 + y) / (1 - y))) ** power * function(x))


def within_one(function: Real) -> list[float]:
    """An even function on [0, 1], in y = 2x^2 - 1."""
    return chebyshev(lambda y: function(sqrt((1 + y) / 2)))


def scaled(name: str, x: mpf) -> mpf:
    if name == "erfcx":
        return exp(x * x) * erfc(x)
    return besseli(int(name[1]), x) * exp(-abs(x)) if name[0] == "i" else besselk(int(name[1]), x) * exp(x)


def temme(order: int) -> list[float]:
    """c_order of Temme's uniform expansion, for |eta| up to 0.3, in y = eta / 0.3."""

    def value(y: mpf) -> mpf:
        eta = mpf("0.3") * y
        mu = mp.findroot(lambda mu: mp.sign(mu) * sqrt(2 * (mu - mp.log1p(mu))) - eta, eta + eta**2 / 3)
        return [
            1 / mu - 1 / eta,
            1 / eta**3 - 1 / mu**3 - 1 / mu**2 - 1 / (12 * mu),
            -3 / eta**5 + 3 / mu**5 + 5 / mu**4 + 25 / (12 * mu**3) + 1 / (12 * mu**2) + 1 / (288 * mu),
        ][order]

    return chebyshev(value)[: 14 - 4 * order]


def series() -> list[tuple[str, str, list[float]]]:
    return [
        ("ERFCX", "(1 + x) erfcx(x) in (x - 4) / (x + 4).", from_zero(lambda x: scaled("erfcx", x), 1, 4)),
        ("I0E", "(1 + x)^0.5 i0e(x) in (x - 8) / (x + 8).", from_zero(lambda x: scaled("i0e", x), 0.5, 8)),
        ("I1E", "(1 + x)^1.5 i1e(x) / x in the same.", from_zero(lambda x: scaled("i1e", x) / x, 1.5, 8)),
        ("K0_FAR", "x^0.5 k0e(x) in 2/x - 1.", chebyshev(lambda y: sqrt(x := 2 / (1 + y)) * scaled("k0e", x))),
        ("K1_FAR", "x^0.5 k1e(x) in the same.", chebyshev(lambda y: sqrt(x := 2 / (1 + y)) * scaled("k1e", x))),
        ("I0_NEAR", "I0(x) in 2x^2 - 1.", within_one(lambda x: besseli(0, x))),
        ("I1_NEAR", "I1(x) / x in the same.", within_one(lambda x: besseli(1, x) / x)),
        ("K0_NEAR", "K0(x) + log(x) I0(x) in the same.", within_one(lambda x: besselk(0, x) + log(x) * besseli(0, x))),
        (
            "K1_NEAR",
            "x (K1(x) - log(x) I1(x)), likewise.",
            within_one(lambda x: x * (besselk(1, x) - log(x) * besseli(1, x))),
        ),
    ]


def hankel(order: int, is_second: bool) -> list[float]:
    """P or x Q of Hankel's expansion from x = 4 on, in y = 32 / x^2 - 1."""

    def value(y: mpf) -> mpf:
        x = sqrt(32 / (1 + y))
        turned = (besselj(order, x) + 1j * bessely(order, x)) * mp.expj((2 * order + 1) * mp.pi / 4 - x)
        return sqrt(mp.pi * x / 2) * (x * turned.imag if is_second else turned.real)

    return chebyshev(value)


def vector_series() -> list[tuple[str, str, list[float]]]:
    """Those for which a GPU has CUDA's functions."""
    return [
        ("ERF", "erf(x) / x - 1 in 2x^2 - 1.", within_one(lambda x: erf(x) / x - 1)),
        ("GAMMA", "(gamma(2 + t) - 1) / t in 2t.", chebyshev(lambda y: (mp.gamma(2 + y / 2) - 1) / (y / 2))),
        ("LOG_GAMMA", "lgamma(2 + t) / t in the same.", chebyshev(lambda y: mp.loggamma(2 + y / 2) / (y / 2))),
    ]


def with_logarithm(function: Real) -> list[list[float]]:
    """Hastings's form A - B log(p) on (0, 1], with A and B in y = 2p - 1, by least squares."""
    points = [mp.sin(mp.pi / 2 * (k + mpf(0.5)) / 120) ** 2 for k in range(120)] + [mpf(10) ** -k for k in (6, 9, 300)]
    rows = [[own * mp.chebyt(n, 2 * p - 1) for own in (1, -log(p)) for n in range(HASTINGS_TERMS)] for p in points]
    weighted = mp.matrix([[term / function(p) for term in row] for row, p in zip(rows, points, strict=True)])
    found = [float(c) for c in mp.qr_solve(weighted, mp.ones(len(points), 1))[0]]
    return [found[:HASTINGS_TERMS], found[HASTINGS_TERMS:]]


def inverse_of_erf(t: mpf) -> mpf:
    """erfinv(z) / z, where t^2 = -log(1 - z^2)."""
    z = sqrt(-mp.expm1(-t * t))
    return mp.findroot(lambda w: log(erfc(w) * (1 + z)) + t * t, t) / z


def routine_series() -> list[tuple[str, str, list[float]]]:
    """Those that routines name."""
    elliptic: list[tuple[str, str, Real]] = [
        ("K", "R_F(0, p, 1)", lambda p: mp.elliprf(0, p, 1)),
        ("D", "R_D(0, p, 1)", lambda p: mp.elliprd(0, p, 1)),
        ("B", "p R_D(0, 1, p)", lambda p: p * mp.elliprd(0, 1, p)),
        ("E", "E(1 - p)", lambda p: 2 * mp.elliprg(0, p, 1)),
    ]
    return [
        ("J0_NEAR", "J0(x) in x^2 / 8 - 1.", within_one(lambda x: besselj(0, 4 * x))),
        ("J1_NEAR", "J1(x) / x in the same.", within_one(lambda x: besselj(1, 4 * x) / (4 * x))),
        (
            "Y0_NEAR",
            "Y0(x) - 2/pi log(x) J0(x) in the same.",
            within_one(lambda x: bessely(0, 4 * x) - 2 / mp.pi * log(4 * x) * besselj(0, 4 * x)),
        ),
        (
            "Y1_NEAR",
            "(Y1(x) - 2/pi (log(x) J1(x) - 1/x)) / x in the same.",
            within_one(lambda x: (bessely(1, z := 4 * x) - 2 / mp.pi * (log(z) * besselj(1, z) - 1 / z)) / z),
        ),
        *((f"J{n}_P", f"Hankel's P of order {n} in 32 / x^2 - 1.", hankel(n, False)) for n in range(2)),
        *((f"J{n}_Q", f"x times his Q of order {n} in the same.", hankel(n, True)) for n in range(2)),
        (
            "DAWSON_NEAR",
            "(1 + x) dawsn(x^0.5) / x^0.5 up to 40, in 2.2 - 76.8 / (x + 24).",
            chebyshev(lambda y: (1 + (x := mpf(76.8) / (mpf(2.2) - y) - 24)) * mp.hyp1f1(1, 1.5, -x)),
        ),
        (
            "DAWSON_FAR",
            "x^0.5 dawsn(x^0.5) beyond, in 80 / x - 1.",
            chebyshev(lambda y: (x := 80 / (1 + y)) * mp.hyp1f1(1, 1.5, -x)),
        ),
        (
            "ERFINV_NEAR",
            "erfinv(z) / z in t^2 / 2 - 1, where t^2 = -log(1 - z^2).",
            chebyshev(lambda y: inverse_of_erf(sqrt(2 * y + 2))),
        ),
        (
            "ERFINV_FAR",
            "The same over t, in 3.75 / t^0.5 - 1.6875.",
            chebyshev(lambda y: inverse_of_erf(t := (3.75 / (y + 1.6875)) ** 2) / t),
        ),
        *(
            (f"ELLIPTIC_{name}{ending}", f"{word} of {meaning} = A - B log(p), in 2p - 1.", values)
            for name, meaning, function in elliptic
            for (ending, word), values in zip((("", "A"), ("_LOG", "B")), with_logarithm(function), strict=True)
        ),
        *((f"TEMME_{k}", f"Temme's c{k} in eta / 0.3.", temme(k)) for k in range(3)),
    ]


def upper_gamma(a: mpf, x: mpf) -> mpf:
    """By quadrature where mpmath's series would not end."""
    if a < 1e3:
        return gammainc(a, x, mp.inf, regularized=True)
    way = 1 if x > a else -1
    step = way * min(sqrt(a), x / (abs(x - a) + 1), x / 200)
    height = (a - 1) * log(x) - x
    tail = mp.quad(lambda t: exp((a - 1) * log(t) - t - height), [x + step * k for k in (0, 1, 3, 9, 30, 150)])
    return tail * exp(height - mp.loggamma(a)) + (way < 0)


def references() -> str:
    draw, lines = random.Random(1), ["function,a,b,value"]
    for name in ("erfcx", "i0e", "i1e", "k0e", "k1e", "sinc", "expit"):
        for _ in range(120):
            x = draw.choice([draw.uniform(0, 3), draw.uniform(0, 25), 10 ** draw.uniform(-12, 9)])
            x *= -1 if name[0] != "k" and x < 25 and draw.random() < 0.3 else 1
            plain = {"sinc": mp.sincpi, "expit": lambda x: 1 / (1 + exp(-x))}
            lines.append(f"{name},{x!r},0,{float(plain[name](mpf(x)) if name in plain else scaled(name, mpf(x)))!r}")
    for _ in range(250):
        a = draw.choice([10 ** draw.uniform(-10, 0), draw.uniform(0, 30), 10 ** draw.uniform(1, 10)])
        x = abs(a + draw.uniform(-9, 9) * (a**0.5 + 0.2)) * (
            10 ** draw.uniform(-5, 1) if a < 30 and draw.random() < 0.4 else 1
        )
        with mp.workdps(80):
            q = upper_gamma(mpf(a), mpf(x))
            p = gammainc(mpf(a), 0, mpf(x), regularized=True) if a < 1e3 else 1 - q
        lines += [f"gammainc,{a!r},{x!r},{float(p)!r}", f"gammaincc,{a!r},{x!r},{float(q)!r}"]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    rust, cuda = (
        [f"//! {NOTICE} Each is a Chebyshev series."],
        [f"// {NOTICE} Each is a Chebyshev series.", "#pragma once"],
    )
    named = routine_series()
    shared = series() + named
    for at, (name, meaning, values) in enumerate(shared + vector_series()):
        listed = textwrap.fill(", ".join(map(repr, values)) + ",", 120, initial_indent="    ", subsequent_indent="    ")
        rust += ["", f"/// {meaning}", "#[rustfmt::skip]", f"pub const {name}: [f64; {len(values)}] = [", listed, "];"]
        if at < len(shared):
            cuda += ["", f"// {meaning}", f"__constant__ const double {name}[] = {{", listed, "};"]
    rust += ["", "/// Those that routines name.", f"pub const NUMBERED: [(&str, &[f64]); {len(named)}] = ["]
    rust += [*(f'    ("{name}", &{name}),' for name, *_ in named), "];"]
    cuda += ["", "// Those that routines name.", "#define NUMBERED_SERIES(CASE) \\"]
    cuda += [" \\\n".join(f"  CASE({at}, {name})" for at, (name, *_) in enumerate(named))]
    (LIBRARY / "src/formula/special/series.rs").write_text("\n".join(rust) + "\n", encoding="utf-8")
    (LIBRARY / "src/cuda/kernels/series.cuh").write_text("\n".join(cuda) + "\n", encoding="utf-8")
    (LIBRARY / "tests/data/special_functions.csv").write_text(references(), encoding="utf-8")
