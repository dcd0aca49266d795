"""The dataset format: a folder of images with `images.csv` and `points.csv`."""

import hashlib
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from mitocount.errors import MitocountError
from mitocount.tables import plain, read_table

# Unlabelled tumour holds mitoses. Only these unlabelled tissues are safe to teach as negatives.
_QUIET_TISSUES = {
    *("stroma", "str", "lympho", "lym", "debris", "deb", "adipose", "adi", "empty", "muc", "mus"),
    *("nontumor", "nonviabletumor", "humanspleen", "humanbrain", "humankidney", "mousemuscletibia"),
}
_VALIDATION_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class Sample:
    path: Path
    case: str
    mpp: float
    size_um: np.ndarray
    mitoses_um: np.ndarray
    lookalikes_um: np.ndarray
    unsure_um: np.ndarray  # disputed or doubtful, and so taught neither way
    complete: bool  # someone looked at every cell
    quiet: bool  # unlabelled, but of a tissue that does not divide
    screened: bool = False  # not completely labelled, but whatever might be a mitosis is marked

    @property
    def has_negatives(self) -> bool:
        return self.complete or self.quiet or self.screened

    @property
    def area_mm2(self) -> float:
        return float(self.size_um.prod()) / 1e6


@dataclass(frozen=True)
class Dataset:
    training: list[Sample]
    validation: list[Sample]


def read_dataset(folder: Path, screening: Path | None = None) -> Dataset:
    """Read the rows for training and validation, split by case. Test rows are never returned.

    `screening` is a second table of points. It vouches that the training images which it names hold
    no unmarked mitosis, so that their other cells can be taught as negatives.
    """
    marks = _read_marks(folder / "points.csv")
    extra = _read_marks(screening) if screening else {}
    screened = {file for file, _ in extra}

    def points_um(file: str, label: str, mpp: float) -> np.ndarray:
        return np.reshape(marks.get((file, label), []) + extra.get((file, label), []), (-1, 2)) * mpp

    columns = ("file", "case", "mpp", "width", "height", "split", "labels")
    table = read_table(folder / "images.csv", dict.fromkeys(columns, ()), {"tissue": ()})
    mpps, widths, heights = (table.numbers(column) for column in ("mpp", "width", "height"))
    splits, labels, tissues = ([plain(c) for c in table.text(name)] for name in ("split", "labels", "tissue"))
    # A case that is only partly labelled cannot validate, so it is not spent on that.
    scorable = {
        case
        for case, kind, tissue in zip(table.text("case"), labels, tissues, strict=True)
        if kind == "complete" or tissue in _QUIET_TISSUES
    }
    split_of: dict[str, str] = {}
    dataset = Dataset([], [])
    for row, (file, case) in enumerate(zip(table.text("file"), table.text("case"), strict=True)):
        if splits[row] not in ("train", "val", "test"):
            raise table.fault("split", row, "is unknown", "Use train, val or test")
        if labels[row] not in ("complete", "centre", "noisy", "none"):
            raise table.fault("labels", row, "is unknown", "Use complete, centre, noisy or none")
        if mpps[row] <= 0:
            raise table.fault("mpp", row, "is no pixel size", "Give it in µm")
        if split_of.setdefault(case, splits[row]) != splits[row]:
            raise table.fault("case", row, "is in two splits", "Keep each case in one")
        sample = Sample(
            folder / file,
            case,
            mpps[row],
            np.array([widths[row], heights[row]]) * mpps[row],
            points_um(file, "mitosis", mpps[row]),
            points_um(file, "lookalike", mpps[row]),
            points_um(file, "unsure", mpps[row]),
            screened=file in screened,
            complete=labels[row] == "complete",
            quiet=labels[row] == "none" and tissues[row] in _QUIET_TISSUES,
        )
        if splits[row] != "test":
            held_out = splits[row] == "val" or (case in scorable and _is_drawn(case))
            (dataset.validation if held_out else dataset.training).append(sample)
    return _checked(folder, dataset)


def _read_marks(path: Path) -> dict[tuple[str, str], list[tuple[float, float]]]:
    table = read_table(path, dict.fromkeys(("file", "x", "y", "label"), ()))
    marks = defaultdict(list)
    for row, (file, label, x, y) in enumerate(
        zip(table.text("file"), table.text("label"), table.numbers("x"), table.numbers("y"), strict=True)
    ):
        if plain(label) not in ("mitosis", "lookalike", "unsure"):
            raise table.fault("label", row, "is unknown", "Use mitosis, lookalike or unsure")
        marks[file, plain(label)].append((x, y))
    return dict(marks)


def _is_drawn(case: str) -> bool:
    """By name alone, so that a case keeps its side as the dataset grows."""
    return hashlib.sha256(case.encode()).digest()[0] < 256 * _VALIDATION_SHARE


def _checked(folder: Path, dataset: Dataset) -> Dataset:
    if not any(len(sample.mitoses_um) for sample in dataset.training):
        raise MitocountError(folder, "no training image has a mitosis", "Add labelled cases")
    if not any(len(sample.mitoses_um) for sample in dataset.validation if sample.complete):
        raise MitocountError(
            folder, "no completely labelled validation image has a mitosis", "Set some cases' split to val"
        )
    return dataset


@cached(LRUCache(512 * 2**20, getsizeof=lambda loaded: loaded[0].nbytes))
def load_pixels(sample: Sample, mpp: float) -> tuple[np.ndarray, float]:
    """The image and its pixel size, shrunk by a whole factor toward `mpp`, as a slide's tiles are."""
    factor = max(1, math.floor(1.1 * mpp / sample.mpp))
    try:
        with Image.open(sample.path) as image:
            return np.asarray(image.convert("RGB").reduce(factor)), sample.mpp * factor
    except OSError as error:
        raise MitocountError(sample.path, f"it cannot be read ({error})", "Restore the image") from error
