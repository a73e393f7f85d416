//! Functions that need loops, written once for every back end.
//!
//! A routine in `routines/` is lines of `name = formula`, `if formula:` and `while formula:`, indented as in Python. Its
//! arguments are `x`, `a` and `b`; `_series(y, NAME)` is one of those in `special::series`; and `wants_` with a result's
//! name says whether this is the routine for it. A name lasts to the end of the block that first sets it. Blocks become masks and jumps,
//! so a SIMD lane gives the same bits whatever the other lanes do.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, LazyLock},
};

use super::{Formula, Op, expr::Term, parse, special::series::NUMBERED};
use crate::math::has_exact_reciprocal;
use Operand::{Number, Slot};

const INDENT: usize = 4;
pub const ARGUMENTS: [&str; 3] = ["x", "a", "b"];

/// One operation, from slots to a slot.
#[derive(Debug, Clone)]
pub struct Instruction {
    pub op: Op,
    pub arguments: [usize; 3],
    pub result: usize,
    /// It takes or gives f32.
    pub is_single: bool,
    /// A shorter routine than the operation's own, for its constant arguments.
    pub routine: Option<Arc<Routine>>,
}

/// Straight steps, and then perhaps a jump.
#[derive(Debug, Default)]
pub struct Stretch {
    pub steps: Vec<Instruction>,
    /// The stretch to go to if this slot is 0 in every lane.
    pub unless: Option<(usize, usize)>,
}

/// The arguments are in the first slots.
#[derive(Debug, Default)]
pub struct Routine {
    pub slots: usize,
    pub constants: Vec<(usize, f64)>,
    pub stretches: Vec<Stretch>,
    pub result: usize,
}

macro_rules! routines {
    ($($op:ident $file:literal $result:literal;)+) => {
        impl Op {
            pub fn has_routine(self) -> bool {
                matches!(self, $(Op::$op)|+)
            }

            fn text(self) -> &'static Text {
                match self {
                    $(Op::$op => {
                        static OWN: LazyLock<Text> = LazyLock::new(|| Text::new(include_str!(concat!("routines/", $file, ".txt")), $result));
                        &OWN
                    })+
                    _ => unreachable!("{self:?} has no routine"),
                }
            }
        }
    };
}

routines! {
    Jv "bessel" "j";
    Yv "bessel" "y";
    LogIve "bessel" "log_i";
    LogKve "bessel" "log_k";
    CarlsonF "carlson" "rf";
    CarlsonD "carlson" "rd";
    EllipticE "carlson" "second";
    Exp1Scaled "exponential_integrals" "e1";
    EinScaled "exponential_integrals" "ein";
    DawsonScaled "exponential_integrals" "dawson";
    Erfcinv "erfcinv" "inverse";
    GammaP "incomplete_gamma" "p";
    GammaQ "incomplete_gamma" "q";
    BetaInc "incomplete_beta" "beta";
}

impl Op {
    pub fn routine(self) -> &'static Routine {
        &self.text().routine
    }

    /// The routine without what these constant arguments settle, such as the cases of other orders.
    pub fn routine_given(self, constants: [Option<f64>; 3]) -> Routine {
        Routine::new(&self.text().lines, self.text().result, constants)
    }
}

/// The lines that one result needs, and their routine for any arguments.
struct Text {
    lines: Vec<Line>,
    result: &'static str,
    routine: Routine,
}

impl Text {
    fn new(text: &'static str, result: &'static str) -> Self {
        let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'));
        let lines = needed(lines.map(Line::new).collect(), result);
        Self { routine: Routine::new(&lines, result, [None; 3]), lines, result }
    }
}

struct Line {
    depth: usize,
    /// `if`, `while`, or the name that is set.
    word: &'static str,
    formula: Formula,
}

impl Line {
    fn new(text: &'static str) -> Self {
        let (own, depth) = (text.trim(), (text.len() - text.trim_start().len()) / INDENT);
        let (word, formula) = own
            .strip_suffix(':')
            .map_or(own.split_once(" = "), |head| head.split_once(' '))
            .expect("routines are valid");
        Self { depth, word, formula: parse::internal(formula) }
    }

    fn opens_a_block(&self) -> bool {
        matches!(self.word, "if" | "while")
    }
}

/// The lines inside the block that the line before `rest` opens at this `depth`.
fn inside(rest: &[Line], depth: usize) -> &[Line] {
    &rest[..rest.iter().take_while(|line| line.depth > depth).count()]
}

