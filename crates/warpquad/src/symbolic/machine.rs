//! A program for one row: blocks of straight arithmetic over some variables, each of which names the block that follows.
//!
//! A back end only schedules. It loads a row's parameters, runs block 0, and then whichever block [`slot::NEXT`] names,
//! until that is past the last.

use std::ops::Index;

use foldhash::HashMap;

use super::{
    Facts, Graph, Operand, Step, Value, below,
    tape::{fused, tape},
};
use crate::formula::{Id, Op, Tape};

/// The variables that a back end reads or writes itself.
pub mod slot {
    pub const NEXT: usize = 0;
    /// The same for every row of a job.
    pub const RTOL: usize = 1;
    pub const ATOL: usize = 2;
    pub const MOST_WORK: usize = 3;
    /// The rule of a quadrature, as in `math::nodes`. Its tape runs with `POINT` = node × `SCALE` + `OFFSET`.
    pub const NODES: usize = 4;
    pub const OCTAVES: usize = 5;
    pub const SCALE: usize = 6;
    pub const OFFSET: usize = 7;
    pub const POINT: usize = 8;
    pub const PARAMETERS: usize = 9;
}

/// What ignores the variable of integration is stored if it costs more than this to work out, as [`Op::cost`] counts.
const WORTH_KEEPING: f64 = 0.75;

/// What becomes of an output's values, times their weights, at the nodes of a rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reduction {
    Sum,
    /// Of values that are not negative.
    Largest,
    /// The value at the last node, without its weight.
    Last,
}

#[derive(Debug, Clone, Hash)]
pub struct Block {
    pub tape: Tape,
    /// The variable that takes each output.
    pub writes: Vec<usize>,
    pub quadrature: Option<Quadrature>,
}

/// Makes a block run at each node of a rule.
#[derive(Debug, Clone, Hash)]
pub struct Quadrature {
    pub reductions: Vec<Reduction>,
    pub next: usize,
}

#[derive(Debug, Clone, Hash)]
pub struct Machine {
    pub blocks: Vec<Block>,
    /// Whether each variable holds only numbers that are exact in f32.
    pub singles: Vec<bool>,
}

impl Machine {
    pub fn steps(&self) -> usize {
        self.blocks.iter().map(|block| block.tape.nodes.len()).sum()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(pub usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label(pub usize);

/// Where a row goes when it has its results, or when this machine gives it up.
pub const DONE: Label = Label(100);
pub const DEFERRED: Label = Label(101);

/// What each variable holds at some place in a block.
#[derive(Clone)]
pub struct State<'g> {
    values: Vec<Value<'g>>,
    singles: Vec<bool>,
}

impl<'g> Index<Variable> for State<'g> {
    type Output = Value<'g>;
    fn index(&self, variable: Variable) -> &Value<'g> {
        &self.values[variable.0]
    }
}

impl<'g> State<'g> {
    pub fn graph(&self) -> &'g Graph {
        self.values[0].graph
    }

    pub fn number(&self, value: f64) -> Value<'g> {
        self.graph().constant(value)
    }

    pub fn set(&mut self, variable: Variable, value: impl Operand<'g>) {
        let value = value.beside(self.values[0]);
        self.values[variable.0] = if self.singles[variable.0] { value.narrow() } else { value.widen() };
    }

    pub fn add(&mut self, variable: Variable, value: impl Operand<'g>) {
        self.set(variable, self[variable] + value);
    }

    pub fn clear(&mut self, variables: &[Variable]) {
        variables.iter().for_each(|&variable| self.set(variable, 0.0));
    }

    pub fn go(&mut self, label: Label) {
        self.set(Variable(slot::NEXT), label.0 as f64);
    }

    /// Keeps what `change` does only where the `condition` holds.
    pub fn when(&mut self, condition: Value<'g>, change: impl FnOnce(&mut Self)) {
        if condition.known() == Some(0.0) {
            return;
        }
        let mut changed = self.clone();
        change(&mut changed);
        for (at, value) in changed.values.into_iter().enumerate() {
            self.set(Variable(at), condition.select(value, self.values[at]));
        }
    }

    /// Where the `condition` fails, gives these `variables` what they hold in `other`. The rest do not matter there.
    pub fn unless(&mut self, condition: Value<'g>, other: &Self, variables: &[Variable]) {
        variables.iter().for_each(|&variable| self.set(variable, condition.select(self[variable], other[variable])));
    }
}

struct Draft<'g> {
    writes: Vec<(Variable, Value<'g>)>,
    quadrature: Option<Quadrature>,
}

pub struct Builder<'g> {
    graph: &'g Graph,
    /// As a block finds it.
    state: State<'g>,
    drafts: Vec<Option<Draft<'g>>>,
}

impl<'g> Builder<'g> {
    pub fn new(graph: &'g Graph, parameters: usize) -> Self {
        let mut builder = Self { graph, state: State { values: vec![], singles: vec![] }, drafts: vec![] };
        for slot in 0..slot::PARAMETERS + parameters {
            match slot {
                slot::NEXT | slot::NODES | slot::OCTAVES => builder.single(),
                slot::PARAMETERS.. => builder.setting(),
                _ => builder.double(),
            };
        }
        builder
    }

