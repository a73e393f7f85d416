//! Integrands with many oscillations, or endless ones.
//!
//! The `expansion` takes the integrand apart into waves. For each, `quadrature::quiet` finds the stretches that can be
//! left out. What remains is laid out as `pieces`, which are ordinary integrals for the `solvers`.

mod expansion;
mod phase;
mod pieces;
mod solvers;

use pieces::{Kind, Piece, Quiet};
use solvers::Solvers;

use super::{
    solver::{Downloads, Gathered, Solver, on_host},
    sum::{Sum, excuse_lesser_parts},
};
use crate::{
    api::device::Backend,
    cpu::{self, Cpu},
    error::Result,
    formula::{Formula, Outputs},
    math::{
        adaptive::{Integral, ROUNDING_SHARE_OF_A_PIECE, Stages, Status, Tolerance, Trace},
        array::Output,
        rows::Column,
    },
    quadrature::{Options, Problem, Stretch},
};

/// Up to so many radians, sampling every oscillation is quicker: on a CPU, and on a GPU, which must wait for the host here.
const MOST_PHASES: [f64; 2] = [1000.0, 20_000.0];
/// Rows that one thread takes at once, with their rough nanoseconds each; and those that a GPU takes.
const ROWS_ON_A_THREAD: usize = 1024;
const ROW_COST: f64 = 1e4;
const ROWS_ON_A_GPU: usize = 1 << 18;
const MOST_PASSES: usize = 3;
/// The first pass leaves this much room for pieces that cancel, and its search goes so much deeper than the tolerance.
const FIRST_SHARE: f64 = 1.0 / 32.0;
const SPARE_DEPTH: f64 = 4.5;
const DEPTHS: [f64; 2] = [12.0, 42.0];
/// No pass aims below this share of the integral of |f|, or at more than the next of the last pass's error.
const LEAST_SHARE: f64 = 4e-16;
const LEAST_GAIN: f64 = 0.25;
/// The integral of |f| under a window is at least so many times the amplitude over the frequency.
const MASS_OF_A_WINDOW: f64 = 10.0;

#[derive(Debug)]
pub struct Waves {
    /// The problem as it is, for a CPU and for a GPU. Its ordinary stage defers the rows with many oscillations.
    first: [Solver; 2],
    solvers: Solvers,
    outputs: Outputs,
}

/// A row on its way through the passes.
struct Row {
    number: usize,
    limits: [f64; 2],
    /// The error that the last pass showed it to need, and how deep its search goes. It has none if the depth is 0.
    aim: Option<f64>,
    depth: f64,
    work: u32,
}

/// What one pass has for a row.
struct Plan {
    pieces: Vec<(usize, Piece)>,
    /// For each part of each row: the sum so far, and the largest size of a wave.
    sums: Vec<Sum>,
    sizes: Vec<f64>,
    /// How many pieces each row has, and whether any stretch was left out.
    counts: Vec<usize>,
    is_split: Vec<bool>,
}

impl Waves {
    /// `None` if the integrand has none.
    pub fn new(formulas: &[Formula], parameters: &[String], options: Options) -> Option<Self> {
        let solvers = (!options.is_log).then(|| Solvers::new(formulas, parameters, options)).flatten()?;
        let first =
            |most| Solver::new(Problem::new(formulas, parameters, Options { most_phase: Some(most), ..options }));
        Some(Self { first: MOST_PHASES.map(first), solvers, outputs: formulas[0].outputs() })
    }

    pub fn first(&self, is_on_gpu: bool) -> &Solver {
        &self.first[usize::from(is_on_gpu)]
    }

