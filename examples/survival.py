"""Life expectancy, from a hazard whose integral has no closed form."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import warpquad as wq


def hazard(age: Any, ageing: Any) -> Any:
    """Deaths a year: a constant risk, a hump of accidents near 22, and Gompertz's law, which levels off in old age."""
    senescence = 3e-5 * np.exp(ageing * age)
    return 4e-4 + 1e-3 * np.exp(-10 * np.log(age / 22) ** 2) + senescence / (1 + senescence)


def survival(until: Any, age: Any, ageing: Any) -> Any:
    return np.exp(-wq.quad(hazard, age, until, args=(ageing,))[0])


def years_left(age: Any, ageing: Any) -> Any:
    return wq.quad(survival, age, 250, args=(age, ageing)).value


if __name__ == "__main__":
    age, rates = np.linspace(1, 100, 1000), np.array([0.085, 0.09, 0.1, 0.11])
    for rate, curve in zip(rates, years_left(age, rates[:, None]), strict=True):
        plt.plot(age, age + curve, label=f"ageing {rate} a year")
    plt.gca().set(xlabel="age now", ylabel="expected age at death", title="Life expectancy")
    plt.legend()
    plt.show()
