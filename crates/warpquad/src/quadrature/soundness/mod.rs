//! Each claim about a panel, its ellipse or a tail must hold at the points there, for every step and in both precisions.

mod complex;
#[path = "../../../tests/suite/formulas.rs"]
mod formulas;

use std::{cell::Cell, f64::consts::PI};

use formulas::{FUNCTIONS, PLACES, filled, for_all, formula, leaf};
use proptest::{prelude::*, sample::select, test_runner::TestCaseResult};

use super::{
    continuation::continued, derivative::slopes, enclosure::Enclosures, extended::extended, general::Rewritten,
    integrand::Integrand, local::Anchor, panel::Panel, precision::Precision, tail::Tails, *,
};
use crate::{
    formula::{Argument, Formula, Op, Probe, composite, expr::Term, single},
    functions::{is_wave, may_underflow, record},
    symbolic::{Band, Facts, Interval, ROUNDING, Step, below, compares_with_zero, is_step_function},
};

/// Shares of a panel, in t and in log t.
const SHARES: [f64; 7] = [0.0013, 0.07, 0.27, 0.493, 0.71, 0.93, 0.9987];
const RHO: f64 = 2.0;
/// The slots of the inputs. The fourth is a panel's octaves.
const T: usize = 0;
const NEAR: usize = 1;
const FAR: usize = 2;
const PLACE: usize = 4;
const DIRECTION: usize = 5;

/// The value of each of the first so many `steps` of `graph`, given its `inputs`.
fn evaluate_some(graph: &Graph, steps: usize, inputs: &[f64]) -> Vec<f64> {
    struct OneLane<'a>([f64; 3], &'a mut f64);
    impl single::EachLane for OneLane<'_> {
        fn run(self, operation: impl Fn([f32; 3]) -> f32) {
            *self.1 = operation(self.0.map(|argument| argument as f32)).into();
        }
    }
    let mut values = vec![0.0; steps];
    for value in (0..steps).map(|id| Value { graph, id }) {
        match value.step() {
            Step::Constant(bits) => values[value.id] = f64::from_bits(bits),
            Step::Input(slot) => values[value.id] = inputs.get(slot).copied().unwrap_or(f64::NAN),
            Step::Apply(op, ids) if value.is_single() && op.has_single() => {
                single::with(op, OneLane(ids.map(|id| values[id]), &mut values[value.id]));
            }
            Step::Apply(op, ids) => values[value.id] = op.apply(ids.map(|id| values[id])),
        }
    }
    values
}

fn evaluate(graph: &Graph, inputs: &[f64]) -> Vec<f64> {
    evaluate_some(graph, graph.len(), inputs)
}

fn spelled(value: Value, depth: usize) -> String {
    match value.step() {
        _ if let Some(number) = value.known() => format!("{number:e}"),
        Step::Apply(op, _) if depth > 0 && value.varies() => {
            let arguments: Vec<_> =
                value.arguments()[..op.arity()].iter().map(|&own| spelled(own, depth - 1)).collect();
            format!("{}({})", op.name(), arguments.join(", "))
        }
        Step::Input(T) => "t".into(),
        _ => if value.varies() { "..." } else { "c" }.into(),
    }
}

/// The inputs: a panel, whose ends often lie on breakpoints, and its origin and direction.
fn panel() -> impl Strategy<Value = [f64; 6]> {
    let distance = || prop_oneof![6 => -3.0..2.0, 1 => -250.0..250.0].prop_map(|power| 10f64.powf(power));
    let between = (select(PLACES), select(PLACES)).prop_map(|(a, b)| {
        [0.0, 0.0, if a == b { 1.0 } else { (b - a).abs() }, 0.0, a, if b < a { -1.0 } else { 1.0 }]
    });
    let ends = prop_oneof![
        distance().prop_map(|far| [0.0, far, 0.0]),
        (distance(), -2.0..1.0).prop_map(|(near, power)| [near, near * (1.0 + 10f64.powf(power)), 0.0]),
        (distance(), 3..12).prop_map(|(near, octaves)| [near, near * 2f64.powi(octaves), octaves.into()]),
    ];
    let any = (select(PLACES), select(&[-1.0, 1.0][..]), ends)
        .prop_map(|(place, direction, [near, far, octaves])| [0.0, near, far, octaves, place, direction]);
    prop_oneof![1 => between, 4 => any]
}