    /// Gives how many results are failures.
    pub fn integrate(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        columns: &[Column],
        mut out: Output<Integral>,
    ) -> Result<usize> {
        let first = self.first(matches!(backend, Backend::Gpu(_)));
        let has_ordinary = first.job.problem.ordinary().is_some();
        if has_ordinary && first.run((backend, Stages::Ordinary), tolerance, columns, (out.reborrow(), true))? == 0 {
            return Ok(0);
        }
        let (downloads, parts) = (Downloads::of(columns)?, self.outputs.parts());
        let columns = &downloads.columns(columns);
        on_host(out, |out| {
            if !has_ordinary {
                out.fill(Integral::DEFERRED);
            }
            match backend {
                Backend::Gpu(_) => (0..)
                    .step_by(ROWS_ON_A_GPU)
                    .zip(out.chunks_mut(ROWS_ON_A_GPU * parts))
                    .try_for_each(|(start, out)| self.finish(backend, tolerance, (columns, start), out))?,
                Backend::Cpu(cpu) => {
                    let rows = cpu.share_of(out.len() / parts).min(ROWS_ON_A_THREAD);
                    // On a CPU the only error is a stop, which the watcher reports.
                    let work = |cpu: &mut Cpu, start, out: &mut [Integral]| {
                        _ = self.finish(&Backend::Cpu(cpu), tolerance, (columns, start / parts), out);
                    };
                    cpu.for_each_piece(out, (rows * parts, rows as f64 * ROW_COST), || cpu.on_this_thread(), work);
                }
            }
            Ok(Integral::failures(out))
        })
    }

    /// The rows with these `numbers`, as the first pass takes them.
    fn rows(&self, backend: &Backend, tolerance: Tolerance, columns: &[Column], numbers: Vec<usize>) -> Vec<Row> {
        let gathered = Gathered::new(columns, numbers.iter().copied());
        let outlines = cpu::integrate::of_rows::<3>(&self.solvers.outline, &gathered.columns(), numbers.len());
        let least = 0.5 * MOST_PHASES[usize::from(matches!(backend, Backend::Gpu(_)))];
        let row = |(number, [lower, upper, phase]): (usize, [f64; 3])| {
            let is_plain = phase < least || lower.is_nan() || upper.is_nan();
            let depth = (SPARE_DEPTH - tolerance.relative.ln()).clamp(DEPTHS[0], DEPTHS[1]);
            Row { number, limits: [lower, upper], aim: None, depth: if is_plain { 0.0 } else { depth }, work: 0 }
        };
        numbers.into_iter().zip(outlines).map(row).collect()
    }

    /// Integrates the deferred rows among those from `start` on.
    fn finish(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        (columns, start): (&[Column], usize),
        out: &mut [Integral],
    ) -> Result<()> {
        let parts = self.outputs.parts();
        let deferred = out.iter().step_by(parts).zip(start..).filter(|(first, _)| first.is_deferred());
        let mut rows = self.rows(backend, tolerance, columns, deferred.map(|(_, number)| number).collect());
        for pass in 0..MOST_PASSES {
            let mut plan = self.plan(backend, columns, &rows)?;
            let results = self.sample(backend, tolerance, (columns, &rows), &mut plan)?;
            let mut at = 0..;
            rows.retain_mut(|row| {
                let at = at.next().expect("it has no end");
                let (out, sums) =
                    (&mut out[(row.number - start) * parts..][..parts], &plan.sums[at * parts..][..parts]);
                row.work = row.work.saturating_add(sums[0].evaluations);
                for (out, new) in out.iter_mut().zip(&results[at * parts..]) {
                    let is_better = pass == 0 || (new.status(), new.error) < (out.status(), out.error);
                    *out = Integral { evaluations: row.work, ..if is_better { *new } else { *out } };
                }
                if self.outputs.is_complex {
                    excuse_lesser_parts(out, tolerance);
                }
                plan.is_split[at] && u64::from(row.work) < tolerance.evaluations && row.aim_lower(tolerance, sums, out)
            });
        }
        Ok(())
    }

