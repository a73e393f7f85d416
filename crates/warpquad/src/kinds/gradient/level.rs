//! The derivative of one integral, as a further integral plus the terms of its limits and jumps.

use super::{
    features::{self, Feature, NEAR_ZERO, Sort, is_near_zero, is_smooth, is_staircase, is_sum_of_squares, size},
    tangent::{Calculus, Manner, Seeds, is_still, times},
    velocity::Velocity,
};
use crate::{
    formula::Op,
    functions::is_wave,
    quadrature::{lowered, zeros},
    symbolic::{Facts, Inner, Value, below, is_step_function, is_truth},
};

/// The work on a formula grows with the square of each of these.
const MOST_FOLLOWED: usize = 12;
const MOST_SITES: usize = 64;
/// Two speeds that differ by this share are one.
const SAME_SPEED: f64 = 64.0 * f64::EPSILON;
/// A root is false if it leaves this share of its function's size, and is lost if rounding blurs it by the next share.
const FALSE_ROOT: f64 = 1e-3;
const MOST_BLUR: f64 = 1e-9;

/// For each part.
pub struct Form<'g> {
    pub integrands: Vec<Value<'g>>,
    pub addends: Vec<Value<'g>>,
    /// The form holds only if the integral of this converges: it has a double pole wherever a jump may move unseen.
    pub sentinel: Value<'g>,
    /// Whether a condition is among those.
    pub has_unsolved_jumps: bool,
}

pub struct Level<'c, 's, 'g> {
    pub calculus: &'c Calculus<'s, 'g>,
    pub parts: Vec<Value<'g>>,
    pub x: Value<'g>,
    pub limits: [Value<'g>; 2],
    pub steps: Vec<Value<'g>>,
    pub features: Vec<Feature<'g>>,
}

/// A jump whose place has a closed form.
struct Site<'g> {
    g: Value<'g>,
    place: Value<'g>,
}

impl Manner {
    pub fn is_flow(self) -> bool {
        matches!(self, Self::Flow { .. })
    }

    fn follows(self, feature: &Feature) -> bool {
        matches!(self, Self::Flow { is_lean } if !(is_lean && is_sum_of_squares(feature.g))) && !is_staircase(feature.g)
    }
}

pub fn tangent_of_inner<'g>(calculus: &Calculus<'_, 'g>, inner: Inner<'g>, seeds: &Seeds<'g>) -> Value<'g> {
    Level::new(calculus, vec![inner.integrand], inner.variable, inner.limits).of_inner(seeds)
}