/// An integrand in t, with the steps that give the error of each of its own.
struct Case<'g> {
    integrand: Integrand<'g>,
    inputs: [f64; 6],
    noises: Facts<noise::Noise<'g>>,
    /// The least and the greatest that the logarithm of each step's size can be, with extended exponents.
    logs: Facts<[Value<'g>; 2]>,
    /// The steps before this one give the values at a point.
    of_points: usize,
    graze: Value<'g>,
}

/// A step's value at a point, and how far rounding may have moved it.
struct Sample<'g> {
    step: Value<'g>,
    value: f64,
    slack: f64,
    logs: [f64; 2],
}

impl<'g> Case<'g> {
    fn new(graph: &'g Graph, text: &str, inputs: [f64; 6], precision: Precision) -> Self {
        let problem = Problem::new(&[Formula::parse(text).unwrap()], &[], Options::default());
        let (t, place, direction) = (graph.variable(T, true), graph.setting(PLACE), graph.unit(DIRECTION));
        let (integrand, errors, steps, graze) = if precision == Precision::Double {
            let own = Rewritten::new(&problem, Anchor { place: place.into(), direction, t });
            (own.integrand, own.local.errors, own.steps_and_factors, own.local.graze)
        } else {
            let (x, parts, _) = problem.lower(graph);
            let integrand = ordinary::integrand(&problem, (x, &collect::collected(&parts)), [place, direction, t]);
            let steps = integrand.steps();
            (
                integrand,
                rounding::of_constants(&steps.iter().copied().filter(|step| !step.varies()).collect::<Vec<_>>()),
                steps,
                t.number(0.0),
            )
        };
        let noises = noise::noise(&integrand.parts, &errors, graph.constant(ROUNDING));
        let samples = extended(&steps, &errors, graph.constant(ROUNDING));
        let logs = Facts::of(&integrand.steps(), |step, _| samples[step].log_sizes());
        Self { integrand, inputs, noises, logs, of_points: graph.len(), graze }
    }

    fn input(&self, slot: usize) -> Value<'g> {
        self.integrand.t.graph.variable(slot, true)
    }

    /// Every value of the graph, once the claims are in it. `None` if the row would not be ordinary.
    fn claims(&self) -> Option<Vec<f64>> {
        let has_machine = self.integrand.t.number(ordinary::are_ordinary(&self.integrand.parts).into());
        let is_ordinary = has_machine & ordinary::has_sure_constants(&self.integrand);
        let claims = evaluate(is_ordinary.graph, &self.inputs);
        (self.integrand.precision == Precision::Double || claims[is_ordinary.id] != 0.0).then_some(claims)
    }

    /// The steps that count at a point. There are none where f64 gives no true value to go by.
    fn at(&self, t: f64) -> Vec<Sample<'g>> {
        let (f, mut inputs) = (self.integrand.parts[0], self.inputs);
        inputs[T] = t;
        let (values, mut steps) = (evaluate_some(f.graph, self.of_points, &inputs), self.integrand.steps());
        let is_saturated = |step: &Value| matches!(step.op(), Some(Op::Erf | Op::Tanh));
        if steps.iter().any(|step| is_beyond_f64(*step, &values) && (is_saturated(step) || is_used(*step, f, &values)))
        {
            return vec![];
        }
        steps.retain(|&step| step.varies() && is_used(step, f, &values));
        let noise = |step: Value| values[self.noises[step].random.id].abs() + values[self.noises[step].bias.id].abs();
        // Noise is followed to first order, which says nothing of a function whose argument is lost in it.
        let is_lost = |own: Value| own.varies() && noise(own).is_finite() && noise(own) > values[own.id].abs().max(1.0);
        // Nor does f64 know the outcome of a comparison that rounding can turn, such as `x < x + 10` far out.
        let is_turned = |step: Value| {
            let [difference, ..] = step.arguments();
            compares_with_zero(step) && noise(difference) > values[difference.id].abs()
        };
        if steps
            .iter()
            .any(|&step| is_turned(step) || step.op().and_then(record).is_some() && is_lost(step.arguments()[0]))
        {
            return vec![];
        }
        let sample = |step: Value<'g>| {
            let noise = noise(step);
            let (value, logs) = (values[step.id], self.logs[step].map(|log| values[log.id]));
            Sample { step, value, slack: 16.0 * noise + 1e-9 * value.abs(), logs }
        };
        steps.into_iter().map(sample).collect()
    }
}

