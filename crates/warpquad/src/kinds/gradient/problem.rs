//! The formulas of an integral's derivatives.

use super::{
    features::Sort,
    level::{Level, tangent_of_inner},
    tangent::Manner,
    tangent::{Calculus, is_still, slope_table},
};
use crate::{
    formula::{Formula, Op, VARIABLE, expr::Term},
    math::integrate::{INTEGRAND, LOWER, UPPER},
    symbolic::{Graph, Sheet, Value},
};

/// The parameter that stretches the steps of differences by an order.
pub const STRETCH: &str = "@stretch";
/// The parameter that holds the logarithm of the integral, for one in log space.
pub const SHIFT: &str = "@shift";

/// The integrand of a derivative, and what is added to its integral.
pub struct Formulas {
    pub integrand: Formula,
    pub addends: Option<Formula>,
    pub sentinel: Option<Formula>,
    pub has_orders: bool,
    pub has_inner_features: bool,
}

/// The value and all its derivatives, as the parts of one integrand.
pub struct Joint {
    pub integrand: Formula,
    pub addends: Formula,
    /// It holds only for rows without a breakpoint.
    pub must_be_smooth: bool,
    /// It holds for every row whose addends are numbers, and no other manner differs from it but at a jump.
    pub is_complete: bool,
}

/// Lets `work` differentiate the integral of the `formulas`.
fn on_level<T>(formulas: &[Formula], manner: Manner, work: impl for<'g> FnOnce(&Level<'_, '_, 'g>) -> T) -> T {
    let graph = &Graph::default();
    let sheet = &Sheet::new(graph, &formulas[INTEGRAND]);
    let limits = [LOWER, UPPER].map(|at| sheet.value_of(&formulas[at]));
    work(&Level::new(
        &Calculus::new(sheet, manner, sheet.named(STRETCH), tangent_of_inner),
        sheet.parts(),
        sheet.named(VARIABLE),
        limits,
    ))
}

fn by<'g>(sheet: &Sheet<'g>, name: &str) -> [(Value<'g>, Value<'g>); 1] {
    let parameter = sheet.named(name);
    [(parameter, parameter.number(1.0))]
}

/// `None` if that `manner` does not apply.
pub fn derivative(formulas: &[Formula], name: &str, manner: Manner) -> Option<Formulas> {
    on_level(formulas, manner, |level| {
        let Calculus { sheet, has_orders, has_inner_features, .. } = level.calculus;
        let form = level.form(manner, &by(sheet, name))?;
        (!manner.is_flow()
            || level.can_flow(manner, &by(sheet, name))
            || (has_inner_features.get() && manner == Manner::Flow { is_lean: true }))
        .then(|| Formulas {
            integrand: sheet.integrand(&form.integrands),
            addends: (!form.addends.iter().all(|&own| is_still(own))).then(|| sheet.integrand(&form.addends)),
            sentinel: (!is_still(form.sentinel)).then(|| sheet.single(form.sentinel)),
            has_orders: has_orders.get(),
            has_inner_features: has_inner_features.get(),
        })
    })
}

/// Whether a row is at a tie, whether it may be, and an integrand whose integral diverges if it may be.
pub fn ties(formulas: &[Formula], name: &str) -> ([Formula; 2], Option<Formula>) {
    on_level(formulas, Manner::Direct, |level| {
        let (sheet, seeds) = (level.calculus.sheet, &by(level.calculus.sheet, name));
        let (ties, touches) = (level.ties(seeds), level.touches(seeds));
        let conditions =
            [ties.of_choices, ties.of_turns | ties.of_beats].map(|own| sheet.single(own).without_integrals());
        (conditions, (!is_still(touches)).then(|| sheet.single(touches)))
    })
}

/// `None` if no row can do without the checks that one pass cannot make. A tie makes its addends NaN.
pub fn joint(formulas: &[Formula], names: &[String]) -> Option<Joint> {
    on_level(formulas, Manner::Direct, |level| {
        let (sheet, zero) = (level.calculus.sheet, level.x.number(0.0));
        let (mut integrands, mut addends, mut must_be_smooth) =
            (level.parts.clone(), vec![zero; level.parts.len()], false);
        let (mut is_tied, mut has_singular_motion) = (zero, false);
        for name in names {
            let seeds = &by(sheet, name);
            let (form, ties) =
                (level.form(Manner::Direct, seeds).filter(|form| !form.has_unsolved_jumps)?, level.ties(seeds));
            integrands.extend(form.integrands);
            addends.extend(form.addends);
            must_be_smooth |= !is_still(form.sentinel);
            has_singular_motion |= level.places().any(|own| own.sort != Sort::Jump && level.moves(own.g, seeds));
            is_tied = is_tied | ties.of_choices | ties.of_turns | level.hides_at_origin(seeds);
        }
        addends[0] = is_tied.select(f64::NAN, 0.0);
        let is_complete = is_still(is_tied) && !has_singular_motion;
        let joint = || Joint {
            integrand: sheet.integrand(&integrands),
            addends: sheet.integrand(&addends),
            must_be_smooth,
            is_complete,
        };
        (!level.calculus.has_orders.get()).then(joint)
    })
}

/// The tables that the `formulas` interpolate, and the names of their derivatives.
pub fn slope_tables(formulas: &[Formula]) -> Vec<[String; 2]> {
    let of_formula = |formula: &Formula| -> Vec<String> {
        let table = |term: &Term| match term {
            Term::Apply(Op::Table, terms) if let Term::Name(at) = formula.terms[terms[1]] => {
                Some(formula.name(at).into())
            }
            _ => None,
        };
        formula.terms.iter().filter_map(table).collect()
    };
    let mut names = Vec::from_iter(formulas.iter().flat_map(of_formula));
    names.sort();
    names.dedup();
    names.into_iter().map(|name| [slope_table(&name), name]).collect()
}

/// e to the power of each part of an integrand in log space, less the parameter `SHIFT` with the part's number.
pub fn shifted(integrand: &Formula) -> Formula {
    let graph = &Graph::default();
    let sheet = Sheet::new(graph, integrand);
    let parts =
        sheet.parts().into_iter().enumerate().map(|(at, part)| (part - sheet.named(&format!("{SHIFT}{at}"))).exp());
    sheet.integrand(&parts.collect::<Vec<_>>())
}

/// The integrand on [0, 1] whose parts are the value and its derivatives by a fixed rule. `Err` has a name for which
/// a jump moves to places that have no closed form.
pub fn on_unit_range<'n>(formulas: &[Formula], names: &'n [String]) -> Result<Formula, &'n str> {
    on_level(formulas, Manner::Direct, |level| {
        let (sheet, x, [lower, upper]) = (level.calculus.sheet, level.x, level.limits);
        let length = upper - lower;
        let parts = Vec::from_iter(level.parts.iter().map(|&part| level.at(part, lower + length * x) * length));
        let calculus = Calculus::new(sheet, Manner::Direct, x.number(1.0), tangent_of_inner);
        let (unit, mut all) = (Level::new(&calculus, parts.clone(), x, [0.0, 1.0].map(|own| x.number(own))), parts);
        for name in names {
            let seeds = &by(sheet, name);
            let form = unit.form(Manner::Direct, seeds).filter(|form| !form.has_unsolved_jumps).ok_or(name.as_str())?;
            let is_tied = unit.ties(seeds).of_choices;
            all.extend(
                form.integrands
                    .into_iter()
                    .zip(form.addends)
                    .map(|(own, addend)| own + is_tied.select(f64::NAN, addend)),
            );
        }
        Ok(sheet.integrand(&all))
    })
}
