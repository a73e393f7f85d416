//! Each claim of the analysis about a panel must hold at the points of that panel.

#[path = "../../../tests/suite/formulas.rs"]
mod formulas;

use formulas::{FUNCTIONS, PLACES, filled, for_all, formula, leaf};
use proptest::{prelude::*, sample::select, test_runner::TestCaseResult};

use super::{
    exact::Exact,
    graph::{Step, below, is_step_function},
    interval::Range,
    slope::{ROUNDING, slopes},
    *,
};
use crate::formula::{Argument, Probe, composite};

/// Shares of a panel, in t and in log t.
const SHARES: [f64; 7] = [0.0013, 0.07, 0.27, 0.493, 0.71, 0.93, 0.9987];
/// Farther out, nested powers of x overflow inside functions, and most such ranges are only rounded to nearest.
const NESTED_REACH: f64 = 1e30;
/// The slot that stands for x.
const X: usize = slot::PARAMETERS;

/// The value of every step of `graph`, given its `inputs`.
fn evaluate(graph: &Graph, inputs: &[f64]) -> Vec<f64> {
    let mut values: Vec<f64> = Vec::with_capacity(graph.len());
    for id in 0..graph.len() {
        values.push(match (Value { graph, id }).step() {
            Step::Constant(bits) => f64::from_bits(bits),
            Step::Input(slot) => inputs[slot],
            Step::Apply(op, ids) => op.apply(ids.map(|id| values[id])),
        });
    }
    values
}

fn spelled(value: Value, depth: usize) -> String {
    match value.step() {
        _ if let Some(number) = value.known() => format!("{number:e}"),
        Step::Apply(op, _) if depth > 0 && value.varies() => {
            let arguments: Vec<_> =
                value.arguments()[..op.arity()].iter().map(|&own| spelled(own, depth - 1)).collect();
            format!("{}({})", op.name(), arguments.join(", "))
        }
        Step::Input(slot::NEAR) => "t".into(),
        _ => if value.varies() { "..." } else { "c" }.into(),
    }
}

/// An anchor, a direction and the distances of a panel's ends. These often lie on breakpoints, or at infinity.
fn panel() -> impl Strategy<Value = [f64; 4]> {
    let distance = || prop_oneof![4 => (-3.0..3.0).prop_map(|power| 10f64.powf(power)), 1 => (-250.0..250.0).prop_map(|power| 10f64.powf(power))];
    let between = (select(PLACES), select(PLACES))
        .prop_map(|(a, b)| [a, if b < a { -1.0 } else { 1.0 }, 0.0, if a == b { 1.0 } else { (b - a).abs() }]);
    let ends = prop_oneof![
        distance().prop_map(|far| (0.0, far)),
        (distance(), -2.0..2.0).prop_map(|(near, power)| (near, near * (1.0 + 10f64.powf(power)))),
        distance().prop_map(|near| (near, 2f64.powi(HORIZON_OCTAVES))),
    ];
    let any = (select(PLACES), select(&[-1.0, 1.0][..]), ends)
        .prop_map(|(place, direction, (near, far))| [place, direction, near, far]);
    prop_oneof![1 => between, 2 => any]
}