    /// Finds every quiet stretch of every term, and lays out the pieces between them.
    fn plan(&self, backend: &Backend, columns: &[Column], rows: &[Row]) -> Result<Plan> {
        let (parts, terms) = (self.outputs.parts(), self.solvers.terms);
        let (mut sums, mut sizes) = (vec![Sum::EMPTY; rows.len() * parts], vec![0f64; rows.len() * parts]);
        let searched = rows.iter().enumerate().filter(|(_, row)| row.depth > 0.0);
        let mut pending: Vec<_> =
            searched.flat_map(|(at, row)| pieces::sides(row.limits, terms).map(move |piece| (at, piece))).collect();
        let mut quiets = vec![];
        while !pending.is_empty() {
            let results =
                self.solve(&self.solvers.search, backend, Tolerance::default(), (columns, rows), &pending, |at, _| {
                    rows[at].depth
                })?;
            let mut stretches = results.chunks(results.len() / pending.len()).map(Stretch);
            pending.retain_mut(|(at, piece)| {
                let stretch = stretches.next().expect("each has one");
                sums[*at * parts].evaluations += stretch.0[0].evaluations;
                for (part, left_out) in
                    (0..parts).map(|part| (*at * parts + part, stretch.part(part))).filter(|_| stretch.exists())
                {
                    let (mass, failure) = (left_out.value * MASS_OF_A_WINDOW, left_out.status());
                    sums[part].add(Sum {
                        value: 0.0,
                        mass,
                        evaluations: 0,
                        failure,
                        ..Sum::of(&left_out, ROUNDING_SHARE_OF_A_PIECE)
                    });
                    sizes[part] = sizes[part].max(left_out.value);
                }
                quiets.extend(
                    stretch
                        .exists()
                        .then_some((*at, Quiet { side: piece.side, term: piece.term, ends: stretch.ends() })),
                );
                piece.ends[0] = stretch.ends()[1].0;
                stretch.exists() && piece.ends[0] < piece.ends[1]
            });
        }
        quiets.sort_by_key(|quiet| quiet.0);
        let (mut plan, mut rest) =
            (Plan { pieces: vec![], sums, sizes, counts: vec![], is_split: vec![] }, &quiets[..]);
        let mut own = vec![];
        for (at, row) in rows.iter().enumerate() {
            own.clear();
            own.extend(rest.iter().take_while(|quiet| quiet.0 == at).map(|quiet| quiet.1));
            let before = plan.pieces.len();
            let shape = (terms, self.solvers.steady.is_some());
            pieces::lay_out(row.limits, row.depth, shape, &mut own, |piece| plan.pieces.push((at, piece)));
            plan.counts.push(plan.pieces.len() - before);
            plan.is_split.push(!own.is_empty());
            rest = &rest[own.len()..];
        }
        Ok(plan)
    }

    /// Integrates the pieces. The windows come last, when it is known how little they may matter.
    fn sample(
        &self,
        backend: &Backend,
        tolerance: Tolerance,
        (columns, rows): (&[Column], &[Row]),
        plan: &mut Plan,
    ) -> Result<Vec<Integral>> {
        let (parts, Solvers { plain, steady, wave, windowed, .. }) = (self.outputs.parts(), &self.solvers);
        let mut results = vec![Integral::default(); rows.len() * parts];
        let solvers = [(Kind::Whole, plain), (Kind::Plain, plain), (Kind::Wave, wave)].into_iter();
        for (kind, solver) in
            solvers.chain(steady.iter().map(|own| (Kind::Steady, own))).chain([(Kind::Window, windowed)])
        {
            let pieces: Vec<_> = plan.pieces.iter().copied().filter(|(_, piece)| piece.kind == kind).collect();
            let is_first = rows.first().is_none_or(|row| row.aim.is_none());
            let relative = match kind {
                Kind::Whole => tolerance.relative,
                Kind::Plain | Kind::Wave | Kind::Steady if is_first => tolerance.relative * FIRST_SHARE,
                _ => 0.0,
            };
            let absolute = |at: usize, _: &Piece| {
                let sizes =
                    (at * parts..(at + 1) * parts).map(|part| plan.sums[part].value.abs().max(plan.sizes[part]));
                let size = if kind == Kind::Window { sizes.filter(|&size| size > 0.0).reduce(f64::min) } else { None };
                let first = tolerance.at(size.unwrap_or(0.0)) * FIRST_SHARE * 2.0;
                if kind == Kind::Whole {
                    tolerance.absolute
                } else {
                    rows[at].aim.unwrap_or(first) / plan.counts[at] as f64
                }
            };
            let of_pieces = Tolerance {
                relative: if kind == Kind::Whole { relative } else { relative.max(LEAST_SHARE) },
                ..tolerance
            };
            let found = self.solve(solver, backend, of_pieces, (columns, rows), &pieces, absolute)?;
            for (&(at, _), found) in pieces.iter().zip(found.chunks(parts)) {
                let sign = if kind != Kind::Whole && rows[at].limits[1] < rows[at].limits[0] { -1.0 } else { 1.0 };
                for (part, found) in (at * parts..).zip(found) {
                    plan.sums[part].add(Sum { value: sign * found.value, ..Sum::of(found, ROUNDING_SHARE_OF_A_PIECE) });
                    results[part] = *found;
                }
            }
        }
        for part in (0..results.len()).filter(|part| plan.is_split[part / parts]) {
            results[part] = plan.sums[part].result(tolerance);
        }
        Ok(results)
    }

