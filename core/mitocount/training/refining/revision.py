"""The next revision of a dataset: its images and marks, with verdicts laid over them."""

import shutil
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mitocount.annotations.images import image_key
from mitocount.base.errors import MitocountError
from mitocount.base.text import case_key, plain
from mitocount.datasets.cases import CaseRow
from mitocount.datasets.cutting import check_slide, cut_crop
from mitocount.datasets.dataset import Sample, pixels_around
from mitocount.datasets.layout import (
    IMAGE_COLUMNS,
    IMAGES_FILE,
    MARKS,
    OPTIONAL_COLUMNS,
    POINT_COLUMNS,
    POINTS_FILE,
)
from mitocount.datasets.marks import Marks
from mitocount.datasets.writing import DatasetDraft, Row, read_rows
from mitocount.figures.matching import HIT_RADIUS_UM
from mitocount.slides.slide import Slide
from mitocount.training.refining.offers import CELL_UM, Offered, centres_um, image_hash

_PAINTED = 245  # white, less what JPEG does to it
_NO_MARKS = Marks(*np.empty((3, 0, 2)))


class Revision:
    def __init__(self, folder: Path, samples: Sequence[Sample], draft: DatasetDraft) -> None:
        self.draft, self.samples = draft, {sample.file: sample for sample in samples}
        self.outcomes: Counter[str] = Counter()
        self.mpp = statistics.mode(sample.mpp for sample in samples)
        draft.images += read_rows(folder / IMAGES_FILE, IMAGE_COLUMNS, OPTIONAL_COLUMNS)
        draft.points += read_rows(folder / POINTS_FILE, POINT_COLUMNS, {})
        self.points = defaultdict(list)
        for row in draft.points:
            self.points[row["file"]].append(row)
        self.images = {row["file"]: row for row in draft.images}
        for sample in samples:
            (draft.folder / sample.file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(sample.path, draft.folder / sample.file)

    def take_sheet(self, name: str, cells: Sequence[Offered], marks: Marks) -> None:
        """A mark belongs to the cell that it lies in, also one that the reviewer added."""
        centres = centres_um(len(cells))
        for label, points_um in zip(MARKS, marks, strict=True):
            for xy_um in points_um:
                index = int(np.abs(centres - xy_um).max(1).argmin())
                cell, away = cells[index], xy_um - centres[index]
                sample = self.samples.get(cell.file)
                if sample is None or image_hash(sample) != cell.image_sha256:
                    raise MitocountError(
                        name, f"it shows {cell.file} of another dataset", "Give the one offered"
                    )
                place = away + np.array([cell.x_um, cell.y_um])
                if (
                    np.abs(away).max() > CELL_UM / 2
                    or (place < -0.01).any()
                    or (place > sample.size_um + 0.01).any()
                ):
                    self.outcomes["off_image"] += 1
                else:
                    self._mark(self.images[cell.file], place, label)

    def take_slide(self, slide: Slide, case: CaseRow, marks: Marks) -> None:
        """A routine review. A mark goes into the patch that shows it, else into a crop of its own."""
        own = [row for row in self.draft.images if image_key(row.get("slide", "")) == image_key(slide.name)]
        if own and case_key(own[0]["case"]) != case_key(case.case):
            cause = f"its case is {case.case}, but {own[0]['case']} in the dataset"
            raise MitocountError(slide.name, cause, "Correct one, or rename the slide if it is another")
        same = next((row for row in self.draft.images if case_key(row["case"]) == case_key(case.case)), {})
        # A patient keeps its side. A new one only trains, as a review is no complete annotation.
        columns = {"case": case.case, "split": "train"} | {
            k: same[k] for k in ("case", "split", "fold") if k in same
        }
        columns |= {"scanner": case.scanner or (own[0].get("scanner") if own else "")}
        check_slide(slide, marks, self.mpp)
        for label, points_um in zip(MARKS, marks, strict=True):
            for xy_um in points_um:
                if (image := self._holder(own, xy_um)) is None:
                    if label == "unsure":  # it could teach nothing
                        continue
                    own.append(image := cut_crop(self.draft, slide, xy_um, _NO_MARKS, self.mpp, **columns))
                self._mark(image, xy_um - _corner(image), label)

    def _holder(self, images: Sequence[Row], xy_um: np.ndarray) -> Row | None:
        """The image that has a mark on this cell, else a complete one that shows it."""
        marked = [(old, each) for each in images if (old := self._nearest(each, xy_um - _corner(each)))]
        if marked:  # an unsure mark may only stand for one in the next patch
            return min(marked, key=lambda pair: plain(pair[0]["label"]) == "unsure")[1]
        for image in images:
            sample, place = self.samples.get(image["file"]), xy_um - _corner(image)
            if sample and sample.complete and _shows(sample, place):
                return image
        return None

    def _nearest(self, image: Row, xy_um: np.ndarray) -> Row | None:
        rows = self.points[image["file"]]
        away = [np.hypot(*(np.multiply((row["x"], row["y"]), image["mpp"]) - xy_um)) for row in rows]
        return rows[np.argmin(away)] if rows and min(away) <= HIT_RADIUS_UM else None

    def _mark(self, image: Row, xy_um: np.ndarray, label: str) -> None:
        old = self._nearest(image, xy_um)
        if old is None:
            x, y = (xy_um / image["mpp"]).round(2).tolist()
            self.draft.points.append({"file": image["file"], "x": x, "y": y, "label": label})
            self.points[image["file"]].append(self.draft.points[-1])
        elif plain(old["label"]) == label or label == "unsure" or old.get("contested"):
            label = "unchanged"
        elif plain(old["label"]) == "unsure":
            old["label"] = label
        else:  # two people disagree, and neither is overruled
            old["label"], old["contested"], label = "unsure", "yes", "contested"
        self.outcomes[label] += 1


def _corner(image: Row) -> np.ndarray:
    return np.array([image.get("left_um") or 0, image.get("top_um") or 0])


def _shows(sample: Sample, xy_um: np.ndarray) -> bool:
    """Not so beyond its edge, or where it was painted out."""
    is_inside = ((xy_um >= 0) & (xy_um < sample.size_um)).all()
    return bool(is_inside and pixels_around(sample, xy_um, 2, np.eye(2) * sample.mpp).min() < _PAINTED)
