"""Reading a dataset: a folder of images with `images.csv` and `points.csv`."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from mitocount.base.errors import MitocountError
from mitocount.base.text import case_key, plain
from mitocount.datasets.layout import (
    FOLDS,
    IMAGE_COLUMNS,
    IMAGES_FILE,
    MARKS,
    OPTIONAL_COLUMNS,
    POINT_COLUMNS,
    POINTS_FILE,
    SPLITS,
    SUBTYPE_COLUMN,
    file_name,
    read_manifest,
)
from mitocount.tables.table import read_table

# Unlabelled tumour holds mitoses. Only these unlabelled tissues are safe to teach as negatives.
_QUIET_TISSUES = {
    *("stroma", "str", "lympho", "lym", "debris", "deb", "adipose", "adi", "empty", "muc", "mus"),
    *("nontumor", "nonviabletumor", "humanspleen", "humanbrain", "humankidney", "mousemuscletibia"),
}
_TRUST = ("complete", "centre", "noisy", "none")
_IS_ATYPICAL = {"atypical": 1.0, "normal": 0.0, "": math.nan}
_VALIDATION_SHARE = 0.15
_MOST_OUTSIDE_UM = 10  # a cell may reach in from beyond the edge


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
    file: str = ""  # as the tables name it
    split: str = "train"
    fold: int = 0  # none
    scanner: str = ""
    slide: str = ""  # that it was cut from
    corner_um: tuple[float, float] = (0, 0)  # on that slide
    slide_sha256: str = ""  # of its overview
    tumor: str = ""  # the column `tissue`
    tissue_mm2: float | None = None  # where a part of it is glass or was painted out
    atypical: tuple[float, ...] = ()  # for each mitosis 1, 0, or NaN where its subtype is not given

    @property
    def has_negatives(self) -> bool:
        return self.complete or self.quiet or self.screened

    @property
    def is_scorable(self) -> bool:
        """Whether it shows how many false alarms a tumour gives."""
        return self.complete or (self.screened and not self.quiet)

    @property
    def area_mm2(self) -> float:
        """Of its tissue."""
        return float(self.size_um.prod()) / 1e6 if self.tissue_mm2 is None else self.tissue_mm2


@dataclass(frozen=True)
class Dataset:
    training: list[Sample]
    validation: list[Sample]


def read_dataset(
    folder: Path, screening: Path | None = None, fold: int | None = None, validate_on: Collection[str] = ()
) -> Dataset:
    """Read the rows for training and validation, split by case. Test rows are never returned.

    `screening` is a second table of points. It vouches that the training images which it names hold
    no unmarked mitosis, so that their other cells can be taught as negatives.
    """
    samples = [sample for sample in read_samples(folder, screening) if sample.split != "test"]
    has_folds = any(sample.fold for sample in samples)
    # A case that is only partly labelled cannot validate, so it is not spent on that.
    scorable = {sample.case for sample in samples if sample.complete or sample.quiet}
    named = {case_key(case): case for case in validate_on}
    if unknown := named.keys() - {case_key(sample.case) for sample in samples}:
        raise MitocountError(named[min(unknown)], "no training image is of this case", "Check --validate-on")
    dataset = Dataset([], [])
    for sample in samples:
        if has_folds:
            held_out = sample.fold == (fold or 1)
        else:
            held_out = sample.case in scorable and _is_drawn(sample.case, fold)
        held_out |= sample.split == "val" or case_key(sample.case) in named
        (dataset.validation if held_out else dataset.training).append(sample)
    return _checked(folder, dataset)


def read_samples(folder: Path, screening: Path | None = None) -> list[Sample]:
    """Every row. A case that lies in two splits or folds is an error."""
    read_manifest(folder)
    table = read_table(folder / IMAGES_FILE, IMAGE_COLUMNS, OPTIONAL_COLUMNS)
    files = [file_name(each) for each in table.text("file")]
    marks = _read_marks(folder / POINTS_FILE, set(files))
    extra = _read_marks(screening, set(files)) if screening else {}
    screened = {file for file, _ in extra}
    mpps, widths, heights = (table.numbers(column) for column in ("mpp", "width", "height"))
    folds, lefts, tops = (table.numbers(column, missing=0) for column in ("fold", "left_um", "top_um"))
    splits, labels, tissues = ([plain(c) for c in table.text(name)] for name in ("split", "labels", "tissue"))
    scanners, slides, hashes, tumors = map(table.text, ("scanner", "slide", "slide_sha256", "tissue"))
    areas = table.numbers("tissue_mm2", missing=math.nan)
    samples: dict[str, Sample] = {}
    first_of: dict[str, Sample] = {}
    for row, (file, case) in enumerate(zip(files, table.text("case"), strict=True)):
        first = first_of.get(case_key(case))
        for column, is_wrong, cause, remedy in (
            ("file", file in samples, "is listed twice", "Keep one row"),
            ("file", ".." in file.split("/") or Path(file).anchor, "lies outside the folder", "Move it in"),
            ("case", not case, "is empty", "Name the patient, so that none is in two splits"),
            ("split", splits[row] not in SPLITS, "is unknown", "Use train, val or test"),
            ("labels", labels[row] not in _TRUST, "is unknown", "Use complete, centre, noisy or none"),
            ("mpp", not 0 < mpps[row] < 10, "is no pixel size", "Give it in µm"),
            ("width", widths[row] < 1, "is no size", "Give it in pixels"),
            ("height", heights[row] < 1, "is no size", "Give it in pixels"),
            ("tissue_mm2", areas[row] < 0, "is no area", "Give it in mm², or leave it empty"),
            ("fold", folds[row] not in (0, *FOLDS), "is unknown", "Use 1, 2, 3 or nothing"),
            ("case", first and first.split != splits[row], "is in two splits", "Keep each case in one"),
            ("case", first and first.fold != folds[row], "is in two folds", "Keep each case in one"),
        ):
            if is_wrong:
                raise table.fault(column, row, cause, remedy)
        rows = [np.reshape(marks.get((file, m), []) + extra.get((file, m), []), (-1, 3)) for m in MARKS]
        mitoses, lookalikes, unsure = (each[:, :2] * mpps[row] for each in rows)
        size_um = np.array([widths[row], heights[row]]) * mpps[row]
        if (np.abs(np.vstack([mitoses, lookalikes]) - size_um / 2) > size_um / 2 + _MOST_OUTSIDE_UM).any():
            raise MitocountError(file, "one of its points lies outside it", "Give them in the image's pixels")
        samples[file] = Sample(
            folder / file,
            first.case if first else case,
            mpps[row],
            size_um,
            mitoses,
            lookalikes,
            unsure,
            screened=file in screened,
            complete=labels[row] == "complete",
            quiet=labels[row] == "none" and tissues[row] in _QUIET_TISSUES,
            file=file,
            split=splits[row],
            fold=int(folds[row]),
            scanner=scanners[row],
            slide=slides[row],
            corner_um=(lefts[row], tops[row]),
            slide_sha256=hashes[row],
            tumor=tumors[row],
            tissue_mm2=None if math.isnan(areas[row]) else float(areas[row]),
            atypical=tuple(rows[0][:, 2].tolist()),
        )
        first_of.setdefault(case_key(case), samples[file])
    return list(samples.values())


def _read_marks(path: Path, files: set[str]) -> dict[tuple[str, str], list[tuple[float, ...]]]:
    table = read_table(path, POINT_COLUMNS, SUBTYPE_COLUMN)
    marks: dict[tuple[str, str], list[tuple[float, ...]]] = defaultdict(list)
    subtypes = [plain(each) for each in table.text("subtype")]
    for row, (file, label, x, y) in enumerate(
        zip(table.text("file"), table.text("label"), table.numbers("x"), table.numbers("y"), strict=True)
    ):
        if plain(label) not in MARKS:
            raise table.fault("label", row, "is unknown", "Use mitosis, lookalike or unsure")
        if file_name(file) not in files:
            raise table.fault("file", row, f"is not in {IMAGES_FILE}", "Spell it as it is there")
        if subtypes[row] not in _IS_ATYPICAL:
            raise table.fault("subtype", row, "is unknown", "Use normal, atypical or nothing")
        marks[file_name(file), plain(label)].append((x, y, _IS_ATYPICAL[subtypes[row]]))
    return dict(marks)


def _is_drawn(case: str, fold: int | None) -> bool:
    """By name alone, so that a case keeps its side as the dataset grows."""
    share = hashlib.sha256(case.encode()).digest()[0] / 256
    return int(share * len(FOLDS)) + 1 == fold if fold else share < _VALIDATION_SHARE


def digest(samples: Iterable[Sample], *settings: object) -> str:
    """Differs between any two runs whose labels or settings differ."""
    hashed = hashlib.sha256(repr(settings).encode())
    for each in samples:
        points = [marks.tolist() for marks in (each.mitoses_um, each.lookalikes_um, each.unsure_um)]
        hashed.update(repr((each.path.name, each.mpp, each.has_negatives, each.scanner, points)).encode())
    return hashed.hexdigest()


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
            if image.size != tuple(np.rint(sample.size_um / sample.mpp)):
                cause = f"it has {image.width} × {image.height} px, which is not what {IMAGES_FILE} says"
                raise MitocountError(sample.path, cause, "Correct its width and height there")
            return np.asarray(image.convert("RGB").reduce(factor)), sample.mpp * factor
    except OSError as error:
        raise MitocountError(sample.path, f"it cannot be read ({error})", "Restore the image") from error


def pixels_around(sample: Sample, xy_um: np.ndarray, side_px: int, to_um: np.ndarray) -> np.ndarray:
    """A square around the point, white beyond the image. The matrix turns a step in it into µm."""
    pixels, mpp = load_pixels(sample, np.abs(to_um).max())
    corner = (xy_um - to_um @ np.full(2, (side_px - 1) / 2)) / mpp - 0.5
    return cv2.warpAffine(
        pixels,
        np.column_stack([to_um / mpp, corner]),
        (side_px, side_px),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=(255,) * 3,
    )
