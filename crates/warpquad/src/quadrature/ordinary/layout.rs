//! How the ordinary machine lays its legs over the range. A problem has one layout, so none need allow for another.

use super::{ends::Ends, pole::Pole, segments::Segments};
use crate::{
    quadrature::{Problem, Task, collect::collected, complex},
    symbolic::{
        Value,
        machine::{Builder, Label, State, Variable},
    },
};

pub enum Layout<'g> {
    /// One leg from the lower limit; or from the upper one if only that is finite; or one each way from 0.
    Plain,
    /// One leg each way from the pole, and the block that begins the second.
    Pole { pole: Pole<'g>, turn: Label },
    /// One leg from each finite limit, and the block that begins it.
    Ends { ends: Ends<'g>, begin: Label },
    /// One leg on each segment, with the blocks that take the next and begin it, and the work that was done before it.
    Segments { segments: Segments<'g>, next: Label, begin: Label, earlier_work: Variable },
}

/// The integrand and its lower and upper limit, in the variable that a layout wants.
pub struct Laid<'g> {
    pub layout: Layout<'g>,
    pub x: Value<'g>,
    /// The parts with their breakpoints and their ends as they were, and as the machine has them.
    pub written: Vec<Value<'g>>,
    pub parts: Vec<Value<'g>>,
    pub limits: [Value<'g>; 2],
}

/// The lesser and the greater.
pub fn ordered<'g>([lower, upper]: [Value<'g>; 2]) -> [Value<'g>; 2] {
    [lower.min(upper), lower.max(upper)]
}

impl<'g> Laid<'g> {
    /// `None` if no layout suits the problem.
    pub fn of(problem: &Problem, builder: &mut Builder<'g>, direction: Variable) -> Option<Self> {
        let (graph, options) = (builder.state().graph(), problem.options);
        let (x, parts, places) = problem.lower(graph);
        let limits: [Value; 2] = places.try_into().ok()?;
        let has_discs = complex::lower(graph, &problem.formulas[0], |name| problem.leaf(name, x)).is_some();
        let laid = |layout, own: Vec<Value<'g>>| {
            let is_ordinary = super::are_ordinary(&[&own[..], &limits].concat());
            is_ordinary.then(|| Self { layout, x, written: parts.clone(), parts: collected(&own), limits })
        };
        // A row that asks for a principal value has a pole as a rule.
        if options.is_principal && options.task == Task::Integral {
            let pole = Pole::of(x, &parts).filter(|_| !has_discs)?;
            let (parts, limits) = (pole.parts.clone(), limits.map(|limit| limit - pole.place));
            let is_ordinary = super::are_ordinary(&[&parts[..], &limits].concat());
            return is_ordinary.then_some(Self {
                layout: Layout::Pole { pole, turn: builder.label() },
                x,
                written: parts.clone(),
                parts,
                limits,
            });
        }
        if !has_discs
            && !options.is_smooth
            && let Some(segments) = Segments::of(builder, x, &parts)
        {
            let (parts, [next, begin]) = (segments.parts.clone(), [(); 2].map(|()| builder.label()));
            return laid(Layout::Segments { segments, next, begin, earlier_work: builder.size() }, parts);
        }
        // A derivative's joint pass looks for what may hide at its first origin alone.
        if !has_discs
            && problem.addends.is_none()
            && let [lower, upper] = ordered(limits)
            && let Some(ends) = Ends::of(x, &parts, limits, builder.state()[direction].gt(0.0).select(lower, upper))
        {
            let parts = ends.parts.clone();
            return laid(Layout::Ends { ends, begin: builder.label() }, parts);
        }
        laid(Layout::Plain, parts.clone())
    }
}

/// Where a single leg starts between these ends.
pub fn first_origin<'g>([lower, upper]: [Value<'g>; 2]) -> Value<'g> {
    lower.is_finite().select(lower, upper.finite())
}

impl<'g> Layout<'g> {
    pub fn pole(&self) -> Option<&Pole<'g>> {
        if let Self::Pole { pole, .. } = self { Some(pole) } else { None }
    }

    pub fn segments(&self) -> Option<&Segments<'g>> {
        if let Self::Segments { segments, .. } = self { Some(segments) } else { None }
    }

    /// The block that follows each change of the integrand's settings.
    pub fn begin(&self) -> Option<Label> {
        if let Self::Ends { begin, .. } | Self::Segments { begin, .. } = *self { Some(begin) } else { None }
    }

    /// Where a leg starts, in the layout's variable, between the `ends` of its segment.
    pub fn origin(&self, ends: [Value<'g>; 2]) -> Value<'g> {
        match self {
            Self::Pole { .. } | Self::Ends { .. } => ends[0].number(0.0),
            Self::Plain | Self::Segments { .. } => first_origin(ends),
        }
    }

    pub fn first_direction(&self, [lower, upper]: [Value<'g>; 2]) -> Value<'g> {
        match self {
            Self::Pole { .. } => lower.number(1.0),
            _ => (lower.is_finite() | !upper.is_finite()).select(1.0, -1.0),
        }
    }

    /// Whether a leg that goes down follows one that goes up.
    pub fn has_two_legs(&self, [lower, upper]: [Value<'g>; 2]) -> Value<'g> {
        let is_whole_line = lower.is(f64::NEG_INFINITY) & upper.is(f64::INFINITY);
        match self {
            Self::Plain => is_whole_line,
            Self::Pole { .. } => lower.number(1.0),
            Self::Ends { .. } => is_whole_line | upper.is_finite(),
            Self::Segments { .. } => lower.number(0.0),
        }
    }

    /// The work that does not count against the present leg.
    pub fn earlier_work(&self, s: &State<'g>) -> Value<'g> {
        if let Self::Segments { earlier_work, .. } = *self { s[earlier_work] } else { s.number(0.0) }
    }
}
