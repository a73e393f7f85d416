use std::fmt::Debug;

use fastrand::Rng;
use warpquad::{
    Cpu, Device, Error, Expression, Half, Linspace, PIECE, Prefix::*, Rows, Running, Summable, Terms, Total, scan, sum,
    sum_into,
};

use crate::support::{assert_same_bits, between, evaluate, rearranged, uniform};

crate::tests!(fn(&Device);
    small_cases,
    eight_million_small_values_sum_within_an_ulp,
    ones_do_not_stall,
    prefixes_keep_their_error_bounds,
    prefixes_never_decrease_beside_a_rounding_tie,
    bits_depend_on_the_length_alone,
    a_sum_has_the_bits_of_the_last_prefix_however_much_cancels,
    a_long_sum_of_narrow_terms_takes_each_once,
    infinities_and_nan_spread_as_in_a_loop,
    integers_are_exact_or_an_error,
    each_line_of_an_axis_has_the_bits_of_its_own_array,
    narrow_types_add_as_their_wide_values_do,
    a_formula_adds_as_its_stored_values_do,
    pieces_give_the_bits_of_the_whole,
);

pub trait Float: Summable<Total = Self> + Total + Debug {
    const DIGITS: i32;
    /// The wide type's relative rounding error in one addition is 2^-WIDE_DIGITS.
    const WIDE_DIGITS: i32;
}
impl Float for f32 {
    const DIGITS: i32 = 24;
    const WIDE_DIGITS: i32 = 53;
}
impl Float for f64 {
    const DIGITS: i32 = 53;
    const WIDE_DIGITS: i32 = 106;
}

/// Huge values that soon cancel, among small ones. What survives depends on the order of every addition.
pub fn erratic<T: Float>(seed: u64, len: usize) -> Vec<T> {
    let mut random = Rng::with_seed(seed);
    let mut values: Vec<f64> =
        (0..len).map(|_| between(&mut random, -1.0, 1.0) * between(&mut random, -20.0, 20.0).exp2()).collect();
    let mut at = 0;
    while let Some(partner) =
        Some(at + 1 + (random.usize(..50_000) >> random.u32(..20))).filter(|&partner| partner < len)
    {
        values[at] = between(&mut random, 1.0, 2.0) * f64::from(T::WIDE_DIGITS + random.i32(-20..10)).exp2();
        values[partner] = -values[at];
        at = partner + 1 + random.usize(..30);
    }
    values.into_iter().map(T::of).collect()
}

fn one_thread() -> Device {
    Device::Cpu(Cpu::default().with_threads(1).unwrap())
}

/// The inclusive prefixes, checked to agree to the bit with the sum and the exclusive ones.
fn prefixes<T: Float>(device: &Device, values: &[T]) -> Vec<T> {
    let inclusive = scan(device, values, Inclusive).unwrap();
    let exclusive_then_sum = [scan(device, values, Exclusive).unwrap(), vec![sum(device, values).unwrap()]].concat();
    assert_same_bits(
        &exclusive_then_sum,
        &[&[T::default()], &inclusive[..]].concat(),
        "exclusive prefixes, then the sum",
    );
    inclusive
}

fn ulp<T: Float>(value: f64) -> f64 {
    (value.abs().log2().floor() + f64::from(1 - T::DIGITS)).exp2()
}

fn small_cases(device: &Device) {
    assert_eq!(scan(device, &[1, 2, 3, 4, 5, 6, 7, 8i32], Exclusive).unwrap(), [0, 1, 3, 6, 10, 15, 21, 28]);
    assert_eq!(prefixes::<f32>(device, &[]), []);
    assert_eq!(prefixes(device, &[2.5f64]), [2.5]);
    let mut sums = vec![1.0; 6];
    sum_into(device, Terms::from(&[0f64; 0]).along(&[2, 0, 3], 1).unwrap(), &mut sums).unwrap();
    assert_eq!(sums, [0.0; 6]);
    assert!(Terms::from(&[0f32; 6]).along(&[2, 4], 0).is_err() && Terms::from(&[0f32; 6]).along(&[6], 1).is_err());
}

fn eight_million_small_values_sum_within_an_ulp(device: &Device) {
    let values: Vec<f32> = uniform(1, 8_000_003, 0.0, 1e-5).into_iter().map(|value| value as f32).collect();
    for len in [7_999_999, 8_000_000, 8_000_001, 8_000_003] {
        // A plain f64 sum errs by under a fiftieth of an f32 ulp here.
        let exact: f64 = values[..len].iter().map(|&value| f64::from(value)).sum();
        assert!((f64::from(sum(device, &values[..len]).unwrap()) - exact).abs() < 0.6 * ulp::<f32>(exact));
    }
}