impl Sample<'_> {
    /// An end that is NaN claims nothing, and neither does a sample that is.
    fn lies_in(&self, [low, high]: [f64; 2], [least_log, most_log]: [f64; 2], t: f64) -> TestCaseResult {
        let (&Self { value, slack, logs, .. }, context) = (self, || format!("{} at t = {t:e}", spelled(self.step, 5)));
        prop_assert!(
            !(value + slack < low || value - slack > high),
            "{value:e} is not in [{low:e}, {high:e}]: {}",
            context()
        );
        let margin = |log: f64| 1e-9 * (log.abs() + 1.0);
        let is_off = logs[0] - margin(logs[0]) > most_log || logs[1] + margin(logs[1]) < least_log;
        let is_noise = slack == f64::INFINITY || (value.is_normal() && value.abs() <= slack);
        prop_assert!(
            !is_off || is_noise,
            "log |{value:e}|, {:e}, is not in [{least_log:e}, {most_log:e}]: {}",
            logs[0],
            context()
        );
        Ok(())
    }
}

fn ends(case: &Case, interval: Interval, claims: &[f64]) -> [f64; 2] {
    // A number in f32 stands for any that rounds to it, since the next step's margin covers that.
    let share = if case.integrand.precision == Precision::Single { f64::from(f32::EPSILON) } else { 0.0 };
    [(interval.low, -share), (interval.high, share)]
        .map(|(end, share)| claims[end.id] * (1.0 + share * claims[end.id].signum()))
}

fn enclosures_hold(case: &Case, _: &Cell<u32>) -> TestCaseResult {
    let panel = Interval { low: case.input(NEAR), high: case.input(FAR) };
    let known = Enclosures::on(&case.integrand, panel.each(|end| case.integrand.precision.of(end))).known;
    let (Some(claims), [_, near, far, ..]) = (case.claims(), case.inputs) else { return Ok(()) };
    let least = near.max(far * 1e-9);
    for t in SHARES.iter().flat_map(|share| [near + (far - near) * share, least.powf(1.0 - share) * far.powf(*share)]) {
        for sample in case.at(t) {
            let real = known[sample.step].real;
            sample.lies_in(ends(case, real.range, &claims), ends(case, real.logs, &claims), t)?;
        }
    }
    Ok(())
}

fn envelopes_hold(case: &Case, _: &Cell<u32>) -> TestCaseResult {
    let (is_inward, start) = (case.inputs[NEAR] == 0.0, case.inputs[FAR]);
    let number = |value| case.integrand.t.number(value);
    let tails = Tails::from(&case.integrand, case.input(FAR), number(is_inward.into()), number(f64::INFINITY));
    let Some(claims) = case.claims() else { return Ok(()) };
    for ratio in [1.001f64, 1.3, 4.0, 30.0, 1e3, 1e7, 1e20] {
        let t = if is_inward { start / ratio } else { start * ratio };
        let at = |band: Band| {
            let terms = [(band.start, 1.0), (band.slope, ratio.ln()), (band.bend, ratio - 1.0 - ratio.ln())];
            [(0, -1e-12), (1, 1e-12)].map(|(end, margin)| {
                terms
                    .map(|(own, basis)| ends(case, own, &claims)[end] * basis)
                    .iter()
                    .map(|term| term + margin * term.abs())
                    .sum()
            })
        };
        for sample in case.at(t) {
            let own = tails.envelope(sample.step);
            sample.lies_in(at(own.value), at(own.log), t)?;
            sample.lies_in(ends(case, own.real.range, &claims), ends(case, own.real.logs, &claims), t)?;
        }
    }
    Ok(())
}