    /// `last` gives the last setting of a piece.
    fn solve(
        &self,
        solver: &Solver,
        backend: &Backend,
        tolerance: Tolerance,
        (columns, rows): (&[Column], &[Row]),
        pieces: &[(usize, Piece)],
        last: impl Fn(usize, &Piece) -> f64,
    ) -> Result<Vec<Integral>> {
        let gathered = Self::gather((columns, rows), pieces, last);
        solver.solve(backend, tolerance, &gathered.columns(), pieces.len())
    }

    fn gather<'a>(
        (columns, rows): (&'a [Column], &[Row]),
        pieces: &[(usize, Piece)],
        last: impl Fn(usize, &Piece) -> f64,
    ) -> Gathered<'a> {
        let settings: Vec<_> =
            pieces.iter().map(|(at, piece)| piece.settings(rows[*at].limits, last(*at, piece))).collect();
        let gathered = Gathered::new(columns, pieces.iter().map(|(at, _)| rows[*at].number));
        (0..solvers::SETTINGS.len()).fold(gathered, |gathered, at| gathered.with(settings.iter().map(|own| own[at])))
    }

    /// The panels of a deferred row on which its integrand is sampled as it is written.
    pub fn trace(&self, cpu: &Cpu, tolerance: Tolerance, columns: &[Column], number: usize) -> Result<Trace> {
        let backend = &Backend::Cpu(cpu);
        let (rows, mut trace) = (self.rows(backend, tolerance, columns, vec![number]), Trace::default());
        for piece in self.plan(backend, columns, &rows)?.pieces {
            trace.cuts.extend(
                piece.1.ends.map(|end| end * piece.1.side).into_iter().filter(|_| piece.1.kind != Kind::Window),
            );
            if matches!(piece.1.kind, Kind::Whole | Kind::Plain) {
                let gathered = Self::gather((columns, &rows), &[piece], |_, _| tolerance.absolute);
                let own = cpu::adaptive::trace(cpu, &self.solvers.plain.job, tolerance, &gathered.columns(), 0);
                trace.cuts.extend(own.cuts);
                trace.panels.extend(own.panels);
                trace.trouble = trace.trouble.or(own.trouble);
            }
        }
        trace.cuts.sort_by(f64::total_cmp);
        trace.cuts.dedup();
        Ok(trace)
    }
}

impl Row {
    /// Prepares another pass, if one can help a part that is not yet `Ok`.
    fn aim_lower(&mut self, tolerance: Tolerance, sums: &[Sum], results: &[Integral]) -> bool {
        let short =
            sums.iter().zip(results).filter(|(sum, result)| sum.failure == Status::Ok && result.status() != Status::Ok);
        let aim = |sum: &Sum| (0.25 * sum.allowed(tolerance)).max(sum.mass * LEAST_SHARE);
        let Some((sum, _)) = short.min_by(|a, b| aim(a.0).total_cmp(&aim(b.0))) else { return false };
        let helps = aim(sum) < self.aim.unwrap_or(sum.error) * LEAST_GAIN;
        self.depth = (SPARE_DEPTH + (sum.mass / aim(sum)).ln()).clamp(self.depth, DEPTHS[1]);
        self.aim = Some(aim(sum));
        helps
    }
}
