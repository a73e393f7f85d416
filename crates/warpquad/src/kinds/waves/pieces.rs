//! What must be sampled of a row, given the quiet stretches of its terms.
//!
//! Where no term is quiet, the integrand is taken as it is written, since its terms may be singular where it is not.

use super::solvers::SETTINGS;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// The integrand as it is written: on the row's own range, or on a part of it.
    Whole,
    Plain,
    /// The terms without a wave; one with a wave; and the same as it fades.
    Steady,
    Wave,
    Window,
}

/// Its `ends` are in x times the `side`. A window has its start there, and then its length with the sign of its heading.
#[derive(Clone, Copy)]
pub struct Piece {
    pub kind: Kind,
    pub side: f64,
    pub term: usize,
    pub ends: [f64; 2],
    /// A window is erfc(steepness (u - 1/2)) / 2, where u is the share of its length.
    pub steepness: f64,
}

#[derive(Clone, Copy)]
pub struct Quiet {
    pub row: usize,
    pub side: f64,
    pub term: usize,
    /// Each with the length of its window.
    pub ends: [(f64, f64); 2],
}

impl Piece {
    fn new(kind: Kind, side: f64, term: usize, ends: [f64; 2]) -> Self {
        Self { kind, side, term, ends, steepness: 0.0 }
    }

    pub fn settings(&self, limits: [f64; 2], last: f64) -> [f64; SETTINGS.len()] {
        let Self { side, term, ends: [from, to], steepness, .. } = *self;
        let kind = |end: f64| limits.iter().position(|limit| limit * side == end).map_or(0.0, |at| at as f64 + 1.0);
        let kinds = if self.kind == Kind::Whole { [1.0, 2.0] } else { [kind(from), kind(to)] };
        [from, to, kinds[0], kinds[1], side, term as f64, steepness, last]
    }
}

/// Each term on each side of 0.
pub fn sides([a, b]: [f64; 2], terms: usize) -> impl Iterator<Item = Piece> {
    let of_side = move |side: f64| (side, [(side * a).min(side * b).max(0.0), (side * a).max(side * b)]);
    let sides = [1.0, -1.0].map(of_side).into_iter().filter(|(_, [from, to])| from < to);
    sides.flat_map(move |(side, ends)| (0..terms).map(move |term| Piece::new(Kind::Wave, side, term, ends)))
}

pub fn lay_out(
    limits: [f64; 2],
    depth: f64,
    (terms, has_steady): (usize, bool),
    quiets: &mut [Quiet],
    mut add: impl FnMut(Piece),
) {
    if quiets.is_empty() {
        return add(Piece::new(Kind::Whole, 1.0, 0, limits));
    }
    let in_x = |quiet: &Quiet| {
        if quiet.side > 0.0 { [quiet.ends[0].0, quiet.ends[1].0] } else { [-quiet.ends[1].0, -quiet.ends[0].0] }
    };
    quiets.sort_by(|a, b| in_x(a)[0].total_cmp(&in_x(b)[0]));
    let mut add = |piece: Piece| {
        let [from, to] = piece.ends;
        (if piece.kind == Kind::Window { to != 0.0 } else { from < to }).then(|| add(piece))
    };
    let (mut done, mut rest) = (limits[0].min(limits[1]), quiets);
    while let Some(&first) = rest.first() {
        // The stretches that overlap.
        let ([start, mut end], mut count, side) = (in_x(&first), 1, first.side);
        while let Some(next) = rest.get(count).filter(|next| next.side == side && in_x(next)[0] < end) {
            (end, count) = (end.max(in_x(next)[1]), count + 1);
        }
        add(Piece::new(Kind::Plain, 1.0, 0, [done, start]));
        let (group, later) = rest.split_at_mut(count);
        let ends = if side > 0.0 { [start, end] } else { [-end, -start] };
        if has_steady {
            add(Piece::new(Kind::Steady, side, 0, ends));
        }
        group.sort_by(|a, b| a.ends[0].0.total_cmp(&b.ends[0].0));
        for term in 0..terms {
            let mut from = ends[0];
            for &Quiet { ends: [(start, first), (end, last)], .. } in group.iter().filter(|quiet| quiet.term == term) {
                add(Piece::new(Kind::Wave, side, term, [from, start]));
                for window in [[start, first], [end, -last]] {
                    add(Piece { steepness: 2.0 * depth.sqrt(), ..Piece::new(Kind::Window, side, term, window) });
                }
                from = end;
            }
            add(Piece::new(Kind::Wave, side, term, [from, ends[1]]));
        }
        (done, rest) = (end, later);
    }
    add(Piece::new(Kind::Plain, 1.0, 0, [done, limits[0].max(limits[1])]));
}
