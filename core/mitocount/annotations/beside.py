"""Finding the outline or mask that bears a slide's name."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from mitocount.annotations.formats import ENDINGS, TABLES, UNREAD_ENDINGS
from mitocount.annotations.images import image_key
from mitocount.annotations.masks import MASK_ENDINGS
from mitocount.base.errors import MitocountError
from mitocount.base.text import listed

# Formats that we cannot read are found too, so that they fail aloud and all tissue is not counted.
_OUTLINES = tuple(ending for ending in (*ENDINGS, *UNREAD_ENDINGS) if ending not in TABLES)
_MASKS = (*MASK_ENDINGS, ".jpg", ".jpeg", ".bmp", ".npy")
_ADDED_WORDS = re.compile(r"([-_. ]+(tumou?r|outlines?|annotations?|rois?|regions?))*([-_. ]*mask)?$")


def is_mask(path: Path) -> bool:
    """Whether an image is named as another's mask, as A1_mask.png is, and so is no slide."""
    return path.suffix.lower() in _MASKS and image_key(path.name).endswith("mask")


class Outlines:
    """The outlines among one folder's files. Where that holds no slides, `any_image` may be a mask."""

    def __init__(self, files: Iterable[Path], *, any_image: bool = False) -> None:
        self._by_slide: dict[str, list[Path]] = defaultdict(list)
        for path in files:
            ending, key = path.suffix.lower(), image_key(path.name)
            if ending in _OUTLINES or is_mask(path) or (any_image and ending in _MASKS):
                for name in {key, image_key(_ADDED_WORDS.sub("", key))}:
                    self._by_slide[name].append(path)

    @classmethod
    def in_folder(cls, folder: Path, *, any_image: bool = False) -> "Outlines":
        try:
            files = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
        except OSError as error:
            raise MitocountError(folder, f"it cannot be read ({error.strerror})", "Check the path") from error
        return cls(files, any_image=any_image)

    def of(self, slide: Path) -> Path | None:
        found = [path for path in self._by_slide.get(image_key(slide.name), ()) if path != slide]
        if len(found) > 1:
            raise MitocountError(
                slide.name, f"it has the outlines {listed(p.name for p in found)}", "Keep one"
            )
        return found[0] if found else None


def outline_beside(slide: Path) -> Path | None:
    """Such as A1.geojson, A1.ndpi.ndpa, A1_tumor.xml or A1_mask.png for A1.ndpi."""
    return Outlines.in_folder(slide.parent).of(slide)