fn ones_do_not_stall(device: &Device) {
    let found = scan(device, &vec![1f32; 1 << 25], Inclusive).unwrap();
    assert!(found.iter().zip(1..).all(|(&prefix, count): (_, i32)| prefix == count as f32));
}

/// The terms are whole numbers, so that i128 gives each exact prefix.
fn prefixes_keep_their_error_bounds(device: &Device) {
    fn check<T: Float>(device: &Device, signs: &[f64]) {
        let mut random = Rng::with_seed(2);
        let mut draw = |at: usize| {
            (random.f64() * between(&mut random, 0.0, 60.0 + at as f64 / 7000.0).exp2()).round()
                * *random.choice(signs).unwrap()
        };
        let mut values: Vec<T> = (0..300_001).map(|at| T::of(draw(at))).collect();
        if signs.contains(&-1.0) {
            values.extend(values.clone().into_iter().map(|value| T::of(-value.to_f64())));
        }
        let (found, mut exact, mut size) = (prefixes(device, &values), 0, 0.0);
        for (count, (value, prefix)) in values.iter().zip(&found).enumerate() {
            (exact, size) = (exact + value.to_i128(), size + value.to_f64().abs());
            let depth = 64.0 + count as f64 / 8192.0;
            let slack = depth.powi(T::WIDE_DIGITS / 53) * f64::from(-T::WIDE_DIGITS).exp2() * size;
            let error = (prefix.to_i128() - exact).abs() as f64;
            assert!(error <= ulp::<T>(prefix.to_f64()) / 2.0 + slack, "prefix {count}");
            assert!(signs.contains(&-1.0) || error <= ulp::<T>(exact as f64), "prefix {count}");
        }
        assert!(signs.contains(&-1.0) || found.is_sorted());
    }
    for signs in [[1.0, 0.0], [1.0, -1.0]] {
        check::<f32>(device, &signs);
        check::<f64>(device, &signs);
    }
}

/// The sum starts just short of a tie, and creeps over it in terms that some orders round up and others lose.
fn prefixes_never_decrease_beside_a_rounding_tie(device: &Device) {
    fn check<T: Float>(device: &Device, seed: u64) {
        let mut random = Rng::with_seed(seed);
        let (tiny, share) = (f64::from(-T::WIDE_DIGITS).exp2(), f64::from(-random.i32(0..10)).exp2());
        let draw = |_| T::of(if random.f64() < share { tiny * between(&mut random, 0.5, 1.5) } else { -0.0 });
        let mut values: Vec<_> = (0..40_000).map(draw).collect();
        values[0] = T::of(1.0);
        values[1] = T::of(f64::from(-T::DIGITS).exp2() - f64::from(32 * random.i32(1..5)) * tiny);
        let found = prefixes(device, &values);
        assert!(found.is_sorted(), "seed {seed}");
        assert_same_bits(&found, &scan(&Device::cpu(), &values, Inclusive).unwrap(), "beside a tie");
        // The last column's negative term lifts only its own caps.
        let mut columns = Vec::from_iter(values[..4000].iter().flat_map(|&value| [value; 9]));
        columns[3 * 9 - 1] = T::of(-tiny);
        let down = scan(device, Terms::from(&columns).along(&[4000, 9], 0).unwrap(), Inclusive).unwrap();
        for at in [0, 7, 8] {
            let [terms, found] = [&columns, &down].map(|all| Vec::from_iter(all[at..].iter().step_by(9).copied()));
            assert_same_bits(&found, &scan(&Device::cpu(), &terms, Inclusive).unwrap(), "a column beside a tie");
        }
    }
    for seed in 0..40 {
        check::<f32>(device, seed);
        check::<f64>(device, seed);
    }
}

