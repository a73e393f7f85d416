//! Continuous distributions in their standard form, with SciPy's names and shapes. `gamma_pdf(x, a)` is a recipe like any
//! other, and so are `_logpdf`, `_cdf`, `_sf`, `_logcdf`, `_logsf`, and for some `_ppf` and `_isf`.

use std::sync::LazyLock;

/// Each formula is of the point `a`, or for an inverse of the probability `a`, and of the shapes `b` and `c`.
struct Distribution {
    name: &'static str,
    /// Shapes must be above 0, unless they are as `valid` says.
    shapes: usize,
    valid: &'static str,
    support: [&'static str; 2],
    logpdf: &'static str,
    /// The lower tail and the upper one; their logarithms, where a tail can underflow; and their inverses.
    tails: [&'static str; 2],
    log_tails: [&'static str; 2],
    inverses: [&'static str; 2],
}

const LINE: Distribution = Distribution {
    name: "",
    shapes: 0,
    valid: "",
    support: ["-inf", "inf"],
    logpdf: "",
    tails: ["", ""],
    log_tails: ["", ""],
    inverses: ["", ""],
};
const POSITIVE: Distribution = Distribution { support: ["0", "inf"], ..LINE };

#[rustfmt::skip]
const ALL: [Distribution; 24] = [
    Distribution { name: "norm", logpdf: "-a*a/2 - log(2*pi)/2", tails: ["ndtr(a)", "ndtr(-a)"],
        log_tails: ["log_ndtr(a)", "log_ndtr(-a)"], inverses: ["ndtri(a)", "-ndtri(a)"], ..LINE },
    Distribution { name: "uniform", support: ["0", "1"], logpdf: "where(a >= 0, 0, 0/0)", tails: ["a", "1 - a"],
        inverses: ["a", "1 - a"], ..LINE },
    Distribution { name: "expon", logpdf: "-a", tails: ["-expm1(-a)", "exp(-a)"], log_tails: ["", "-a"],
        inverses: ["-log1p(-a)", "-log(a)"], ..POSITIVE },
    Distribution { name: "gamma", shapes: 1, logpdf: "xlogy(b - 1, a) - a - lgamma(b)",
        tails: ["gammainc(b, a)", "gammaincc(b, a)"], ..POSITIVE },
    Distribution { name: "chi2", shapes: 1, logpdf: "xlogy(b/2 - 1, a) - a/2 - lgamma(b/2) - log(2)*b/2",
        tails: ["gammainc(b/2, a/2)", "gammaincc(b/2, a/2)"], ..POSITIVE },
    Distribution { name: "chi", shapes: 1, logpdf: "xlogy(b - 1, a) - a*a/2 - lgamma(b/2) - log(2)*(b/2 - 1)",
        tails: ["gammainc(b/2, a*a/2)", "gammaincc(b/2, a*a/2)"], ..POSITIVE },
    Distribution { name: "invgamma", shapes: 1, logpdf: "where(a == 0, -inf, -(b + 1)*log(a) - 1/a - lgamma(b))",
        tails: ["gammaincc(b, 1/a)", "gammainc(b, 1/a)"], ..POSITIVE },
    Distribution { name: "beta", shapes: 2, support: ["0", "1"],
        logpdf: "xlogy(b - 1, a) + xlogy(c - 1, 1 - a) - betaln(b, c)",
        tails: ["betainc(b, c, a)", "betaincc(b, c, a)"], ..LINE },
    Distribution { name: "t", shapes: 1, logpdf: "-(b + 1)/2*log1p(a*a/b) - log(b)/2 - betaln(0.5, b/2)",
        tails: ["stdtr(b, a)", "stdtr(b, -a)"], ..LINE },
    Distribution { name: "f", shapes: 2,
        logpdf: "xlogy(b/2 - 1, a) + b/2*log(b/c) - (b + c)/2*log1p(b/c*a) - betaln(b/2, c/2)",
        tails: ["betainc(b/2, c/2, 1/(1 + c/(b*a)))", "betainc(c/2, b/2, 1/(1 + b/c*a))"], ..POSITIVE },
    Distribution { name: "lognorm", shapes: 1, logpdf: "where(a == 0, -inf, -(log(a)/b)**2/2 - log(a) - log(b*sqrt(2*pi)))",
        tails: ["ndtr(log(a)/b)", "ndtr(-log(a)/b)"], log_tails: ["log_ndtr(log(a)/b)", "log_ndtr(-log(a)/b)"],
        inverses: ["exp(b*ndtri(a))", "exp(-b*ndtri(a))"], ..POSITIVE },
    Distribution { name: "weibull_min", shapes: 1, logpdf: "log(b) + xlogy(b - 1, a) - a**b",
        tails: ["-expm1(-a**b)", "exp(-a**b)"], log_tails: ["", "-a**b"],
        inverses: ["(-log1p(-a))**(1/b)", "(-log(a))**(1/b)"], ..POSITIVE },
    Distribution { name: "cauchy", logpdf: "-log1p(a*a) - log(pi)", tails: ["atan2(1, -a)/pi", "atan2(1, a)/pi"],
        inverses: ["-cos(pi*a)/sin(pi*a)", "cos(pi*a)/sin(pi*a)"], ..LINE },
    Distribution { name: "laplace", logpdf: "-abs(a) - log(2)",
        tails: ["where(a < 0, exp(a)/2, 1 - exp(-a)/2)", "where(a > 0, exp(-a)/2, 1 - exp(a)/2)"],
        log_tails: ["where(a < 0, a - log(2), log1p(-exp(-a)/2))", "where(a > 0, -a - log(2), log1p(-exp(a)/2))"],
        inverses: ["where(a < 0.5, log(2*a), -log(2*(1 - a)))", "where(a < 0.5, -log(2*a), log(2*(1 - a)))"], ..LINE },
    Distribution { name: "logistic", logpdf: "-abs(a) - 2*log1p(exp(-abs(a)))", tails: ["expit(a)", "expit(-a)"],
        log_tails: ["log_expit(a)", "log_expit(-a)"], inverses: ["logit(a)", "-logit(a)"], ..LINE },
    Distribution { name: "pareto", shapes: 1, support: ["1", "inf"], logpdf: "log(b) - (b + 1)*log(a)",
        tails: ["-expm1(-b*log(a))", "a**-b"], log_tails: ["", "-b*log(a)"], inverses: ["(1 - a)**(-1/b)", "a**(-1/b)"], ..LINE },
    Distribution { name: "rayleigh", logpdf: "log(a) - a*a/2", tails: ["-expm1(-a*a/2)", "exp(-a*a/2)"], log_tails: ["", "-a*a/2"],
        inverses: ["sqrt(-2*log1p(-a))", "sqrt(-2*log(a))"], ..POSITIVE },
    Distribution { name: "maxwell", logpdf: "2*log(a) - a*a/2 + log(2/pi)/2",
        tails: ["gammainc(1.5, a*a/2)", "gammaincc(1.5, a*a/2)"], ..POSITIVE },
    Distribution { name: "halfnorm", logpdf: "-a*a/2 + log(2/pi)/2", tails: ["erf(a/sqrt(2))", "erfc(a/sqrt(2))"],
        log_tails: ["", "log(2) + log_ndtr(-a)"], inverses: ["sqrt(2)*erfinv(a)", "sqrt(2)*erfcinv(a)"], ..POSITIVE },
    Distribution { name: "gumbel_r", logpdf: "-a - exp(-a)", tails: ["exp(-exp(-a))", "-expm1(-exp(-a))"],
        log_tails: ["-exp(-a)", ""], inverses: ["-log(-log(a))", "-log(-log1p(-a))"], ..LINE },
    Distribution { name: "gumbel_l", logpdf: "a - exp(a)", tails: ["-expm1(-exp(a))", "exp(-exp(a))"],
        log_tails: ["", "-exp(a)"], inverses: ["log(-log1p(-a))", "log(-log(a))"], ..LINE },
    Distribution { name: "powerlaw", shapes: 1, support: ["0", "1"], logpdf: "log(b) + xlogy(b - 1, a)",
        tails: ["a**b", "-expm1(b*log(a))"], log_tails: ["b*log(a)", ""], inverses: ["a**(1/b)", "(1 - a)**(1/b)"], ..LINE },
    Distribution { name: "triang", shapes: 1, valid: "0 <= b <= 1", support: ["0", "1"],
        logpdf: "log(2*where(a < b or b == 1, a/b, (1 - a)/(1 - b)))",
        tails: ["where(a < b, a*a/b, (a*(2 - a) - b)/(1 - b))", "where(a < b, 1 - a*a/b, (1 - a)**2/(1 - b))"],
        inverses: ["where(a < b, sqrt(a*b), 1 - sqrt((1 - a)*(1 - b)))", "where(1 - a < b, sqrt((1 - a)*b), 1 - sqrt(a*(1 - b)))"],
        ..LINE },
    Distribution { name: "truncnorm", shapes: 2, valid: "b < c", support: ["b", "c"],
        logpdf: "-a*a/2 - log(2*pi)/2 - _log_normal_mass(b, c)",
        tails: ["exp(_log_normal_mass(b, a) - _log_normal_mass(b, c))", "exp(_log_normal_mass(a, c) - _log_normal_mass(b, c))"],
        ..LINE },
];

impl Distribution {
    /// Each method's name, and its recipe.
    fn methods(&self) -> Vec<(&'static str, String)> {
        let [low, high] = self.support;
        // A density holds at the ends of its support, and a tail is 0 or 1 there.
        let within = |inside: &str, [below, above]: [&str; 2], or_at: &str| {
            let inside =
                if high == "inf" { inside.into() } else { format!("where(a >{or_at} {high}, {above}, {inside})") };
            if low == "-inf" { inside } else { format!("where(a <{or_at} {low}, {below}, {inside})") }
        };
        let log_tail = |side: usize| match self.log_tails[side] {
            "" => format!("where({0} < 0.5, log({0}), log1p(-({1})))", self.tails[side], self.tails[1 - side]),
            own => own.into(),
        };
        let mut methods = vec![
            ("pdf", within(&format!("exp({})", self.logpdf), ["0", "0"], "")),
            ("logpdf", within(self.logpdf, ["-inf", "-inf"], "")),
            ("cdf", within(self.tails[0], ["0", "1"], "=")),
            ("sf", within(self.tails[1], ["1", "0"], "=")),
            ("logcdf", within(&log_tail(0), ["-inf", "0"], "=")),
            ("logsf", within(&log_tail(1), ["0", "-inf"], "=")),
        ];
        let inverses = ["ppf", "isf"].into_iter().zip(self.inverses).filter(|own| !own.1.is_empty());
        methods.extend(inverses.map(|(name, inverse)| (name, format!("where(0 <= a <= 1, {inverse}, 0/0)"))));
        methods
    }
}

/// The name, the number of arguments and the recipe of each. Shapes that are not valid give NaN.
pub static RECIPES: LazyLock<Vec<(String, usize, String)>> = LazyLock::new(|| {
    let of_one = |own: &'static Distribution| {
        let valid = if own.valid.is_empty() { ["", "b > 0", "b > 0 and c > 0"][own.shapes] } else { own.valid };
        own.methods().into_iter().map(move |(method, recipe)| {
            let recipe = if valid.is_empty() { recipe } else { format!("where({valid}, {recipe}, 0/0)") };
            (format!("{}_{method}", own.name), 1 + own.shapes, recipe)
        })
    };
    ALL.iter().flat_map(of_one).collect()
});
