//! Functions that are spelled in others, complex ones among them, so that no back end has to know them.
//!
//! A recipe is a formula of `a`, `b`, `c` and `d`. In it, a name such as `_erfcx` calls an internal operation or a helper.

use super::{distributions, function::Op, polynomials};

/// Functions of real arguments: the name, how many it takes, and the recipe.
const REAL: &[(&str, usize, &str)] = &[
    ("sinc", 1, "t = pi*a; where(a == 0, 1, sin(t)/t)"),
    ("expit", 1, "1/(1 + exp(-a))"),
    ("erfcx", 1, "e = _erfcx(abs(a)); where(a < 0, 2*exp(a*a) - e, e)"),
    ("i0e", 1, "_i0e(abs(a))"),
    ("i1e", 1, "_i1e_falling(abs(a))*(a/(1 + abs(a)))"),
    ("i0", 1, "i0e(a)*exp(abs(a))"),
    ("i1", 1, "i1e(a)*exp(abs(a))"),
    ("k0", 1, "k0e(a)*exp(-a)"),
    ("k1", 1, "k1e(a)*exp(-a)"),
    ("gammainc", 2, "_gamma_p(b, a)"),
    ("gammaincc", 2, "_gamma_q(b, a)"),
    ("exp2", 1, "2**a"),
    ("exp10", 1, "10**a"),
    ("cosm1", 1, "-2*sin(a/2)**2"),
    ("exprel", 1, "where(a == 0, 1, expm1(a)/a)"),
    ("logit", 1, "log(a/(1 - a))"),
    ("log_expit", 1, "min(a, 0) - log1p(exp(-abs(a)))"),
    ("xlogy", 2, "where(a == 0, 0, a*log(b))"),
    ("xlog1py", 2, "where(a == 0, 0, a*log1p(b))"),
    ("entr", 1, "where(a < 0, -inf, -xlogy(a, a))"),
    ("rel_entr", 2, "where(a < 0 or b < 0, inf, where(a == 0, 0, a*log(a/b)))"),
    ("kl_div", 2, "rel_entr(a, b) - a + b"),
    ("boxcox", 2, "where(b == 0, log(a), expm1(b*log(a))/b)"),
    ("boxcox1p", 2, "where(b == 0, log1p(a), expm1(b*log1p(a))/b)"),
    ("ndtr", 1, "erfc(-a/sqrt(2))/2"),
    ("log_ndtr", 1, "e = _erfcx(abs(a)/sqrt(2))/2; where(a < 0, log(e) - a*a/2, log1p(-e*exp(-a*a/2)))"),
    // Beside its zero the inverse keeps its digits by its series.
    ("_small_erfinv", 1, "z = sqrt(pi)/2*a; s = z*z; z*(1 + s*(1/3 + s*(7/30 + s*127/630)))"),
    ("_erfinv", 2, "where(abs(a) < 0.01, _small_erfinv(a), sign(a)*_erfcinv(b))"),
    ("erfinv", 1, "_erfinv(a, 1 - abs(a))"),
    ("erfcinv", 1, "t = 1 - a; _erfinv(t, where(t < 0, 2 - a, a))"),
    ("ndtri", 1, "t = 2*a - 1; sqrt(2)*_erfinv(t, 2*where(t < 0, a, 1 - a))"),
    ("dawsn", 1, "where(abs(a) < 1e100, a*_dawson_scaled(a*a), 0.5/a)"),
    ("exp1", 1, "_exp1_scaled(a)*exp(-a)"),
    ("expi", 1, "t = abs(a); where(a < 0, -exp1(t), 0.5772156649015329 + log(t) + t*_ein_scaled(t)*exp(t))"),
    // What Stirling's formula leaves out of lgamma(a), to 1e-17 from a = 15 on.
    ("_stirling", 1, "s = 1/(a*a); (1/12 - s*(1/360 - s*(1/1260 - s*(1/1680 - s*(1/1188 - s*691/360360)))))/a"),
    ("_stirling_rest", 1, "where(a < 15, lgamma(a) - (a - 0.5)*log(a) + a - log(2*pi)/2, _stirling(a))"),
    // lgamma(b) - lgamma(a + b), whose terms cancel where they are large.
    (
        "_log_gamma_ratio",
        2,
        "far = a - a*log(a + b) - (b - 0.5)*log1p(a/b) + _stirling(b) - _stirling(a + b)
         where(min(b, a + b) < 100, lgamma(b) - lgamma(a + b), far)",
    ),
    // lgamma(b + a) - lgamma(b) to the last digits, for a below 0.1 and b from 15 on.
    (
        "_gamma_step",
        2,
        "e = a + b; s = 1/(b + a/2)**2; rest = 1/(12*b*e) - (b*b + b*e + e*e)/(360*(b*e)**3) + s*s*s*(1/252 - s*(1/240 - s/132))
         (b - 0.5)*log1p(a/b) + a*(log(e) - 1 - rest)",
    ),
    ("betaln", 2, "lgamma(min(a, b)) + _log_gamma_ratio(min(a, b), max(a, b))"),
    (
        "beta",
        2,
        "l = min(a, b); m = max(a, b); r = _log_gamma_ratio(l, m)
         where(l > 0, exp(lgamma(l) + r), gamma(l)*where(a + b > 0, exp(r), gamma(m)/gamma(a + b)))",
    ),
    ("betainc", 3, "_beta_inc(c, a, b)"),
    ("betaincc", 3, "where(c*(b + 1) < 1e-4, 1 - betainc(a, b, c), betainc(b, a, 1 - c))"),
    // The branch that is not taken gets the argument 1, which costs nothing.
    (
        "stdtr",
        2,
        "s = b*b; is_near = abs(b) < 1; tail = betainc(a/2, 0.5, where(is_near, 1, a/(a + s)))/2
         where(is_near, (1 + sign(b)*betainc(0.5, a/2, where(is_near, s/(a + s), 1)))/2, where(b < 0, tail, 1 - tail))",
    ),
    // Nine steps of the recurrence, eight of them in pairs, and then the asymptotic series.
    (
        "_positive_digamma",
        1,
        "e = a + 8.5; s = 1/(e*e); r = 1/(a + 4.5); q = r*r
         series = s*(1/24 - s*(7/960 - s*(31/8064 - s*(127/30720 - s*(511/67584 - s*(1414477/67092480 - s*8191/98304))))))
         pairs = 8/(4 - q) + 8/9/(4/9 - q) + 8/25/(4/25 - q) + 8/49/(4/49 - q)
         log(e) + series - r*pairs - 1/a",
    ),
    ("digamma", 1, "t = pi*(a - floor(a + 0.5)); _positive_digamma(where(a < 0, 1 - a, a)) - where(a < 0, pi/tan(t) + 0/t, 0)"),
    ("ellipkm1", 1, "_carlson_f(a, 0)"),
    ("ellipk", 1, "ellipkm1(1 - a)"),
    ("ellipe", 1, "_elliptic_e(1 - a)"),
    // Whole half turns, and the rest by one duplication, after which the arguments vanish only at the singular point.
    (
        "_elliptic",
        3,
        "n = floor(a/pi + 0.5); side = _parity(n); sine = side*sin(a); cosine = side*cos(a)
         s = sqrt(cosine*cosine + (1 - b)*sine*sine); w = (cosine + 1)*(s + 1); u = (cosine + s)/(s + 1); v = (cosine + s)/(cosine + 1)
         first = 2*sine*_carlson_f(u, v)/sqrt(w); second = first - b/3*sine*sine*sine*(2*_carlson_d(u, v)/sqrt(w) + 3)/w
         where(c, second + where(n == 0, 0, 2*n*ellipe(b)), first + where(n == 0, 0, 2*n*ellipk(b)))",
    ),
    ("ellipkinc", 2, "where(b <= 1, _elliptic(a, b, 0), 0/0)"),
    ("ellipeinc", 2, "where(b <= 1, _elliptic(a, b, 1), 0/0)"),
    // A Bessel function of a negative order is a sum of two, the second of which is skipped by the order -1. Only one of a
    // whole order is real at a negative argument.
    ("_parity", 1, "1 - 2*(a - 2*floor(a/2))"),
    ("_sin_pi", 1, "n = floor(a + 0.5); _parity(n)*sin(pi*(a - n))"),
    ("_reflected", 2, "where(a == floor(a), abs(b), b)"),
    ("_mirror", 2, "where(b < 0, _parity(a), 1)"),
    (
        "jv",
        2,
        "t = _reflected(a, b); s = where(a < 0, _sin_pi(a), 0)
         _mirror(a, b)*(where(a < 0, _sin_pi(a + 0.5), 1)*_jv(t, abs(a)) + where(s == 0, 0, s*_yv(t, where(s == 0, -1, -a))))",
    ),
    (
        "yv",
        2,
        "c = where(a < 0, _sin_pi(a + 0.5), 1)
         where(c == 0, 0, c*_yv(b, abs(a))) - where(a < 0, _sin_pi(a)*_jv(b, where(a < 0, -a, -1)), 0)",
    ),
    (
        "_iv",
        3,
        "t = _reflected(a, b); s = where(a < 0, _sin_pi(-a), 0); rest = _log_kve(t, where(s == 0, -1, -a)) - where(c, t, 2*t)
         _mirror(a, b)*(exp(_log_ive(t, abs(a)) + where(c, t, 0)) + where(s == 0, 0, 2/pi*s*exp(rest)))",
    ),
    ("iv", 2, "_iv(a, b, 1)"),
    ("ive", 2, "_iv(a, b, 0)"),
    ("kv", 2, "exp(_log_kve(b, abs(a)) - b)"),
    ("kve", 2, "exp(_log_kve(b, abs(a)))"),
    ("jve", 2, "jv(a, b)"),
    ("yve", 2, "yv(a, b)"),
    ("y0", 1, "_yv(a, 0)"),
    ("y1", 1, "_yv(a, 1)"),
    ("_spherical", 1, "sqrt(pi/2)/sqrt(abs(a))"),
    ("spherical_jn", 2, "n = floor(a); where(a >= 0, where(b == 0, n == 0, _mirror(n, b)*_spherical(b)*_jv(abs(b), n + 0.5)), 0/0)"),
    ("spherical_yn", 2, "n = floor(a); where(a >= 0, _mirror(n + 1, b)*_spherical(b)*_yv(abs(b), n + 0.5), 0/0)"),
    // The logarithm of the normal probability between a and b, from the tail that is nearer.
    (
        "_log_normal_mass",
        2,
        "far = log_ndtr(where(a > 0, -b, a)); near = log_ndtr(where(a > 0, -a, b)); near + log(-expm1(far - near))",
    ),
];

