"""SciPy's weights, as formulas."""

from typing import Any

_POWERS = "(x - _a)**_wvar0*(_b - x)**_wvar1"
_SPELLINGS = {
    "cos": "cos(_wvar0*x)",
    "sin": "sin(_wvar0*x)",
    "cauchy": "1/(x - _wvar0)",
    "alg": _POWERS,
    "alg-loga": f"{_POWERS}*log(x - _a)",
    "alg-logb": f"{_POWERS}*log(_b - x)",
    "alg-log": f"{_POWERS}*log(x - _a)*log(_b - x)",
}


def spelled(weight: str, wvar: Any, lower: str, upper: str) -> tuple[str, dict[str, Any]]:
    """The formula, given those of the limits, and its operands."""
    if weight not in _SPELLINGS:
        raise ValueError(f"`weight` must be one of {', '.join(_SPELLINGS)}, not {weight!r}")
    is_pair = weight.startswith("alg")
    if wvar is None or (is_pair and (not hasattr(wvar, "__len__") or len(wvar) != 2)):
        raise ValueError(
            f"the weight {weight!r} needs `wvar`: {'two exponents' if is_pair else 'a number or an array'}"
        )
    ends = f"_a = min({lower}, {upper}); _b = max({lower}, {upper}); " if is_pair else ""
    values = (float(own) if type(own) is int or type(own) is bool else own for own in (wvar if is_pair else (wvar,)))
    return ends + _SPELLINGS[weight], {f"_wvar{at}": own for at, own in enumerate(values)}
