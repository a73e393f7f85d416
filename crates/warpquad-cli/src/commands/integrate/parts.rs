//! How the parts of an integrand with several outputs, or a complex one, are named and shaped.

use warpquad::Outputs;

/// Each of `columns` for each part in turn: `value`, or `value_real`, `value_2`, `value_2_imag` and so on.
pub fn headings(outputs: Outputs, columns: &[&str]) -> Vec<String> {
    let numbers =
        (1..=outputs.count).map(|number| if outputs.count > 1 { format!("_{number}") } else { String::new() });
    let halves: &[&str] = if outputs.is_complex { &["_real", "_imag"] } else { &[""] };
    let endings = numbers.flat_map(|number| halves.iter().map(move |half| format!("{number}{half}")));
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
    headings(outputs, &[""]).iter().map(name).collect()
}

/// The axes that follow those of the rows in a `.npy`.
pub fn axes(outputs: Outputs) -> Vec<usize> {
    [(outputs.count > 1).then_some(outputs.count), outputs.is_complex.then_some(2)].into_iter().flatten().collect()
}
