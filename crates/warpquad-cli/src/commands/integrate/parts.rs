//! How the parts of an integrand with several outputs, or a complex one, are named and shaped.

use warpquad::Outputs;

/// Each of `columns` for each part in turn: `value`, or `value_real`, `value_2`, `value_2_imag` and so on. Then the same
/// for each derivative, as in `value_d_k`.
pub fn headings(outputs: Outputs, gradient: &[String], columns: &[&str]) -> Vec<String> {
    let numbers =
        (1..=outputs.count).map(|number| if outputs.count > 1 { format!("_{number}") } else { String::new() });
    let halves: &[&str] = if outputs.is_complex { &["_real", "_imag"] } else { &[""] };
    let endings = numbers.flat_map(|number| halves.iter().map(move |half| format!("{number}{half}")));
    let derivatives = [String::new()].into_iter().chain(gradient.iter().map(|name| format!("_d_{name}")));
    let endings = derivatives.flat_map(|by| endings.clone().map(move |ending| format!("{ending}{by}")));
    endings.flat_map(|ending| columns.iter().map(move |column| format!("{column}{ending}"))).collect()
}

/// Each part as a plot names it: nothing for a lone one, or `output 2`, `real part`, `output 2, real part` and so on.
pub fn names(outputs: Outputs) -> Vec<String> {
    let name = |ending: &String| {
        let words = ending.split('_').skip(1).map(|word| match word {
            "real" => "real part".into(),
            "imag" => "imaginary part".into(),
            number => format!("output {number}"),
        });
        words.collect::<Vec<String>>().join(", ")
    };
    headings(outputs, &[], &[""]).iter().map(name).collect()
}

/// The axes that follow those of the rows in a `.npy`. The first holds the value and then each derivative.
pub fn axes(outputs: Outputs, gradient: &[String]) -> Vec<usize> {
    [1 + gradient.len(), outputs.count, 1 + usize::from(outputs.is_complex)]
        .into_iter()
        .filter(|&len| len > 1)
        .collect()
}

/// The results of the value alone, where a row has so many in all.
pub fn without_derivatives<T>(
    results: impl Iterator<Item = T>,
    outputs: Outputs,
    each: usize,
) -> impl Iterator<Item = T> {
    results.enumerate().filter(move |(at, _)| at % each < outputs.parts()).map(|(_, own)| own)
}
