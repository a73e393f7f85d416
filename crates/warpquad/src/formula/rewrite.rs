//! Builds steps, sparing work where that is safe.
//!
//! A rewrite costs at most a few ulps and keeps what NaN, infinity and the sign of zero do. Nothing is
//! reassociated or fused: `a*a - b*b` is exactly 0 when a equals b, as it is in Python.

use std::collections::HashMap;

use super::{
    function::Op,
    node::{Id, Node},
};

#[derive(Default)]
pub struct Builder {
    pub nodes: Vec<Node>,
    known: HashMap<Node, Id>,
}

impl Builder {
    /// The one step that equals `node`.
    pub fn intern(&mut self, node: Node) -> Id {
        *self.known.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }

    pub fn constant(&mut self, value: f64) -> Id {
        self.intern(Node::Constant(value.to_bits()))
    }

    pub fn apply(&mut self, op: Op, arguments: &[Id]) -> Id {
        let known = [0, 1, 2].map(|at| arguments.get(at).map_or(Some(0.0), |&id| self.nodes[id].constant()));
        match (op, known) {
            (_, [Some(a), Some(b), Some(c)]) => self.constant(op.apply([a, b, c])),
            (Op::Where, [Some(condition), ..]) => arguments[if condition != 0.0 { 1 } else { 2 }],
            (Op::Multiply, [Some(1.0), ..]) => arguments[1],
            (Op::Multiply, [_, Some(1.0), _]) => arguments[0],
            (Op::Divide, [_, Some(divisor), _]) if has_exact_reciprocal(divisor) => {
                let reciprocal = self.constant(1.0 / divisor);
                self.apply(Op::Multiply, &[arguments[0], reciprocal])
            }
            (Op::Power, [_, Some(exponent), _]) => self.power(arguments[0], exponent),
            (Op::Add | Op::Multiply | Op::Equal | Op::NotEqual, _) => {
                self.intern(Node::Apply(op, vec![arguments[0].min(arguments[1]), arguments[0].max(arguments[1])]))
            }
            _ => self.intern(Node::Apply(op, arguments.to_vec())),
        }
    }

    /// Each product or quotient rounds once; no case here errs by more than 5 ulps.
    fn power(&mut self, base: Id, exponent: f64) -> Id {
        match exponent {
            0.0 => self.constant(1.0),
            1.0 => base,
            2.0 | 3.0 | 4.0 | 5.0 | 6.0 => {
                let half = (exponent / 2.0).floor();
                let factors = [self.power(base, half), self.power(base, exponent - half)];
                self.apply(Op::Multiply, &factors)
            }
            // The reciprocal comes first, so that nothing overflows before the result does.
            -3.0 | -2.0 | -1.0 => {
                let reciprocal = self.reciprocal(base);
                self.power(reciprocal, -exponent)
            }
            // pow gives +0 at -0 and +inf at -inf, where sqrt gives -0 and NaN.
            0.5 => {
                let (lowest, highest) = (self.constant(f64::NEG_INFINITY), self.constant(f64::INFINITY));
                let is_lowest = self.apply(Op::Equal, &[base, lowest]);
                let root = self.apply(Op::Sqrt, &[base]);
                let unsigned = self.apply(Op::Abs, &[root]);
                self.apply(Op::Where, &[is_lowest, highest, unsigned])
            }
            -0.5 => {
                let root = self.power(base, 0.5);
                self.reciprocal(root)
            }
            1.5 => {
                let factors = [self.apply(Op::Abs, &[base]), self.power(base, 0.5)];
                self.apply(Op::Multiply, &factors)
            }
            _ => {
                let exponent = self.constant(exponent);
                self.intern(Node::Apply(Op::Power, vec![base, exponent]))
            }
        }
    }

    fn reciprocal(&mut self, value: Id) -> Id {
        let one = self.constant(1.0);
        self.apply(Op::Divide, &[one, value])
    }
}

/// True for a normal power of two.
fn has_exact_reciprocal(value: f64) -> bool {
    value.is_normal() && value.to_bits() << 12 == 0
}
