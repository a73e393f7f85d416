//! Nested complex steps, which the ordinary machine bounds as discs.
//!
//! Samples are taken in real and imaginary parts, but bounds of that spelling forget that the two parts belong together,
//! and grow long and loose. For the bounds, each part that a real step uses is one [`Op::Part`] instead.

use foldhash::HashMap;

use super::{lower::lower_with, precision::Precision};
use crate::{
    formula::{Formula, Op, expr::ComplexTerm},
    symbolic::{Band, Disc, Envelope, Facts, Graph, Interval, Offsets, Real, Region, Rounding, Value, below, verbatim},
};

/// With fewer nonlinear complex steps, real bounds do as well, and know more of singular ends and slow tails.
const LEAST_NESTED: usize = 2;
/// On a tail, a constant that is 0 counts as this power, so that any other term leads it.
const POWER_OF_ZERO: f64 = -1e6;

enum Step<'g> {
    /// A real and an imaginary part.
    Pair([Value<'g>; 2]),
    /// With the sum of its inputs, which is smooth where they all are.
    Apply(Op, [usize; 2], Value<'g>),
}

impl<'g> Step<'g> {
    /// Real steps that depend on all those below it.
    fn inputs(&self) -> &[Value<'g>] {
        match self {
            Self::Pair(parts) => parts,
            Self::Apply(.., inputs) => std::slice::from_ref(inputs),
        }
    }
}

#[derive(Default)]
pub struct ComplexSteps<'g>(Vec<Step<'g>>);

/// The formula's parts, as its bounds see them. `None` if real bounds will do.
pub fn lower<'g>(
    graph: &'g Graph,
    formula: &Formula,
    leaf: impl Fn(&str) -> Value<'g>,
) -> Option<(Vec<Value<'g>>, ComplexSteps<'g>)> {
    let (mut steps, mut places, mut nested) = (Vec::<Step>::new(), HashMap::<[usize; 2], usize>::default(), 0);
    let parts = lower_with(graph, formula, leaf, |ComplexTerm { op, arguments, result, terms }, values| {
        let [first, last] = arguments.map(|argument| argument.parts().iter().any(|&term| values[term].varies()));
        let is_nonlinear = match op {
            Op::Divide => last && arguments[1].imaginary.is_some(),
            Op::Sqrt | Op::Log | Op::Power => first,
            _ => false,
        };
        if !is_nonlinear && !arguments.iter().any(|argument| places.contains_key(&argument.parts())) {
            return;
        }
        nested += usize::from(is_nonlinear || *op == Op::Exp || (*op == Op::Multiply && first && last));
        let [a, b] = arguments.map(|argument| {
            places.get(&argument.parts()).copied().unwrap_or_else(|| {
                steps.push(Step::Pair(argument.parts().map(|term| values[term])));
                steps.len() - 1
            })
        });
        // Walks do not look inside a constant, so each one is added to something that varies.
        let mut inputs = [steps[a].inputs(), steps[b].inputs()].concat();
        inputs.sort_by_key(|input| !input.varies());
        let (place, inputs) =
            (steps.len(), inputs[1..].iter().fold(inputs[0], |sum, &own| verbatim(Op::Add, &[sum, own])));
        steps.push(Step::Apply(*op, [a, b], inputs));
        places.insert(result.parts(), place);
        for (part, term) in result.parts().into_iter().enumerate().filter(|(_, term)| terms.contains(term)) {
            values[term] = verbatim(Op::Part, &[inputs, graph.constant((2 * place + part) as f64)]);
        }
    });
    (nested >= LEAST_NESTED).then_some((parts, ComplexSteps(steps)))
}

/// The discs of the real steps that complex ones are made of.
struct Leaves<'a, 'g> {
    offsets: Offsets<'g>,
    /// Of any step but a sum or a product.
    disc: &'a dyn Fn(Value<'g>) -> Disc<'g>,
}