fn bits_depend_on_the_length_alone(device: &Device) {
    fn check<T: Float>(device: &Device) {
        let (values, reference) = (erratic::<T>(3, 140 * PIECE), one_thread());
        let backwards: Vec<_> = values.iter().rev().copied().collect();
        assert_ne!(sum(device, &values).unwrap(), sum(device, &backwards).unwrap(), "the data must expose the order");
        let edges = [1, 4, 16, 32, 512, 1024, 8192, PIECE, 2 * PIECE, 16 * PIECE, 32 * PIECE, 64 * PIECE, 129 * PIECE];
        for len in edges.into_iter().flat_map(|edge| edge - 1..=edge + 1) {
            let part = &values[len % 3..][..len];
            assert_same_bits(
                &prefixes(device, part),
                &scan(&reference, part, Inclusive).unwrap(),
                &format!("length {len}"),
            );
        }
        let part = &values[..20 * PIECE + 5];
        for device in rearranged(device) {
            assert_same_bits(&prefixes(&device, part), &scan(&reference, part, Inclusive).unwrap(), "rearranged");
        }
    }
    check::<f32>(device);
    check::<f64>(device);
}

/// A CPU adds in a quicker order first, and must notice each sum for which that may round otherwise.
fn a_sum_has_the_bits_of_the_last_prefix_however_much_cancels(device: &Device) {
    let mut random = Rng::with_seed(11);
    for case in 0..1500 {
        let len = [17, 24, 100, 1000, 8192, 20_011][case % 6];
        let (scale, spread) = ([0.0, 0.0, -1040.0, 960.0][random.usize(..4)], [0.0, 3.0, 40.0][random.usize(..3)]);
        let size = |random: &mut Rng| (scale + between(random, 0.0, spread)).exp2();
        let mut values = Vec::from_iter((0..len).map(|_| between(&mut random, -1.0, 1.0) * size(&mut random)));
        // These leave from all of the sum to 2^-110 of it.
        let left = sum(&one_thread(), &values).unwrap() * between(&mut random, -110.0, 0.0).exp2();
        for _ in 0..2 {
            values.push(-scan(&one_thread(), &values, Inclusive).unwrap()[values.len() - 1]);
        }
        values.push(left);
        random.shuffle(&mut values);
        let last = scan(&one_thread(), &values, Inclusive).unwrap()[values.len() - 1];
        assert_same_bits(&[sum(device, &values).unwrap()], &[last], &format!("case {case}"));
    }
}

/// A GPU reads these straight into registers, and adds their totals in several stages.
fn a_long_sum_of_narrow_terms_takes_each_once(device: &Device) {
    let bytes = Vec::from_iter((0..2100 * PIECE + 5).map(|at| (at % 251) as u8));
    assert_eq!(sum(device, &bytes).unwrap(), bytes.iter().map(|&byte| u64::from(byte)).sum());
}

fn infinities_and_nan_spread_as_in_a_loop(device: &Device) {
    fn check<T: Float>(device: &Device, specials: [(usize, f64); 2]) {
        let mut values = vec![T::of(1.0); 40_000];
        specials.iter().for_each(|&(at, special)| values[at] = T::of(special));
        let mut plain = 0.0;
        let expected: Vec<T> = values
            .iter()
            .map(|value| {
                plain += value.to_f64();
                T::of(plain).canonical()
            })
            .collect();
        assert_same_bits(&prefixes(device, &values), &expected, &format!("{specials:?}"));
    }
    let (infinity, nan) = (f64::INFINITY, f64::from_bits(u64::MAX));
    for (first, second) in [(0, 1), (30, 32), (8191, 16_384), (20_001, 39_999)] {
        for (a, b) in [(infinity, 1.0), (infinity, -infinity), (-infinity, infinity), (nan, infinity), (infinity, nan)]
        {
            check::<f32>(device, [(first, a), (second, b)]);
            check::<f64>(device, [(first, a), (second, b)]);
        }
    }
    assert_eq!(prefixes(device, &[f64::MAX; 40])[..2], [f64::MAX, infinity]);
    assert_eq!(sum(device, &[f32::MAX, f32::MAX, -f32::MAX]).unwrap(), f32::MAX);
}

