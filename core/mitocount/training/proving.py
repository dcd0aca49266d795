"""A retrained model is installed only if it beats the old one, on cases that neither learnt from."""

import math
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from mitocount.base.errors import MitocountError
from mitocount.base.home import home
from mitocount.base.progress import Progress, silent
from mitocount.datasets.dataset import read_samples
from mitocount.evaluation.comparing import Comparison, Difference
from mitocount.evaluation.datasets import evaluate_dataset
from mitocount.evaluation.leaks import learnt_cases
from mitocount.evaluation.report import difference_text
from mitocount.evaluation.scoring import Evaluation
from mitocount.models.folder import CONFIG_FILE, Model, models_folder
from mitocount.models.installing import install

LEAST_MITOSES, LEAST_CASES = 20, 2  # with fewer, an interval from resampling is itself chance
_HOPELESS = 20  # times as much data


@dataclass(frozen=True)
class Trial:
    model: Model
    rival: str
    comparison: Comparison  # the rival, and then the model
    installed: bool

    @property
    def before(self) -> Evaluation:
        return self.comparison.first

    @property
    def after(self) -> Evaluation:
        return self.comparison.models[self.model.config.name]

    @property
    def gain(self) -> Difference:
        return self.comparison.differences[self.model.config.name]["f1"]

    def as_json(self) -> dict[str, Any]:
        return {
            "installed": self.installed,
            "compared_with": self.rival,
            "f1_difference": self.gain._asdict(),
        }

    def text(self) -> str:
        gain, mitoses = self.gain, self.after.counts.hits + self.after.counts.misses
        scores = (
            f"F1 on {mitoses:,} held-out mitoses: {self.after.f1:.3f}, against {self.before.f1:.3f} for "
            f"{self.rival}. The difference is {difference_text(gain)}."
        )
        if self.installed:
            return f"{scores}\nInstalled as {self.model.config.name}."
        # An interval narrows with the root of the data.
        times = ((gain.value - gain.low) / gain.value) ** 2 if gain.value > 0 else math.inf
        why = f"it is no better than {self.rival}"
        if times < _HOPELESS:
            more = max(10, math.ceil((times - 1) * mitoses / 10) * 10)
            why = f"the gain may be chance. To show it, hold out about {more:,} more mitoses"
        return f"{scores}\nNot installed: {why}.\nTo try it anyway, give --model {self.model.folder}"


def check_hold_out(folder: Path, rival: Model, remedy: str = "") -> None:
    """Before the training, which may take hours."""
    samples = [each for each in read_samples(folder) if each.split == "test" and each.complete]
    learnt = learnt_cases(rival, samples)
    samples = [each for each in samples if each.case not in learnt]
    mitoses, cases = sum(len(each.mitoses_um) for each in samples), len({each.case for each in samples})
    if mitoses < LEAST_MITOSES or cases < LEAST_CASES:
        has = f"{mitoses} mitoses of {cases} patient{'s' * (cases != 1)}"
        has += f" that {rival.config.name} did not learn from" if learnt else ""
        more = (
            f"at least {LEAST_MITOSES - mitoses} more mitoses"
            if mitoses < LEAST_MITOSES
            else "one more slide"
        )
        raise MitocountError(
            folder,
            f"its hold-out set has {has}, too few to show that a new model is better",
            f"Annotate {more} of other patients, and give them the fold test in --cases{remedy}",
        )


def trial_folder(name: str) -> Path:
    """Where a model is trained and, if it does not prove better, stays."""
    installed = models_folder() / name
    return installed if (installed / CONFIG_FILE).exists() else home() / "trained" / name


def prove(
    model: Model, rival: Model, folder: Path, device: str | None = None, progress: Progress = silent
) -> Trial:
    """It must have the higher F1 on the hold-out set, by more than chance."""
    name = model.config.name
    other = rival.config.name + " (old)" * (rival.config.name == name)
    comparison = evaluate_dataset(
        {other: rival, name: model}, folder, unseen_only=True, device=device, progress=progress
    )
    trial = partial(Trial, rival=other, comparison=comparison)
    if model.folder == models_folder() / name:
        return trial(model, installed=True)
    if comparison.differences[name]["f1"].low <= 0:
        return trial(model, installed=False)
    installed = install(model)
    shutil.rmtree(model.folder)
    return trial(installed, installed=True)