impl<'g> Leaves<'_, 'g> {
    fn of(&self, root: Value<'g>) -> Disc<'g> {
        let is_arithmetic = |step: Value| match step.op().filter(|_| step.varies()) {
            Some(Op::Divide) => !step.arguments()[1].varies(),
            op => matches!(op, Some(Op::Add | Op::Negate | Op::Multiply)),
        };
        Facts::of(&below(&[root], is_arithmetic), |step, known: &Facts<Disc<'g>>| match step.op() {
            _ if step.known() == Some(0.0) => Disc::new(step, step, self.offsets),
            Some(op) if is_arithmetic(step) => combine(op, [0, 1].map(|at| known[step.arguments()[at]]), true),
            _ => (self.disc)(step),
        })[root]
    }
}

fn combine<'g>(op: Op, [a, b]: [Disc<'g>; 2], is_second_constant: bool) -> Disc<'g> {
    match op {
        Op::Add => a + b,
        Op::Subtract => a + -b,
        Op::Negate => -a,
        Op::Multiply => a * b,
        Op::Divide => a * b.reciprocal(),
        Op::Sqrt => a.sqrt(),
        Op::Exp => a.exp(),
        Op::Log => a.log(),
        _ if is_second_constant => a.pow(b),
        _ => (a.log() * b).exp(),
    }
}

/// The disc round a rectangle of f32, whose ends may have underflowed.
fn around<'g>(range: Interval<'g>, lift: Value<'g>, offsets: Offsets<'g>) -> Disc<'g> {
    let Interval { low, high } = range.outward().each(Value::widen);
    Disc::new((low + high) * 0.5, (high - low) * 0.5 + lift.widen() + f64::from(f32::MIN_POSITIVE), offsets)
}

/// The enclosure in f32 of a disc's real part.
fn real_part(disc: Disc) -> Real {
    let (range, single) = (disc.real(), Precision::Single);
    let wider = range + Interval::within(range.low.number(2.0 * f64::from(f32::MIN_POSITIVE)));
    let logs = Interval { low: single.log(range.abs().low).low, high: single.log(range.abs().high).high };
    Real { range: wider.each(|end| single.of(end)).outward(), logs }
}

impl<'g> ComplexSteps<'g> {
    /// The disc whose real part is this [`Op::Part`].
    fn disc(&self, part: Value<'g>, leaves: &Leaves<'_, 'g>) -> Disc<'g> {
        let number = part.arguments()[1].known().expect("a part is named by a number") as usize;
        let (mut is_needed, mut discs) = (vec![false; number / 2 + 1], HashMap::<usize, Disc>::default());
        is_needed[number / 2] = true;
        for at in (0..is_needed.len()).rev() {
            if let (true, Step::Apply(_, arguments, _)) = (is_needed[at], &self.0[at]) {
                arguments.iter().for_each(|&argument| is_needed[argument] = true);
            }
        }
        for at in (0..is_needed.len()).filter(|&at| is_needed[at]) {
            let own = match self.0[at] {
                Step::Pair([real, imaginary]) if imaginary.known() == Some(0.0) => leaves.of(real),
                Step::Pair([real, imaginary]) if real.known() == Some(0.0) => leaves.of(imaginary).times_i(),
                Step::Pair([real, imaginary]) => leaves.of(real) + leaves.of(imaginary).times_i(),
                Step::Apply(op, [a, b], _) => {
                    combine(op, [discs[&a], discs[&b]], !self.0[b].inputs().iter().any(|own| own.varies()))
                }
            };
            discs.insert(at, own);
        }
        if number.is_multiple_of(2) { discs[&(number / 2)] } else { -discs[&(number / 2)].times_i() }
    }

    /// On a `panel`, or round it as far as the rectangle `t`. `leaf` gives that of each other real step, with its error.
    fn near_panel(
        &self,
        part: Value<'g>,
        (panel, t): (Interval<'g>, Region<'g>),
        leaf: impl Fn(Value<'g>) -> (Region<'g>, Value<'g>),
    ) -> Disc<'g> {
        let middle = (panel.low.widen() + panel.high.widen()) * 0.5;
        let (along, lift) = ((t.real.high.widen() - middle).max(middle - t.real.low.widen()), t.lift.widen());
        let reach = if panel.low == panel.high { lift } else { along + t.is_ellipse.select(0.0, lift) };
        let (offsets, zero) = (Offsets { reach, lift }, middle.number(0.0));
        let disc = |step: Value<'g>| {
            let (region, error) = leaf(step);
            let own = match step.op() {
                _ if !step.varies() => Disc::new(step, zero, offsets),
                None => Disc { slope: zero.number(1.0).into(), ..Disc::new(middle, reach * 1e-6, offsets) },
                Some(_) => around(region.real, region.lift, offsets),
            };
            Disc { error: error.widen() * own.greatest(), ..own }
        };
        self.disc(part, &Leaves { offsets, disc: &disc })
    }

