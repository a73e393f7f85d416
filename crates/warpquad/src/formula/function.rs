//! The one table of operations: what each is called, what it costs and what it means.

use super::{directed, special};
use crate::math::{either, larger, shorten, smaller, wide::two_sum};

macro_rules! operations {
    ($($op:ident $name:literal $cost:literal |$($argument:ident),+| $value:expr;)+) => {
        /// An operator or a built-in function.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Op { $($op),+ }

        impl Op {
            const ALL: &[Op] = &[$(Op::$op),+];

            /// The operation as a formula spells it.
            pub fn name(self) -> &'static str {
                match self { $(Op::$op => $name),+ }
            }

            /// How many arguments it takes.
            pub fn arity(self) -> usize {
                match self { $(Op::$op => [$(stringify!($argument)),+].len()),+ }
            }

            /// Rough nanoseconds for one value on one core. It steers choices, never results.
            pub fn cost(self) -> f64 {
                match self { $(Op::$op => $cost),+ }
            }

            /// The definition that every back end follows. Arguments past the arity are ignored.
            #[inline(always)]
            pub fn apply(self, arguments: [f64; 3]) -> f64 {
                match self {
                    $(Op::$op => {
                        let [$($argument),+, ..] = arguments;
                        $value
                    })+
                }
            }
        }
    };
}

