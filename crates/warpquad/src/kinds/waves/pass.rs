//! One pass over some rows: find their quiet stretches, integrate the pieces between, and add those up.

use super::{
    pieces::{self, Kind, Piece, Quiet},
    solvers::{SETTINGS, Solvers},
};
use crate::{
    api::device::Backend,
    cpu::{self, Cpu},
    error::Result,
    kinds::{solver::Gathered, sum::Sum},
    math::{
        adaptive::{Integral, Status, Tolerance, Trace},
        rows::Column,
    },
    quadrature::{Options, Stretch, Task},
};

/// The first pass leaves this much room for pieces that cancel, and its search goes so much deeper than the tolerance.
const FIRST_SHARE: f64 = 1.0 / 32.0;
const SPARE_DEPTH: f64 = 4.5;
const DEPTHS: [f64; 2] = [12.0, 50.0];
/// No pass aims below this share of the integral of |f|. Each aims at the next of what it may err by, and of the last aim.
const LEAST_SHARE: f64 = 4e-16;
const AIM: f64 = 0.25;
/// The pieces round a stretch take about so many evaluations. The search ends once a row cannot afford more.
const WORK_OF_A_STRETCH: u64 = 400;

/// A row on its way through the passes.
pub struct Row {
    pub number: usize,
    limits: [f64; 2],
    /// The error that the last pass showed it to need, and how deep its search goes. It has none if the depth is 0.
    aim: Option<f64>,
    depth: f64,
    pub work: u32,
}

impl Row {
    /// The integral is likely to be so many times `larger` than what its waves leave.
    pub fn new(number: usize, limits: [f64; 2], tolerance: Tolerance, is_searched: bool, larger: f64) -> Self {
        let depth = (SPARE_DEPTH - libm::log(tolerance.relative * larger)).clamp(DEPTHS[0], DEPTHS[1]);
        Self { number, limits, aim: None, depth: if is_searched { depth } else { 0.0 }, work: 0 }
    }

    /// Prepares another pass, if one can help a part that is not yet `Ok`.
    pub fn aim_lower(&mut self, tolerance: Tolerance, sums: &[Sum], results: &[Integral]) -> bool {
        let is_short = |(sum, result): &(&Sum, &Integral)| sum.failure == Status::Ok && result.status() != Status::Ok;
        let aim = |sum: &Sum| (AIM * sum.allowed(tolerance)).max(sum.mass * LEAST_SHARE);
        let Some((sum, _)) = sums.iter().zip(results).filter(is_short).min_by(|a, b| aim(a.0).total_cmp(&aim(b.0)))
        else {
            return false;
        };
        let helps = aim(sum) < self.aim.unwrap_or(sum.error) * AIM;
        self.depth = (self.depth + 1.0 + (sum.error / aim(sum)).ln()).min(DEPTHS[1]);
        self.aim = Some(aim(sum));
        helps && u64::from(self.work) < tolerance.evaluations
    }
}

#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub solvers: &'a Solvers,
    pub backend: &'a Backend<'a>,
    pub tolerance: Tolerance,
    /// On the host.
    pub columns: &'a [Column<'a>],
    pub rows: &'a [Row],
    pub parts: usize,
    pub options: Options,
}

#[derive(Default)]
pub struct Plan {
    /// Each with its row.
    pieces: Vec<(usize, Piece)>,
    /// For each part of each row: the sum so far, and the largest size of a wave.
    pub sums: Vec<Sum>,
    sizes: Vec<f64>,
    /// How many pieces each row has, and whether any stretch was left out.
    counts: Vec<usize>,
    pub is_split: Vec<bool>,
}

impl<'a> Pass<'a> {
    pub fn plan(self) -> Result<Plan> {
        let results = self.rows.len() * self.parts;
        let mut plan = Plan { sums: vec![Sum::EMPTY; results], sizes: vec![0.0; results], ..Plan::default() };
        let mut quiets = self.search(&mut plan)?;
        quiets.sort_by_key(|quiet| quiet.row);
        let (mut rest, shape) = (&mut quiets[..], (self.solvers.terms, self.solvers.steady.is_some()));
        for (at, row) in self.rows.iter().enumerate() {
            let (before, count) = (plan.pieces.len(), rest.iter().take_while(|quiet| quiet.row == at).count());
            let own = rest.split_off_mut(..count).expect("they have been counted");
            pieces::lay_out(row.limits, row.depth, shape, own, |piece| plan.pieces.push((at, piece)));
            plan.counts.push(plan.pieces.len() - before);
            plan.is_split.push(count > 0);
        }
        Ok(plan)
    }

