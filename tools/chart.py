"""Draws the ratios in the GPU and CPU tables of docs/performance.md."""

from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parent.parent / "docs"


def ratios() -> dict[str, float]:
    page = (DOCS / "performance.md").read_text(encoding="utf-8").partition("## Where we lose")[0]
    rows = [[cell.strip() for cell in line.split("|")] for line in page.splitlines() if line[2:6] in ("gpu-", "cpu-")]
    return {f"{workload}, against {peer}": float(ratio) for _, workload, _, peer, _, ratio, *_ in rows if peer}


def main() -> None:
    found = ratios()
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "warpquad", "font.size": 9})
    figure, axes = plt.subplots(figsize=(7, 0.21 * len(found) + 0.6), layout="constrained")
    colours = ["C0" if ratio >= 1 else "C1" for ratio in found.values()]
    bars = axes.barh(list(found), [ratio - 1 for ratio in found.values()], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:g}" for ratio in found.values()], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(0.15, 600), ylim=(len(found) - 0.4, -0.6), xlabel="times as fast as the peer")
    axes.xaxis.set_major_formatter("{x:g}")
    figure.savefig(DOCS / "images/ratios.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
