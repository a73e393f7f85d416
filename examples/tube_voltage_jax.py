"""The voltage of an X-ray tube, fitted in JAX to what passes through aluminium of several thicknesses."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import warpquad as wq

THICKNESS = np.linspace(0.1, 4, 40)


def spectrum(energy: Any, log_flux: Any, thickness: Any) -> Any:
    return jnp.exp(log_flux - thickness * (7e4 / energy**3 + 0.4))


def log_signal(logs: Any) -> Any:
    """A thin target's spectrum is flat, and ends at the tube's voltage in keV. That end is the limit that moves."""
    return jnp.log(wq.quad(spectrum, 10, jnp.exp(logs[1]), args=(logs[0], jnp.asarray(THICKNESS))).value)


def fitted(measured: Any, steps: int = 800) -> Any:
    """The flux and the voltage. The whole descent is one compiled loop."""
    slope = jax.grad(lambda logs: jnp.mean((log_signal(logs) - measured) ** 2))

    def step(state: tuple[Any, Any], _: None) -> tuple[tuple[Any, Any], None]:
        speed = 0.98 * state[1] - 0.01 * slope(state[0])
        return (state[0] + speed, speed), None

    (logs, _), _ = jax.lax.scan(step, (jnp.array([0.0, 4.6]), jnp.zeros(2)), length=steps)
    return jnp.exp(logs)


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    noise = np.random.default_rng(1).normal(0, 0.002, len(THICKNESS))
    flux, voltage = fitted(log_signal(jnp.log(jnp.array([2.0, 80.0]))) + noise)
    print(f"flux {flux:.3f}, voltage {voltage:.1f} kV; the true ones are 2 and 80")
