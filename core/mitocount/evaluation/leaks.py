"""A model's record of the cases that it learnt from, so that it is never scored on them.

Models are shared, so the record holds no name. A plain hash of P17 could be found by trying, so names are
hashed with a key that stays on this computer. Pixels are known by their own hash, on any computer.
"""

import hashlib
import hmac
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from mitocount.base.errors import MitocountError
from mitocount.base.files import write_files
from mitocount.base.home import home
from mitocount.base.text import case_key, listed
from mitocount.datasets.dataset import Dataset, Sample, read_samples
from mitocount.figures.scan import SlideInfo
from mitocount.models.folder import Model
from mitocount.models.training_run import TrainingPlan
from mitocount.slides.identity import LEAST_LIKENESS, likeness

_KEY_FILE = "cases.key"
_TUNED = "thresholds:"  # before the marks of a case that only set the thresholds
_DIGITS = 16
_IMAGES_A_CASE = 4


def learnt_from(dataset: Dataset, origin: Model | None = None) -> tuple[str, ...]:
    """For the config of a model that is trained on the dataset, perhaps starting from another."""
    make_key()
    marks = set(origin.config.learnt_from if origin else ())
    for prefix, samples in (("", dataset.training), (_TUNED, dataset.validation)):
        for own in case_marks(samples).values():
            images = sorted(mark for mark in own if mark.startswith("image:"))
            marks |= {prefix + mark for mark in own.difference(images[_IMAGES_A_CASE:])}
    return tuple(sorted(marks))


def case_marks(samples: Iterable[Sample]) -> dict[str, set[str]]:
    """What each case of a dataset is known by."""
    marks: dict[str, set[str]] = defaultdict(set)
    for each in samples:
        if each.case not in marks:
            marks[each.case] |= _name_marks(each.case)
        if each.slide_sha256:
            marks[each.case].add(f"slide:{each.slide_sha256[:_DIGITS]}")
        elif len(each.mitoses_um):  # two laboratories' pictures of bare glass may be the same file
            marks[each.case] |= file_marks(each.path)
    return dict(marks)


def file_marks(path: Path) -> set[str]:
    return {f"image:{hashlib.sha256(path.read_bytes()).hexdigest()[:_DIGITS]}"} if path.is_file() else set()


def slide_marks(slide: SlideInfo, case: str | None) -> set[str]:
    marks = _name_marks(case) if case else set()
    if slide.overview_sha256:
        marks.add(f"slide:{slide.overview_sha256[:_DIGITS]}")
    if slide.sketch:  # which also knows the slide when QuPath read it
        cell_px = min(slide.sketch, key=int)
        marks.add(f"sketch:{slide.width_px}x{slide.height_px}:{cell_px}:{slide.sketch[cell_px]}")
    return marks


def has_learnt(model: Model, marks: Collection[str], *, thresholds_too: bool = True) -> bool:
    known = _known(model.config.learnt_from, thresholds_too)
    if not known.isdisjoint(marks):
        return True
    for frame, _, sketch in (mark.rpartition(":") for mark in marks if mark.startswith("sketch:")):
        others = (each.rpartition(":")[2] for each in known if each.startswith(f"{frame}:"))
        if any((likeness({"1": sketch}, {"1": other}) or 0) >= LEAST_LIKENESS for other in others):
            return True
    return False


def learnt_cases(model: Model, samples: Iterable[Sample], *, thresholds_too: bool = True) -> list[str]:
    marks = case_marks(samples) if model.config.learnt_from else {}
    return sorted(case for case in marks if has_learnt(model, marks[case], thresholds_too=thresholds_too))


def flattered(model: Model, names: Collection[str], has_others: bool) -> MitocountError:
    return MitocountError(
        model.config.name,
        f"it learnt from {listed(sorted(names))}, so a score there would flatter it",
        "Score it on other patients" + ", or leave these out with --unseen-only" * has_others,
    )


def without_names(plan: TrainingPlan) -> TrainingPlan:
    """The plan as it is stored beside a model."""
    make_key()
    return plan.but(validate_on=tuple(mark for case in plan.validate_on for mark in _name_marks(case)))


def with_names(plan: TrainingPlan, folder: Path) -> TrainingPlan:
    """A stored plan, for this dataset. Version 0.2.0 stored the names themselves."""
    if not any(each.startswith("case:") for each in plan.validate_on):
        return plan
    cases = sorted({each.case for each in read_samples(folder)})
    return plan.but(validate_on=tuple(case for case in cases if _name_marks(case) & set(plan.validate_on)))


def make_key() -> None:
    """Call it before marks are made for a model's record."""
    if not (path := home() / _KEY_FILE).exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                write_files({path: secrets.token_hex(32)}, mode=0o600)


def _name_marks(case: str) -> set[str]:
    if not (path := home() / _KEY_FILE).exists():
        return set()
    return {f"case:{hmac.digest(path.read_bytes(), case_key(case).encode(), 'sha256').hex()[:_DIGITS]}"}


@lru_cache(4)
def _known(record: tuple[str, ...], thresholds_too: bool) -> frozenset[str]:
    return frozenset(each.removeprefix(_TUNED) if thresholds_too else each for each in record)