fn integers_are_exact_or_an_error(device: &Device) {
    fn check<E: Summable<Total: Debug>>(device: &Device, values: &[E]) {
        let mut so_far = 0;
        let exact: Vec<i128> = [0]
            .into_iter()
            .chain(values.iter().map(|value| {
                so_far += value.to_i128();
                so_far
            }))
            .collect();
        let agrees = |found: warpquad::Result<Vec<E::Total>>, exact: &[i128]| {
            let range = if E::TYPE.total() == warpquad::ElementType::I64 {
                i64::MIN.into()..=i64::MAX.into()
            } else {
                0..=i128::from(u64::MAX)
            };
            match found {
                Ok(found) => found.iter().map(|&prefix| warpquad::Element::to_i128(prefix)).eq(exact.iter().copied()),
                Err(error) => {
                    matches!(error, Error::Overflow { .. }) && !exact.iter().all(|prefix| range.contains(prefix))
                }
            }
        };
        assert!(agrees(scan(device, values, Inclusive), &exact[1..]));
        assert!(agrees(scan(device, values, Exclusive), &exact[..values.len()]));
        assert!(agrees(sum(device, values).map(|sum| vec![sum]), &exact[values.len()..]));
    }
    let mut random = Rng::with_seed(4);
    for len in [3, 100, 150_001] {
        check(device, &(0..len).map(|_| random.i32(..)).collect::<Vec<_>>());
        check(device, &(0..len).map(|_| random.u16(..)).collect::<Vec<_>>());
        check(device, &(0..len).map(|_| random.u32(..)).collect::<Vec<_>>());
        check(device, &(0..len).map(|_| random.i64(..) >> 10).collect::<Vec<_>>());
        check(device, &(0..len).map(|_| random.u64(..) / len as u64 * 2).collect::<Vec<_>>());
        // The edge of the range, past it at the end alone, past it and back, and parts that overflow by themselves.
        for [first, middle, last] in
            [[i64::MAX, -1, 1], [i64::MAX, 0, 1], [i64::MIN, -1, 1], [i64::MIN, i64::MAX, i64::MAX]]
        {
            let mut values = vec![0; len];
            (values[0], values[len - 2], values[len - 1]) = (first, middle, last);
            check(device, &values);
            check(device, &values.iter().map(|value| value.unsigned_abs()).collect::<Vec<_>>());
        }
    }
}

fn each_line_of_an_axis_has_the_bits_of_its_own_array(device: &Device) {
    fn check<T: Float>(device: &Device, shape @ [outer, length, inner]: [usize; 3]) {
        // Every other line has no negative term.
        let mut values = erratic::<T>(5, outer * length * inner);
        let place = |line: usize, at: usize| (line / inner * length + at) * inner + line % inner;
        (0..outer * inner)
            .step_by(2)
            .flat_map(|line| (0..length).map(move |at| place(line, at)))
            .for_each(|at| values[at] = T::of(values[at].to_f64().abs()));
        let (mut expected, mut expected_sums) = (values.clone(), Vec::new());
        for line in 0..outer * inner {
            let own: Vec<T> = (0..length).map(|at| values[place(line, at)]).collect();
            let own = scan(&Device::cpu(), &own, Inclusive).unwrap();
            (0..length).for_each(|at| expected[place(line, at)] = own[at]);
            expected_sums.push(own[length - 1]);
        }
        for device in [device, &rearranged(device)[1]] {
            let (terms, mut sums) = (Terms::from(&values).along(&shape, 1).unwrap(), vec![T::default(); outer * inner]);
            sum_into(device, terms.clone(), &mut sums).unwrap();
            assert_same_bits(&sums, &expected_sums, &format!("sums of {shape:?}"));
            assert_same_bits(&scan(device, terms, Inclusive).unwrap(), &expected, &format!("prefixes of {shape:?}"));
        }
    }
    let rows = [
        [20_001, 1, 1],
        [9000, 3, 1],
        [1100, 32, 1],
        [700, 33, 1],
        [131, 1000, 1],
        [19, 2048, 1],
        [3, PIECE, 1],
        [3, 150_001, 1],
    ];
    let short_columns = [[500, 3, 7], [3, 16, 5], [2, 17, 33], [2, 32, 2], [1, 33, 600], [1, 70, 17_000]];
    // A GPU's thread takes one, two or four columns, and in a narrow array only every fourth row.
    let bands = [[3, 7, 8], [2, 130, 132], [5, 100, 4], [2, 600_003, 2], [2, 33_001, 12], [1, 2100, 2052]];
    let long_columns = [[2, 1000, 45], [2, 20_000, 3], [2, 66_001, 18]];
    for shape in rows.into_iter().chain(short_columns).chain(long_columns).chain(bands) {
        check::<f32>(device, shape);
        check::<f64>(device, shape);
    }
}