    /// Every quiet stretch of every term. Each round finds the next of each.
    fn search(self, plan: &mut Plan) -> Result<Vec<Quiet>> {
        let Self { solvers, parts, .. } = self;
        let sides = |(at, row): (usize, &Row)| pieces::sides(row.limits, solvers.terms).map(move |piece| (at, piece));
        let mut pending: Vec<_> =
            self.rows.iter().enumerate().filter(|(_, row)| row.depth > 0.0).flat_map(sides).collect();
        let (mut quiets, mut counts) = (vec![], vec![0; self.rows.len()]);
        while !pending.is_empty() {
            let gathered = self.gather(&pending, |at| self.rows[at].depth);
            let results = solvers.search.solve(self.backend, self.tolerance, &gathered.columns(), pending.len())?;
            let stretches = results.chunks(results.len() / pending.len()).map(Stretch);
            for ((row, piece), stretch) in std::mem::take(&mut pending).into_iter().zip(stretches) {
                plan.sums[row * parts].evaluations += stretch.0[0].evaluations;
                if !stretch.exists() {
                    continue;
                }
                for (at, part) in (row * parts..).zip(0..parts) {
                    let (left_out, mass) = (stretch.part(part), stretch.mass(part));
                    let failure = left_out.status();
                    plan.sums[at].add(Sum {
                        error: left_out.error,
                        mass,
                        failure,
                        is_proved: left_out.is_proved(),
                        ..Sum::EMPTY
                    });
                    plan.sizes[at] = plan.sizes[at].max(left_out.value);
                }
                quiets.push(Quiet { row, side: piece.side, term: piece.term, ends: stretch.ends() });
                counts[row] += 1;
                let (reached, work) = (stretch.ends()[1].0, u64::from(plan.sums[row * parts].evaluations));
                if reached < piece.ends[1] && work + counts[row] * WORK_OF_A_STRETCH < self.tolerance.evaluations {
                    pending.push((row, Piece { ends: [reached, piece.ends[1]], ..piece }));
                }
            }
        }
        Ok(quiets)
    }

    /// Each part of each row. The windows come last, when it is known how little they may matter.
    pub fn integrate(self, plan: &mut Plan) -> Result<Vec<Integral>> {
        let (parts, Solvers { plain, steady, wave, windowed, .. }) = (self.parts, self.solvers);
        let mut results = vec![Integral::default(); self.rows.len() * parts];
        let of_a_piece = Options { task: Task::Piece, ..self.options }.rounding_share();
        let solvers = [(Kind::Whole, plain), (Kind::Plain, plain), (Kind::Wave, wave)].into_iter();
        for (kind, solver) in
            solvers.chain(steady.iter().map(|own| (Kind::Steady, own))).chain([(Kind::Window, windowed)])
        {
            let pieces: Vec<_> = plan.pieces.iter().copied().filter(|(_, piece)| piece.kind == kind).collect();
            let gathered = self.gather(&pieces, |at| self.absolute(kind, at, plan));
            let found = solver.solve(self.backend, self.relative(kind), &gathered.columns(), pieces.len())?;
            for (&(at, _), found) in pieces.iter().zip(found.chunks(parts)) {
                let [lower, upper] = self.rows[at].limits;
                for (part, found) in (at * parts..).zip(found) {
                    let value = if upper < lower { -found.value } else { found.value };
                    plan.sums[part].add(Sum { value, ..Sum::of(found, of_a_piece) });
                    results[part] = if kind == Kind::Whole {
                        *found
                    } else {
                        plan.sums[part].result_with(self.tolerance, self.options.rounding_share())
                    };
                }
            }
        }
        Ok(results)
    }

    fn relative(self, kind: Kind) -> Tolerance {
        let is_first = self.rows.first().is_none_or(|row| row.aim.is_none());
        let share = if is_first && kind != Kind::Window { FIRST_SHARE } else { 0.0 };
        let relative = (self.tolerance.relative * share).max(LEAST_SHARE);
        if kind == Kind::Whole { self.tolerance } else { Tolerance { relative, ..self.tolerance } }
    }

    /// The absolute tolerance of a piece of the row `at`.
    fn absolute(self, kind: Kind, at: usize, plan: &Plan) -> f64 {
        let sizes =
            (at * self.parts..(at + 1) * self.parts).map(|part| plan.sums[part].value.abs().max(plan.sizes[part]));
        let size = sizes.filter(|&size| size > 0.0 && kind == Kind::Window).reduce(f64::min).unwrap_or(0.0);
        let aim = self.rows[at].aim.unwrap_or(self.tolerance.at(size) * FIRST_SHARE * 2.0);
        if kind == Kind::Whole { self.tolerance.absolute } else { aim / plan.counts[at] as f64 }
    }

    /// `last` gives the last setting for a row.
    fn gather(self, pieces: &[(usize, Piece)], last: impl Fn(usize) -> f64) -> Gathered<'a> {
        let settings: Vec<_> =
            pieces.iter().map(|(at, piece)| piece.settings(self.rows[*at].limits, last(*at))).collect();
        let gathered = Gathered::new(self.columns, pieces.iter().map(|(at, _)| self.rows[*at].number));
        (0..SETTINGS.len()).fold(gathered, |gathered, at| gathered.with(settings.iter().map(|own| own[at])))
    }

    /// The panels on which the integrand is sampled as it is written.
    pub fn trace(self, cpu: &Cpu) -> Result<Trace> {
        let mut trace = Trace::default();
        for piece in self.plan()?.pieces.into_iter().filter(|piece| matches!(piece.1.kind, Kind::Whole | Kind::Plain)) {
            let gathered = self.gather(&[piece], |_| self.tolerance.absolute);
            let own = cpu::adaptive::trace(cpu, &self.solvers.plain.job, self.tolerance, &gathered.columns(), 0);
            trace.cuts.extend(piece.1.ends.into_iter().chain(own.cuts));
            trace.panels.extend(own.panels);
            trace.trouble = trace.trouble.or(own.trouble);
        }
        trace.cuts.extend(self.rows.iter().flat_map(|row| row.limits));
        trace.cuts.sort_by(f64::total_cmp);
        trace.cuts.dedup();
        Ok(trace)
    }
}
