//! An integrand as a sum of waves, A cos φ + B sin φ, each with its own phase.
//!
//! Products and powers of sines and cosines become sums. Far enough out a Bessel function is such a wave too.
//! Whatever cannot be taken apart is an amplitude, which is always right.

use std::{collections::BTreeMap, f64::consts::PI};

use super::{
    bessel::{debye, hankel},
    phase::Phase,
};
use crate::{
    formula::Op,
    symbolic::{Facts, Value, below},
};

/// A sum or a product with more waves than this is left as it is.
const MOST_WAVES: usize = 128;
/// The steps of a longer amplitude are added up at once.
const MOST_STEPS: usize = 16;
const HIGHEST_POWER: f64 = 64.0;
/// Up to this order, Hankel's expansion starts no later than Debye's.
const LOW_ORDER: f64 = 8.0;

/// A sum of steps with exact factors, so that equal steps cancel.
#[derive(Clone, Default)]
pub struct Amplitude<'g>(pub Vec<(f64, Value<'g>)>);

impl<'g> Amplitude<'g> {
    fn of(step: Value<'g>) -> Self {
        Self(if step.known() == Some(0.0) { vec![] } else { vec![(1.0, step)] })
    }

    fn add(&mut self, factor: f64, other: &Self) {
        for &(own, step) in &other.0 {
            match self.0.iter_mut().find(|term| term.1 == step) {
                Some(term) => term.0 += factor * own,
                None => self.0.push((factor * own, step)),
            }
        }
        self.0.retain(|term| term.0 != 0.0);
        if self.0.len() > MOST_STEPS {
            self.0 = Vec::from_iter(self.joined());
        }
    }

    pub fn value(&self) -> Option<Value<'g>> {
        self.0.iter().map(|&(factor, step)| if factor == -1.0 { -step } else { step * factor }).reduce(|a, b| a + b)
    }

    /// One step and its factor.
    fn joined(&self) -> Option<(f64, Value<'g>)> {
        if let [only] = self.0[..] { Some(only) } else { Some((1.0, self.value()?)) }
    }

    fn mapped(&self, function: impl Fn(Value<'g>) -> Value<'g>) -> Self {
        let mapped = self.joined().map(|(factor, step)| (factor, function(step)));
        Self(mapped.into_iter().filter(|term| term.1.known() != Some(0.0)).collect())
    }

    fn times(&self, other: &Self) -> Self {
        let Some((factor, step)) = other.joined() else { return Self::default() };
        let mut product = Self::default();
        product.add(factor, &self.mapped(|own| own * step));
        product
    }
}

/// The amplitudes of the cosine and of the sine.
pub type Wave<'g> = [Amplitude<'g>; 2];

/// The wave with its phase moved on by an angle, of which these are the cosine and the sine.
fn turned<'g>([a, b]: &Wave<'g>, angle: [Value<'g>; 2]) -> Wave<'g> {
    let [cosine, sine] = angle.map(Amplitude::of);
    let mut wave = [a.times(&cosine), b.times(&cosine)];
    wave[0].add(1.0, &b.times(&sine));
    wave[1].add(-1.0, &a.times(&sine));
    wave
}

/// A phase is a whole multiple of each of the formula's own phases. The first multiple is positive.
type Multiples = Vec<(usize, i32)>;

#[derive(Clone, Default)]
struct Series<'g>(BTreeMap<Multiples, Wave<'g>>);

impl<'g> Series<'g> {
    fn steady(step: Value<'g>) -> Self {
        Self([(vec![], [Amplitude::of(step), Amplitude::default()])].into())
    }

    fn add(&mut self, mut multiples: Multiples, factors: [f64; 2], wave: &Wave<'g>) {
        let sign = multiples.first().map_or(0, |first| first.1.signum());
        multiples.iter_mut().for_each(|multiple| multiple.1 *= sign);
        if wave.iter().all(|own| own.0.is_empty()) {
            return;
        }
        let own = self.0.entry(multiples).or_default();
        own[0].add(factors[0], &wave[0]);
        own[1].add(factors[1] * f64::from(sign), &wave[1]);
    }

    fn plus(mut self, factor: f64, other: &Self) -> Self {
        other.0.iter().for_each(|(multiples, wave)| self.add(multiples.clone(), [factor; 2], wave));
        self
    }