operations! {
    Add          "+"      0.1  |a, b| a + b;
    Subtract     "-"      0.1  |a, b| a - b;
    Multiply     "*"      0.1  |a, b| a * b;
    Divide       "/"      0.4  |a, b| a / b;
    Power        "**"     4.0  |a, b| libm::pow(a, b);
    Negate       "-"      0.1  |a| -a;
    Less         "<"      0.1  |a, b| f64::from(a < b);
    LessEqual    "<="     0.1  |a, b| f64::from(a <= b);
    Equal        "=="     0.1  |a, b| f64::from(a == b);
    NotEqual     "!="     0.1  |a, b| f64::from(a != b);
    Where        "where"  0.2  |c, a, b| if c != 0.0 { a } else { b };
    Min          "min"    0.2  |a, b| if a < b || a.is_nan() { a } else { b };
    Max          "max"    0.2  |a, b| if a > b || a.is_nan() { a } else { b };
    Abs          "abs"    0.1  |a| a.abs();
    Sign         "sign"   0.2  |a| either(a.abs() > 0.0, 1f64.copysign(a), a + 0.0);
    Floor        "floor"  0.1  |a| a.floor();
    Ceil         "ceil"   0.1  |a| a.ceil();
    Sqrt         "sqrt"   0.7  |a| a.sqrt();
    Cbrt         "cbrt"   1.5  |a| libm::cbrt(a);
    Hypot        "hypot"  1.0  |a, b| libm::hypot(a, b);
    Fmod         "fmod"   8.0  |a, b| libm::fmod(a, b);
    Exp          "exp"    0.8  |a| libm::exp(a);
    Expm1        "expm1"  1.5  |a| libm::expm1(a);
    Log          "log"    1.2  |a| libm::log(a);
    Log1p        "log1p"  1.6  |a| libm::log1p(a);
    Log2         "log2"   2.5  |a| libm::log2(a);
    Log10        "log10"  2.5  |a| libm::log10(a);
    Sin          "sin"    1.5  |a| libm::sin(a);
    Cos          "cos"    1.5  |a| libm::cos(a);
    Tan          "tan"    2.0  |a| libm::tan(a);
    Asin         "asin"   2.0  |a| libm::asin(a);
    Acos         "acos"   2.0  |a| libm::acos(a);
    Atan         "atan"   1.5  |a| libm::atan(a);
    Atan2        "atan2"  1.5  |a, b| libm::atan2(a, b);
    Sinh         "sinh"   2.0  |a| libm::sinh(a);
    Cosh         "cosh"   2.0  |a| libm::cosh(a);
    Tanh         "tanh"   2.0  |a| libm::tanh(a);
    Asinh        "asinh"  2.0  |a| libm::asinh(a);
    Acosh        "acosh"  2.0  |a| if a < 1.0 { f64::NAN } else { libm::acosh(a) };
    Atanh        "atanh"  2.0  |a| libm::atanh(a);
    Erf          "erf"    4.0  |a| libm::erf(a);
    Erfc         "erfc"   4.0  |a| libm::erfc(a);
    Gamma        "gamma"  4.0  |a| libm::tgamma(a);
    Lgamma       "lgamma" 4.0  |a| libm::lgamma(a);
    J0           "j0"     6.0  |a| libm::j0(a);
    J1           "j1"     6.0  |a| libm::j1(a);
    K0e          "k0e"    50.0 |a| special::k0e(a);
    K1e          "k1e"    50.0 |a| special::k1e(a);

    // `composite` spells functions in these.
    Erfcx        "@erfcx"       3.0   |a| special::erfcx(a);
    I0e          "@i0e"         5.0   |a| special::i0e(a);
    I1eFalling   "@i1e_falling" 5.0   |a| special::i1e_falling(a);

    // The Chebyshev series with this number, which only a routine can name.
    Series       "@series"      1.5   |y, number| special::numbered_series(number as usize, y);

    // `routine` has these, and `functions` says what they are.
    Jv           "@jv"            200.0 |x, v| Op::Jv.routine().at([x, v, v]);
    Yv           "@yv"            200.0 |x, v| Op::Yv.routine().at([x, v, v]);
    LogIve       "@log_ive"       150.0 |x, v| Op::LogIve.routine().at([x, v, v]);
    LogKve       "@log_kve"       120.0 |x, v| Op::LogKve.routine().at([x, v, v]);
    CarlsonF     "@carlson_f"     30.0  |a, b| Op::CarlsonF.routine().at([a, b, b]);
    CarlsonD     "@carlson_d"     40.0  |a, b| Op::CarlsonD.routine().at([a, b, b]);
    EllipticE    "@elliptic_e"    15.0  |a| Op::EllipticE.routine().at([a; 3]);
    Exp1Scaled   "@exp1_scaled"   60.0  |a| Op::Exp1Scaled.routine().at([a; 3]);
    EinScaled    "@ein_scaled"    80.0  |a| Op::EinScaled.routine().at([a; 3]);
    DawsonScaled "@dawson_scaled" 30.0  |a| Op::DawsonScaled.routine().at([a; 3]);
    Erfcinv      "@erfcinv"       20.0  |a| Op::Erfcinv.routine().at([a; 3]);
    GammaP       "@gamma_p"       40.0  |x, a| Op::GammaP.routine().at([x, a, a]);
    GammaQ       "@gamma_q"       40.0  |x, a| Op::GammaQ.routine().at([x, a, a]);
    BetaInc      "@beta_inc"      200.0 |x, a, b| Op::BetaInc.routine().at([x, a, b]);

    // A table's value, its derivatives, the index of a point's interval, a knot by its index, and a word of its header.
    // Only a back end has the table; `math::table` gives the meanings.
    Table        "@table"        10.0 |_u, _table| f64::NAN;
    TableSlope   "@table_slope"  10.0 |_u, _table| f64::NAN;
    TableCurve   "@table_curve"  10.0 |_u, _table| f64::NAN;
    TableIndex   "@table_index"  8.0  |_u, _table| f64::NAN;
    TableKnot    "@table_knot"   0.7  |_at, _table| f64::NAN;
    TableHeader  "@table_header" 0.7  |_at, _table| f64::NAN;

    // In `loops`: a table's value at one knot after another; and the sum, and the greatest, of a step that reads it.
    Datum        "@datum"        0.1   |_table| f64::NAN;
    Total        "@total"        500.0 |term, count| term * count;
    Most         "@most"         0.7   |term, _count| term;

    // The analysis of an integrand uses these. No formula can name them.
    Sinc         "@sinc"      2.0 |a| if a == 0.0 { 1.0 } else { libm::sin(a) / a };
    // A real or an imaginary part, which only `quadrature::complex` can bound. No tape holds one.
    Part         "@part"      0.1 |_inputs, _number| f64::NAN;
    // An inner integral, and its integrand with its variable, in a `symbolic::Sheet`. No tape holds these either.
    Integral     "@integral"  0.1 |_over, _lower, _upper| f64::NAN;
    Over         "@over"      0.1 |_integrand, _variable| f64::NAN;
    And          "@both"      0.1 |a, b| f64::from((a != 0.0) & (b != 0.0));
    Or           "@any"       0.1 |a, b| f64::from((a != 0.0) | (b != 0.0));
    // `where`, for two spellings of one function.
    Either       "@either"    0.2 |c, a, b| if c != 0.0 { a } else { b };
    // A choice between a and b that agree where d is 0.
    Pick         "@pick"      0.2 |d, a, b| if d < 0.0 { a } else if d >= 0.0 { b } else { d };
    // `min` and `max` that pass over NaN.
    Least        "@least"     0.2 |a, b| if a < b || b.is_nan() { a } else { b };
    Greatest     "@greatest"  0.2 |a, b| if a > b || b.is_nan() { a } else { b };
    Times        "@times"     0.2 |a, b| if (a == 0.0) | (b == 0.0) { 0.0 } else { a * b };
    // The least and the greatest size in an interval.
    Nearest      "@nearest"   0.2 |low, high| if low.is_nan() | high.is_nan() { f64::NAN } else { larger(larger(low, -high), 0.0) };
    Farthest     "@farthest"  0.2 |low, high| if low.is_nan() { low } else { larger(-low, high).abs() };
    Finite       "@finite"    0.1 |a| if a.abs() < f64::INFINITY { a } else { 0.0 };
    Fma          "@fused"     0.1 |a, b, c| a.mul_add(b, c);
    SumError     "@sum_error" 0.3 |a, b| two_sum(a, b).1;
    // Cheap bounds on ln |a|, which hold also where a has overflowed or lost digits to underflow.
    LogBelow     "@log_below" 0.3 |a| either(a.abs() < f64::MIN_POSITIVE, f64::NEG_INFINITY, rough_log(a));
    LogAbove     "@log_above" 0.3 |a| log_above(a);
    // A bound on e^a that is at most 7% too large.
    ExpAbove     "@exp_above" 0.3 |a| exp_above(a);
    Exponent     "@exponent"  2.0 |a| whole_bits(either((a != 0.0) & (a.abs() < f64::INFINITY), a, 1.0), 52) - 1023.0;
    Scale        "@scale"     2.0 |a, k| scale(a, k);
    // Sums and products that are rounded toward -∞ or ∞, in which 0 × ∞ is 0; and a step past a function's error.
    AddDown      "@add_down"  0.2 |a, b| directed::add_down(a, b);
    AddUp        "@add_up"    0.2 |a, b| -directed::add_down(-a, -b);
    TimesDown    "@times_down" 0.2 |a, b| directed::times_down(a, b);
    TimesUp      "@times_up"  0.2 |a, b| -directed::times_down(-a, b);
    Down         "@down"      0.1 |a| directed::down(a);
    Up           "@up"        0.1 |a| -directed::down(-a);
    // To and from f32, in which `single` gives each operation's meaning. `Shorten` gives NaN where f32 has no range.
    Narrow       "@narrow"    0.1 |a| f64::from(a as f32);
    Shorten      "@shorten"   0.1 |a| f64::from(shorten(a));
    Widen        "@widen"     0.1 |a| a;
}