/// Functions of a + bi that every number has.
pub const PARTS: [(&str, &str); 4] = [("real", "a"), ("imag", "b"), ("conj", "a, -b"), ("angle", "atan2(b, a)")];

/// Those that read a table or run over its data, with their numbers of arguments.
pub const OF_TABLES: [(&str, usize); 4] = [("interp", 2), ("data", 1), ("sum", 1), ("prod", 1)];

/// Those of real arguments, with the helpers and the distributions.
pub fn recipes() -> impl Iterator<Item = (&'static str, usize, &'static str)> {
    let of_distributions = std::iter::once_with(|| distributions::RECIPES.iter()).flatten();
    REAL.iter().copied().chain(of_distributions.map(|(name, arity, recipe)| (&**name, *arity, &**recipe)))
}

/// Every function that a formula can call, with its number of arguments.
pub fn functions() -> impl Iterator<Item = (&'static str, usize)> {
    let spelled = recipes()
        .chain(polynomials::FAMILIES)
        .filter(|entry| !entry.0.starts_with('_'))
        .map(|entry| (entry.0, entry.1));
    Op::functions()
        .map(|op| (op.name(), op.arity()))
        .chain(spelled)
        .chain(PARTS.map(|entry| (entry.0, 1)))
        .chain(OF_TABLES)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    functions().map(|entry| entry.0)
}