    fn mapped(&self, function: impl Fn(Value<'g>) -> Value<'g>) -> Self {
        Self(self.0.iter().map(|(key, wave)| (key.clone(), wave.each_ref().map(|own| own.mapped(&function)))).collect())
    }

    fn unless(&self, condition: Value<'g>, other: &Self) -> Self {
        let branches = [self.mapped(|own| condition.select(0.0, own)), other.mapped(|own| condition.select(own, 0.0))];
        Self::default().plus(1.0, &branches[0]).plus(1.0, &branches[1])
    }

    fn times(&self, other: &Self) -> Option<Self> {
        let mut product = Self::default();
        for ((first, [a, b]), (second, [c, d])) in
            self.0.iter().flat_map(|own| other.0.iter().map(move |other| (own, other)))
        {
            for sign in [1, -1] {
                let mut multiples = BTreeMap::from_iter(first.iter().copied());
                second.iter().for_each(|&(phase, multiple)| *multiples.entry(phase).or_default() += sign * multiple);
                let (multiples, half) =
                    (Vec::from_iter(multiples.into_iter().filter(|own| own.1 != 0)), 0.5 * f64::from(sign));
                product.add(multiples.clone(), [0.5, 0.5], &[a.times(c), b.times(c)]);
                product.add(multiples, [-half, half], &[b.times(d), a.times(d)]);
            }
        }
        product.0.retain(|_, wave| wave.iter().any(|own| !own.0.is_empty()));
        (product.0.len() <= MOST_WAVES).then_some(product)
    }
}

/// The waves of every part that have one phase.
pub struct Term<'g> {
    pub phase: Phase<'g>,
    pub parts: Vec<Wave<'g>>,
}

#[derive(Default)]
pub struct Expansion<'g> {
    pub terms: Vec<Term<'g>>,
    /// What is left of each part.
    pub steady: Vec<Amplitude<'g>>,
    /// The argument of each Bessel function, the least at which it is a wave, and its order. Below that the whole
    /// expansion does not hold; or if it `is_piecewise`, the function is an amplitude there.
    pub bessels: Vec<[Value<'g>; 3]>,
    is_piecewise: bool,
    /// The formula's own phases, each with a shift in half turns.
    pub phases: Vec<(Value<'g>, Value<'g>)>,
}

impl<'g> Expansion<'g> {
    pub fn of(parts: &[Value<'g>], is_piecewise: bool) -> Self {
        let mut found = Self { is_piecewise, steady: vec![Amplitude::default(); parts.len()], ..Self::default() };
        let steps = below(parts, Value::varies);
        let grows = Facts::of(&steps, grows);
        let series =
            Facts::of(&steps, |step, known| found.series(step, known, &grows).filter(|own| own.0.len() <= MOST_WAVES));
        for (at, &part) in parts.iter().enumerate() {
            for (multiples, wave) in series[part].clone().unwrap_or_else(|| Series::steady(part)).0 {
                found.collect((at, parts.len()), &multiples, &wave, part.number(0.0));
            }
        }
        found.terms.retain(|term| term.parts.iter().flatten().any(|own| !own.0.is_empty()));
        found
    }

    /// Adds a wave to the term with its phase.
    fn collect(&mut self, (part, parts): (usize, usize), multiples: &Multiples, wave: &Wave<'g>, zero: Value<'g>) {
        let (mut phase, mut shift) = (Phase::default(), zero);
        for &(at, multiple) in multiples {
            phase.add(multiple.into(), &Phase::of(self.phases[at].0));
            shift = shift + self.phases[at].1 * f64::from(multiple);
        }
        let wave = turned(wave, [sine_of_half_turns(shift + 0.5), sine_of_half_turns(shift)]);
        if let Some(angle) = phase.constant(zero) {
            return self.steady[part].add(1.0, &turned(&wave, [angle.cos(), angle.sin()])[0]);
        }
        let sign = phase.normalise();
        let at = self.terms.iter().position(|term| term.phase == phase).unwrap_or_else(|| {
            self.terms.push(Term { phase, parts: vec![Wave::default(); parts] });
            self.terms.len() - 1
        });
        self.terms[at].parts[part][0].add(1.0, &wave[0]);
        self.terms[at].parts[part][1].add(sign, &wave[1]);
    }

    /// `None` for a step without waves.
    fn series(
        &mut self,
        step: Value<'g>,
        known: &Facts<Option<Series<'g>>>,
        grows: &Facts<bool>,
    ) -> Option<Series<'g>> {
        let (op, [a, b, c]) = (step.op().filter(|_| step.varies())?, step.arguments());
        let of = |own: Value<'g>| known[own].clone().unwrap_or_else(|| Series::steady(own));
        let (zero, one) = (step.number(0.0), Amplitude::of(step.number(1.0)));
        match op {
            Op::Cos if grows[a] => Some(self.wave((a, zero), [one, Amplitude::default()])),
            Op::Sin if grows[a] => Some(self.wave((a, zero), [Amplitude::default(), one])),
            Op::J0 if grows[a] => Some(self.bessel(step, [a.abs(), zero], step.number(1.0))),
            Op::J1 if grows[a] => Some(self.bessel(step, [a.abs(), step.number(1.0)], a.map(Op::Sign))),
            Op::Jv | Op::Yv if grows[a] && !b.varies() => Some(self.bessel(step, [a, b], step.number(1.0))),
            _ if [a, b, c].iter().all(|&own| known[own].is_none()) => None,
            Op::Add => Some(of(a).plus(1.0, &of(b))),
            Op::Subtract => Some(of(a).plus(-1.0, &of(b))),
            Op::Negate => Some(Series::default().plus(-1.0, &of(a))),
            Op::Multiply => of(a).times(&of(b)),
            Op::Divide => known[a].as_ref().map(|series| series.mapped(|own| own / b)),
            Op::Power => match b.known() {
                Some(power @ 1.0..=HIGHEST_POWER) if power.fract() == 0.0 => {
                    (1..power as usize).try_fold(of(a), |product, _| product.times(&of(a)))
                }
                _ => None,
            },
            Op::Where => Some(of(c).unless(almost_everywhere(a), &of(b))),
            _ => None,
        }
    }

