//! Fixed rules on the CPU. Lanes hold rows when there are many, and otherwise the nodes of one row.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::{
    Cpu,
    eval::{BLOCK, Evaluator, Program},
};
use crate::math::{
    integrate::{GROUP, INTEGRAND, LOWER, RUN, UPPER, integral, mean_weight, mid_and_half},
    rows::Column,
    rule::Rule,
    watch,
    wide::{Pair, Wide},
};

/// Fewer rows than this for each thread leave lanes and cores idle.
const FEW_ROWS: usize = 64;

pub fn fixed(cpu: &Cpu, program: &Program, rule: &Rule, columns: &[Column], out: &mut [f64]) {
    let nodes = rule.pairs();
    if nodes.len() >= 4 * FEW_ROWS && out.len() < FEW_ROWS * cpu.threads() {
        return few_rows(cpu, program, nodes, columns, out);
    }
    let lanes = out.len().div_ceil(cpu.threads()).clamp(FEW_ROWS, BLOCK);
    cpu.for_each_piece(
        out,
        (lanes, lanes as f64 * (program.row_cost + nodes.len() as f64 * program.point_cost)),
        || Evaluator::new(program, cpu.level, columns),
        |evaluator, start, out| {
            evaluator.load_rows(start, out.len());
            dispatch!(cpu.level, simd => rows_in_lanes(simd, evaluator, nodes, out));
        },
    );
}

/// The first of `rows` rows that has an infinite limit.
pub fn first_infinite_limit(cpu: &Cpu, program: &Program, columns: &[Column], rows: usize) -> Option<usize> {
    let mut evaluator = Evaluator::new(program, cpu.level, columns);
    (0..rows).step_by(BLOCK).take_while(|_| watch::goes_on()).find_map(|start| {
        let lanes = BLOCK.min(rows - start);
        evaluator.load_rows(start, lanes);
        let is_infinite = |lane: &usize| [LOWER, UPPER].iter().any(|&end| evaluator.output(end)[*lane].is_infinite());
        (0..lanes).find(is_infinite).map(|lane| start + lane)
    })
}

/// One `output` of one row, at each of the points.
pub fn tabulate(
    cpu: &Cpu,
    program: &Program,
    (columns, row): (&[Column], usize),
    output: usize,
    points: &[f64],
) -> Vec<f64> {
    let (mut evaluator, mut values) = (Evaluator::new(program, cpu.level, columns), Vec::new());
    evaluator.load_one_row(row);
    for block in points.chunks(BLOCK) {
        evaluator.load_points(block.len(), |lanes| lanes.copy_from_slice(block));
        values.extend(&evaluator.output(output)[..block.len()]);
    }
    values
}

/// Each output of a program without a variable, in each of the `rows`. The inputs after the columns are `further` ones.
pub fn tabulate_inputs(
    program: &Program,
    (columns, rows): (&[Column], &[usize]),
    further: impl Fn(usize, usize) -> f64,
) -> Vec<Vec<f64>> {
    let mut evaluator = Evaluator::with_lanes(program, Cpu::default().level, columns, rows.len().clamp(1, BLOCK));
    let mut outputs = vec![Vec::with_capacity(rows.len()); program.outputs()];
    for (start, rows) in (0..).step_by(BLOCK).zip(rows.chunks(BLOCK)) {
        evaluator.load_parameters(rows.len(), |input, values| match columns.get(input) {
            Some(column) if column.is_table() => values.fill(input as f64),
            Some(column) => values.iter_mut().zip(rows).for_each(|(value, &row)| *value = column.at(row)),
            None => values.iter_mut().zip(start..).for_each(|(value, at)| *value = further(input - columns.len(), at)),
        });
        outputs.iter_mut().enumerate().for_each(|(at, values)| values.extend(&evaluator.output(at)[..rows.len()]));
    }
    outputs
}

/// The first outputs of a program without a variable, for each of so many rows.
pub fn of_rows<const COUNT: usize>(program: &Program, columns: &[Column], rows: usize) -> Vec<[f64; COUNT]> {
    let (mut evaluator, mut values) =
        (Evaluator::with_lanes(program, Cpu::default().level, columns, rows.clamp(1, BLOCK)), Vec::with_capacity(rows));
    for start in (0..rows).step_by(BLOCK) {
        evaluator.load_rows(start, BLOCK.min(rows - start));
        values.extend(
            (0..BLOCK.min(rows - start)).map(|lane| std::array::from_fn(|output| evaluator.output(output)[lane])),
        );
    }
    values
}

#[inline(always)]
fn range(evaluator: &Evaluator, lane: usize) -> (f64, f64) {
    mid_and_half(evaluator.output(LOWER)[lane], evaluator.output(UPPER)[lane])
}