/// The real part, and any imaginary part, of `op` on a + bi and c + di. Cuts lie where NumPy has them.
pub fn complex(op: Op, is_second_real: bool) -> Option<&'static str> {
    Some(match op {
        Op::Add => "a + c, b + d",
        Op::Subtract => "a - c, b - d",
        Op::Negate => "-a, -b",
        Op::Multiply => "a*c - b*d, a*d + b*c",
        Op::Divide if is_second_real => "a/c, b/c",
        Op::Divide => "n = c*c + d*d; (a*c + b*d)/n, (b*c - a*d)/n",
        Op::Equal => "a == c and b == d",
        Op::NotEqual => "a != c or b != d",
        Op::Abs => "hypot(a, b)",
        Op::Exp => "e = exp(a); e*cos(b), e*sin(b)",
        Op::Log => "log(hypot(a, b)), atan2(b, a)",
        // The larger part adds like signs, and the other follows from their product.
        Op::Sqrt => {
            "s = sqrt((hypot(a, b) + abs(a))/2); q = where(s == 0, 0, b/(2*s))
             where(a < 0, abs(q), s), where(a < 0, where(b < 0, -s, s), q)"
        }
        Op::Power if is_second_real => "r = hypot(a, b)**c; t = c*atan2(b, a); r*cos(t), r*sin(t)",
        Op::Power => "h = hypot(a, b); t = atan2(b, a); r = h**c*exp(-d*t); u = d*log(h) + c*t; r*cos(u), r*sin(u)",
        Op::Sin => "sin(a)*cosh(b), cos(a)*sinh(b)",
        Op::Cos => "cos(a)*cosh(b), -sin(a)*sinh(b)",
        Op::Sinh => "sinh(a)*cos(b), cosh(a)*sin(b)",
        Op::Cosh => "cosh(a)*cos(b), sinh(a)*sin(b)",
        _ => return None,
    })
}