    fn wave(&mut self, phase: (Value<'g>, Value<'g>), wave: Wave<'g>) -> Series<'g> {
        let at = self.phases.iter().position(|&own| own == phase).unwrap_or(self.phases.len());
        self.phases.extend((at == self.phases.len()).then_some(phase));
        Series([(vec![(at, 1)], wave)].into())
    }

    fn bessel(&mut self, step: Value<'g>, [z, order]: [Value<'g>; 2], sign: Value<'g>) -> Series<'g> {
        let far = if self.is_piecewise && order.known().is_none_or(|order| order > LOW_ORDER) { debye } else { hankel }(
            z, order,
        );
        self.bessels.push([z, far.least, order]);
        let [p, mut q] = far.amplitudes.map(|own| Amplitude::of(own * sign));
        let is_y = step.op() == Some(Op::Yv);
        q.0.iter_mut().for_each(|term| term.0 = if is_y { 1.0 } else { -1.0 });
        let wave = self.wave((far.phase, order * -0.5 - 0.25), if is_y { [q, p] } else { [p, q] });
        if self.is_piecewise { wave.unless(z.lt(far.least), &Series::steady(step)) } else { wave }
    }
}

/// `k*x == 0` holds on a stretch only if k is 0, as in `sinc(k*x)`.
fn almost_everywhere(condition: Value) -> Value {
    let [a, b, _] = condition.arguments();
    let is_about_zero = condition.op() == Some(Op::Equal) && b.known() == Some(0.0);
    is_about_zero.then(|| Phase::of(a).frequency()).flatten().map_or(condition, |frequency| frequency.is(0.0))
}

/// It is exactly 0 at whole half turns, where waves must cancel.
fn sine_of_half_turns(angle: Value) -> Value {
    let whole = angle.round();
    ((angle - whole) * PI).sin() * (1.0 - (whole - (whole * 0.5).floor() * 2.0) * 2.0)
}

/// Whether the step may grow as a power of x does. A sine of anything else, such as an arctangent, is an amplitude.
fn grows(step: Value, known: &Facts<bool>) -> bool {
    let [a, b, c] = step.arguments();
    match step.op() {
        _ if !step.varies() => false,
        None => true,
        Some(Op::Add | Op::Subtract | Op::Multiply | Op::Hypot | Op::Min | Op::Max) => known[a] || known[b],
        Some(Op::Divide | Op::Negate | Op::Abs | Op::Sqrt | Op::Cbrt | Op::Exp | Op::Expm1 | Op::Sinh | Op::Cosh) => {
            known[a]
        }
        Some(Op::Power) => known[a] || known[b],
        Some(Op::Where) => known[b] || known[c],
        _ => false,
    }
}
