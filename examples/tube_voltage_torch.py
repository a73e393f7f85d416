"""The voltage of an X-ray tube, fitted in PyTorch to what passes through aluminium of several thicknesses."""

from typing import Any

import torch

import warpquad as wq

THICKNESS = torch.linspace(0.1, 4, 40, dtype=torch.float64)


def log_signal(log_flux: Any, log_voltage: Any) -> Any:
    """A thin target's spectrum is flat, and ends at the tube's voltage in keV. That end is the limit that moves."""

    def spectrum(energy: Any) -> Any:
        return torch.exp(log_flux - THICKNESS * (7e4 / energy**3 + 0.4))

    return wq.quad(spectrum, 10, log_voltage.exp()).value.log()


def fitted(measured: Any, steps: int = 800) -> Any:
    """The flux and the voltage."""
    logs = torch.tensor([0.0, 4.6], dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.SGD([logs], lr=0.01, momentum=0.98)
    for _ in range(steps):
        optimizer.zero_grad()
        (log_signal(*logs) - measured).square().mean().backward()
        optimizer.step()
    return logs.detach().exp()


if __name__ == "__main__":
    noise = 0.002 * torch.randn(len(THICKNESS), generator=torch.Generator().manual_seed(1))
    flux, voltage = fitted(log_signal(*torch.tensor([2.0, 80.0]).log()) + noise)
    print(f"flux {flux:.3f}, voltage {voltage:.1f} kV; the true ones are 2 and 80")