impl<'c, 's, 'g> Level<'c, 's, 'g> {
    pub fn new(calculus: &'c Calculus<'s, 'g>, parts: Vec<Value<'g>>, x: Value<'g>, limits: [Value<'g>; 2]) -> Self {
        let steps = features::steps(calculus.sheet, &parts);
        let inner = Vec::from_iter(steps.iter().filter_map(|&step| Inner::of(step)).map(|own| own.variable));
        Self { calculus, features: features::features(calculus.sheet, &steps, &inner), steps, parts, x, limits }
    }

    /// Those that are places in the range, and are more than kinks.
    pub fn places(&self) -> impl Iterator<Item = &Feature<'g>> {
        self.features.iter().filter(|own| own.sort != Sort::Kink && own.g.depends_on(self.x))
    }

    pub fn moves(&self, value: Value<'g>, seeds: &Seeds<'g>) -> bool {
        !is_still(self.calculus.tangent(value, seeds))
    }

    pub fn phases(&self) -> Vec<Value<'g>> {
        let waves = self.steps.iter().filter(|step| step.op().is_some_and(is_wave));
        distinct(waves.map(|wave| wave.arguments()[0]).filter(|phase| phase.variables() == [self.x]))
    }

    /// `None` if that manner has nothing to follow, or cannot follow it.
    pub fn form(&self, manner: Manner, seeds: &Seeds<'g>) -> Option<Form<'g>> {
        let velocity = self.velocity(manner, seeds)?;
        let along = &self.along(&velocity, seeds);
        let moving = self.places().filter(|own| own.may_jump() && self.moves(own.g, along));
        let (mut sites, mut unsolved): (Vec<Site>, Vec<&Feature>) = (vec![], vec![]);
        for feature in moving {
            // A flow fails to keep up only with jumps that coincide and part, or with a plateau.
            let roots = self.roots(feature).filter(|_| !manner.is_flow());
            match roots.filter(|roots| sites.len() + roots.len() <= MOST_SITES) {
                _ if feature.sort == Sort::Jump && sites.iter().any(|site| site.g == feature.g) => {}
                Some(roots) => sites.extend(roots.into_iter().map(|place| Site { g: feature.g, place })),
                None => unsolved.push(feature),
            }
        }
        let addend = |&part| self.of_limits(part, manner, &velocity, seeds) + self.of_jumps(part, &sites, along);
        Some(Form {
            integrands: self.parts.iter().map(|&part| self.integrand(part, &velocity, seeds)).collect(),
            addends: self.parts.iter().map(addend).collect(),
            sentinel: self.sentinel(&unsolved, along),
            has_unsolved_jumps: unsolved.iter().any(|own| own.sort == Sort::Jump),
        })
    }

    /// The tangent of an inner integral, which is NaN if it cannot be found. The places of its jumps move with the
    /// outer variables, and so it takes no sites.
    pub fn of_inner(&self, seeds: &Seeds<'g>) -> Value<'g> {
        let moving = Vec::from_iter(self.places().filter(|own| self.moves(own.g, seeds)));
        self.calculus.has_inner_features.update(|has| has || !moving.is_empty());
        let flows = moving.iter().any(|own| own.sort == Sort::Jump || self.calculus.manner.is_flow());
        let manner = if flows { Manner::Flow { is_lean: true } } else { Manner::Direct };
        let Some(velocity) = self.velocity(manner, seeds) else { return self.x.number(f64::NAN) };
        let integrand = self.integrand(self.parts[0], &velocity, seeds);
        Inner { integrand, variable: self.x, limits: self.limits }.value()
            + self.of_limits(self.parts[0], manner, &velocity, seeds)
    }

    fn velocity(&self, manner: Manner, seeds: &Seeds<'g>) -> Option<Velocity<'g>> {
        let (calculus, [lower, upper]) = (self.calculus, self.limits);
        match manner {
            Manner::Flow { .. } if self.can_flow(manner, seeds) => {
                let functions = distinct(self.places().filter(|own| manner.follows(own)).map(|own| own.g));
                (functions.len() <= MOST_FOLLOWED && functions.iter().all(|&g| is_smooth(g)))
                    .then(|| Velocity::with_zeros(calculus, &functions, (self.x, upper - lower), seeds))
            }
            Manner::Direct | Manner::Flow { .. } => Some(Velocity::at_rest(self.x)),
            Manner::Rigid => {
                let is_straight = |g| is_smooth(g) && !is_staircase(g) && !calculus.slope(g, self.x).varies();
                let mut singular = self.places().filter(|own| own.sort != Sort::Jump).map(|own| own.g);
                let g = singular
                    .find(|&g| is_straight(g) && !is_still(calculus.slope(g, self.x)) && self.moves(g, seeds))?;
                Some(Velocity::with_level(calculus, g, self.x, seeds))
            }
            Manner::Wave(number) => {
                let phase = self.phases().into_iter().filter(|&phase| self.moves(phase, seeds)).nth(number)?;
                is_smooth(phase).then(|| Velocity::with_level(calculus, phase, self.x, seeds))
            }
        }
    }

    /// Whether a flow follows something at this level that the manners before it do not.
    pub fn can_flow(&self, manner: Manner, seeds: &Seeds<'g>) -> bool {
        let is_new = manner == Manner::Flow { is_lean: true } || self.places().any(|own| is_sum_of_squares(own.g));
        is_new && self.places().any(|own| manner.follows(own) && self.moves(own.g, seeds))
    }

    fn along(&self, velocity: &Velocity<'g>, seeds: &Seeds<'g>) -> Vec<(Value<'g>, Value<'g>)> {
        [&velocity.frozen, &[(self.x, velocity.speed)][..], seeds].concat()
    }

    fn integrand(&self, part: Value<'g>, velocity: &Velocity<'g>, seeds: &Seeds<'g>) -> Value<'g> {
        // F(φ)/x, with φ a power of x, is the same at every scale. Its terms would cancel only but for rounding.
        if let [(phase, _)] = velocity.frozen[..]
            && degree(phase, self.x, &|_| false).is_some_and(|own| own != 0.0)
            && degree(part, self.x, &|step| step == phase) == Some(-1.0)
            && !self.moves(part, &[&velocity.frozen, seeds].concat())
        {
            return part.number(0.0);
        }
        self.calculus.tangent(part, &self.along(velocity, seeds)) + times(part, velocity.spread)
    }

    pub fn at(&self, value: Value<'g>, place: Value<'g>) -> Value<'g> {
        value.with(&[(self.x, place)])
    }

    /// Whether g moves away from a `place` that has this `speed`, relative to what the `seeds` say of x.
    fn parts_from(&self, g: Value<'g>, (place, speed): (Value<'g>, Value<'g>), seeds: &Seeds<'g>) -> Value<'g> {
        let [own, carried] =
            [self.calculus.tangent(g, seeds), self.calculus.slope(g, self.x) * speed].map(|own| self.at(own, place));
        !(own + carried).abs().le((own.abs() + carried.abs()) * SAME_SPEED)
    }

    /// Leibniz's terms. They are NaN where a feature lies on a limit and this manner cannot tell what that does.
    fn of_limits(&self, part: Value<'g>, manner: Manner, velocity: &Velocity<'g>, seeds: &Seeds<'g>) -> Value<'g> {
        let (graph, along) = (self.x.graph, &self.along(velocity, seeds));
        let [lower, upper] = self.limits.map(|limit| {
            if limit.known().is_some_and(f64::is_infinite) {
                return limit.number(0.0);
            }
            let own_speed = self.calculus.tangent(limit, seeds);
            let speed = own_speed - self.at(velocity.is_at_rest.select(0.0, velocity.speed), limit);
            let term = speed.is(0.0).select(0.0, self.at(part, limit) * speed);
            let watched = self.places().filter(|own| manner.follows(own) || own.may_jump());
            let watched = watched.filter(|own| !is_staircase(own.g) && !self.at(own.g, limit).varies());
            let (mut is_at_any, mut clashes) = (graph.constant(0.0), graph.constant(0.0));
            for feature in watched {
                let is_at = is_near_zero(self.at(feature.g, limit)) & self.at(feature.condition, limit).is_not(0.0);
                let moves = match manner.follows(feature) {
                    true => self.parts_from(feature.g, (limit, own_speed), seeds),
                    false => speed.is_not(0.0) | self.at(self.calculus.tangent(feature.g, along), limit).is_not(0.0),
                };
                // On a plateau of g, or at a double zero, the flow need not keep up with the limit.
                let crosses = self.at(self.calculus.slope(feature.g, self.x), limit).is_not(0.0);
                (is_at_any, clashes) =
                    (is_at_any | (is_at & crosses).at_any_datum(), clashes | (is_at & moves).at_any_datum());
            }
            let term = if manner.is_flow() { is_at_any.select(0.0, term) } else { term };
            let term = clashes.select(f64::NAN, term);
            if limit.varies() { term } else { limit.is_finite().select(term, 0.0) }
        });
        upper - lower
    }

    /// All the places where a jump may be, if they have closed forms. Those of a wave are endless.
    fn roots(&self, feature: &Feature<'g>) -> Option<Vec<Value<'g>>> {
        let g = (feature.sort == Sort::Jump && is_smooth(feature.g)).then(|| lowered(feature.g))?;
        let has_waves = below(&[g], Value::varies).iter().any(|step| step.varies() && step.op().is_some_and(is_wave));
        zeros(g, self.x).filter(|_| !has_waves)
    }

    /// Each jump adds its height times its speed. The conditions are read a little to either side of it.
    fn of_jumps(&self, part: Value<'g>, sites: &[Site<'g>], along: &Seeds<'g>) -> Value<'g> {
        let (graph, [lower, upper]) = (self.x.graph, self.limits);
        let switch = |step: &Value<'g>| match step.op()? {
            Op::Where => Some(step.arguments()[0]).filter(|own| !own.op().is_some_and(is_truth)),
            op => (is_step_function(op) || op == Op::Ceil).then_some(*step),
        };
        let switches = Vec::from_iter(self.steps.iter().filter_map(switch).filter(|own| own.varies()));
        let is_real = |&Site { g, place }: &Site<'g>| {
            let there = self.at(g, place);
            lower.min(upper).lt(place) & place.lt(lower.max(upper)) & there.abs().le(size(there) * FALSE_ROOT)
        };
        let are_real = Vec::from_iter(sites.iter().map(is_real));
        let term = |(&Site { g, place }, &is_real): (&Site<'g>, &Value<'g>)| {
            let slope = self.at(self.calculus.slope(g, self.x), place);
            let speed = -self.at(self.calculus.tangent(g, along), place) / slope;
            let blur = (size(self.at(g, place)) * (NEAR_ZERO / 4.0) / slope.abs()).max(f64::MIN_POSITIVE.sqrt());
            let sides = [place - blur, place + blur];
            let [before, after] = sides.map(|side| {
                let read = switches.iter().map(|&switch| (switch, self.at(switch, side)));
                part.with(&Vec::from_iter(read.chain([(self.x, place)])))
            });
            let is_between = (self.at(g, sides[0]).map(Op::Sign) * self.at(g, sides[1]).map(Op::Sign)).lt(0.0);
            let is_sharp = blur.le((place.abs() + (upper - lower).abs().min(1.0)) * MOST_BLUR);
            // Jumps that coincide share one term, and have none if they part.
            let others = self
                .places()
                .filter(|own| own.may_jump() && own.g != g && !own.g.is_per_datum() && !is_staircase(own.g));
            let clashes = graph.any(others.map(|other| {
                let [first, last] = sides.map(|side| self.at(other.g, side).map(Op::Sign));
                (first * last).le(0.0) & self.parts_from(other.g, (place, speed), along)
            }));
            let coinciding =
                sites.iter().zip(&are_real).map(|(other, &is_real)| is_real & (other.place - place).abs().le(blur));
            let count = coinciding.fold(graph.constant(0.0), |count, own| count + own);
            let term = speed.is(0.0).select(0.0, (before - after) * speed / count);
            is_real.select((is_between & is_sharp & !clashes).select(term, f64::NAN), 0.0)
        };
        let sum = sites.iter().zip(&are_real).map(term).fold(graph.constant(0.0), |sum, term| sum + term);
        upper.lt(lower).select(-sum, sum)
    }

    /// Σ ((∂g/∂p) / g)² over the `features`, in the branches that the integrand takes.
    fn sentinel(&self, features: &[&Feature<'g>], along: &Seeds<'g>) -> Value<'g> {
        let zero = self.x.number(0.0);
        let pole =
            |own: &&Feature<'g>| own.condition.select((self.calculus.tangent(own.g, along) / own.g).square(), 0.0);
        let roots = self.calculus.sheet.complex_roots();
        let sums = Facts::of(&self.steps, |step, sums: &Facts<Value<'g>>| {
            let ([a, b, c], of) = (step.arguments(), |own| sums.get(own).copied().unwrap_or(zero));
            let inherited = match (step.op(), roots.iter().find(|root| root[0].contains(&step))) {
                (_, Some(&[_, [a, b]])) => of(a) + of(b),
                (Some(Op::Where), _) if a.variables().iter().all(|&own| own == self.x) => {
                    of(a) + a.select(of(b), of(c))
                }
                (Some(Op::Total), _) => of(a).total(b),
                _ => distinct([a, b, c].map(of)).into_iter().fold(zero, |sum, own| sum + own),
            };
            features.iter().filter(|own| own.step == step).map(pole).fold(inherited, |sum, own| sum + own)
        });
        let sum = distinct(self.parts.iter().map(|&part| sums[part])).into_iter().fold(zero, |sum, own| sum + own);
        faded(sum, self.x)
    }
}