    pub fn real(&self, part: Value<'g>, panel: Interval<'g>, known: impl Fn(Value<'g>) -> Real<'g>) -> Real<'g> {
        let leaf = |step| (Region::constant(known(step)), part.number(0.0));
        real_part(self.near_panel(part, (panel, Region::constant(panel.into())), leaf))
    }

    pub fn rounding(
        &self,
        part: Value<'g>,
        panel: Interval<'g>,
        known: impl Fn(Value<'g>) -> (Real<'g>, Rounding<'g>),
    ) -> Rounding<'g> {
        let leaf = |step| {
            let (real, error) = known(step);
            (Region::constant(real), error.relative + error.of_greatest)
        };
        let disc = self.near_panel(part, (panel, Region::constant(panel.into())), leaf);
        let of_greatest = (disc.error / disc.real().abs().high).narrow();
        Rounding { relative: part.number(0.0), absolute: disc.error.narrow(), of_greatest }
    }

    /// If w is the complex step, its real part continues as the mean of w(t) and of the conjugate of w at that of t.
    pub fn region(
        &self,
        part: Value<'g>,
        surroundings: (Interval<'g>, Region<'g>),
        known: impl Fn(Value<'g>) -> Region<'g>,
    ) -> Region<'g> {
        let disc = self.near_panel(part, surroundings, |step| (known(step), part.number(0.0)));
        let lift = (disc.times_i().real_spread() + f64::from(f32::MIN_POSITIVE)).narrow().up();
        let region = Region::rectangle(real_part(disc).range, lift);
        region.with_logs(Interval { high: Precision::Single.log(disc.greatest()).high, ..region.logs })
    }

    /// On a tail from `start`, where t goes as r to a `power`.
    pub fn envelope(
        &self,
        part: Value<'g>,
        [start, power]: [Value<'g>; 2],
        known: impl Fn(Value<'g>) -> Envelope<'g>,
    ) -> Envelope<'g> {
        let zero = part.number(0.0);
        let offsets = Offsets { reach: zero, lift: zero };
        let leaf = |step: Value<'g>| match (step.op(), known(step)) {
            _ if !step.varies() => {
                Disc { power: step.is(0.0).select(POWER_OF_ZERO, 0.0), ..Disc::new(step, zero, offsets) }
            }
            (None, _) => Disc { power: power.widen(), ..Disc::new(start.widen(), zero, offsets) },
            (_, Envelope { real, log, .. }) => {
                let is_power = log.bend.is_nonpositive() & (log.slope.high.lt(0.0) | !real.range.is_finite());
                let (level, size) = (around(real.range, zero, offsets), log.start.high.up().widen().exp().up());
                let own =
                    Disc::new(is_power.select(0.0, level.centre.real), is_power.select(size, level.radius), offsets);
                Disc { power: is_power.select(log.slope.high.up().widen().max(POWER_OF_ZERO), 0.0), ..own }
            }
        };
        let disc = self.disc(part, &Leaves { offsets, disc: &leaf });
        let (at_start, power) = (real_part(disc), Interval::point(disc.power.narrow()).outward());
        let growth = Interval {
            low: power.low.ge(0.0).select(0.0, f64::NEG_INFINITY),
            high: power.high.le(0.0).select(0.0, f64::INFINITY),
        };
        let real = Real { range: at_start.range * growth.each(Value::exp), logs: at_start.logs + growth };
        Envelope::of_log(real, Band { slope: power, ..Band::level(at_start.logs) })
    }
}
