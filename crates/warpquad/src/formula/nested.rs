//! Integrals inside a formula, and how a formula is taken apart at them.

use super::{
    VARIABLE,
    expr::{Formula, InnerIntegral, Name, ONE, Term, Value},
};

/// The most variables of integration, with x.
pub const MAX_VARIABLES: usize = 3;
/// The most integrals in one formula.
pub const MAX_INTEGRALS: usize = 32;

/// An inner integral as a problem of its own, whose variable is x.
pub struct Inner {
    /// The names that stand for its parts.
    pub results: Vec<String>,
    /// The integrand and the limits. They may hold further integrals.
    pub formulas: Vec<Formula>,
}

/// Formulas with names in place of some of their integrals.
pub struct Nest {
    pub formulas: Vec<Formula>,
    pub inners: Vec<Inner>,
    /// What the inner integrals call the enclosing x.
    pub outer: String,
}

/// Whether each term is among the `roots` or goes into them. `opens` says whether that includes an integral's integrand,
/// and its limits.
fn needed(terms: &[Term], roots: &[usize], opens: impl Fn(&InnerIntegral) -> [bool; 2]) -> Vec<bool> {
    let mut is_needed = vec![false; terms.len()];
    roots.iter().for_each(|&root| is_needed[root] = true);
    for (at, term) in terms.iter().enumerate().rev() {
        match term {
            Term::Apply(_, arguments) if is_needed[at] => arguments.iter().for_each(|&own| is_needed[own] = true),
            Term::Integral(own, _) if is_needed[at] => {
                for (terms, is_open) in [own.integrand.parts(), own.limits].into_iter().zip(opens(own)) {
                    terms.into_iter().for_each(|term| is_needed[term] |= is_open);
                }
            }
            _ => {}
        }
    }
    is_needed
}

fn marked(terms: &[Term], marks: Vec<bool>) -> impl Iterator<Item = &Term> {
    terms.iter().zip(marks).filter_map(|(term, is_marked)| is_marked.then_some(term))
}

/// Whether the `roots` depend on a name. Inside an integral over that name, it means something else.
pub fn depend_on(terms: &[Term], roots: &[usize], name: usize) -> bool {
    marked(terms, needed(terms, roots, |own| [own.variable != name, true]))
        .any(|term| matches!(term, Term::Name(own) if *own == name))
}

/// The integrals anywhere inside the `roots`.
pub fn integrals_in(terms: &[Term], roots: &[usize]) -> Vec<InnerIntegral> {
    let integral = |term: &Term| if let Term::Integral(own, _) = term { Some(*own) } else { None };
    marked(terms, needed(terms, roots, |_| [true; 2])).filter_map(integral).collect()
}

/// How deeply the `roots` nest integrals.
pub fn depth(terms: &[Term], roots: &[usize]) -> usize {
    let deepest = |depths: &[usize], own: &[usize]| own.iter().map(|&term| depths[term]).max().unwrap_or(0);
    let mut depths = Vec::with_capacity(terms.len());
    for term in terms {
        depths.push(match term {
            Term::Apply(_, arguments) => deepest(&depths, arguments),
            Term::Integral(own, _) => (1 + deepest(&depths, &own.integrand.parts())).max(deepest(&depths, &own.limits)),
            _ => 0,
        });
    }
    deepest(&depths, roots)
}

impl Formula {
    fn roots(&self) -> Vec<usize> {
        self.outputs.iter().flat_map(|output| output.parts()).collect()
    }

    /// Whether it holds `integral(...)`.
    pub fn has_integrals(&self) -> bool {
        self.terms.iter().any(|term| matches!(term, Term::Integral(..)))
    }

    pub(crate) fn depth(&self) -> usize {
        depth(&self.terms, &self.roots())
    }

    /// Marks the names that are only variables of its integrals.
    pub(super) fn with_bound_names(mut self) -> Self {
        let (all, roots) = (Vec::from_iter(0..self.terms.len()), self.roots());
        for own in integrals_in(&self.terms, &all) {
            self.names[own.variable].is_bound = !depend_on(&self.terms, &roots, own.variable);
        }
        self
    }

