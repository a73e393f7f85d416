//! The search for outer breakpoints that have no closed form. What is watched is tame, where the integrand is not.

use crate::error::Result;

/// A finite range is first looked at in so many even steps, and any at distances that grow by a factor of 2.
const EVEN_STEPS: u32 = 48;
const OCTAVES: i32 = 32;
/// A bracket is cut in so many, which fill a vector.
const SECTIONS: i128 = 9;
/// Enough for some thousands of knots.
const MOST_POINTS: usize = 1 << 20;
/// Breakpoints that are closer than this share of their place are one.
const SAME: f64 = 1e-12;

/// The floats in their order.
fn rank(x: f64) -> i128 {
    i128::from(x.abs().to_bits()) * if x < 0.0 { -1 } else { 1 }
}

fn of_rank(rank: i128) -> f64 {
    f64::from_bits(rank.unsigned_abs() as u64) * if rank < 0 { -1.0 } else { 1.0 }
}

fn grid([lower, upper]: [f64; 2]) -> Vec<f64> {
    let (width, mut points) = (upper - lower, vec![]);
    let far = (OCTAVES..1000).step_by(16);
    let powers = Vec::from_iter(
        (-OCTAVES..OCTAVES).chain(far.clone()).chain(far.map(|power| -power)).map(|own| libm::scalbn(1.0, own)),
    );
    if width.is_finite() {
        // No point is a round share, where a zero is likely to be.
        points.extend((0..EVEN_STEPS).map(|step| lower + width * (f64::from(step) + 0.4142) / f64::from(EVEN_STEPS)));
        let shares = (2..18).map(|step| libm::scalbn(width, -3 * step));
        points.extend(shares.flat_map(|distance| [lower + distance, upper - distance]));
    }
    for anchor in [lower, 0.0, upper].into_iter().filter(|_| !(lower.abs() + width < 1e3)) {
        points.extend(powers.iter().flat_map(|power| [anchor - power, anchor + power]));
    }
    points.retain(|&x| lower < x && x < upper);
    points
}

/// `read` gives, for each point and each watch, its number and whether that is sure.
pub fn search(
    range: [f64; 2],
    is_breakpoint: &[bool],
    mut read: impl FnMut(&[f64]) -> Result<Vec<[f64; 2]>>,
) -> Result<Vec<f64>> {
    // Each point has the place of its readings.
    let (mut wanted, mut points, mut readings, mut found) = (grid(range), Vec::<(f64, usize)>::new(), vec![], vec![]);
    while !wanted.is_empty() && points.len() + wanted.len() < MOST_POINTS {
        wanted.sort_by(f64::total_cmp);
        wanted.dedup();
        points.extend(wanted.iter().copied().zip((readings.len()..).step_by(is_breakpoint.len())));
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        readings.extend(read(&std::mem::take(&mut wanted))?);
        found.clear();
        for (watch, &is_breakpoint) in is_breakpoint.iter().enumerate() {
            let reading = |at: usize| readings[points[at].1 + watch];
            let sure = Vec::from_iter((0..points.len()).filter(|&at| reading(at)[1] != 0.0));
            for ends in sure.windows(2).filter(|ends| reading(ends[0])[0] != reading(ends[1])[0]) {
                let after =
                    (ends[0]..ends[1]).find(|&at| reading(at + 1)[0] != reading(ends[0])[0]).unwrap_or(ends[0]) + 1;
                let [low, high] = [after - 1, after].map(|at| rank(points[at].0));
                let inside = (1..SECTIONS).map(|step| low + (high - low) * step / SECTIONS).filter(|&own| own > low);
                wanted.extend(inside.map(of_rank));
                found.extend((is_breakpoint && high - low <= 1).then(|| of_rank(if low >= 0 { low } else { high })));
            }
        }
    }
    Ok(found)
}

/// The two limits, and then those of the other `places` that lie between them and apart.
pub fn distinct(places: &[f64]) -> Vec<f64> {
    let (lower, upper) = (places[0].min(places[1]), places[0].max(places[1]));
    let are_apart = |a: f64, b: f64| a < b && !(b - a <= SAME * a.abs().min(b.abs()));
    let mut inside =
        Vec::from_iter(places[2..].iter().copied().filter(|&x| are_apart(lower, x) && are_apart(x, upper)));
    inside.sort_by(f64::total_cmp);
    inside.dedup_by(|later, earlier| !are_apart(*earlier, *later));
    [&places[..2], &inside].concat()
}