const TWO_TO_52: f64 = (1u64 << 52) as f64;

/// The bits of |a| without the lowest `dropped`, as a number.
#[inline(always)]
fn whole_bits(a: f64, dropped: u32) -> f64 {
    f64::from_bits(TWO_TO_52.to_bits() | a.abs().to_bits() >> dropped) - TWO_TO_52
}

/// a × 2^k for a whole k, in three factors that are each a normal number.
#[inline(always)]
fn scale(a: f64, k: f64) -> f64 {
    let two_to = |power: f64| f64::from_bits((power + (TWO_TO_52 + 1023.0)).to_bits() << 52);
    let k = k.clamp(-2400.0, 2400.0);
    let third = (k * (1.0 / 3.0) + 1.5 * TWO_TO_52) - 1.5 * TWO_TO_52;
    a * two_to(k - 2.0 * third) * two_to(third) * two_to(third)
}

/// The bits of |a|, read as a number, are a piecewise linear logarithm that lies at most 0.06 below ln |a|.
#[inline(always)]
fn rough_log(a: f64) -> f64 {
    let bits = whole_bits(a, 32) - 1023.0 * 1_048_576.0;
    either(a.is_nan(), a, bits * (std::f64::consts::LN_2 / 1_048_576.0))
}

#[inline(always)]
fn log_above(a: f64) -> f64 {
    let bound = either(a.abs() < f64::INFINITY, rough_log(a) + 0.06, a.abs());
    either(a == 0.0, f64::NEG_INFINITY, bound)
}

/// A number's bits are a piecewise linear exponential of what they count, and lie above the true one.
#[inline(always)]
fn exp_above(a: f64) -> f64 {
    let counted = a.clamp(-708.0, 710.0) * (std::f64::consts::LOG2_E * 1_048_576.0) + (1023.0 * 1_048_576.0 + 1.0);
    let bound = f64::from_bits((smaller(counted, 2047.0 * 1_048_576.0) + TWO_TO_52).to_bits() << 32);
    either(a > f64::NEG_INFINITY, bound, larger(0.0, a))
}

impl Op {
    /// The operations that a formula calls by name.
    pub fn functions() -> impl Iterator<Item = Op> {
        Self::ALL.iter().copied().filter(|op| op.name().starts_with(char::is_alphabetic))
    }

    /// Whether its result can differ from the true one, given exact arguments.
    pub fn rounds(self) -> bool {
        matches!(self, Op::Add | Op::Subtract | Op::Multiply | Op::Divide | Op::Sqrt)
            || (self.cost() > Op::Sqrt.cost() && self != Op::Fmod)
    }

    /// The internal operation that a recipe calls `name`.
    pub(super) fn internal(name: &str) -> Option<Op> {
        let name = name.strip_prefix('_')?;
        Self::ALL.iter().copied().find(|op| op.name().strip_prefix('@') == Some(name))
    }

    /// The function called `name`.
    pub fn function(name: &str) -> Option<Op> {
        Self::functions().find(|op| op.name() == name)
    }
}
