//! The machine that finds where a wave is *quiet*: where A cos φ + B sin φ cancels itself, and need not be sampled.
//!
//! Let A, B and φ be analytic above a stretch, with |Re φ'| ≥ κ there. Moving the path up by y shrinks the wave by
//! e^(-κy), so only the ends of the stretch count. At each end, a *window* of length ℓ = 4D/κ fades the wave out as
//! erfc does. What the windows leave is then at most M ℓ e^-D / D, where M bounds the amplitudes and D is the *depth*.
//!
//! The problem's outputs are A and B of each part, then φ, then a guard that is finite only where they hold. Its variable is
//! not negative, and its last parameter is the depth. A row gives its first quiet stretch.

use std::f64::consts::LN_2;

use super::{
    Method, Problem,
    continuation::continued,
    derivative::slopes,
    enclosure::Enclosures,
    integrand::Integrand,
    panel::Surroundings,
    precision::Precision,
    tail::Tails,
    totals::{PROVED, code},
};
use crate::{
    math::adaptive::{Integral, Status},
    symbolic::{
        Graph, Interval, Region, Select, Value,
        machine::{Builder, DONE, Label, State, Variable},
        substitute,
    },
};

/// What a probe is for: the first window, the stretch between, the last window, or the point where a tail takes over.
const OPENING: f64 = 0.0;
const MIDDLE: f64 = 1.0;
const CLOSING: f64 = 2.0;
const LAST_POINT: f64 = 3.0;

/// An infinite range is probed up to here.
const FARTHEST: f64 = 1e280;
/// A wide probe is a sector of this angle, which reaches past its panel by 1 / cos of that.
const ANGLE: f64 = 0.25;
const OVERHANG: f64 = 1.033;
/// A frequency that changes may fall by this factor over a probe, or rise by the next over a window.
const MOST_FALL: f64 = 1.25;
const MOST_RISE: f64 = 3.0;
/// Round a window, an amplitude may be e to this power times what it has been seen to be. The longer a window is
/// looked for, the more is allowed, since the bounds may be loose everywhere.
const SLACK: f64 = 3.0;
const MOST_SLACK: f64 = 12.0;
/// The width of a probe is a quarter of a window times 2 to its level.
const FIRST_LEVEL: f64 = 12.0;
const MOST_LEVEL: f64 = 1000.0;
/// A shorter stretch, in windows, would spare nothing.
const SHORTEST: f64 = 2.5;
/// A step is lost below this share of its place. A chirp from 0 starts with the next.
const LEAST_SHARE: f64 = 1e-13;
const LEAST_STEP: f64 = 1e-30;
/// An amplitude falls to 0 if it does so as a power this high.
const LEAST_DECAY: f64 = 1e-9;
/// The mean of a wave's absolute value is taken to be this share of its amplitude at the lower end of a probe.
const MASS_SHARE: f64 = 0.15;
const PROBE_WORK: f64 = 4.0;
const MOST_WORK: f64 = 20_000.0;

/// A row's results.
#[derive(Clone, Copy)]
pub struct Stretch<'a>(pub &'a [Integral]);

impl Stretch<'_> {
    pub fn exists(self) -> bool {
        self.0[0].status() == Status::Ok
    }

    /// Its start and its end, each with the length of its window.
    pub fn ends(self) -> [(f64, f64); 2] {
        [0, 1].map(|end| (self.0[end].value, self.0[end].error))
    }

    /// The error of leaving a part out. The value is the size of what a window holds.
    pub fn part(self, part: usize) -> Integral {
        self.0[2 + 2 * part]
    }

    /// A low estimate of the integral of the part's absolute value.
    pub fn mass(self, part: usize) -> f64 {
        self.0[3 + 2 * part].value
    }
}

/// Sizes are those of an amplitude over the frequency.
struct Part<'g> {
    amplitudes: [Value<'g>; 2],
    /// The logarithm of the largest size so far.
    seen: Variable,
    /// The logarithm of the amplitude where the last probe ended.
    last: Variable,
    mass: Variable,
    size: Variable,
    error: Variable,
    word: Variable,
}