/// Drops the lines that the `result` does not depend on, so that several functions can share a text.
fn needed(mut lines: Vec<Line>, result: &str) -> Vec<Line> {
    // Each name is told apart by the line that first sets it.
    let (mut scope, mut uses): (Vec<(&str, usize, usize)>, Vec<_>) = (vec![], vec![]);
    for (at, line) in lines.iter().enumerate() {
        scope.retain(|own| own.1 <= line.depth);
        let home = |scope: &[(&str, usize, usize)], name: &str| scope.iter().find(|own| own.0 == name).map(|own| own.2);
        let reads: Vec<_> = line.formula.names().filter_map(|name| home(&scope, name)).collect();
        if !line.opens_a_block() && home(&scope, line.word).is_none() {
            scope.push((line.word, line.depth, at));
        }
        uses.push((home(&scope, line.word), reads));
    }
    let mut wanted: HashSet<_> = lines.iter().position(|line| line.word == result).into_iter().collect();
    let mut is_kept = vec![false; lines.len()];
    while let Some(at) = (0..lines.len()).rev().find(|&at| {
        let block = at + 1..at + 1 + inside(&lines[at + 1..], lines[at].depth).len();
        !is_kept[at] && (uses[at].0.is_some_and(|own| wanted.contains(&own)) || is_kept[block].contains(&true))
    }) {
        is_kept[at] = true;
        wanted.extend(&uses[at].1);
    }
    let mut is_kept = is_kept.into_iter();
    lines.retain(|_| is_kept.next() == Some(true));
    lines
}

#[derive(Clone, Copy, PartialEq)]
enum Operand {
    Slot(usize),
    Number(f64),
}

#[derive(Default)]
struct Compiler {
    routine: Routine,
    result: &'static str,
    /// Each name's value, and the depth at which it was first set.
    names: HashMap<&'static str, (Operand, usize)>,
    /// Slots for the steps within a line.
    temporaries: Vec<usize>,
}

impl Compiler {
    fn slot(&mut self) -> usize {
        self.routine.slots += 1;
        self.routine.slots - 1
    }

    fn constant(&mut self, value: f64) -> usize {
        let known = self.routine.constants.iter().find(|own| own.1.to_bits() == value.to_bits()).map(|own| own.0);
        known.unwrap_or_else(|| {
            let slot = self.slot();
            self.routine.constants.push((slot, value));
            slot
        })
    }

    fn push(&mut self, op: Op, arguments: [usize; 3], result: usize) {
        let steps = &mut self.routine.stretches.last_mut().expect("there is one from the start").steps;
        steps.push(Instruction { op, arguments, result, is_single: false, routine: None });
    }

    /// Ends the stretch, and gives the number of the next.
    fn cut(&mut self) -> usize {
        self.routine.stretches.push(Stretch::default());
        self.routine.stretches.len() - 1
    }

    fn slot_of(&mut self, operand: Operand) -> usize {
        match operand {
            Slot(slot) => slot,
            Number(number) => self.constant(number),
        }
    }

    /// The formula's value, which a slot holds until the next line. That is `target` if its last step can go there.
    fn value(&mut self, formula: &Formula, target: Option<usize>) -> Operand {
        let leaf = |name: &str| match NUMBERED.iter().position(|own| own.0 == name) {
            Some(number) => Number(number as f64),
            None if let Some(result) = name.strip_prefix("wants_") => Number(f64::from(result == self.result)),
            None if name == "nan" => Number(f64::NAN),
            None => self.names[name].0,
        };
        let (leaves, last): (Vec<_>, _) = (formula.names().map(leaf).collect(), formula.outputs[0].real);
        let (mut values, mut used) = (Vec::<Operand>::new(), 0);
        for (at, term) in formula.terms.iter().enumerate().take(last + 1) {
            values.push(match term {
                Term::Number(number) => Number(*number),
                Term::Name(index) => leaves[*index],
                Term::Integral(..) => unreachable!("routines have none"),
                Term::Apply(op, terms) => match (*op, [0, 1, 2].map(|at| values[terms[at.min(terms.len() - 1)]])) {
                    (_, [Number(a), Number(b), Number(c)]) => Number(op.apply([a, b, c])),
                    (Op::Where, [Number(condition), yes, no]) => [no, yes][usize::from(condition != 0.0)],
                    // This is how `and` is spelled.
                    (Op::Where, [condition, Number(0.0), no]) if condition == no => Number(0.0),
                    (op, mut arguments) => {
                        // A product is quicker.
                        let op = match (op, &mut arguments[1]) {
                            (Op::Divide, Number(divisor)) if has_exact_reciprocal(*divisor) => {
                                *divisor = 1.0 / *divisor;
                                Op::Multiply
                            }
                            _ => op,
                        };
                        let arguments = arguments.map(|own| self.slot_of(own));
                        if used == self.temporaries.len() {
                            let slot = self.slot();
                            self.temporaries.push(slot);
                        }
                        // A costly function may write its result before it has done with its argument.
                        let result = target
                            .filter(|_| at == last && op.cost() <= Op::Sqrt.cost())
                            .unwrap_or(self.temporaries[used]);
                        used += 1;
                        self.push(op, arguments, result);
                        Slot(result)
                    }
                },
            });
        }
        values[last]
    }

