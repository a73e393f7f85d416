//! A phase as a sum of constants times functions of x, so that `a*x - b*x` is one frequency and `a*x - a*x` is none.

use crate::{
    formula::Op,
    symbolic::{Value, verbatim},
};

/// A whole number times a constant times a function. Constants stay as they are written, so their rounding is followed.
#[derive(Clone, Copy, PartialEq)]
struct Atom<'g> {
    multiple: f64,
    constant: Value<'g>,
    function: Value<'g>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Phase<'g>(Vec<Atom<'g>>);

fn product<'g>(a: Value<'g>, b: Value<'g>) -> Value<'g> {
    match (a.literal(), b.literal()) {
        (Some(1.0), _) => b,
        (_, Some(1.0)) => a,
        _ => verbatim(Op::Multiply, &[a, b]),
    }
}

impl<'g> Phase<'g> {
    pub fn of(step: Value<'g>) -> Self {
        const DEEPEST: usize = 10;
        Self::within(step, DEEPEST)
    }

    fn within(step: Value<'g>, levels: usize) -> Self {
        let (one, [a, b, c]) = (step.number(1.0), step.arguments());
        let lone = |constant, function| Self(vec![Atom { multiple: 1.0, constant, function }]);
        let inner = |own| Self::within(own, levels - 1);
        let scaled = |own: Self, change: &dyn Fn(Value<'g>) -> Value<'g>| {
            Self(own.0.into_iter().map(|atom| Atom { constant: change(atom.constant), ..atom }).collect())
        };
        let sum = |mut first: Self, factor, second: Self| (first.add(factor, &second), first).1;
        match step.op().filter(|_| levels > 0) {
            _ if !step.varies() => lone(step, one),
            Some(Op::Add) => sum(inner(a), 1.0, inner(b)),
            Some(Op::Subtract) => sum(inner(a), -1.0, inner(b)),
            Some(Op::Negate) => sum(Self::default(), -1.0, inner(a)),
            Some(Op::Multiply) if !a.varies() => scaled(inner(b), &|own| product(a, own)),
            Some(Op::Multiply) if !b.varies() => scaled(inner(a), &|own| product(b, own)),
            Some(Op::Multiply) if let (&[p], &[q]) = (&inner(a).0[..], &inner(b).0[..]) => Self(vec![Atom {
                multiple: p.multiple * q.multiple,
                constant: product(p.constant, q.constant),
                function: product(p.function, q.function),
            }]),
            Some(Op::Divide) if !b.varies() => scaled(inner(a), &|own| verbatim(Op::Divide, &[own, b])),
            Some(Op::Abs)
                if let [atom] = inner(a).0[..]
                    && atom.function.is_nonnegative() =>
            {
                Self(vec![Atom {
                    multiple: atom.multiple.abs(),
                    constant: verbatim(Op::Abs, &[atom.constant]),
                    ..atom
                }])
            }
            Some(Op::Where) if !a.varies() => {
                sum(scaled(inner(b), &|own| a.select(own, 0.0)), 1.0, scaled(inner(c), &|own| a.select(0.0, own)))
            }
            _ => lone(one, step),
        }
    }

    pub fn add(&mut self, factor: f64, other: &Self) {
        for atom in &other.0 {
            match self.0.iter_mut().find(|own| (own.constant, own.function) == (atom.constant, atom.function)) {
                Some(own) => own.multiple += factor * atom.multiple,
                None => self.0.push(Atom { multiple: factor * atom.multiple, ..*atom }),
            }
        }
        self.0.retain(|atom| atom.multiple != 0.0 && atom.constant.known() != Some(0.0));
    }

    /// Puts it in the form that its negative would have too, and gives the sign which that takes.
    pub fn normalise(&mut self) -> f64 {
        self.0.sort_by_key(|atom| (atom.function.id, atom.constant.id));
        let sign = self.0[0].multiple.signum();
        self.0.iter_mut().for_each(|atom| atom.multiple *= sign);
        sign
    }

    /// The size of its slope, if it is a multiple of x.
    pub fn frequency(&self) -> Option<Value<'g>> {
        fn unsigned(constant: Value) -> Value {
            let [a, b, _] = constant.arguments();
            match constant.op() {
                _ if constant.is_unit() => constant.number(1.0),
                Some(Op::Multiply) => unsigned(a) * unsigned(b),
                Some(Op::Divide) => unsigned(a) / unsigned(b),
                _ => constant.abs(),
            }
        }
        let [atom] = self.0[..] else { return None };
        (atom.function.varies() && atom.function.op().is_none()).then(|| unsigned(atom.constant))
    }

    /// Its value, if it ignores x.
    pub fn constant(&self, zero: Value<'g>) -> Option<Value<'g>> {
        self.0.iter().all(|atom| !atom.function.varies()).then(|| self.factor_of(zero.number(1.0)))
    }

    fn factor_of(&self, function: Value<'g>) -> Value<'g> {
        let atoms = self.0.iter().filter(|atom| atom.function == function);
        let terms = atoms.map(|atom| product(function.number(atom.multiple), atom.constant));
        terms.reduce(|a, b| verbatim(Op::Add, &[a, b])).unwrap_or(function.number(0.0))
    }

    /// The one of the `phases` that has this `number`.
    pub fn chosen(number: Value<'g>, phases: &[&Self]) -> Value<'g> {
        let mut functions: Vec<_> = phases.iter().flat_map(|phase| &phase.0).map(|atom| atom.function).collect();
        functions.sort_by_key(|function| function.id);
        functions.dedup();
        let term = |function| {
            product(chosen(number, &Vec::from_iter(phases.iter().map(|own| own.factor_of(function)))), function)
        };
        functions.into_iter().map(term).reduce(|a, b| verbatim(Op::Add, &[a, b])).expect("a wave has a phase")
    }
}

/// One of the `values`, by its number.
pub fn chosen<'g>(number: Value<'g>, values: &[Value<'g>]) -> Value<'g> {
    let choose = |others: Value<'g>, (&own, at): (&Value<'g>, u32)| {
        if own == others { own } else { verbatim(Op::Where, &[number.is(f64::from(at)), own, others]) }
    };
    values[1..].iter().zip(1..).fold(values[0], choose)
}
