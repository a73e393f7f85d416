"""Write the polynomials and tables behind our own functions. Needs mpmath."""

import struct
from collections.abc import Callable
from pathlib import Path

from mpmath import chebyfit, factorial, log, mp, mpf, pi

mp.dps = 80
SOURCE = Path(__file__).parent.parent / "crates/warpquad/src"
NOTICE = "Written by tools/coefficients.py; change that instead."
TABLE_SIZE = 256
HANKEL_TERMS = 14
LOG_SIZE = 128
LOG_START = 0x3FE6955500000000
LN_2_HIGH = mp.nint(log(2) * 2**42) / 2**42


def fit(term: Callable[[int], mpf], low: mpf, high: mpf, count: int) -> list[float]:
    """Near-minimax coefficients, lowest first, for the power series whose k-th coefficient is term(k)."""
    series = [term(k) for k in range(40)]
    found = chebyfit(lambda z: sum(c * z**k for k, c in enumerate(series)), [low, high], count)
    return [float(c) for c in reversed(found)]


def tails(value: mpf, count: int) -> list[float]:
    """The doubles that follow the nearest one in a sum for value."""
    parts: list[float] = []
    for _ in range(count + 1):
        parts.append(float(value - sum(map(mpf, parts))))
    return parts[1:]


STEP = log(2) / TABLE_SIZE
EXP_SERIES = fit(lambda k: 1 / factorial(k + 2), -STEP / 2 * 1.001, STEP / 2 * 1.001, 3)
EXPM1_SERIES = fit(lambda k: 1 / factorial(k + 2), -0.347, 0.347, 11)
POWERS_MEANING = "The bits of 2^(j/256), less j << 44. Adding k << 44 to entry k % 256 gives 2^(k/256) for any whole k."


def power_lines(indent: str) -> list[str]:
    powers = [struct.unpack("Q", struct.pack("d", float(2 ** (mpf(j) / TABLE_SIZE))))[0] for j in range(TABLE_SIZE)]
    entries = [f"0x{bits - (j << 44):016x}," for j, bits in enumerate(powers)]
    return [indent + " ".join(entries[at : at + 4]) for at in range(0, TABLE_SIZE, 4)]


def rust() -> str:
    atanh_reach = ((mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)) ** 2 * 1.001
    angle_reach = (pi / 4) ** 2 * 1.001
    arrays = [
        ("EXP", "(e^r - 1 - r) / r² for |r| ≤ ln(2) / 512.", EXP_SERIES),
        ("EXPM1", "The same for |r| ≤ ln(2) / 2.", EXPM1_SERIES),
        ("ATAN", "(atan(r) - r) / r³ in r².", fit(lambda k: -((-1) ** k) / mpf(2 * k + 3), 0, 0.1716, 11)),
        ("LOG", "(2 atanh(s) - 2s) / s³ in s².", fit(lambda k: mpf(2) / (2 * k + 3), 0, atanh_reach, 7)),
        ("POW", "(2 atanh(s) - 2s - 2s³/3) / s⁵ in s².", fit(lambda k: mpf(2) / (2 * k + 5), 0, atanh_reach, 8)),
        ("SIN", "(sin(r) - r) / r³ in r².", fit(lambda k: -((-1) ** k) / factorial(2 * k + 3), 0, angle_reach, 6)),
        ("COS", "(cos(r) - 1 + r²/2) / r⁴ in r².", fit(lambda k: (-1) ** k / factorial(2 * k + 4), 0, angle_reach, 6)),
        ("HALF_PI_TAILS", "What π/2 exceeds its nearest f64 by, in two parts.", tails(pi / 2, 2)),
    ]
    for name, steps in (("COARSE", 16), ("FINE", TABLE_SIZE)):
        rests = [tails(2 ** (mpf(j) / steps), 1)[0] for j in range(16)]
        arrays += [(f"{name}_TAILS", f"What 2^(j/{steps}) exceeds its nearest f64 by.", rests)]
    scalars = [("LN_2_TAIL", "ln(2)", log(2)), ("TWO_THIRDS_TAIL", "2/3", mpf(2) / 3)]
    scalars += [(f"LOG{base}_E_TAIL", f"1 / ln({base})", 1 / log(base)) for base in (2, 10)]
    lines = [f"//! {NOTICE} Coefficients come lowest first."]
    for name, meaning, values in arrays:
        lines += ["", f"/// {meaning}", "#[rustfmt::skip]", f"pub const {name}: [f64; {len(values)}] = ["]
        lines += [f"    {value!r}," for value in values] + ["];"]
    lines += ["", f"/// {POWERS_MEANING}", "#[rustfmt::skip]", f"pub static EXP_POWERS: [u64; {TABLE_SIZE}] = ["]
    lines += [*power_lines("    "), "];"]
    for name, meaning, value in scalars:
        lines += ["", f"/// What {meaning} exceeds its nearest f64 by."]
        lines += [f"pub const {name}: f64 = {tails(value, 1)[0]!r};"]
    return "\n".join(lines) + "\n"