/// Checks the range and the size of every step, and that the integrand in t is the formula in x, up to a `reach` in t.
fn holds_on_panel(text: &str, [place, direction, near, far]: [f64; 4], reach: f64) -> TestCaseResult {
    let (graph, formula) = (&Graph::default(), Formula::parse(text).unwrap());
    let x = graph.variable(X, false);
    let parts = lower::lower(graph, &formula, |_| x);
    let written = graph.len();
    let (exact, steps) = (exact_values(&parts), below(&parts, |_| true));
    let features = Features::of(&steps, &polynomials_in_x(&steps, &exact));
    let [t, end] = [slot::NEAR, slot::FAR].map(|slot| graph.variable(slot, true));
    let anchor = Anchor { place: Exact::from(graph.setting(slot::PLACE)), direction: graph.unit(slot::DIRECTION), t };
    let local = Local::of((&steps, &parts), &exact, &features, x, anchor);
    let (f, panel) = (local.parts[parts[0]].value, Range { low: t, high: end });
    let (steps, with_factors) = (below(&[f], Value::varies), below(&[f], |step| step.varies() || step.id < written));
    let ranges = range::ranges(&steps, panel);
    let shapes = shape::shapes(&steps, &ranges, panel);
    let seen = questions::seen(panel);
    let sizes = size::sizes(&with_factors, (&ranges, &shapes), seen, graph.constant(1.0));
    let noises = noise::noise(&[f], &local.errors, graph.constant(ROUNDING));
    let samples = unbounded::unbounded(&with_factors, &local.errors, graph.constant(ROUNDING));
    let logs = Table::of(&steps, |step, _| samples[step].log_sizes());

    let at = |t: f64| {
        let mut inputs = [0.0; X + 1];
        (inputs[slot::NEAR], inputs[slot::FAR], inputs[slot::PLACE], inputs[slot::DIRECTION]) =
            (t, far, place, direction);
        evaluate(graph, &inputs)
    };
    let (claims, at_far) = (at(near), at(far));
    let least = claims[seen.low.id];
    let points =
        SHARES.iter().flat_map(|share| [near + (far - near) * share, least.powf(1.0 - share) * far.powf(*share)]);
    for point in points.filter(|&point| least < point && point < far.min(reach)) {
        let values = at(point);
        let share = (point.ln() - least.ln()) / (far.ln() - least.ln());
        if steps.iter().any(|&step| {
            is_beyond_f64(step, &values) && (matches!(step.op(), Some(Op::Erf | Op::Tanh)) || is_used(step, f, &values))
        }) {
            continue;
        }
        let noise =
            |step: Value, values: &[f64]| values[noises[step].random.id].abs() + values[noises[step].bias.id].abs();
        for step in
            below(&[f], |step| step.varies()).into_iter().filter(|&step| step.varies() && is_used(step, f, &values))
        {
            let (value, context) = (values[step.id], || format!("{} at t = {point:e}", spelled(step, 5)));
            // Rounding moves the bounds as it moves the values at the ends.
            let at_ends = [&claims, &at_far].map(|end| noise(step, end)).into_iter().filter(|noise| noise.is_finite());
            let slack = 16.0 * (noise(step, &values) + at_ends.sum::<f64>()) + 1e-9 * value.abs();
            // A range that spans two spellings comes from the one for long distances, which rounds more.
            let spans_two = |own: &Value| {
                own.op() == Some(Op::Either)
                    && values[own.arguments()[0].id] != claims[ranges[own.arguments()[0]].low.id]
            };
            let is_respelled = below(&[step], Value::varies).iter().filter(|own| own.varies()).any(spans_two);
            let slack =
                slack + if is_respelled { 1e-2 * value.abs() + 1e-12 * largest(step, &values).max(1.0) } else { 0.0 };
            let Range { low, high } = ranges[step];
            let (low, high) = (claims[low.id], claims[high.id]);
            // Noise is followed to first order, which says nothing of a logarithm or a quotient once no digit is left.
            let is_lost = slack > value.abs() && (low == f64::INFINITY || high == f64::NEG_INFINITY);
            let is_outside = (value + slack < low || value - slack > high) && !is_lost;
            prop_assert!(!is_outside, "{value:e} is not in [{low:e}, {high:e}]: {}", context());

            let [least_log, most_log] = logs[step].map(|log| values[log.id]);
            let on_line = |line: [Value; 2]| claims[line[0].id] * (1.0 - share) + claims[line[1].id] * share;
            let (above, below) = (on_line(sizes[step].above), on_line(sizes[step].below));
            let margin = |log: f64| 0.01 + 1e-6 * log.abs();
            let has_lost_jump = graph::below(&[step], Value::varies)
                .iter()
                .any(|&own| own.varies() && own.op().is_some_and(is_step_function) && noise(own, &values) != 0.0);
            let is_noise = has_lost_jump || (value.is_normal() && value.abs() <= slack);
            let is_off = least_log - margin(least_log) > above || most_log + margin(most_log) < below;
            prop_assert!(
                !is_off || is_noise,
                "log |{value:e}|, {least_log:e}, is not in [{below:e}, {above:e}]: {}",
                context()
            );
        }
        let mut probe = Probe::new(&formula, &[Argument::Variable]);
        let x = place + direction * point;
        let (plain, value) = (probe.at(x)[0], values[f.id]);
        let scatter = probe.scatter(x, 4.0 * f64::EPSILON)[0];
        let slack = 64.0 * (scatter + noise(f, &values)) + 1e-9 * plain.abs();
        // The formula as written is wrong where its steps overflow or underflow, or where x has lost t.
        let is_ordinary = x.abs() < 1e9
            && scatter <= 1e-3 * plain.abs()
            && !probe.leaves_f64(x)
            && point > 1e-9 * place.abs() + 1e9 * values[local.graze.id];
        prop_assert!(!((plain - value).abs() > slack && is_ordinary), "f({x:e}) is {plain:e}, not {value:e}");
    }
    Ok(())
}

/// Whether f64 leaves the test no true value to go by: at a form such as 0/0, where even an exponent overflows, or
/// where a function has rounded to its limit.
fn is_beyond_f64(step: Value, values: &[f64]) -> bool {
    let [a, b, _] = step.arguments().map(|argument| values[argument.id]);
    let makes_nan = values[step.id].is_nan() && !a.is_nan() && !b.is_nan();
    match step.op() {
        Some(Op::Divide) => makes_nan || (b == 0.0 && !graph::may_underflow(step.arguments()[1])),
        Some(Op::Exp | Op::Erfc) => a.abs() > 1e14 && step.arguments()[0].op() != Some(Op::Where),
        Some(Op::Power) => a == f64::NEG_INFINITY,
        Some(Op::GammaP | Op::GammaQ) => b == 0.0,
        Some(Op::Erf | Op::Tanh) => values[step.id].abs() == 1.0 && a.is_finite(),
        Some(op) => makes_nan && (matches!(op, Op::Add | Op::Multiply) || features::is_wave(op) || op == Op::Fmod),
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
    let is_aliased = |step: &Value| step.op().is_some_and(features::is_wave) && moves(step.arguments()[0], 0.01);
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

#[test]
fn no_function_is_left_out() {
    let of_complex_values = composite::PARTS.map(|entry| entry.0);
    for name in composite::names().filter(|name| !of_complex_values.contains(name) && *name != composite::INTERP) {
        assert!(FUNCTIONS.iter().any(|spelling| spelling.starts_with(&format!("{name}("))), "{name}");
    }
}

#[test]
fn the_bounds_of_every_function_hold() {
    for spelling in FUNCTIONS {
        for_all(60, (one_function(spelling), panel()), |(text, panel)| holds_on_panel(&text, panel, f64::INFINITY));
    }
}

#[test]
fn the_bounds_of_random_formulas_hold() {
    for_all(2000, (formula(4), panel()), |(text, panel)| holds_on_panel(&text, panel, NESTED_REACH));
}

#[test]
fn derivatives_hold() {
    for spelling in FUNCTIONS {
        for_all(60, (one_function(spelling), -4.0..4.0), |(text, point)| slopes_hold(&text, point));
    }
    for_all(2000, (formula(4), -4.0..4.0), |(text, point)| slopes_hold(&text, point));
}
