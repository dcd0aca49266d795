"""Finding the outline or mask that bears a slide's name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path

from mitocount.annotations.classes import meaning
from mitocount.annotations.formats import TABLES, holds_annotations
from mitocount.annotations.images import image_key, image_stem
from mitocount.annotations.masks import MASK_ENDINGS, shows_mask
from mitocount.base.errors import MitocountError
from mitocount.base.text import listed, plain
from mitocount.slides.files import ENDINGS, slides_among

_MASKS = (*MASK_ENDINGS, ".jpg", ".jpeg", ".bmp")
_GAP = re.compile(r"[-_. (]+")
_ADDED_WORDS = re.compile(r"([-_. ]+(tumou?r|outlines?|annotations?|rois?|regions?))*([-_. ]*mask)?$")


def is_mask(path: Path) -> bool:
    """Whether an image is another's mask, and so no slide: A1_mask.png by name, and A1.png by its pixels."""
    ending, key = path.suffix.lower(), image_key(path.name)
    if ending in _MASKS and key.endswith("mask"):
        return True
    if ending not in MASK_ENDINGS:
        return False
    try:
        names, changed_ns = _image_keys(path.parent, path.parent.stat().st_mtime_ns), path.stat().st_mtime_ns
    except OSError:
        return False
    has_slide = names[key] > (ending in ENDINGS) or any(
        names[key[: gap.start()]] for gap in _GAP.finditer(key)
    )
    return has_slide and _shows_mask(path, changed_ns)


@lru_cache(16)
def _image_keys(folder: Path, changed_ns: int) -> Counter[str]:
    return Counter(image_key(each.name) for each in folder.iterdir() if each.suffix.lower() in ENDINGS)


@lru_cache(65536)
def _shows_mask(path: Path, changed_ns: int) -> bool:
    return shows_mask(path)


def is_outline(path: Path) -> bool:
    """Formats that we cannot read count too, so that they fail aloud and all tissue is not counted."""
    return is_mask(path) or (path.suffix.lower() not in TABLES and holds_annotations(path))


class Outlines:
    """The outlines among one folder's files. Where that holds no slides, `any_image` may be a mask."""

    def __init__(self, files: Iterable[Path], *, any_image: bool = False) -> None:
        self._by_slide: dict[str, list[Path]] = defaultdict(list)
        self._nearly: dict[str, list[tuple[Path, str]]] = defaultdict(list)
        self._strays: list[Path] = []
        self._files = dict.fromkeys(files)
        drawn, others = [], set()
        for path in self._files:
            ending = path.suffix.lower()
            if is_outline(path) or (any_image and ending in _MASKS):
                drawn.append(path)
            elif ending not in TABLES:
                others.add(image_key(path.name))
        for path in drawn:
            key = image_key(path.name)
            names = {key} if key in others else {key, image_key(_ADDED_WORDS.sub("", key))}
            for name in names:
                self._by_slide[name].append(path)
            if others.isdisjoint(names):
                self._strays.append(path)
                for gap in _GAP.finditer(key):
                    self._nearly[key[: gap.start()]].append((path, key[gap.end() :]))

    @classmethod
    def in_folder(cls, folder: Path, *, any_image: bool = False) -> "Outlines":
        try:
            files = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
        except OSError as error:
            raise MitocountError(folder, f"it cannot be read ({error.strerror})", "Check the path") from error
        return cls(files, any_image=any_image)

    def all_of(self, slide: Path) -> list[Path]:
        """Those that bear its name. A DICOM slide is named by its folder too."""
        found = [path for path in self._by_slide.get(image_key(slide.name), ()) if path != slide]
        if not found and slide.suffix.lower() == ".dcm" and slide in self._files and self._has_one_slide:
            folder = slide.absolute().parent
            inside = self._by_slide.get(image_key(folder.name), [])
            return inside or _listed(folder.parent, folder.parent.stat().st_mtime_ns).all_of(folder)
        return found

    def of(self, slide: Path) -> Path | None:
        if len(found := self.all_of(slide)) > 1:
            raise MitocountError(
                slide.name, f"it has the outlines {listed(p.name for p in found)}", "Keep one"
            )
        for path, rest in self._nearly.get(image_key(slide.name), ()):
            if path not in found and (not found or meaning(rest) == "excluded"):
                raise _doubt(slide, path)
        return found[0] if found else None

    def check_no_stray(self, slide: Path) -> None:
        """Before all tissue is counted for want of an outline: one of another name may be meant."""
        for path in self._strays:
            # Many other things are kept as .json or .xml.
            is_likely = path.suffix.lower() not in (".json", ".xml") and self._has_one_slide
            if is_likely or plain(image_key(path.name)) == plain(image_key(slide.name)):
                raise _doubt(slide, path)

    @cached_property
    def _has_one_slide(self) -> bool:
        return sum(not is_mask(each) for each in slides_among(sorted(self._files))) == 1


def _doubt(slide: Path, path: Path) -> MitocountError:
    name = image_stem(slide.name) + "_mask" * is_mask(path) + path.suffix
    return MitocountError(
        slide.name,
        f"{path.name} lies beside it, and may be its outline, or part of it",
        f"Put the whole outline in {name}, or move that file away",
    )


@lru_cache(4)
def _listed(folder: Path, changed_ns: int) -> Outlines:
    """Thousands of DICOM folders may share one parent."""
    return Outlines.in_folder(folder)


def outline_beside(slide: Path, *, all_tumor: bool = False) -> Path | None:
    """Such as A1.geojson, A1.ndpi.ndpa, A1_tumor.xml or A1_mask.png for A1.ndpi."""
    outlines = Outlines.in_folder(slide.parent)
    if not (found := outlines.of(slide)) and not all_tumor:
        outlines.check_no_stray(slide)
    return found
