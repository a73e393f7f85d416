"""The lensing kernel of a survey: how strongly matter at each redshift distorts the galaxies behind it."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import warpquad as wq


def distance(z: Any, matter: Any) -> Any:
    """In Hubble distances, in a flat universe."""
    return wq.quad(lambda u: 1 / np.sqrt(matter * (1 + u) ** 3 + 1 - matter), 0, z)[0]


def efficiency(z: Any, lens: Any, depth: Any, matter: Any) -> Any:
    """Of the galaxies at z, for a lens at the distance `lens`. They follow Smail's distribution."""
    share = 1.5 / depth * (z / depth) ** 2 * np.exp(-((z / depth) ** 1.5))
    return share * (1 - lens / distance(z, matter))


def kernel(z: Any, depth: Any, matter: Any) -> Any:
    lens = distance(z, matter)
    return 1.5 * matter * (1 + z) * lens * wq.quad(efficiency, z, np.inf, args=(lens, depth, matter)).value


if __name__ == "__main__":
    z, depths = np.linspace(0.01, 3, 500), np.array([0.3, 0.5, 0.7, 0.9])
    for depth, curve in zip(depths, kernel(z, depths[:, None], 0.3), strict=True):
        plt.plot(z, curve, label=f"depth {depth}")
    plt.gca().set(xlabel="redshift of the lens", ylabel="kernel", title="Four surveys")
    plt.legend()
    plt.show()