fn narrow_types_add_as_their_wide_values_do(device: &Device) {
    const LENGTH: usize = 120_000;
    fn check<T: Total + Debug>(device: &Device, narrow: Terms<T>, wide: Terms<T>) {
        let lines = [
            [1, LENGTH, 1],
            [3, 40_000, 1],
            [8, 15_000, 1],
            [1200, 100, 1],
            [40_000, 3, 1],
            [1, 6, 20_000],
            [2, 1500, 40],
        ];
        for shape @ [outer, _, inner] in lines {
            let [found, expected] = [(device, &narrow), (&Device::cpu(), &wide)].map(|(device, terms)| {
                let (terms, mut sums) = (terms.clone().along(&shape, 1).unwrap(), vec![T::default(); outer * inner]);
                sum_into(device, terms.clone(), &mut sums).unwrap();
                (sums, scan(device, terms, Inclusive).unwrap())
            });
            assert!(found == expected, "{shape:?}");
        }
    }
    let mut random = Rng::with_seed(8);
    // Without the highest bit of the exponent, each is finite. Some are subnormal.
    let bits: Vec<u16> = (0..LENGTH).map(|_| random.u16(..) & !0x4000).collect();
    let of_float16: Vec<f32> = bits.iter().map(|&bits| half::f16::from_bits(bits).into()).collect();
    let of_bfloat16: Vec<f32> = bits.iter().map(|&bits| f32::from_bits(u32::from(bits) << 16)).collect();
    check(device, Terms::of_halves((&bits[..]).into(), Half::Float16).unwrap(), Terms::from(&of_float16));
    check(device, Terms::of_halves((&bits[..]).into(), Half::Bfloat16).unwrap(), Terms::from(&of_bfloat16));

    let integers: Vec<i32> = (0..LENGTH).map(|_| random.i32(..)).collect();
    let bytes: Vec<u8> = (0..LENGTH).map(|_| random.u8(..)).collect();
    check(device, Terms::from(&integers), Terms::from(&Vec::from_iter(integers.iter().map(|&n| i64::from(n)))));
    check(device, Terms::from(&bytes), Terms::from(&Vec::from_iter(bytes.iter().map(|&n| u64::from(n)))));
    let words: Vec<u32> = (0..LENGTH).map(|_| random.u32(..)).collect();
    check(
        device,
        Terms::stored((&words).into()).unwrap(),
        Terms::from(&Vec::from_iter(words.iter().map(|&n| i64::from(n)))),
    );
    assert!(Terms::<i64>::stored((&[1u64]).into()).is_err() && Terms::<u64>::stored((&[1i32]).into()).is_err());
}

fn a_formula_adds_as_its_stored_values_do(device: &Device) {
    let a = erratic::<f64>(6, 211);
    let over =
        |name| Rows::new().across("a", &a).unwrap().across(name, Linspace::new(-1.0, 3.0, 301).unwrap()).unwrap();
    let (grid, expression) = (over("x"), Expression::new("a*exp(-x*x)").unwrap());
    let stored = evaluate(device, "a*exp(-t*t)", &over("t"));
    for device in rearranged(device) {
        for (shape, axis) in [(&[211 * 301][..], 0), (&[211, 301], 0), (&[211, 301], 1)] {
            let fused = scan(&device, expression.over(&grid).unwrap().along(shape, axis).unwrap(), Inclusive).unwrap();
            let expected = scan(&Device::cpu(), Terms::from(&stored).along(shape, axis).unwrap(), Inclusive).unwrap();
            assert_same_bits(&fused, &expected, "fused");
        }
        assert_eq!(sum(&device, expression.over(&grid).unwrap()).unwrap(), sum(&device, &stored).unwrap());
    }
}

fn pieces_give_the_bits_of_the_whole(device: &Device) {
    let values = erratic::<f64>(7, 13 * PIECE + 3);
    let whole = scan(device, &values, Inclusive).unwrap();
    let (mut scanning, mut summing, mut found) = (Running::default(), Running::default(), vec![0.0; values.len()]);
    for piece in [0..PIECE, PIECE..3 * PIECE, 3 * PIECE..13 * PIECE, 13 * PIECE..values.len()] {
        scanning.scan_into(device, &values[piece.clone()], Inclusive, &mut found[piece.clone()]).unwrap();
        assert_eq!(summing.sum(device, &values[piece.clone()]).unwrap(), whole[piece.end - 1]);
    }
    assert_same_bits(&found, &whole, "in pieces");
    assert!(summing.sum(device, &[1.0]).unwrap_err().to_string().contains("multiple of 16384"));

    let mut running = Running::default();
    assert!(matches!(running.sum(device, &[i64::MAX; PIECE]), Err(Error::Overflow { signed: true })));
    assert_eq!(running.sum(device, &[1 - i64::MAX; PIECE]).unwrap(), PIECE as i64);
    assert_eq!(running.sum(device, &[0.5]).unwrap(), PIECE as f64 + 0.5);
}