/// So that only its poles can keep its integral from converging.
pub fn faded<'g>(value: Value<'g>, x: Value<'g>) -> Value<'g> {
    value / (x.square() + 1.0).square().square()
}

pub fn distinct<'g>(values: impl IntoIterator<Item = Value<'g>>) -> Vec<Value<'g>> {
    let mut all = Vec::from_iter(values);
    all.sort_by_key(|value| value.id);
    all.dedup();
    all
}

/// The d for which the `value` is c x^d, where the steps that `are_fixed` count as constants.
fn degree<'g>(value: Value<'g>, x: Value<'g>, are_fixed: &dyn Fn(Value<'g>) -> bool) -> Option<f64> {
    Facts::of(&below(&[value], |step| step.varies() && !are_fixed(step)), |step, degrees: &Facts<Option<f64>>| {
        let Some(op) = step.op().filter(|_| step.varies() && !are_fixed(step)) else {
            return Some(f64::from(step == x));
        };
        let [a, b, c] = step.arguments().map(|own| degrees[own]);
        match (op, a?, b?) {
            (Op::Multiply, a, b) => Some(a + b),
            (Op::Divide, a, b) => Some(a - b),
            (Op::Add | Op::Negate, a, b) if a == b => Some(a),
            (Op::Sqrt, a, _) => Some(a / 2.0),
            (_, 0.0, 0.0) => c.filter(|&own| own == 0.0),
            (Op::Power, a, 0.0) => Some(a * step.arguments()[1].known()?),
            _ => None,
        }
    })[value]
}
