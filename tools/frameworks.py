"""Installs the CPU builds of PyTorch and JAX, with a Python of their own, in the folder that is named.

They come from conda-forge, since PyPI's PyTorch brings 5 GB of CUDA libraries.
"""

import asyncio
import sys

import rattler

PACKAGES = ["python=3.12", "pytorch-cpu=2.10", "jax=0.10", "jaxlib * cpu*", "pytest=9", "scipy"]


async def install(folder: str) -> None:
    records = await rattler.solve(["conda-forge"], PACKAGES, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1]))