/// A function that is at most M on the ellipse has Chebyshev coefficients of at most 2M / ρ^k. Where they fall fast, their
/// series gives its values on the ellipse itself.
fn regions_hold(case: &Case, checked: &Cell<u32>) -> TestCaseResult {
    const POINTS: usize = 48;
    const TERMS: usize = 22;
    let (integrand, [_, near, far, octaves, ..]) = (&case.integrand, case.inputs);
    let panel = Panel { near: case.input(NEAR), far: case.input(FAR), octaves: integrand.t.number(octaves) };
    let around = panel.surroundings(integrand.precision, integrand.t.number(RHO)).1;
    let enclosures = Enclosures::on(integrand, around.panel).known;
    let known = continued(integrand, &enclosures, around);
    let maxima = Facts::of(&integrand.steps(), |step, _| {
        enclosures[step].is_smooth.select(known[step].log_maximum(around), f64::NAN)
    });
    let Some(claims) = case.claims() else { return Ok(()) };

    let angles = (0..POINTS).map(|at| PI * (at as f64 + 0.5) / POINTS as f64);
    let place = |share: f64| if octaves > 0.0 { near * (octaves * share).exp2() } else { near + (far - near) * share };
    let points: Vec<_> =
        angles.map(|angle| (angle, place(0.5 + 0.5 * angle.cos()))).map(|(angle, t)| (angle, t, case.at(t))).collect();
    for step in integrand.steps().into_iter().filter(|&step| claims[maxima[step].id].abs() < 300.0) {
        let series = |factor: fn(f64) -> f64| {
            let (mut coefficients, mut slack) = ([0.0; POINTS], 0f64);
            for (angle, t, samples) in &points {
                let sample =
                    samples.iter().find(|own| own.step == step).filter(|own| (own.value + own.slack).is_finite())?;
                (0..POINTS).for_each(|k| {
                    coefficients[k] += sample.value * factor(*t) * (k as f64 * angle).cos() * 2.0 / POINTS as f64
                });
                slack = slack.max((sample.slack - 0.9999e-9 * sample.value.abs()) * factor(*t));
            }
            coefficients[0] *= 0.5;
            Some((coefficients, slack))
        };
        let Some(((weighted, slack), (plain, noise))) =
            series(if octaves > 0.0 { |t| t } else { |_| 1.0 }).zip(series(|_| 1.0))
        else {
            continue;
        };
        let maximum = claims[maxima[step].id].exp();
        for (k, coefficient) in (0..).zip(weighted) {
            let allowed = 2.01 * maximum * (RHO.powi(-k) + RHO.powi(k - 2 * POINTS as i32)) + 2.0 * slack;
            prop_assert!(
                coefficient.abs() <= allowed,
                "term {k} is {coefficient:e}, with M = {maximum:e}: {}",
                spelled(step, 5)
            );
        }
        if plain[TERMS - 4..].iter().any(|coefficient| coefficient.abs() > noise) {
            continue;
        }
        checked.set(checked.get() + 1);
        let (region, slack) = (known[step].region, noise * RHO.powi(TERMS as i32));
        for angle in (0..=8).map(|at| PI * f64::from(at) / 8.0) {
            let (mut real, mut imaginary) = (0.0, 0.0);
            for (k, coefficient) in (0..).zip(&plain[..TERMS]) {
                real += coefficient * 0.5 * (RHO.powi(k) + RHO.powi(-k)) * (f64::from(k) * angle).cos();
                imaginary += coefficient * 0.5 * (RHO.powi(k) - RHO.powi(-k)) * (f64::from(k) * angle).sin();
            }
            let (size, claim) = (real.hypot(imaginary), |value: Value| claims[value.id]);
            let is_outside = |value: f64, [low, high]: [f64; 2]| value + slack < low || value - slack > high;
            let faults = [
                is_outside(real, ends(case, region.real, &claims)),
                imaginary.abs() - slack > claim(region.lift),
                is_outside(size, ends(case, region.modulus, &claims)),
                is_outside(size, ends(case, region.logs, &claims).map(f64::exp)),
                imaginary.abs().atan2(real * claim(region.sign)) - 4.0 * slack / size > claim(region.angle),
            ];
            prop_assert!(
                faults == [false; 5],
                "{real:e} + {imaginary:e}i has the faults {faults:?}: {}",
                spelled(step, 5)
            );
        }
    }
    Ok(())
}

