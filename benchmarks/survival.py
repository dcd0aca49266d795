"""How long `survival` takes on 912 cases, and how often its intervals hold the true hazard ratios.

python benchmarks/survival.py [--cohorts 200]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from mitocount.survival.terms import multivariate

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from survival_support import TRUE_RATIOS, cohort_of, simulated_cohort

COVARIATES = ["age", "size", "nodes"]


def seconds(folder: Path, *arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def timing(folder: Path) -> None:
    simulated_cohort().to_csv(folder / "cohort.csv", index=False)
    command = "-m mitocount_bridge survival cohort.csv --time months --time-unit months --event died"
    command += f" --count count --covariates {','.join(COVARIATES)}"
    runs = {
        "importing lifelines and matplotlib": ["-c", "import lifelines, matplotlib.figure"],
        "one count": command.split(),
        "a count and a reference": [*command.split(), "--reference", "report"],
    }
    times = {name: np.median([seconds(folder, *run) for _ in range(3)]) for name, run in runs.items()}
    for name, taken in times.items():
        print(f"{name}: {taken:.1f} s, {taken / next(iter(times.values())):.1f} times the imports")


def recovery(folder: Path, cohorts: int) -> None:
    models = [
        multivariate(cohort_of(folder, simulated_cohort(seed=seed), covariates=COVARIATES), "count", print)
        for seed in range(cohorts)
    ]
    for name, true in TRUE_RATIOS.items():
        terms = [model.terms[name] for model in models]
        mean = np.exp(np.mean([np.log(term.hazard_ratio) for term in terms]))
        held = np.mean([term.low < true < term.high for term in terms])
        print(f"{name}: true {true}, geometric mean {mean:.3f}, inside {held:.1%} of the 95% intervals")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=200)
    cohorts = parser.parse_args().cohorts
    with tempfile.TemporaryDirectory() as scratch:
        timing(Path(scratch))
        recovery(Path(scratch), cohorts)
