//! Draws curves over [-1, 1] × [-1, 1] as SVG. Only numbers reach the text.

/// Paul Tol's muted scheme, which colour-blind readers can tell apart.
pub const COLOURS: [&str; 9] =
    ["#332288", "#cc6677", "#117733", "#ddcc77", "#88ccee", "#882255", "#44aa99", "#999933", "#aa4499"];

/// A curve for each order, through its values at `xs`.
pub fn polynomials(xs: &[f64], curves: &[(usize, &[f64])]) -> String {
    let (across, up) = (|x: f64| 370.0 + 310.0 * x, |y: f64| 240.0 - 190.0 * y);
    let mut svg = vec![
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 480" font-family="sans-serif" font-size="14">"#
            .into(),
        r#"<rect width="800" height="480" fill="white"/>"#.into(),
        r#"<text x="370" y="28" text-anchor="middle" font-size="17">Legendre polynomials</text>"#.into(),
        r#"<text x="370" y="472" text-anchor="middle">x</text>"#.into(),
    ];
    for tick in [-1.0, -0.5, 0.0, 0.5, 1.0] {
        let (x, y) = (across(tick), up(tick));
        svg.push(format!(r##"<path d="M{x} 50V430M60 {y}H680" stroke="#ddd"/>"##));
        svg.push(format!(r#"<text x="{x}" y="450" text-anchor="middle">{tick}</text>"#));
        svg.push(format!(r#"<text x="52" y="{y}" dy="5" text-anchor="end">{tick}</text>"#));
    }
    // The busiest curves are drawn first, so that they hide no other.
    for (place, ((order, values), colour)) in curves.iter().zip(COLOURS).enumerate().rev() {
        let points: Vec<_> = xs.iter().zip(*values).map(|(&x, &y)| format!("{:.2},{:.2}", across(x), up(y))).collect();
        svg.push(format!(
            r#"<polyline fill="none" stroke="{colour}" stroke-width="1.6" points="{}"/>"#,
            points.join(" ")
        ));
        let y = 60 + 24 * place;
        svg.push(format!(r#"<path d="M696 {y}h22" stroke="{colour}" stroke-width="3"/>"#));
        svg.push(format!(r#"<text x="724" y="{y}" dy="5">n = {order}</text>"#));
    }
    svg.join("\n") + "\n</svg>\n"
}