/// The integrand in t must be the formula in x, wherever that is itself accurate.
fn rewriting_holds(text: &str, case: &Case) -> TestCaseResult {
    let (formula, [_, near, far, _, place, direction]) = (Formula::parse(text).unwrap(), case.inputs);
    let (mut probe, graze) =
        (Probe::new(&formula, &[Argument::Variable]), evaluate(case.graze.graph, &case.inputs)[case.graze.id]);
    for t in SHARES.map(|share| near + (far - near) * share) {
        let x = place + direction * t;
        let Some(Sample { value, slack, .. }) = case.at(t).pop() else { continue };
        let (plain, scatter) = (probe.at(x)[0], probe.scatter(x, 4.0 * f64::EPSILON)[0]);
        let is_accurate = x.abs() < 1e9
            && scatter <= 1e-3 * plain.abs()
            && !probe.leaves_f64(x)
            && t > 1e-9 * place.abs() + 1e9 * graze;
        prop_assert!(
            !((plain - value).abs() > 64.0 * scatter + 4.0 * slack && is_accurate),
            "f({x:e}) is {plain:e}, not {value:e}"
        );
    }
    Ok(())
}

fn all_hold(text: &str, inputs: [f64; 6], checked: &Cell<u32>) -> TestCaseResult {
    for precision in [Precision::Single, Precision::Double] {
        for check in [enclosures_hold, envelopes_hold, regions_hold] {
            check(&Case::new(&Graph::default(), text, inputs, precision), checked)?;
        }
        rewriting_holds(text, &Case::new(&Graph::default(), text, inputs, precision))?;
    }
    Ok(())
}

/// Whether f64 leaves the test no true value to go by: at a form such as 0/0, where even an exponent overflows, or
/// where a function has rounded to its limit.
fn is_beyond_f64(step: Value, values: &[f64]) -> bool {
    let [a, b, _] = step.arguments().map(|argument| values[argument.id]);
    let makes_nan = values[step.id].is_nan() && !a.is_nan() && !b.is_nan();
    match step.op() {
        Some(Op::Divide) => makes_nan || (b == 0.0 && !may_underflow(step.arguments()[1])),
        Some(Op::Exp | Op::Erfc) => a.abs() > 1e14 && step.arguments()[0].op() != Some(Op::Where),
        Some(Op::Power) => a == f64::NEG_INFINITY,
        Some(Op::GammaP | Op::GammaQ) => b == 0.0,
        Some(Op::Erf | Op::Tanh) => values[step.id].abs() == 1.0 && a.is_finite(),
        Some(op) => makes_nan && (matches!(op, Op::Add | Op::Multiply) || is_wave(op) || op == Op::Fmod),
        None => false,
    }
}

