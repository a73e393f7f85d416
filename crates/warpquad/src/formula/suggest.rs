//! What a mistyped name probably meant.

use super::composite;

/// The end of a message about the unknown function `name`.
pub fn for_function(name: &str) -> String {
    let lower = name.to_lowercase();
    let elsewhere = match lower.as_str() {
        "pow" | "power" => return "; write a**b".into(),
        "int" | "integrate" | "quad" | "integral" => {
            return "; an inner integral is integral(f, y, lower, upper)".into();
        }
        "ln" => "log",
        "fabs" => "abs",
        "re" => "real",
        "im" => "imag",
        "sigmoid" => "expit",
        "sgn" => "sign",
        "minimum" | "fmin" => "min",
        "maximum" | "fmax" => "max",
        "gammaln" | "loggamma" => "lgamma",
        "if" | "ifelse" => "where",
        other => &other.replacen("arc", "a", 1),
    };
    // A single letter is as near to `j0` as to anything; it is more likely a factor.
    let likely = nearest(elsewhere, composite::names()).filter(|_| name.chars().count() > 1);
    likely.map_or_else(
        || format!("; to multiply, write {name}*(...), and to read a table, interp({name}, ...)"),
        did_you_mean,
    )
}

/// The end of a message about the parameter `name`, which is none of `known`.
pub fn for_parameter(name: &str, known: &[&str]) -> String {
    if matches!(name, "i" | "j" | "I") && !known.iter().any(|known| known.eq_ignore_ascii_case(name)) {
        return "; write 1j for the imaginary unit".into();
    }
    if name.eq_ignore_ascii_case("infinity") {
        return did_you_mean("inf");
    }
    if name == "e" {
        return "; write exp(1) for Euler's number".into();
    }
    if composite::names().any(|own| own == name) {
        return format!("; to call the function, write {name}(...)");
    }
    nearest(name, known.iter().copied().chain(["pi", "inf", "x"]).filter(|known| *known != name))
        .map(did_you_mean)
        .unwrap_or_default()
}

fn did_you_mean(name: &str) -> String {
    format!("; did you mean `{}`?", name.escape_debug())
}

/// The closest candidate within one edit for every three letters, ignoring case.
fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let lower = name.to_lowercase();
    let allowed = (lower.chars().count() + 1) / 3;
    candidates
        .filter(|candidate| candidate.len() <= 100)
        .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}
