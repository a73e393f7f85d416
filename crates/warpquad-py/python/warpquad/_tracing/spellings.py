"""How a formula spells the functions of NumPy, ``scipy.special`` and ``math``. Each argument is a single word."""

from .. import _core


def _same(names: str) -> dict[str, str]:
    return {name: name + "({0})" for name in names.split()}


# `a == a` would have a breakpoint everywhere.
_IS_NUMBER = "(abs({0}) < inf or abs({0}) > 0)"
_INVERSES = "asin acos atan asinh acosh atanh"
_COMMON = _same("exp expm1 log log1p log2 log10 sqrt cbrt floor ceil sin cos tan sinh cosh tanh") | {
    "exp2": "2**{0}",
    "fabs": "abs({0})",
    "hypot": "hypot({0}, {1})",
    "trunc": "sign({0})*floor(abs({0}))",
    "copysign": "where({1} < 0 or 1/{1} < 0, -abs({0}), abs({0}))",
    "fmod": "fmod({0}, {1})",
    "degrees": "{0}*(180/pi)",
    "radians": "{0}*(pi/180)",
    "isnan": f"{_IS_NUMBER} == 0",
    "isinf": "abs({0}) == inf",
    "isfinite": "abs({0}) < inf",
}

NUMPY = (
    _COMMON
    | {"arc" + name[1:]: text for name, text in _same(_INVERSES).items()}
    | {
        "add": "{0} + {1}",
        "subtract": "{0} - {1}",
        "multiply": "{0}*{1}",
        "divide": "{0}/{1}",
        "floor_divide": "floor({0}/{1})",
        "remainder": "{0} - {1}*floor({0}/{1})",
        "power": "{0}**{1}",
        "float_power": "{0}**{1}",
        "negative": "-{0}",
        "positive": "{0}",
        "conjugate": "conj({0})",
        "square": "{0}**2",
        "reciprocal": "1/{0}",
        "absolute": "abs({0})",
        "sign": "sign({0})",
        "arctan2": "atan2({0}, {1})",
        "minimum": "min({0}, {1})",
        "maximum": "max({0}, {1})",
        "fmin": f"where({_IS_NUMBER}, where({_IS_NUMBER.format('{1}')}, min({{0}}, {{1}}), {{0}}), {{1}})",
        "fmax": f"where({_IS_NUMBER}, where({_IS_NUMBER.format('{1}')}, max({{0}}, {{1}}), {{0}}), {{1}})",
        "heaviside": "where({0} == 0, {1}, (sign({0}) + 1)/2)",
        "logaddexp": "max({0}, {1}) + log1p(exp(-abs({0} - {1})))",
        "rad2deg": _COMMON["degrees"],
        "deg2rad": _COMMON["radians"],
        "less": "{0} < {1}",
        "less_equal": "{0} <= {1}",
        "greater": "{0} > {1}",
        "greater_equal": "{0} >= {1}",
        "equal": "{0} == {1}",
        "not_equal": "{0} != {1}",
        "logical_and": "{0} != 0 and {1} != 0",
        "logical_or": "{0} != 0 or {1} != 0",
        "logical_xor": "({0} != 0) != ({1} != 0)",
        "logical_not": "{0} == 0",
    }
)

WHERE = "where({0}, {1}, {2})"
# The first will do where a tie comes only at single points.
NEAREST = "floor({0} + 0.5)"
NEAREST_OR_EVEN = "floor({0}) + where({0} - floor({0}) == 0.5, abs(fmod(floor({0}), 2)), {0} - floor({0}) > 0.5)"
# These may stay level where their arguments do not, and the first kind always does.
FLAT = frozenset(NUMPY[name] for name in ("floor", "ceil", "trunc", "sign", "heaviside", "floor_divide"))
FLAT |= {NEAREST, NEAREST_OR_EVEN}
KINKED = FLAT | {WHERE, *(NUMPY[name] for name in ("absolute", "minimum", "maximum", "fmin", "fmax", "copysign"))}

_REMAINDER = "(fmod({0}, {1}) + where(sign(fmod({0}, {1}))*{1} < 0, {1}, 0))"
# The rounded quotient may be a whole number that the true one falls short of.
EXACT_DIVISION = {
    "floor_divide": f"floor(({{0}} - {_REMAINDER})/{{1}} + 0.5)",
    "remainder": _REMAINDER,
}

# What these NumPy functions give is true or false.
TRUTHS = frozenset(name for name in NUMPY if name.startswith(("less", "greater", "equal", "not_", "logical", "is")))
# On truths, NumPy's bitwise functions are logical.
BITWISE = {
    "bitwise_and": "logical_and",
    "bitwise_or": "logical_or",
    "bitwise_xor": "logical_xor",
    "invert": "logical_not",
}

FUNCTIONS = {name: f"{name}({', '.join(f'{{{at}}}' for at in range(arity))})" for name, arity in _core.functions()}
# A formula's functions have SciPy's names, though a ufunc may go by another of its own.
SPECIAL = FUNCTIONS | {
    "gammaln": FUNCTIONS["lgamma"],
    "psi": FUNCTIONS["digamma"],
    # SciPy cuts these orders to whole numbers.
    "yn": "yv(sign({0})*floor(abs({0})), {1})",
    "kn": "kv(floor(abs({0})), {1})",
}

MATH = _COMMON | _same(_INVERSES + " erf erfc gamma lgamma") | {"atan2": "atan2({0}, {1})", "pow": "{0}**{1}"}
CMATH = {name: name + "({0} + 0j)" for name in ("exp", "log", "sqrt", "sin", "cos", "sinh", "cosh")} | {
    "phase": "angle({0})",
    "tan": "sin({0} + 0j)/cos({0} + 0j)",
    "atan": "0.5j*(log(1 - 1j*{0}) - log(1 + 1j*{0}))",
    "atanh": "(log(1 + 0j + {0}) - log(1 + 0j - {0}))/2",
}