struct Search<'g> {
    integrand: Integrand<'g>,
    parts: Vec<Part<'g>>,
    /// φ, φ' and φ''.
    phase: [Value<'g>; 3],
    depth: Value<'g>,
    upper: Value<'g>,
    mode: Variable,
    t: Variable,
    level: Variable,
    /// By how much the level grows next, and the phase that has been passed over in looking for a window.
    growth: Variable,
    passed: Variable,
    /// How far the stretch was borne out.
    reached: Variable,
    start: [Variable; 2],
    last_window: Variable,
    found: Variable,
    work: Variable,
    probe: Label,
    tail: Label,
}

/// What a region above a panel shows.
struct Probed<'g> {
    is_analytic: Value<'g>,
    /// Logarithms: of κ, of the greatest |φ'|, and for each part of M, and of the amplitude and the size at one point.
    least_rate: Value<'g>,
    most_rate: Value<'g>,
    parts: Vec<[Value<'g>; 3]>,
    /// The rise of Im φ up to the top of the region.
    rise: Value<'g>,
}

pub fn build(problem: &Problem) -> Method {
    let graph = &Graph::default();
    let mut builder = Builder::new(graph, problem.parameters.len());
    let (x, outputs, limits) = problem.lower(graph);
    let t = graph.variable(usize::MAX - 1, true);
    let in_t = substitute(&outputs, x, t);
    let outputs: Vec<_> = outputs.iter().map(|&output| in_t[output]).collect();
    let [amplitudes @ .., phase, guard] = &outputs[..] else { unreachable!("a wave has a phase and a guard") };
    let slope = slopes(&[*phase])[*phase];
    let [start, probe, tail] = [(); 3].map(|()| builder.label());
    let part =
        |&amplitudes: &[Value; 2]| (amplitudes.map(|own| own.id), [(); 5].map(|()| builder.double()), builder.single());
    let parts: Vec<_> = amplitudes.as_chunks().0.iter().map(part).collect();
    let [mode, found] = [(); 2].map(|()| builder.single());
    let [position, passed, reached, from, first_window, last_window, work] = [(); 7].map(|()| builder.size());
    let search = Search {
        integrand: Integrand::new([amplitudes, &[*phase, slope, *guard]].concat(), t, Precision::Double),
        parts: (parts.into_iter())
            .map(|(ids, [seen, last, mass, size, error], word)| Part {
                amplitudes: ids.map(|id| Value { graph, id }),
                seen,
                last,
                mass,
                size,
                error,
                word,
            })
            .collect(),
        phase: [*phase, slope, slopes(&[slope])[slope]],
        depth: problem.inputs(graph).last().expect("the depth is a parameter"),
        upper: limits[1],
        level: builder.double(),
        growth: builder.double(),
        t: position,
        start: [from, first_window],
        mode,
        passed,
        reached,
        last_window,
        found,
        work,
        probe,
        tail,
    };
    builder.block(start, |s| search.start(s, limits[0]));
    builder.block(probe, |s| search.probe(s));
    builder.block(tail, |s| search.tail(s));
    let ends = [[from, first_window, found], [position, last_window, found]];
    let results = ends
        .into_iter()
        .chain(search.parts.iter().flat_map(|part| [part.size, part.mass].map(|own| [own, part.error, part.word])))
        .collect();
    Method { results, work, observed: None, machine: builder.finish(problem.parameters.len(), None) }
}

impl<'g> Search<'g> {
    fn start(&self, s: &mut State<'g>, lower: Value<'g>) {
        s.set(self.t, lower);
        s.set(self.mode, OPENING);
        s.set(self.found, code(Status::Unconverged));
        s.clear(&[self.passed, self.work]);
        self.parts.iter().for_each(|part| s.set(part.seen, f64::NEG_INFINITY));
        s.go(self.probe);
    }

