//! The recurrences of the classical orthogonal polynomials.

/// The name, the number of arguments, and the polynomial of degree `a + 1`. It is a recipe of `b`, which is x; of `c` and
/// `d`, which are the last two polynomials; and of the parameters `e` and `f`.
pub const FAMILIES: [(&str, usize, &str); 9] = [
    ("eval_legendre", 2, "((2*a + 1)*b*c - a*d)/(a + 1)"),
    ("eval_chebyt", 2, "min(a + 1, 2)*b*c - d"),
    ("eval_chebyu", 2, "2*b*c - d"),
    ("eval_hermite", 2, "2*b*c - 2*a*d"),
    ("eval_hermitenorm", 2, "b*c - a*d"),
    ("eval_laguerre", 2, "((2*a + 1 - b)*c - a*d)/(a + 1)"),
    ("eval_genlaguerre", 3, "((2*a + 1 + e - b)*c - (a + e)*d)/(a + 1)"),
    ("eval_gegenbauer", 3, "(2*(a + e)*b*c - (a + 2*e - 1)*d)/(a + 1)"),
    (
        "eval_jacobi",
        4,
        "s = 2*a + e + f; n = where(a == 0, 1, 2*(a + 1)*(a + e + f + 1)*s)
         slope = where(a == 0, s/2 + 1, (s + 1)*(s + 2)*s/n); level = where(a == 0, (e - f)/2, (s + 1)*(e*e - f*f)/n)
         (slope*b + level)*c - 2*(a + e)*(a + f)*(s + 2)/n*d",
    ),
];
