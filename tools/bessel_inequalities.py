"""Check, on a grid, the inequalities behind `functions/any_order.rs`. It prints each side's largest ratio, which is at most 1."""

import sys
from typing import Any

import numpy as np
from scipy.special import gammaln, ive, jv, jvp, kve, yv, yvp

v = np.concatenate([np.linspace(0, 4, 41), np.geomspace(4, 300, 30)])[:, None, None]
x = np.geomspace(1e-5, 1e6, 330)[:, None]
angle = np.linspace(0, 1.4, 29)


def ratios() -> dict[str, Any]:
    z, reduced = x * np.exp(1j * angle), np.minimum(v, v * v / x)
    slope_k, slope_i = z + v - z * kve(v + 1, z) / kve(v, z), v - z + z * ive(v + 1, z) / ive(v, z)
    far_k, far_i = np.log(kve(v, x) * x**0.5), np.log(ive(v, x) * x**0.5)
    # J is bounded on the whole right half-plane.
    wide = x * np.exp(1j * angle / 1.4 * np.pi / 2)
    size_j = np.exp(np.minimum(0.7, v * np.log(x / 2) - gammaln(v + 1)) + wide.imag)
    size_y, is_far = 2 * (abs(jv(v, x)) + abs(yv(v, x))) * np.exp(z.imag), x >= 1
    return {
        "K along an arc": abs(slope_k) / (1.2 * (reduced + 0.5)),
        "I along an arc": abs(slope_i) * np.cos(angle) / (1.5 * (reduced + 1)),
        "the steepest fall of I": -slope_i[..., :1].real / 0.65,
        "I rises up to v^2": np.where(x < v * v, 1 - slope_i[..., :1].real, 0),
        "K far out": np.where(is_far, np.exp(0.13 - far_k), 0),
        "K far out, from its start": np.exp(far_k[:, 1:] - np.maximum(far_k[:, :-1], 0.23)) * is_far[:-1],
        "I far out": np.where(is_far, np.exp(far_i + 0.75), 0),
        "I far out, from its start": np.exp(np.minimum(far_i[:, :-1], -0.92) - far_i[:, 1:]) * is_far[:-1],
        "the amplitude": np.where(x > v, np.hypot(jv(v, x), yv(v, x)) * abs(x * x - v * v) ** 0.25 / 0.8, 0),
        "the amplitude far out": np.where(x > 2 * v + 1, np.hypot(jv(v, x), yv(v, x)) * x**0.5 / np.exp(-0.1), 0),
        "J": abs(jv(v, wide)) / size_j,
        "the slope of J": abs(jvp(v, wide)) / (size_j * (v / x + np.maximum(x / 2, 1))),
        "Y": abs(yv(v, z)) / size_y,
        "the slope of Y": abs(yvp(v, z)) / (size_y * ((v + 1) / x + 2)),
        "Y near 0": np.where(x <= 1, abs(yv(v, x)) * (x / 2) ** (pole := np.maximum(v, 0.05)), 0)
        / (np.exp(gammaln(pole)) * 2 / np.pi),
    }


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        worst = {name: ratio[np.isfinite(ratio)].max() for name, ratio in ratios().items()}
    print(*(f"{ratio:.6f}  {name}" for name, ratio in worst.items()), sep="\n")
    sys.exit(int(max(worst.values()) > 1 + 1e-9))
