"""A table of comoving distances and lookback times at 100,000 redshifts, for each of five cosmologies."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import warpquad as wq


def slopes(z: Any, matter: Any) -> Any:
    inverse_expansion = 1 / np.sqrt(matter * (1 + z) ** 3 + 1 - matter)
    return inverse_expansion, inverse_expansion / (1 + z)


def distances_and_times(z: Any, matter: Any) -> Any:
    """In units of the Hubble distance and the Hubble time."""
    return wq.cumulative_quad(slopes, z, args=(matter,), initial=0).value


if __name__ == "__main__":
    z, matter = np.linspace(0, 10, 100_000), np.linspace(0.2, 1, 5)
    distances, times = distances_and_times(z, matter)
    plt.plot(times.T, distances.T, label=[f"matter {own:.1f}" for own in matter])
    plt.gca().set(xlabel="lookback time", ylabel="comoving distance", title="Out to a redshift of 10")
    plt.legend()
    plt.show()