    /// The formula's value, if that needs no step.
    fn known(&mut self, formula: &Formula) -> Option<f64> {
        self.cut();
        let value = self.value(formula, None);
        self.routine.stretches.pop();
        if let Number(number) = value { Some(number) } else { None }
    }

    /// A name that is set once, to a number, needs no slot. `rest` are the lines that can see it.
    fn assign(&mut self, line: &Line, rest: &[Line], mask: usize) {
        let (slot, depth) = match self.names.get(line.word) {
            Some(&(Slot(slot), depth)) => (slot, depth),
            _ => match self.known(&line.formula).filter(|_| !sets(rest, line.word)) {
                Some(number) => {
                    self.names.insert(line.word, (Number(number), line.depth));
                    return;
                }
                None => (self.slot(), line.depth),
            },
        };
        let value = self.value(&line.formula, (depth == line.depth).then_some(slot));
        self.names.insert(line.word, (Slot(slot), depth));
        if value != Slot(slot) {
            let value = self.slot_of(value);
            self.push(Op::Where, [mask, value, slot], slot);
        }
    }

    /// The `lines` count where the `mask` holds.
    fn block(&mut self, mut lines: &[Line], mask: usize) {
        while let Some((line, rest)) = lines.split_first() {
            let body = inside(rest, line.depth);
            lines = &rest[body.len()..];
            if !line.opens_a_block() {
                self.assign(line, rest, mask);
                continue;
            }
            match self.known(&line.formula) {
                Some(0.0) => {}
                Some(_) if line.word == "if" => self.block(body, mask),
                _ => self.branch(line, body, mask),
            }
            self.names.retain(|_, own| own.1 <= line.depth);
        }
    }

    /// An `if` or a `while`, with its `body`.
    fn branch(&mut self, line: &Line, body: &[Line], mask: usize) {
        let (inner, never) = (self.slot(), self.constant(0.0));
        self.push(Op::And, [mask; 3], inner);
        let start = self.cut();
        let holds = self.value(&line.formula, None);
        let holds = self.slot_of(holds);
        self.push(Op::And, [inner, holds, holds], inner);
        self.cut();
        self.block(body, inner);
        let end = self.cut();
        self.routine.stretches[start].unless = Some((inner, end));
        self.routine.stretches[end - 1].unless = (line.word == "while").then_some((never, start));
    }
}

fn sets(lines: &[Line], name: &str) -> bool {
    lines.iter().any(|line| line.word == name)
}

impl Routine {
    fn new(lines: &[Line], result: &'static str, constants: [Option<f64>; 3]) -> Self {
        let mut compiler = Compiler { result, ..Compiler::default() };
        for (name, constant) in ARGUMENTS.into_iter().zip(constants) {
            let slot = Slot(compiler.slot());
            compiler.names.insert(name, (constant.filter(|_| !sets(lines, name)).map_or(slot, Number), 0));
        }
        compiler.cut();
        let always = compiler.constant(1.0);
        compiler.block(lines, always);
        Self { result: compiler.slot_of(compiler.names[result].0), ..compiler.routine }
    }

    /// Takes the stretches in their order. `run` does the steps of one, and then says whether a slot is 0 in every lane.
    pub fn follow(&self, mut run: impl FnMut(&[Instruction], Option<usize>) -> bool) {
        let mut at = 0;
        while let Some(Stretch { steps, unless }) = self.stretches.get(at) {
            let is_zero = run(steps, unless.map(|own| own.0));
            at = unless.filter(|_| is_zero).map_or(at + 1, |own| own.1);
        }
    }

    #[inline(never)]
    pub fn at(&self, arguments: [f64; 3]) -> f64 {
        let mut slots = arguments.to_vec();
        slots.resize(self.slots, 0.0);
        self.constants.iter().for_each(|&(slot, value)| slots[slot] = value);
        self.follow(|steps, tested| {
            steps.iter().for_each(|step| slots[step.result] = step.op.apply(step.arguments.map(|own| slots[own])));
            tested.is_some_and(|slot| slots[slot] == 0.0)
        });
        slots[self.result]
    }
}
