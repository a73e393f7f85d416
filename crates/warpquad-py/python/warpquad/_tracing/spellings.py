"""How a formula spells the functions of NumPy, ``scipy.special`` and ``math``. Each argument is a single word."""


def _same(names: str) -> dict[str, str]:
    return {name: name + "({0})" for name in names.split()}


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
    "isnan": "{0} != {0}",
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
        "fmin": "where({0} != {0}, {1}, where({1} != {1}, {0}, min({0}, {1})))",
        "fmax": "where({0} != {0}, {1}, where({1} != {1}, {0}, max({0}, {1})))",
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
# These may stay level where their arguments do not, and the first kind always does.
FLAT = frozenset(NUMPY[name] for name in ("floor", "ceil", "trunc", "sign", "heaviside", "floor_divide"))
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


def _stirling(z: str) -> str:
    """What Stirling's formula leaves out of lgamma(z), to 1e-17 from z = 100 on."""
    return f"(1/12 - (1/360 - 1/(1260*{z}**2))/{z}**2)/{z}"


_LESS, _MORE, _BOTH = "min({0}, {1})", "max({0}, {1})", "({0} + {1})"
# lgamma(more) - lgamma(more + less), whose terms cancel where they are large.
_LOG_RATIO = (
    f"where(min({_MORE}, {_BOTH}) < 100, lgamma({_MORE}) - lgamma({_BOTH}), {_LESS} - {_LESS}*log({_BOTH}) - "
    f"({_MORE} - 0.5)*log1p({_LESS}/{_MORE}) + {_stirling(_MORE)} - {_stirling(_BOTH)})"
)

SPECIAL = _same("erf erfc erfcx expit gamma j0 j1 i0 i1 k0 k1 i0e i1e k0e k1e expm1 log1p cbrt") | {
    "gammainc": "gammainc({0}, {1})",
    "gammaincc": "gammaincc({0}, {1})",
    "gammaln": "lgamma({0})",
    "exp2": "2**{0}",
    "exp10": "10**{0}",
    "cosm1": "-2*sin({0}/2)**2",
    "ndtr": "erfc(-{0}/sqrt(2))/2",
    "logit": "log({0}/(1 - {0}))",
    "xlogy": "where({0} == 0, 0, {0}*log({1}))",
    "xlog1py": "where({0} == 0, 0, {0}*log1p({1}))",
    "betaln": f"lgamma({_LESS}) + {_LOG_RATIO}",
    "beta": f"where({_LESS} > 0, exp(lgamma({_LESS}) + {_LOG_RATIO}), "
    f"gamma({_LESS})*where({_BOTH} > 0, exp({_LOG_RATIO}), gamma({_MORE})/gamma({_BOTH})))",
}

MATH = _COMMON | _same(_INVERSES + " erf erfc gamma lgamma") | {"atan2": "atan2({0}, {1})", "pow": "{0}**{1}"}
CMATH = {name: name + "({0} + 0j)" for name in ("exp", "log", "sqrt", "sin", "cos", "sinh", "cosh")} | {
    "phase": "angle({0})"
}
