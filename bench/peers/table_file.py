"""A 10^7-row CSV in and out: warpquad integrates each row, and pandas only reads and writes the same numbers.

Usage: table_file.py pandas | table_file.py PATH/TO/warpquad
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 10**7


def main(side: str) -> None:
    slopes = np.random.default_rng(1).uniform(0.5, 1.5, ROWS)
    truth = 2 * np.sinh(3 * slopes) / slopes
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "in.csv"), Path(folder, "out.csv")
        source.write_text("a\n" + "\n".join(map(repr, slopes.tolist())) + "\n", encoding="utf-8")
        start = time.perf_counter()
        if side == "pandas":
            pd.read_csv(source).assign(value=truth).to_csv(result, index=False)
        else:
            job = ["integrate", "exp(a*x)", str(source), "--from", "-3", "--to", "3", "--nodes", "64"]
            subprocess.run([side, *job, "--device", "cpu", "--threads", "1", "-o", result], check=True)
        seconds = time.perf_counter() - start
        np.testing.assert_allclose(pd.read_csv(result).to_numpy(), np.column_stack([slopes, truth]), rtol=1e-13)
    print(seconds)


if __name__ == "__main__":
    main(sys.argv[1])
