"""Telling which image a file, or an object in a file of many images, belongs to."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from mitocount.annotations.model import Contents
from mitocount.base.errors import MitocountError
from mitocount.base.text import listed
from mitocount.slides.files import ENDINGS

_OF_ANNOTATIONS = (
    "geojson|json|coco|midog|xml|annotations|ndpa|csv|tsv|txt|xlsx|sqlite3?|db|gz|zip|roi|qpdata|mld|wkt|npy"
)
_ENDINGS = re.compile(rf"(\.({_OF_ANNOTATIONS}|ome|{'|'.join(e[1:] for e in ENDINGS)}))+$", re.IGNORECASE)


def image_stem(name: str) -> str:
    """Without folders and known endings. Other dots are part of a name, as in 17.1234.svs."""
    return _ENDINGS.sub("", re.split(r"[/\\]", name)[-1]) or name


def image_key(name: str) -> str:
    """The same for A1.svs, a1.xml and A1.svs.geojson."""
    return unicodedata.normalize("NFC", image_stem(name)).casefold()


def case_names(slides: Sequence[str], stated: Sequence[str | None]) -> list[str]:
    """A slide with no stated case is a case of its own, and never joins another by a likeness of names."""
    cases = [case or image_stem(slide) for slide, case in zip(slides, stated, strict=True)]
    times, taken = Counter(cases), set(stated)
    for place, slide in enumerate(slides):
        if not stated[place] and times[cases[place]] > 1:
            cases[place] = f"{slide} (no case)" if slide in taken else slide
    return cases


def by_image(contents: Contents, subject: object) -> dict[str, Contents]:
    """Empty if the file names no image."""
    parts = {
        name: replace(
            contents, annotations=[], images={name: contents.images[name]} if name in contents.images else {}
        )
        for name in contents.image_names
    }
    for each in contents.annotations if parts else ():
        if not each.image and len(parts) > 1:
            raise MitocountError(subject, "only some of its objects name their image", "Name it for all")
        parts[each.image or next(iter(parts))].annotations.append(each)
    return parts


def only_image(contents: Contents, name: str, subject: object) -> Contents:
    parts = by_image(contents, subject)
    if not parts:
        return replace(contents, annotations=[replace(each, image=name) for each in contents.annotations])
    found = [name] if name in parts else [each for each in parts if image_key(each) == image_key(name)]
    if len(found) != 1:
        raise MitocountError(
            subject, f"it does not hold exactly one image named {name}", f"Choose {listed(found or parts)}"
        )
    return parts[found[0]]


def of_slide(contents: Contents, name: str | None, subject: object) -> Contents:
    """The part of a file of many images that is this slide's. A file of one is taken at the user's word."""
    if (images := len(contents.image_names)) < 2:
        return contents
    if name is None:
        raise MitocountError(
            subject, f"it holds the objects of {images} images", "Take one out with 'convert --image NAME'"
        )
    return only_image(contents, name, subject)