def hankel(order: int, part: int) -> str:
    """Hankel's P, or his Q over 8/x, as a polynomial in (8/x)² for x beyond 8."""

    def value(square: mpf) -> mpf:
        x = 8 / mp.sqrt(square)
        both = mp.sqrt(pi * x / 2) * mp.hankel1(order, x) * mp.expj((2 * order + 1) * pi / 4 - x)
        return both.imag * x / 8 if part else both.real

    found = [repr(float(c)) for c in reversed(chebyfit(value, [0, 1], HANKEL_TERMS))]
    return "  {" + ",\n   ".join(", ".join(found[at : at + 4]) for at in range(0, HANKEL_TERMS, 4)) + "},"


def log_lines() -> list[str]:
    """Entry j serves the doubles whose bits lie from j << 45 past LOG_START. Beside 1 it is exact, so nothing cancels."""
    lines = []
    for j in range(LOG_SIZE):
        middle = struct.unpack("d", struct.pack("Q", LOG_START + (2 * j + 1 << 44)))[0]
        # With 8 bits, its product with a double less 1 is exact.
        inverse = (
            1
            if abs(middle - 1) < 0.006
            else mp.nint((128 if middle < 1 else 256) / mpf(middle)) / (128 if middle < 1 else 256)
        )
        high = mp.nint(-log(inverse) * 2**42) / 2**42
        lines.append(f"  {{{float(inverse)!r}, {float(high)!r}, {float(-log(inverse) - high)!r}}},")
    return lines


def cuda() -> str:
    series = ", ".join(f"EXP_C{k + 2} = {c!r}" for k, c in enumerate(EXP_SERIES) if k > 0)
    sine = fit(lambda k: -((-1) ** k) / factorial(2 * k + 3), 0, (pi / 2) ** 2 * 1.001, 8)
    lines = [
        f"// {NOTICE}",
        "#pragma once",
        "",
        "// One step is ln(2) / 256. A literal that fills both its words costs two instructions at each use.",
        f"__constant__ double EXP_STEPS_PER_UNIT = {float(1 / STEP)!r};",
        f"__constant__ double EXP_STEP = {float(STEP)!r}, EXP_STEP_TAIL = {tails(STEP, 1)[0]!r};",
        "",
        "// e^r = 1 + r + C2 r^2 + C3 r^3 + C4 r^4 within half a step of zero.",
        f"constexpr double EXP_C2 = {EXP_SERIES[0]!r};",
        f"__constant__ double {series};",
        "",
        f"// {POWERS_MEANING}",
        f"__device__ const unsigned long long EXP_POWERS[{TABLE_SIZE}] = {{",
        *power_lines("  "),
        "};",
        "",
        "// For m from LOG_START up an octave: nearly 1/m, and its logarithm negated in two parts. The first adds exactly.",
        f"constexpr unsigned LOG_START = {LOG_START >> 32:#x};",
        f"constexpr double LN_2_HIGH = {float(LN_2_HIGH)!r}, LN_2_REST = {float(log(2) - LN_2_HIGH)!r};",
        "struct alignas(32) LogEntry {",
        "  double inverse, high, rest;",
        "};",
        f"__device__ const LogEntry LOG_TABLE[{LOG_SIZE}] = {{",
        *log_lines(),
        "};",
        "",
        "// ln 2 in two words, and (e^r - 1 - r) / r^2 for |r| up to ln(2) / 2.",
        f"__constant__ double LOG2_E = {float(1 / log(2))!r};",
        f"__constant__ double LN_2_WORDS[] = {{{float(log(2))!r}, {tails(log(2), 1)[0]!r}}};",
        "__constant__ double EXPM1[] = {",
        *(f"  {c!r}," for c in EXPM1_SERIES),
        "};",
        "",
        "// pi in three words, and (sin(r) - r) / r^3 in powers of r^2 for |r| up to pi / 2.",
        f"constexpr double INVERSE_PI = {float(1 / pi)!r};",
        f"__constant__ double PI_WORDS[] = {{{', '.join(map(repr, [float(pi), *tails(pi, 2)]))}}};",
        "__constant__ double SINE[] = {",
        *(f"  {c!r}," for c in sine),
        "};",
        "",
        "// For J0 and J1: Hankel's P, and his Q over 8/x, in powers of (8/x)^2.",
        f"constexpr int HANKEL_TERMS = {HANKEL_TERMS};",
        "__constant__ const double HANKEL[2][2][HANKEL_TERMS] = {{",
        *(hankel(0, 0), hankel(0, 1), "}, {", hankel(1, 0), hankel(1, 1)),
        "}};",
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    (SOURCE / "cpu/simd/coefficients.rs").write_text(rust(), encoding="utf-8")
    (SOURCE / "cuda/kernels/coefficients.cuh").write_text(cuda(), encoding="utf-8")