/// The size of the largest finite value that goes into the step.
fn largest(step: Value, values: &[f64]) -> f64 {
    below(&[step], Value::varies)
        .iter()
        .map(|own| values[own.id].abs())
        .filter(|size| size.is_finite())
        .fold(0.0, f64::max)
}

/// Whether the step counts toward `f` at a point with these `values`, and is not in a branch that is passed over.
fn is_used(step: Value, f: Value, values: &[f64]) -> bool {
    let (mut pending, mut seen) = (vec![f], foldhash::HashSet::default());
    while let Some(own) = pending.pop() {
        let [a, b, c] = own.arguments();
        match own.op().filter(|_| own.varies() && seen.insert(own.id)) {
            _ if own == step => return true,
            Some(Op::Where) => pending.extend([a, if values[a.id] != 0.0 { b } else { c }]),
            Some(Op::Either) => pending.push(if values[a.id] != 0.0 { b } else { c }),
            Some(_) => pending.extend([a, b, c]),
            None => {}
        }
    }
    false
}

/// Checks the derivative of every step against differences, where two step lengths agree on one.
fn slopes_hold(text: &str, point: f64) -> TestCaseResult {
    let graph = &Graph::default();
    let parts = lower::lower(graph, &Formula::parse(text).unwrap(), |_| graph.variable(0, false));
    let (steps, slopes) = (below(&parts, Value::varies), slopes(&parts));
    let h = 1e-5 * point.abs();
    let [here, before, after, far_before, far_after] =
        [0.0, -h, h, -2.0 * h, 2.0 * h].map(|shift| evaluate(graph, &[point + shift]));
    let is_jump = |step: &&Value| step.op().is_some_and(is_step_function);
    let moves = |step: Value, least: f64| (far_before[step.id] - far_after[step.id]).abs() > least;
    let cancels =
        |step: &Value| step.op() == Some(Op::Add) && here[step.id].abs() < 1e-6 * here[step.arguments()[0].id].abs();
    let is_aliased = |step: &Value| step.op().is_some_and(is_wave) && moves(step.arguments()[0], 0.01);
    if steps.iter().filter(is_jump).any(|&jump| moves(jump, 0.0))
        || steps.iter().any(is_aliased)
        || steps.iter().any(cancels)
        || steps.iter().any(|step| here[step.id] != 0.0 && here[step.id].abs() < 1e-100)
    {
        return Ok(());
    }
    for step in steps {
        let largest = largest(step, &here);
        let (id, slope) = (step.id, here[slopes[step].id]);
        let differences =
            [(after[id] - here[id]) / h, (here[id] - before[id]) / h, (far_after[id] - far_before[id]) / (4.0 * h)];
        let is_sure = slope.is_finite()
            && differences.iter().all(|own| (own - differences[2]).abs() < 1e-3 * own.abs())
            && (differences[2] * h).abs() > 1e-11 * largest;
        let is_off = (slope - differences[2]).abs() > 2e-3 * differences[2].abs();
        prop_assert!(
            !(is_sure && is_off && (1e-100..1e100).contains(&here[id].abs())),
            "{slope:e} is not {differences:?}: {}",
            spelled(step, 5)
        );
    }
    Ok(())
}

fn one_function(spelling: &'static str) -> impl Strategy<Value = String> {
    prop::collection::vec(leaf(), 3).prop_map(move |arguments| filled(spelling, &arguments))
}

fn operations(text: &str) -> Vec<Op> {
    let terms = Formula::parse(text).unwrap().terms;
    terms.iter().filter_map(|term| if let Term::Apply(op, _) = term { Some(*op) } else { None }).collect()
}

#[test]
fn no_function_is_left_out() {
    let tried: Vec<_> = FUNCTIONS.iter().flat_map(|spelling| operations(&spelling.replace('@', "x"))).collect();
    for (name, arity) in composite::functions().filter(|own| !composite::OF_TABLES.contains(own)) {
        let first = if name.starts_with("eval_") { "2" } else { "x" };
        for op in operations(&format!("{name}({first}{})", ",x".repeat(arity - 1))) {
            assert!(tried.contains(&op) || op.cost() < Op::Sqrt.cost(), "{op:?} in {name}");
        }
    }
}

