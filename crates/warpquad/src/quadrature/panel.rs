//! A panel, and the ellipse round it.

use std::f64::consts::LN_2;

use super::precision::Precision;
use crate::symbolic::{Interval, Region, Select, Value};

/// Where on a panel the integrand's size is looked at. It is not quite the middle, where a zero is likely to be. If the
/// panel is refused, the next ends before it, and so is negligible on a steep climb.
const LOOKOUT: f64 = 0.52;

/// Distances from an origin. The nodes are spaced in log t over some `octaves`, or with none, in t.
#[derive(Clone, Copy)]
pub struct Panel<'g> {
    pub near: Value<'g>,
    pub far: Value<'g>,
    pub octaves: Value<'g>,
}

/// The variable on a region that holds a panel's ellipse.
#[derive(Clone, Copy)]
pub struct Surroundings<'g> {
    pub t: Region<'g>,
    pub panel: Interval<'g>,
    /// The panel is in log t, and the integrand has a further factor t.
    pub is_log: Value<'g>,
    /// That of the ellipse, if the region is one round a panel in t. Otherwise it is infinite.
    pub stretch: Value<'g>,
}

/// The major axis of the Bernstein ellipse `rho`, over the distance between its foci.
pub fn stretch(rho: Value) -> Value {
    (rho + 1.0 / rho) * 0.5
}

pub fn stretch_to_rho(stretch: Value) -> Value {
    stretch + (stretch.square() - 1.0).sqrt()
}

impl<'g> Panel<'g> {
    pub fn is_log(self) -> Value<'g> {
        self.octaves.gt(0.0)
    }

    pub fn ends(self, precision: Precision) -> Interval<'g> {
        Interval { low: self.near, high: self.far }.each(|end| precision.of(end).abs())
    }

    pub fn lookout(self, precision: Precision) -> Value<'g> {
        let (half, Surroundings { panel: ends, is_log, .. }) = self.surroundings(precision, self.near.number(1.0));
        is_log.select(ends.low.sqrt() * ends.high.sqrt(), ends.low + half * (2.0 * LOOKOUT)).abs()
    }

    /// Half the width in its own variable, and the region of t on the ellipse `rho`.
    pub fn surroundings(self, precision: Precision, rho: Value<'g>) -> (Value<'g>, Surroundings<'g>) {
        let panel = self.ends(precision);
        let [octaves, is_log, rho] = [self.octaves, self.is_log(), rho].map(|own| precision.of(own));
        let half = is_log.select(octaves * (0.5 * LN_2), precision.of(self.far - self.near) * 0.5).up();
        // The ellipse reaches `overhang` past each end, and `lift` off the axis.
        let (overhang, lift) = (half * (stretch(rho) - 1.0), half * ((rho - 1.0 / rho) * 0.5));
        let logs = panel.log() + Interval::within(overhang);
        let in_log = Region::sector(logs.exp(), logs, lift, rho.number(1.0));
        let t = Region::select(is_log, in_log, Region::ellipse(panel + Interval::within(overhang), lift));
        (half, Surroundings { t, panel, is_log, stretch: is_log.select(f64::INFINITY, stretch(rho)) })
    }
}