    /// Only what the `outputs` need, with each name as `rename` gives it. The terms keep their places.
    fn restricted(&self, outputs: Vec<Value>, rename: impl Fn(&str) -> String) -> Self {
        let mut own = Self { outputs, names: vec![], ..self.clone() };
        let is_used = needed(&self.terms, &own.roots(), |_| [true; 2]);
        own.complex_terms.retain(|complex| {
            let arguments = complex.arguments.iter().flat_map(|argument| argument.parts()).filter(|&term| term > ONE);
            complex.terms.clone().chain(arguments).all(|term| is_used[term])
        });
        let mut moved = vec![None; self.names.len()];
        let mut place = |name: usize| {
            let Name { text, span, is_table, .. } = self.names[name].clone();
            *moved[name].get_or_insert_with(|| {
                own.names.push(Name { text: rename(&text), span, is_table, is_bound: false });
                own.names.len() - 1
            })
        };
        for (term, is_used) in own.terms.iter_mut().zip(is_used) {
            match term {
                Term::Number(_) => {}
                _ if !is_used => *term = Term::Number(0.0),
                Term::Name(name) | Term::Integral(InnerIntegral { variable: name, .. }, _) => *name = place(*name),
                Term::Apply(..) => {}
            }
        }
        let pairs = self.summed_together.iter().filter_map(|&[a, b]| Some([moved[a]?, moved[b]?]));
        Self { summed_together: pairs.collect(), ..own }.with_bound_names()
    }

    /// The number of a name, which is added if it is new.
    pub(crate) fn number_of(&mut self, text: &str) -> usize {
        self.names.iter().position(|name| name.text == text).unwrap_or_else(|| {
            self.names.push(Name { text: text.into(), span: self.span.clone(), is_table: false, is_bound: false });
            self.names.len() - 1
        })
    }

    pub(crate) fn name(&self, number: usize) -> &str {
        &self.names[number].text
    }

    /// With these terms as its parts.
    pub(crate) fn with_parts(&self, parts: &[usize], is_complex: bool) -> Self {
        let output = |own: &[usize]| Value { real: own[0], imaginary: own.get(1).copied() };
        self.restricted(parts.chunks(1 + usize::from(is_complex)).map(output).collect(), str::to_owned)
    }

    /// With NaN for each integral.
    pub(crate) fn without_integrals(&self) -> Self {
        let mut own = self.clone();
        own.terms
            .iter_mut()
            .filter(|term| matches!(term, Term::Integral(..)))
            .for_each(|term| *term = Term::Number(f64::NAN));
        own.restricted(own.outputs.clone(), str::to_owned)
    }
}

impl Nest {
    /// Takes out the outermost integrals of the `formulas` that it `takes`, given whether each depends on x.
    pub fn of(formulas: &[Formula], takes: impl Fn(bool) -> bool) -> Self {
        // No formula can spell these names, and those of a deeper level are longer.
        let longest =
            formulas.iter().flat_map(|own| &own.names).map(|name| name.text.rfind('@').map_or(0, |at| at + 1));
        let mark = "@".repeat(longest.max().unwrap_or(0) + 1);
        let mut nest = Self { formulas: vec![], inners: vec![], outer: format!("{mark}{VARIABLE}") };
        for formula in formulas {
            let (mut rest, x) = (formula.clone(), formula.names.iter().position(|name| name.text == VARIABLE));
            let (is_outermost, mut taken) = (needed(&formula.terms, &formula.roots(), |_| [false; 2]), vec![]);
            for (at, term) in formula.terms.iter().enumerate().filter(|&(at, _)| is_outermost[at]) {
                let &Term::Integral(own, part) = term else { continue };
                if !takes(x.is_some_and(|x| depend_on(&formula.terms, &[at], x))) {
                    continue;
                }
                if taken.last() != Some(&own) {
                    let inner = nest.inner(formula, own, &format!("{mark}{}", nest.inners.len()));
                    nest.inners.push(inner);
                    taken.push(own);
                }
                let text = nest.inners[nest.inners.len() - 1].results[part].clone();
                rest.names.push(Name { text, span: formula.span.clone(), is_table: false, is_bound: false });
                rest.terms[at] = Term::Name(rest.names.len() - 1);
            }
            nest.formulas.push(rest.restricted(rest.outputs.clone(), str::to_owned));
        }
        nest
    }

    fn inner(&self, formula: &Formula, own: InnerIntegral, stem: &str) -> Inner {
        let in_limit = |name: &str| if name == VARIABLE { self.outer.clone() } else { name.to_owned() };
        let variable = &formula.names[own.variable].text;
        let integrand = formula
            .restricted(vec![own.integrand], |name| if name == variable { VARIABLE.into() } else { in_limit(name) });
        let results = (0..integrand.outputs().parts()).map(|part| format!("{stem}.{part}")).collect();
        let limits = own.limits.map(|limit| formula.restricted(vec![Value::real(limit)], in_limit));
        Inner { results, formulas: [integrand].into_iter().chain(limits).collect() }
    }
}