#[repr(align(64))]
struct Lanes([f64; BLOCK]);

#[simd]
fn rows_in_lanes<S: Simd>(_: S, evaluator: &mut Evaluator, nodes: &[(f64, f64)], out: &mut [f64]) {
    let lanes = out.len().min(BLOCK);
    let (Lanes(mids), Lanes(halves)) = &mut (Lanes([0.0; BLOCK]), Lanes([0.0; BLOCK]));
    let (lower, upper) = (&evaluator.output(LOWER)[..lanes], &evaluator.output(UPPER)[..lanes]);
    for lane in 0..lanes {
        (mids[lane], halves[lane]) = mid_and_half(lower[lane], upper[lane]);
    }
    let same_range = (0..lanes).fold(true, |same, lane| {
        same & (lower[lane].to_bits() == lower[0].to_bits()) & (upper[lane].to_bits() == upper[0].to_bits())
    });
    let mut means = [Pair::default(); BLOCK];
    for (index, group) in nodes.chunks(GROUP).enumerate() {
        if index > 0 && !watch::goes_on() {
            return;
        }
        let Lanes(group_sums) = &mut Lanes([0.0; BLOCK]);
        for run in group.chunks(RUN) {
            let Lanes(run_sums) = &mut Lanes([0.0; BLOCK]);
            for &(node, weight) in run {
                evaluator.load_points(lanes, |points| {
                    if same_range {
                        return points.fill(halves[0].mul_add(node, mids[0]));
                    }
                    for ((point, half), mid) in points.iter_mut().zip(&*halves).zip(&*mids) {
                        *point = half.mul_add(node, *mid);
                    }
                });
                for (sum, value) in run_sums[..lanes].iter_mut().zip(evaluator.output(INTEGRAND)) {
                    *sum = value.mul_add(mean_weight(weight), *sum);
                }
            }
            group_sums[..lanes].iter_mut().zip(run_sums).for_each(|(sum, run)| *sum += *run);
        }
        means[..lanes].iter_mut().zip(group_sums).for_each(|(mean, group)| *mean = mean.with_term(*group));
    }
    for ((out, mean), half) in out.iter_mut().zip(means).zip(halves) {
        *out = integral(mean, *half);
    }
}

/// Shares out the groups of each row, then adds them in order.
fn few_rows(cpu: &Cpu, program: &Program, nodes: &[(f64, f64)], columns: &[Column], out: &mut [f64]) {
    const SUMS_AT_ONCE: usize = 1 << 20;
    let groups = nodes.len().div_ceil(GROUP);
    let rows_at_once = SUMS_AT_ONCE.div_ceil(groups);
    for (out, first_row) in
        out.chunks_mut(rows_at_once).zip((0..).step_by(rows_at_once)).take_while(|_| watch::goes_on())
    {
        // Each group's sum, with the half-width of its row.
        let mut sums = vec![(0.0, 0.0); out.len() * groups];
        cpu.for_each_piece(
            &mut sums,
            (1, GROUP.min(nodes.len()) as f64 * program.point_cost),
            || (Evaluator::new(program, cpu.level, columns), None),
            |(evaluator, loaded), index, sum| {
                let (row, start) = (first_row + index / groups, index % groups * GROUP);
                if loaded.replace(row) != Some(row) {
                    evaluator.load_one_row(row);
                }
                let group = &nodes[start..nodes.len().min(start + GROUP)];
                sum[0] = (dispatch!(cpu.level, simd => nodes_in_lanes(simd, evaluator, group)), range(evaluator, 0).1);
            },
        );
        for (out, sums) in out.iter_mut().zip(sums.chunks(groups)) {
            *out = integral(sums.iter().fold(Pair::default(), |mean, &(sum, _)| mean.with_term(sum)), sums[0].1);
        }
    }
}

#[simd]
fn nodes_in_lanes<S: Simd>(_: S, evaluator: &mut Evaluator, group: &[(f64, f64)]) -> f64 {
    let (mid, half) = range(evaluator, 0);
    let mut group_sum = 0.0;
    for block in group.chunks(BLOCK) {
        evaluator.load_points(block.len(), |points| {
            points.iter_mut().zip(block).for_each(|(point, &(node, _))| *point = half.mul_add(node, mid));
        });
        for (run, values) in block.chunks(RUN).zip(evaluator.output(INTEGRAND).chunks(RUN)) {
            let terms = run.iter().zip(values);
            group_sum += terms.fold(0.0, |sum, (&(_, weight), value)| value.mul_add(mean_weight(weight), sum));
        }
    }
    group_sum
}
