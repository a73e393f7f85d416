//! The discs of nested complex steps must hold the formula's own values.

use super::{formulas::complex_formula, *};

/// The formula's value at a distance t, and how far rounding may have moved it.
fn sample(probe: &mut Probe, [.., place, direction]: [f64; 6], t: f64) -> [f64; 2] {
    let x = place + direction * t;
    let (value, scatter) = (probe.at(x)[0], probe.scatter(x, 4.0 * f64::EPSILON)[0]);
    [value, if probe.leaves_f64(x) { f64::NAN } else { 64.0 * scatter + 1e-9 * value.abs() }]
}

fn discs_hold(text: &str, inputs @ [_, near, far, octaves, ..]: [f64; 6], checked: &[Cell<u32>; 3]) -> TestCaseResult {
    const POINTS: usize = 48;
    let (graph, formula) = (&Graph::default(), Formula::parse(text).unwrap());
    let case @ Case { integrand, .. } = &Case::new(graph, text, inputs, Precision::Single);
    let (f, number) = (integrand.parts[0], |value| graph.constant(value));
    let panel = Panel { near: case.input(NEAR), far: case.input(FAR), octaves: number(octaves) };
    let around = panel.surroundings(Precision::Single, number(RHO)).1;
    let enclosures = Enclosures::on(integrand, around.panel).known;
    let maximum = continued(integrand, &enclosures, around)[f].log_maximum(around);
    let maximum = enclosures[f].is_smooth.select(maximum, f64::NAN);
    let tail = Tails::from(integrand, case.input(FAR), number((near == 0.0).into()), number(f64::INFINITY)).envelope(f);
    let Some(claims) = case.claims().filter(|_| f.op() == Some(Op::Part)) else { return Ok(()) };
    let count = |kind: usize, claim: Value| checked[kind].update(|own| own + u32::from(claims[claim.id].is_finite()));
    [enclosures[f].real.logs.high, maximum, tail.log.start.high]
        .into_iter()
        .enumerate()
        .for_each(|own| count(own.0, own.1));

    let mut probe = Probe::new(&formula, &[Argument::Variable]);
    let mut holds = |t: f64, range: Interval, [least_log, most_log]: [f64; 2]| {
        let ([value, slack], [low, high]) = (sample(&mut probe, inputs, t), ends(case, range, &claims));
        let is_off = value + slack < low || value - slack > high;
        let is_wrong_size = value.abs() + slack < least_log.exp() || value.abs() - slack > most_log.exp();
        prop_assert!(
            !(is_off || is_wrong_size),
            "{value:e} at t = {t:e}: [{low:e}, {high:e}], logs [{least_log}, {most_log}]"
        );
        Ok(())
    };
    for share in SHARES {
        holds(near + (far - near) * share, enclosures[f].real.range, ends(case, enclosures[f].real.logs, &claims))?;
    }
    let [start, slope] = [tail.log.start, tail.log.slope].map(|own| ends(case, own, &claims));
    for ratio in [1.001f64, 1.3, 4.0, 30.0, 1e3, 1e7] {
        let t = if near == 0.0 { far / ratio } else { far * ratio };
        holds(t, tail.real.range, [0, 1].map(|end| start[end] + slope[end] * ratio.ln()))?;
    }

    let (mut coefficients, mut slack) = ([0.0; POINTS], 0.0);
    for angle in (0..POINTS).map(|at| PI * (at as f64 + 0.5) / POINTS as f64) {
        let share = 0.5 + 0.5 * angle.cos();
        let t = if octaves > 0.0 { near * (octaves * share).exp2() } else { near + (far - near) * share };
        let [value, noise] = sample(&mut probe, inputs, t).map(|own| own * if octaves > 0.0 { t } else { 1.0 });
        (0..POINTS).for_each(|k| coefficients[k] += value * (k as f64 * angle).cos() * 2.0 / POINTS as f64);
        slack += noise * 2.0 / POINTS as f64;
    }
    for (k, coefficient) in (0..).zip(coefficients) {
        let allowed = 2.01 * claims[maximum.id].exp() * (RHO.powi(-k) + RHO.powi(k - 2 * POINTS as i32)) + slack;
        let is_above = coefficient.abs() > allowed;
        prop_assert!(!is_above, "term {k} is {coefficient:e}, above {allowed:e}");
    }
    Ok(())
}

#[test]
fn the_bounds_of_complex_formulas_hold() {
    let checked = Default::default();
    for_all(1500, (complex_formula(), panel()), |(text, inputs)| discs_hold(&text, inputs, &checked));
    assert!(checked.iter().all(|count| count.get() > 50), "only {checked:?} bounds were finite");
}
