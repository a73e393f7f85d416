//! One operation as CUDA text.

use crate::formula::Op;

pub fn type_name(is_single: bool) -> &'static str {
    if is_single { "float" } else { "double" }
}

pub fn is_costly(op: &Op) -> bool {
    op.cost() > Op::Exp.cost()
}

/// One step of a machine, by no quick function. A costly one is called, unless it `inlines`.
pub fn exact_value(op: Op, arguments: &[String], is_single: bool, inlines: bool) -> String {
    match op {
        _ if is_single => expression(op, arguments, "single"),
        Op::Datum => format!("Table({}).datum(at)", arguments[0]),
        Op::Exp => format!("exp_of_one({})", arguments[0]),
        _ if is_costly(&op) && !inlines && !op.has_routine() => {
            format!("called<formula::{}>({})", function(op), arguments.join(", "))
        }
        _ => expression(op, arguments, "formula"),
    }
}

/// The name in `kernels/functions.cuh` or `kernels/steps.cuh`, or the operator.
pub fn function(op: Op) -> &'static str {
    if op == Op::Power { "pow" } else { op.name().trim_start_matches('@') }
}

pub fn expression(op: Op, arguments: &[String], namespace: &str) -> String {
    match function(op) {
        "/" if namespace == "single" => format!("single::quotient({})", arguments.join(", ")),
        name if name.starts_with(char::is_alphabetic) => format!("{namespace}::{name}({})", arguments.join(", ")),
        _ if op == Op::Negate => format!("-{}", arguments[0]),
        operator => arguments.join(&format!(" {operator} ")),
    }
}
