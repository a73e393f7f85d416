"""Write mpmath's values of the functions that are routines or recipes, for the tests.

Beside each value f stands its `spread`, the sum of |x df/dx| over the arguments: what rounding them does to it.
"""

import random
from collections.abc import Callable, Iterator
from pathlib import Path

import mpmath as m
from mpmath import mpf

m.mp.dps = 40
POINTS = 40
STEP = mpf(10) ** -20
draw = random.Random(2)
Domain = Callable[[], float]


def decades(low: float, high: float) -> Domain:
    return lambda: 10 ** draw.uniform(low, high)


def between(low: float, high: float) -> Domain:
    return lambda: draw.uniform(low, high)


def whole(low: int, high: int) -> Domain:
    return lambda: draw.randint(low, high)


def mixed(*domains: Domain) -> Domain:
    return lambda: draw.choice(domains)()


def signed(domain: Domain) -> Domain:
    return lambda: draw.choice((-1, 1)) * domain()


def inverse_of_erfc(q: mpf) -> mpf:
    if q > 1e-10:
        return m.erfinv(1 - q)
    return m.findroot(lambda w: m.log(m.erfc(w) / q), m.sqrt(-m.log(q)))


def incomplete_beta(a: mpf, b: mpf, x: mpf) -> mpf:
    """By a series whose terms have one sign."""
    if x > (a + 1) / (a + b + 2):
        with m.extradps(30):
            return 1 - incomplete_beta(b, a, 1 - x)
    return x**a * (1 - x) ** b / (a * m.beta(a, b)) * m.hyp2f1(a + b, 1, a + 1, x, maxterms=10**6)


def scaled_k(v: mpf, x: mpf) -> mpf:
    """K e^x, by the trapezoid rule round the top of its integrand. mpmath's series take minutes at some orders."""
    top, step = m.asinh(abs(v) / x), min(mpf(0.1), (v * v + x * x) ** -0.25 / 2)
    total = mpf(0)
    for way in (1, -1):
        t = top + way * step / 2
        while (term := m.exp(abs(v) * t - 2 * x * m.sinh(t / 2) ** 2)) > total * m.eps:
            total, t = total + term, t + way * step
    return total * step / 2


def student(df: mpf, t: mpf) -> mpf:
    tail = incomplete_beta(df / 2, mpf(0.5), df / (df + t * t)) / 2
    return tail if t < 0 else 1 - tail


ORDER = mixed(between(-6, 6), whole(-3, 12), between(0, 60), decades(1, 3), decades(-9, 0))
POSITIVE = mixed(between(0, 6), between(0, 70), decades(-12, 3.3))
LINE = signed(mixed(between(0, 6), between(0, 50), decades(-12, 2.8)))
CHANCE = mixed(between(0, 1), decades(-300, 0), lambda: 1 - decades(-15, 0)())
PARAMETER = mixed(between(0, 1), lambda: 1 - decades(-15, 9)())
SHAPE = mixed(between(0, 8), decades(-3, 4))
LONG = {"maxprec": 20000, "maxterms": 10**6}