    fn declare(&mut self, value: impl FnOnce(&'g Graph, usize) -> Value<'g>) -> Variable {
        let (slot, value) = (self.state.values.len(), value(self.graph, self.state.values.len()));
        self.state.values.push(value);
        self.state.singles.push(value.is_single());
        Variable(slot)
    }

    pub fn double(&mut self) -> Variable {
        self.declare(|graph, slot| graph.variable(slot, false))
    }

    /// One that is never negative.
    pub fn size(&mut self) -> Variable {
        self.declare(|graph, slot| graph.variable(slot, true))
    }

    /// For flags, counts and rough numbers.
    pub fn single(&mut self) -> Variable {
        self.declare(|graph, slot| graph.variable(slot, false).narrow())
    }

    /// One that the integrand treats as a constant.
    pub fn setting(&mut self) -> Variable {
        self.declare(Graph::setting)
    }

    /// A setting that is 1 or -1.
    pub fn unit(&mut self) -> Variable {
        self.declare(Graph::unit)
    }

    /// Has every block read `value` in place of a variable that none writes.
    pub fn replace(&mut self, variable: Variable, value: Value<'g>) {
        self.state.values[variable.0] = value;
    }

    pub fn state(&self) -> &State<'g> {
        &self.state
    }

    /// Blocks should be labelled in the order in which a row usually takes them.
    pub fn label(&mut self) -> Label {
        self.drafts.push(None);
        Label(self.drafts.len() - 1)
    }

    pub fn block(&mut self, label: Label, body: impl FnOnce(&mut State<'g>)) {
        let mut state = self.state.clone();
        state.go(label);
        body(&mut state);
        let changed = state.values.into_iter().enumerate().filter(|&(at, value)| value != self.state.values[at]);
        let writes = changed.map(|(at, value)| (Variable(at), value)).collect();
        self.drafts[label.0] = Some(Draft { writes, quadrature: None });
    }

    /// Each of the `terms` is a function of [`slot::POINT`], whose weighted values go into a variable.
    pub fn quadrature(&mut self, label: Label, terms: &[(Variable, Reduction, Value<'g>)], next: Label) {
        let quadrature = Quadrature { reductions: terms.iter().map(|term| term.1).collect(), next: next.0 };
        let writes = terms.iter().map(|&(variable, _, value)| (variable, value)).collect();
        self.drafts[label.0] = Some(Draft { writes, quadrature: Some(quadrature) });
    }

    /// What depends on the parameters alone is worked out in the first block. What depends on other settings too is
    /// worked out in `after_settings`, which must follow each change of those.
    pub fn finish(mut self, parameters: usize, after_settings: Option<Label>) -> Machine {
        let mut drafts: Vec<_> = self.drafts.drain(..).map(|draft| draft.expect("each label has a block")).collect();
        let roots = |draft: &Draft<'g>| draft.writes.iter().map(|write| write.1).collect::<Vec<_>>();
        let steps = below(&drafts.iter().flat_map(roots).collect::<Vec<_>>(), |step| step.known().is_none());
        let is_of_row = Facts::of(&steps, |step, is_of_row| match step.step() {
            _ if step.known().is_some() => true,
            Step::Input(slot) => !step.varies() && slot < slot::PARAMETERS + parameters,
            _ => step.arguments().iter().all(|&argument| is_of_row[argument]),
        });
        let home = |step: Value| if is_of_row[step] { Some(0) } else { after_settings.map(|label| label.0) };
        let is_constant = |step: Value| !step.varies() && step.known().is_none() && step.op().is_some();
        let costs = Facts::of(&steps, |step, costs| match step.op() {
            Some(op) if is_constant(step) => {
                op.cost() + step.arguments()[..op.arity()].iter().map(|&argument| costs[argument]).sum::<f64>()
            }
            _ => 0.0,
        });

        let mut kept: HashMap<Id, usize> = HashMap::default();
        // A quadrature would work a constant out again at each node, so it is the first to have its own kept.
        let mut order: Vec<_> = (1..drafts.len()).collect();
        order.sort_by_key(|&at| (drafts[at].quadrature.is_none(), after_settings == Some(Label(at))));
        for at in order {
            let least = if drafts[at].quadrature.is_some() { Op::Add.cost() } else { WORTH_KEEPING };
            let is_worth =
                |step: Value| costs[step] > least && !step.is_per_datum() && home(step).is_some_and(|home| home != at);
            let opens = |step: Value| step.known().is_none() && !kept.contains_key(&step.id) && !is_worth(step);
            for step in below(&roots(&drafts[at]), opens) {
                if is_worth(step) && !kept.contains_key(&step.id) {
                    let variable = if step.is_single() { self.single() } else { self.double() };
                    kept.insert(step.id, variable.0);
                    drafts[home(step).expect("it has one")].writes.push((variable, step));
                }
            }
        }

        let blocks = drafts.into_iter().enumerate().map(|(at, Draft { writes, quadrature })| {
            let mut stored = kept.clone();
            stored.retain(|&id, _| at > 0 && home(Value { graph: self.graph, id }) != Some(at));
            let tape = tape(&writes.iter().map(|write| write.1.widen()).collect::<Vec<_>>(), &stored);
            let tape = if quadrature.is_some() { fused(tape) } else { tape };
            Block { tape, writes: writes.iter().map(|write| write.0.0).collect(), quadrature }
        });
        Machine { blocks: blocks.collect(), singles: self.state.singles }
    }
}
