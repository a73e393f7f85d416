//! Fixed rules on the CPU. Lanes hold rows when there are many, and otherwise the nodes of one row.

use bytemuck::{Zeroable, cast_slice_mut};
use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::{
    Cpu,
    eval::{BLOCK, Evaluator, Program},
    shared::{Shared, TOGETHER},
    simd::{Line, Vector, WIDTH, fma},
};
use crate::formula::Tape;
use crate::math::{
    integrate::{GROUP, LOWER, RUN, UPPER, integral, mean_weight, mid_and_half, output_of},
    rows::Column,
    rule::Rule,
    watch,
    wide::{Pair, Wide},
};

/// Fewer rows than this for each thread leave lanes and cores idle.
const FEW_ROWS: usize = 64;

/// `out` has a place for each part of each row.
pub fn fixed(cpu: &Cpu, (tape, program): (&Tape, &Program), rule: &Rule, columns: &[Column], out: &mut [f64]) {
    let (nodes, parts) = (rule.pairs(), program.outputs() - UPPER);
    let rows = out.len() / parts;
    if nodes.len() >= 4 * FEW_ROWS && rows < FEW_ROWS * cpu.threads() {
        return few_rows(cpu, program, nodes, columns, out);
    }
    let shared = Shared::of(cpu, tape, nodes, (columns, rows));
    let program = shared.as_ref().map_or(program, |own| &own.rest);
    // The sums of many parts would crowd the steps out of the first-level cache.
    let lanes = rows.div_ceil(cpu.threads()).clamp(FEW_ROWS, if parts > 2 { BLOCK / 2 } else { BLOCK }).min(rows);
    cpu.for_each_piece(
        out,
        (lanes * parts, lanes as f64 * (program.row_cost + nodes.len() as f64 * program.point_cost)),
        || (Evaluator::with_lanes(program, cpu.level, columns, lanes), Sums::new(lanes, parts)),
        |(evaluator, sums), start, out| {
            evaluator.load_rows(start / parts, out.len() / parts);
            dispatch!(cpu.level, simd => rows_in_lanes(simd, evaluator, (nodes, shared.as_ref()), sums, out));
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

/// A thread's working memory for so many lanes of so many parts.
struct Sums {
    parts: usize,
    /// Each row's midpoint and half-width, then the sums of each part's run, then those of its group.
    lines: Vec<Line>,
    means: Vec<Pair>,
}

impl Sums {
    fn new(lanes: usize, parts: usize) -> Self {
        let width = lanes.div_ceil(WIDTH);
        Self {
            parts,
            lines: vec![Line::zeroed(); (2 + 2 * parts) * width],
            means: vec![Pair::default(); parts * width * WIDTH],
        }
    }
}

/// The evaluator's variables are x, or else those of the `shared` steps.
#[simd]
fn rows_in_lanes<S: Simd>(
    simd: S,
    evaluator: &mut Evaluator,
    (nodes, shared): (&[(f64, f64)], Option<&Shared>),
    Sums { parts, lines, means }: &mut Sums,
    out: &mut [f64],
) {
    let (parts, lanes, width) = (*parts, out.len() / *parts, means.len() / *parts);
    let (ranges, sums) = cast_slice_mut::<_, f64>(lines).split_at_mut(2 * width);
    let ((mids, halves), (run_sums, group_sums)) = (ranges.split_at_mut(width), sums.split_at_mut(parts * width));
    let (lower, upper) = (&evaluator.output(LOWER)[..lanes], &evaluator.output(UPPER)[..lanes]);
    for ((mid, half), (&lower, &upper)) in mids.iter_mut().zip(&mut *halves).zip(lower.iter().zip(upper)) {
        (*mid, *half) = mid_and_half(lower, upper);
    }
    let same_range = shared.is_some()
        || (0..lanes).fold(true, |same, lane| {
            same & (lower[lane].to_bits() == lower[0].to_bits()) & (upper[lane].to_bits() == upper[0].to_bits())
        });
    let (mut turns, together) = (0.., shared.and_then(|own| own.together));
    let has_groups = nodes.len() > GROUP;
    if has_groups {
        means.fill(Pair::default());
    }
    for (index, group) in nodes.chunks(GROUP).enumerate() {
        if index > 0 && !watch::goes_on() {
            return;
        }
        group_sums.fill(0.0);
        for run in group.chunks(RUN) {
            run_sums.fill(0.0);
            for (nodes, turn) in run.chunks(if together.is_some() { TOGETHER } else { 1 }).zip(&mut turns) {
                match shared {
                    Some(shared) => shared.load(evaluator, lanes, turn),
                    None => evaluator.load_points(lanes, |points| {
                        if same_range {
                            return points.fill(halves[0].mul_add(nodes[0].0, mids[0]));
                        }
                        for ((point, half), mid) in points.iter_mut().zip(&*halves).zip(&*mids) {
                            *point = half.mul_add(nodes[0].0, *mid);
                        }
                    }),
                }
                for (part, sums) in run_sums.chunks_exact_mut(width).enumerate() {
                    match together {
                        Some(outputs) => add_nodes(simd, (evaluator, outputs), nodes, sums),
                        None => add_nodes(simd, (evaluator, [output_of(part)]), nodes, sums),
                    }
                }
            }
            group_sums.iter_mut().zip(&*run_sums).for_each(|(sum, run)| *sum += *run);
        }
        if has_groups {
            means.iter_mut().zip(&*group_sums).for_each(|(mean, group)| *mean = mean.with_term(*group));
        }
    }
    if has_groups {
        group_sums.iter_mut().zip(&*means).for_each(|(sum, mean)| *sum = mean.rounded());
    }
    let means = &*group_sums;
    if parts == 1 {
        return out.iter_mut().zip(means).zip(&*halves).for_each(|((out, mean), half)| *out = integral(*mean, *half));
    }
    for (lane, row) in out.chunks_exact_mut(parts).enumerate() {
        row.iter_mut().enumerate().for_each(|(part, out)| *out = integral(means[part * width + lane], halves[lane]));
    }
}

/// Each of the `outputs` holds the values at one of the `nodes`.
#[inline(always)]
fn add_nodes<S: Simd, const COUNT: usize>(
    simd: S,
    (evaluator, outputs): (&Evaluator, [usize; COUNT]),
    nodes: &[(f64, f64)],
    sums: &mut [f64],
) {
    let sums = sums.as_chunks_mut::<WIDTH>().0;
    let (mut values, mut weights): ([&[_]; COUNT], _) = ([&[]; COUNT], [0.0; COUNT]);
    for node in 0..COUNT {
        values[node] = &evaluator.output(outputs[node]).as_chunks().0[..sums.len()];
        weights[node] = mean_weight(nodes[node].1);
    }
    for line in 0..sums.len() {
        let mut sum = Vector::load_array_ref(simd, &sums[line]);
        for node in 0..COUNT {
            sum = fma(Vector::load_array_ref(simd, &values[node][line]), weights[node], sum);
        }
        sums[line] = *sum;
    }
}

/// Shares out the groups of each row, then adds them in order.
fn few_rows(cpu: &Cpu, program: &Program, nodes: &[(f64, f64)], columns: &[Column], out: &mut [f64]) {
    const SUMS_AT_ONCE: usize = 1 << 20;
    let (groups, parts) = (nodes.len().div_ceil(GROUP), program.outputs() - UPPER);
    let rows_at_once = SUMS_AT_ONCE.div_ceil(groups * parts);
    for (out, first_row) in
        out.chunks_mut(rows_at_once * parts).zip((0..).step_by(rows_at_once)).take_while(|_| watch::goes_on())
    {
        // Each part's sum over each group, with the half-width of its row.
        let mut sums = vec![(0.0, 0.0); out.len() * groups];
        cpu.for_each_piece(
            &mut sums,
            (parts, GROUP.min(nodes.len()) as f64 * program.point_cost),
            || (Evaluator::new(program, cpu.level, columns), None),
            |(evaluator, loaded), index, sums| {
                let (row, start) = (first_row + index / parts / groups, index / parts % groups * GROUP);
                if loaded.replace(row) != Some(row) {
                    evaluator.load_one_row(row);
                }
                let group = &nodes[start..nodes.len().min(start + GROUP)];
                dispatch!(cpu.level, simd => nodes_in_lanes(simd, evaluator, group, sums));
            },
        );
        for (at, out) in out.iter_mut().enumerate() {
            let sums = &sums[at / parts * groups * parts + at % parts..];
            let mean =
                sums.iter().step_by(parts).take(groups).fold(Pair::default(), |mean, &(sum, _)| mean.with_term(sum));
            *out = integral(mean.rounded(), sums[0].1);
        }
    }
}

#[simd]
fn nodes_in_lanes<S: Simd>(_: S, evaluator: &mut Evaluator, group: &[(f64, f64)], sums: &mut [(f64, f64)]) {
    let (mid, half) = range(evaluator, 0);
    sums.fill((0.0, half));
    for block in group.chunks(BLOCK) {
        evaluator.load_points(block.len(), |points| {
            points.iter_mut().zip(block).for_each(|(point, &(node, _))| *point = half.mul_add(node, mid));
        });
        for (part, (group_sum, _)) in sums.iter_mut().enumerate() {
            for (run, values) in block.chunks(RUN).zip(evaluator.output(output_of(part)).chunks(RUN)) {
                let terms = run.iter().zip(values);
                *group_sum += terms.fold(0.0, |sum, (&(_, weight), value)| value.mul_add(mean_weight(weight), sum));
            }
        }
    }
}
