//! Arithmetic on a [`Value`], which writes itself down in that value's graph.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use super::{
    graph::{Value, verbatim},
    simplify::apply,
};
use crate::formula::Op;

/// A value or a number.
pub trait Operand<'g>: Copy {
    fn beside(self, other: Value<'g>) -> Value<'g>;
}

impl<'g> Operand<'g> for Value<'g> {
    fn beside(self, _: Value<'g>) -> Value<'g> {
        self
    }
}

impl<'g> Operand<'g> for f64 {
    fn beside(self, other: Value<'g>) -> Value<'g> {
        other.number(self)
    }
}

macro_rules! methods {
    ($($unary:ident $unary_op:ident),+; $($binary:ident $binary_op:ident),+) => {
        $(pub fn $unary(self) -> Self { self.map(Op::$unary_op) })+
        $(pub fn $binary(self, other: impl Operand<'g>) -> Self { apply(Op::$binary_op, &[self, other.beside(self)]) })+
    };
}

impl<'g> Value<'g> {
    methods!(
        abs Abs, sqrt Sqrt, exp Exp, log Log, sin Sin, cos Cos, floor Floor, finite Finite,
        log_below LogBelow, log_above LogAbove, exp_above ExpAbove, down Down, up Up,
        narrow Narrow, shorten Shorten, widen Widen;
        lt Less, le LessEqual, is Equal, is_not NotEqual, min Min, max Max, least Least, greatest Greatest,
        times Times, pow Power, scaled_by Scale,
        add_down AddDown, add_up AddUp, times_down TimesDown, times_up TimesUp
    );

    pub fn map(self, op: Op) -> Self {
        apply(op, &[self])
    }

    pub fn gt(self, other: impl Operand<'g>) -> Self {
        other.beside(self).lt(self)
    }

    pub fn ge(self, other: impl Operand<'g>) -> Self {
        other.beside(self).le(self)
    }

    /// The quotient by a size, which is ∞ even if that is -0.
    pub fn over(self, size: Self) -> Self {
        self / size.known().map_or_else(|| verbatim(Op::Abs, &[size]), |known| size.number(known.abs()))
    }

    pub fn inverse(self) -> Self {
        self.number(1.0).over(self)
    }

    pub fn is_nan(self) -> Self {
        self.is_not(self)
    }

    pub fn is_whole(self) -> Self {
        self.is(self.floor())
    }

    pub fn is_finite(self) -> Self {
        self.abs().lt(f64::INFINITY)
    }

    pub fn round(self) -> Self {
        (self + 0.5).floor()
    }

    pub fn square(self) -> Self {
        self * self
    }

    pub fn fma(self, factor: impl Operand<'g>, term: Self) -> Self {
        apply(Op::Fma, &[self, factor.beside(self), term])
    }

    pub fn select(self, yes: impl Operand<'g>, no: impl Operand<'g>) -> Self {
        apply(Op::Where, &[self, yes.beside(self), no.beside(self)])
    }
}

macro_rules! operators {
    ($($name:ident $method:ident |$a:ident, $b:ident| $value:expr;)+) => {$(
        impl<'g, T: Operand<'g>> $name<T> for Value<'g> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                let ($a, $b) = (self, other.beside(self));
                $value
            }
        }

        impl<'g> $name<Value<'g>> for f64 {
            type Output = Value<'g>;
            fn $method(self, other: Value<'g>) -> Value<'g> {
                other.number(self).$method(other)
            }
        }
    )+};
}

operators! {
    Add add |a, b| apply(Op::Add, &[a, b]);
    Sub sub |a, b| apply(Op::Add, &[a, b.neg()]);
    Mul mul |a, b| apply(Op::Multiply, &[a, b]);
    Div div |a, b| apply(Op::Divide, &[a, b]);
    BitAnd bitand |a, b| apply(Op::And, &[a, b]);
    BitOr bitor |a, b| apply(Op::Or, &[a, b]);
}

impl Neg for Value<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        if self.known() == Some(0.0) { self } else { self.map(Op::Negate) }
    }
}

impl Not for Value<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.is(0.0)
    }
}