    fn at(&self, step: Value<'g>, t: Value<'g>) -> Value<'g> {
        substitute(&[step], self.integrand.t, t)[step]
    }

    /// A chirp's phase may overflow before t does.
    fn is_farthest(&self, t: Value<'g>) -> Value<'g> {
        t.max(self.at(self.phase[0], t).abs()).ge(FARTHEST)
    }

    fn margin(&self) -> f64 {
        if self.phase[1].varies() { MOST_FALL } else { 1.0 + LEAST_SHARE }
    }

    /// A window takes a `height`. Any other probe rises as far as it must.
    fn look(&self, panel: Interval<'g>, is_sector: Value<'g>, height: Value<'g>, lookout: Value<'g>) -> Probed<'g> {
        let ([phase, slope, _], enclosures) = (self.phase, Enclosures::on(&self.integrand, panel).known);
        let rate = enclosures[slope].real.range.abs().low;
        let needed = (self.depth * 2.0 + (panel.width().log() + rate.log()).greatest(0.0)) * self.margin() / rate;
        let height = height.gt(0.0).select(height, needed);
        let moduli = Interval { high: panel.high * OVERHANG, ..panel };
        let sector = Region::sector(moduli, moduli.log(), height.number(ANGLE), height.number(1.0));
        let t = Region::select(is_sector, sector, Region::rectangle(panel, height));
        let around = Surroundings { t, panel, is_log: is_sector, stretch: is_sector.number(f64::INFINITY) };
        let known = continued(&self.integrand, &enclosures, around);
        let maximum = |step: Value<'g>| known[step].log_maximum(Surroundings { is_log: step.number(0.0), ..around });
        let (&guard, steps) = self.integrand.parts.split_last().expect("the guard comes last");
        let is_analytic = |&step: &Value<'g>| {
            !enclosures[step].may_be_nan & enclosures[step].is_smooth & maximum(step).lt(f64::INFINITY)
        };
        let is_guarded = !enclosures[guard].may_be_nan & enclosures[guard].real.logs.high.lt(f64::INFINITY);

        let rates = known[slope].region;
        let by_angle = rates.logs.low + (rates.angle + is_sector * ANGLE).cos_below().max(0.0).log();
        let least_rate = is_sector.select(by_angle, by_angle.greatest(rates.real.abs().low.log()));
        let at_lookout = Enclosures::at(&self.integrand, lookout);
        let of_part = |part: &Part<'g>| {
            let [most, point] = [&maximum as &dyn Fn(Value<'g>) -> Value<'g>, &|step| at_lookout[step].real.logs.low]
                .map(|measure| measure(part.amplitudes[0]).max(measure(part.amplitudes[1])));
            [most + 0.5 * LN_2, point, point - at_lookout[slope].real.logs.high]
        };
        Probed {
            is_analytic: phase.graph.all(steps.iter().map(is_analytic)) & is_guarded,
            rise: (least_rate + is_sector.select(panel.low * ANGLE, height).log()).exp(),
            parts: self.parts.iter().map(of_part).collect(),
            most_rate: rates.logs.high,
            least_rate,
        }
    }

    fn probe(&self, s: &mut State<'g>) {
        let (t, depth, mode, end) = (s[self.t], self.depth, s[self.mode], self.upper.min(FARTHEST));
        let [is_opening, is_middle, is_closing, is_last] =
            [OPENING, MIDDLE, CLOSING, LAST_POINT].map(|own| mode.is(own));
        let rate = self.at(self.phase[1], t).abs();
        let window = (depth * (4.0 * self.margin())).over(rate);
        let unit = (window * 0.25).max(t * LEAST_SHARE);
        // Each probe overlaps the last, or a kink could lie just between them.
        let near = is_closing.select(t - window, is_middle.select(t * (1.0 - LEAST_SHARE), t)).abs();
        let far =
            is_opening.select(t + window, is_middle.select((t + unit.scaled_by(s[self.level])).min(end), t)).abs();
        let is_sector = is_middle & far.gt(t * 2.0) & (t * ANGLE).gt(window);
        let lookout = is_closing.select(t - window * 0.25, is_opening.select(t + window * 0.25, far)).abs();
        let height = (is_opening | is_closing).select(window * 0.5, 0.0);
        let probed = self.look(Interval { low: near, high: far }, is_sector, height, lookout);

        let has_rate = probed.is_analytic & probed.rise.ge(depth * 1.999);
        let is_window = window.gt(t * LEAST_SHARE) & (probed.most_rate - probed.least_rate).le(MOST_RISE.ln());
        let mut is_quiet = has_rate & (is_window | is_middle | is_last);
        let (mut errors, slack) = (vec![], (s[self.passed] / depth + 1.0).log().min(MOST_SLACK - SLACK) + SLACK);
        for (part, &[most, amplitude, point]) in self.parts.iter().zip(&probed.parts) {
            let seen = s[part.seen].greatest((has_rate & point.lt(f64::INFINITY)).select(point, f64::NEG_INFINITY));
            // The top of the region, and the paths up to it.
            let sides =
                (is_last.select(LN_2, LN_2 - depth * 2.0) - probed.least_rate).max((far - near).log() - probed.rise);
            let error = most + (is_middle | is_last).select(sides + LN_2, (window / depth).log() - depth);
            is_quiet = is_quiet & (error.le(seen + slack + 4f64.ln() - depth) | is_last);
            s.set(part.seen, seen);
            errors.push((error.exp(), amplitude));
        }
        s.add(self.work, PROBE_WORK);
        let take = |s: &mut State<'g>| {
            for (part, &(error, amplitude)) in self.parts.iter().zip(&errors) {
                s.add(part.error, error);
                s.add(part.mass, (amplitude.min(s[part.last]).exp() * (far - near) * MASS_SHARE).finite());
                s.set(part.last, amplitude);
            }
        };
        let phase_passed = s[self.passed] + depth;
        let step = self.step(t, phase_passed, rate);

        s.when(is_opening & is_quiet, |s| {
            for part in &self.parts {
                s.clear(&[part.error, part.mass]);
                s.set(part.last, f64::INFINITY);
            }
            take(s);
            s.set(self.start[0], t);
            s.set(self.start[1], window);
            s.set(self.t, far);
            s.set(self.mode, MIDDLE);
            s.set(self.level, self.upper.is_finite().select(MOST_LEVEL, FIRST_LEVEL));
            s.set(self.growth, MOST_LEVEL);
        });
        s.when(!is_quiet & (is_opening | is_closing), |s| {
            s.set(self.t, is_opening.select(t + step, (t - step).max(0.0)));
            s.add(self.passed, (step * rate).finite() * 0.5);
        });
        s.when(is_middle, |s| {
            s.when(is_quiet, take);
            self.go_on(s, is_quiet, far, ((far - t) / unit).log() / LN_2);
        });
        s.when(is_last, |s| {
            self.parts
                .iter()
                .zip(&errors)
                .for_each(|(part, &(error, _))| s.set(part.size, is_quiet.select(error, f64::INFINITY)));
            s.go(self.tail);
        });
        // A stretch that is too short is given up, and the search goes on past it.
        let is_short = (t - s[self.start[0]]).lt((s[self.start[1]] + window) * (0.5 * SHORTEST));
        s.when(is_closing & is_quiet & !is_short, |s| {
            take(s);
            s.set(self.last_window, window);
            self.finish(s, self.parts.iter().map(|_| t.number(PROVED)).collect());
        });
        s.when(is_closing & (is_short | !window.is_finite()), |s| {
            s.set(self.t, s[self.reached]);
            s.set(self.mode, OPENING);
        });
        let has_room = (end - t).gt(window * SHORTEST) | (t.lt(end) & f64::from(self.phase[1].varies()));
        s.when((is_opening & (!has_room | (is_quiet & far.ge(end)))) | s[self.work].gt(MOST_WORK), |s| s.go(DONE));
    }

    /// How far the phase takes to move by so much. That of a chirp at its stationary point has no slope to go by.
    fn step(&self, t: Value<'g>, phase: Value<'g>, rate: Value<'g>) -> Value<'g> {
        let by_curvature = phase.over(self.at(self.phase[2], t)).sqrt().least(t * 3.0);
        let step = if self.phase[1].varies() { phase.over(rate).least(by_curvature) } else { phase.over(rate) };
        step.greatest(t * LEAST_SHARE).max(if self.phase[1].varies() { LEAST_STEP } else { 0.0 })
    }

    /// After a probe in the middle that reached to `far`, which is at this `level`.
    fn go_on(&self, s: &mut State<'g>, is_quiet: Value<'g>, far: Value<'g>, level: Value<'g>) {
        let (level, growth) = (level.floor().least(s[self.level]), s[self.growth]);
        let lower = level.gt(FIRST_LEVEL + 4.0).select((level * 0.5).floor(), level - 2.0);
        s.set(self.level, is_quiet.select((level + growth).min(MOST_LEVEL), lower));
        s.set(self.growth, is_quiet.select((growth * 2.0).max(1.0).min(MOST_LEVEL), 0.0));
        s.set(self.t, is_quiet.select(far, s[self.t]));
        let is_over = far.ge(self.upper) | (self.is_farthest(far) & self.upper.gt(FARTHEST));
        s.when(is_quiet.select(is_over, lower.lt(0.0)), |s| {
            s.set(self.reached, s[self.t]);
            s.set(self.passed, 0.0);
            s.set(self.mode, self.upper.is(f64::INFINITY).select(LAST_POINT, CLOSING));
        });
    }

    /// By parts, the rest is at most the size at its start plus the size's variation. It exists only if the size falls to 0.
    fn tail(&self, s: &mut State<'g>) {
        let (t, zero, infinity) = (s[self.t], s.number(0.0), s.number(f64::INFINITY));
        let sizes: Vec<_> = self.parts.iter().flat_map(|part| part.amplitudes.map(|own| own / self.phase[1])).collect();
        let changes = slopes(&sizes);
        let variations: Vec<_> = sizes.iter().map(|&size| changes[size].abs()).collect();
        let all = Integrand::new([&sizes[..], &variations].concat(), self.integrand.t, Precision::Double);
        let tails = Tails::from(&all, t, zero, infinity);
        let (mut words, mut is_bounded) = (vec![], s.number(1.0));
        for ((part, sizes), variations) in self.parts.iter().zip(sizes.chunks(2)).zip(variations.chunks(2)) {
            let (mut error, mut vanishes, mut lasts) = (s[part.size], s.number(1.0), zero);
            for (&size, &variation) in sizes.iter().zip(variations) {
                let (envelope, rest) = (tails.envelope(size), tails.of_part(variation, zero));
                let (log, is_nothing) = (envelope.log, envelope.real.logs.high.is(f64::NEG_INFINITY));
                let falls = log.bend.high.lt(0.0) | (log.bend.is_nonpositive() & log.slope.high.lt(-LEAST_DECAY));
                let is_zero_at_last = self.at(size, infinity).is(0.0);
                vanishes = vanishes & (is_nothing | (falls & log.start.high.lt(f64::INFINITY)) | is_zero_at_last);
                lasts = lasts
                    | (log.start.low.gt(f64::NEG_INFINITY)
                        & log.bend.is_nonnegative()
                        & log.slope.low.gt(-LEAST_DECAY));
                error = error + is_nothing.select(0.0, envelope.real.logs.high.exp() + rest.value + rest.error);
            }
            let is_proved = vanishes & error.le((s[part.seen] - self.depth).exp());
            is_bounded = is_bounded & is_proved;
            s.add(part.error, is_proved.select(error, 0.0));
            let failure = lasts.select(code(Status::Divergent), code(Status::Unconverged));
            words.push(vanishes.select(is_proved * PROVED, failure));
        }
        s.set(self.mode, CLOSING);
        s.go(self.probe);
        s.when(is_bounded | self.is_farthest(t), |s| {
            s.set(self.t, infinity);
            s.set(self.last_window, 0.0);
            self.finish(s, words);
        });
    }

    fn finish(&self, s: &mut State<'g>, words: Vec<Value<'g>>) {
        for (part, word) in self.parts.iter().zip(words) {
            s.set(part.size, s[part.seen].exp());
            s.set(part.word, word);
        }
        s.set(self.found, code(Status::Ok));
        s.go(DONE);
    }
}