#[test]
fn the_bounds_of_every_function_hold() {
    for spelling in FUNCTIONS {
        let checked = Cell::new(0);
        for_all(40, (one_function(spelling), panel()), |(text, inputs)| all_hold(&text, inputs, &checked));
        assert!(checked.get() > 0, "no region of {spelling} was checked");
    }
}

#[test]
fn the_bounds_hold_where_an_argument_leaves_f64() {
    for (spelling, argument) in FUNCTIONS
        .iter()
        .flat_map(|own| ["exp(x)", "exp(-x)", "i0(x)", "where(x<0,x,-inf)"].map(|argument| (own, argument)))
    {
        let text = format!("1/exp(x)+log(abs({}))+x", spelling.replace('@', argument));
        all_hold(&text, [0.0, 700.0, 760.0, 0.0, 0.0, 1.0], &Cell::new(0))
            .unwrap_or_else(|fault| panic!("{text}: {fault}"));
    }
}

#[test]
fn the_bounds_hold_where_they_once_failed() {
    for (text, inputs) in [
        ("atan(1/floor(x))", [0.0, 0.0, 0.75, 0.0, 0.5, -1.0]),
        ("atan(1/-floor(x))", [0.0, 0.0, 0.75, 0.0, 0.5, -1.0]),
        ("atan(floor(x)**-1001)", [0.0, 0.0, 0.75, 0.0, 0.5, -1.0]),
        ("kve(3.3, j0(x + 1))", [0.0, 0.0, 0.099, 0.0, 0.3, 1.0]),
        ("x + expit(where(min(x, x) < x - (x - 2), x, x + 1000))", [0.0, 1e-23, 2e-23, 0.0, 2.0, -1.0]),
    ] {
        all_hold(text, inputs, &Cell::new(0)).unwrap_or_else(|fault| panic!("{text}: {fault}"));
    }
}

#[test]
fn the_bounds_of_a_quadratic_hold_near_its_zeros() {
    const QUADRATICS: &[&str] =
        &["((x-C)**2+W*W)", "(-3*(2*C-2*x)**2-12*W*W)", "(x*x-2*C*x+(C*C+W*W))", "(x*(2*C-x)-C*C+W*W)"];
    const USES: &[&str] = &["1/@", "sqrt(@*@)", "log(abs(@))", "abs(@)**-1.5", "x/sqrt(@)", "1/(@*@)"];
    let checked = Cell::new(0);
    // The ellipse spans -0.125 to 1.125 of the panel, and is 0.375 of it high.
    let zero = (-0.5..1.5, prop_oneof![0.3..0.5f64, 0.001..1.0f64]);
    let cases = (select(USES), select(QUADRATICS), zero, 0.0..3.0, 0.01..4.0);
    for_all(400, cases, |(outer, quadratic, (share, height), near, width): (_, _, _, f64, f64)| {
        let [centre, height] = [near + width * share, width * height].map(|own: f64| format!("({own})"));
        let text = outer.replace('@', &quadratic.replace('C', &centre).replace('W', &height));
        all_hold(&text, [0.0, near, near + width, 0.0, 0.0, 1.0], &checked)
    });
    assert!(checked.get() > 1000);
}

#[test]
fn the_bounds_of_random_formulas_hold() {
    for_all(1000, (formula(4), panel()), |(text, inputs)| all_hold(&text, inputs, &Cell::new(0)));
}

#[test]
fn derivatives_hold() {
    for spelling in FUNCTIONS {
        for_all(60, (one_function(spelling), -4.0..4.0), |(text, point)| slopes_hold(&text, point));
    }
    for_all(2000, (formula(4), -4.0..4.0), |(text, point)| slopes_hold(&text, point));
}