FUNCTIONS: dict[str, tuple[Callable[..., mpf], *tuple[Domain, ...]]] = {
    "jv(a;b)": (lambda v, x: m.besselj(v, x, **LONG), ORDER, POSITIVE),
    "yv(a;b)": (lambda v, x: m.bessely(v, x, **LONG), ORDER, POSITIVE),
    "iv(a;b)": (lambda v, x: m.besseli(v, x, **LONG), ORDER, POSITIVE),
    "kv(a;b)": (lambda v, x: scaled_k(v, x) * m.exp(-x), ORDER, POSITIVE),
    "ive(a;b)": (lambda v, x: m.besseli(v, x, **LONG) * m.exp(-x), ORDER, decades(-3, 9)),
    "kve(a;b)": (scaled_k, ORDER, decades(-3, 9)),
    "y0(a)": (lambda x: m.bessely(0, x), POSITIVE),
    "y1(a)": (lambda x: m.bessely(1, x), POSITIVE),
    "spherical_jn(a;b)": (lambda n, x: m.besselj(n + 0.5, x) * m.sqrt(m.pi / 2 / x), whole(0, 60), POSITIVE),
    "spherical_yn(a;b)": (lambda n, x: m.bessely(n + 0.5, x) * m.sqrt(m.pi / 2 / x), whole(0, 60), POSITIVE),
    "ellipk(a)": (m.ellipk, PARAMETER),
    "ellipkm1(a)": (lambda p: m.pi / 2 / m.agm(1, m.sqrt(p)), decades(-300, 30)),
    "ellipe(a)": (m.ellipe, PARAMETER),
    "ellipkinc(a;b)": (m.ellipf, LINE, PARAMETER),
    "ellipeinc(a;b)": (m.ellipe, LINE, PARAMETER),
    "digamma(a)": (m.digamma, LINE),
    "betainc(a;b;c)": (incomplete_beta, SHAPE, SHAPE, mixed(between(0, 1), CHANCE)),
    "betaincc(a;b;c)": (lambda a, b, x: incomplete_beta(b, a, 1 - x), decades(-12, 1), SHAPE, between(0, 1)),
    "betaln(a;b)": (lambda a, b: m.log(m.beta(a, b)), SHAPE, mixed(SHAPE, decades(2, 17))),
    "stdtr(a;b)": (student, SHAPE, LINE),
    "ndtri(a)": (lambda p: -m.sqrt(2) * inverse_of_erfc(2 * p), CHANCE),
    "erfinv(a)": (m.erfinv, signed(CHANCE)),
    "erfcinv(a)": (inverse_of_erfc, mixed(CHANCE, between(0, 2))),
    "log_ndtr(a)": (lambda x: m.log(m.ncdf(x)) if x < 0 else m.log1p(-m.ncdf(-x)), LINE),
    "log_expit(a)": (lambda x: -m.log1p(m.exp(-x)), LINE),
    "exp1(a)": (m.e1, POSITIVE),
    "expi(a)": (m.ei, LINE),
    "dawsn(a)": (lambda x: m.sqrt(m.pi) / 2 * m.exp(-x * x) * m.erfi(x), LINE),
    "entr(a)": (lambda x: -x * m.log(x), POSITIVE),
    "eval_legendre(200;a)": (lambda x: m.legendre(200, x), between(-1, 1)),
    "eval_chebyt(31;a)": (lambda x: m.chebyt(31, x), between(-1.2, 1.2)),
    "eval_hermite(40;a)": (lambda x: m.hermite(40, x), between(-12, 12)),
    "eval_genlaguerre(25;a;b)": (lambda a, x: m.laguerre(25, a, x), between(-1, 9), between(0, 120)),
    "eval_jacobi(12;a;b;c)": (lambda a, b, x: m.jacobi(12, a, b, x), between(-1, 9), between(-1, 9), between(-1, 1)),
}


def rows(call: str, points: int = POINTS) -> Iterator[list[float]]:
    """The three arguments, the value and its spread, where those are ordinary f64. Whole arguments count as exact."""
    function, *domains = FUNCTIONS[call]
    while points:
        drawn = [domain() for domain in domains]
        exact = [*map(mpf, drawn)]
        if not 1e-300 < abs(value := function(*exact)) < 1e300:
            continue
        moved = ([*exact[:at], own * (1 - STEP), *exact[at + 1 :]] for at, own in enumerate(exact) if own % 1)
        spread = sum(abs(function(*arguments) - value) for arguments in moved) / STEP
        points -= 1
        yield [*[*drawn, 0, 0][:3], float(value), float(f"{float(spread):.2g}")]


if __name__ == "__main__":
    lines = ["call,a,b,c,value,spread", *(",".join(map(str, [call, *row])) for call in FUNCTIONS for row in rows(call))]
    data = Path(__file__).parent.parent / "crates/warpquad/tests/data"
    (data / "special_values.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
