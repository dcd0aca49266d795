"""One person's annotations, slide by slide, from a file, a folder or their votes in a shared file."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mitocount.annotations.formats import annotation_files, read_contents
from mitocount.annotations.images import by_image, image_key, image_stem
from mitocount.annotations.model import Annotation, Frame
from mitocount.annotations.votes import votes_of
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.text import listed

# Gives a slide's `offset_px`. It may have to open the slide, so it is called only when needed.
FindOffset = Callable[[], tuple[int, int]]


@dataclass(frozen=True)
class Sheet:
    """What one annotator drew on one slide."""

    slide: str
    annotations: Sequence[Annotation]
    pixel_size: PixelSize | None = None
    names_slide: bool = True  # False where a lone file's name stands in, which may be the annotator's
    frame: Frame = "qupath"
    find_offset: FindOffset | None = None


@dataclass(frozen=True)
class Annotator:
    name: str
    sheets: Sequence[Sheet]
    files: Sequence[Path] = ()

    def by_slide(self) -> dict[str, Sheet]:
        keys = [image_key(sheet.slide) for sheet in self.sheets]
        if twice := [key for key, times in Counter(keys).items() if times > 1]:
            raise MitocountError(self.name, f"it holds the slide {twice[0]} twice", "Remove or rename one")
        return dict(zip(keys, self.sheets, strict=True))


def read_annotator(path: Path, pixel_size: PixelSize | None = None) -> Annotator:
    """A folder holds a file for each slide, named after it."""
    if not path.is_dir():
        return Annotator(image_stem(path.name), _sheets(path, pixel_size), [path])
    files = annotation_files(path)
    sheets = [replace(each, names_slide=True) for file in files for each in _sheets(file, pixel_size)]
    return Annotator(path.resolve().name, sheets, files)


def _sheets(path: Path, pixel_size: PixelSize | None) -> list[Sheet]:
    contents = read_contents(path, pixel_size)
    sheets = [Sheet(name, part.annotations) for name, part in by_image(contents, path).items()]
    sheets = sheets or [Sheet(image_stem(path.name), contents.annotations, names_slide=False)]
    return [replace(each, frame=contents.frame) for each in sheets]


def voters_in(shared: Annotator, names: Sequence[str] = ()) -> tuple[list[Annotator], list[Annotator]]:
    """The people whose votes a file records, and apart from them the arbiters."""
    judged = Counter(
        voter for sheet in shared.sheets for each in sheet.annotations for voter in votes_of(each)
    )
    if len(judged) < 2:
        raise MitocountError(
            shared.name,
            "it does not record the votes of two people",
            "Give a file or folder for each annotator",
        )
    if unknown := [name for name in names if name not in judged]:
        raise MitocountError(
            shared.name, f"{unknown[0]} has no votes in it", f"Choose from {listed(judged, 20)}"
        )
    # Someone who only settled disputes would seem to have missed every other figure.
    least = judged.most_common(2)[1][1] / 2
    chosen = list(dict.fromkeys(names)) or sorted(judged)
    arbiters = [name for name in chosen if judged[name] < least]
    arbiters = arbiters if len(chosen) - len(arbiters) >= 2 else []
    people = {
        name: replace(shared, name=name, sheets=list(_as_judged(shared.sheets, name))) for name in chosen
    }
    return [people[name] for name in chosen if name not in arbiters], [people[name] for name in arbiters]


def _as_judged(sheets: Iterable[Sheet], voter: str) -> Iterable[Sheet]:
    for sheet in sheets:
        votes = ((each, votes_of(each).get(voter)) for each in sheet.annotations)
        yield replace(sheet, annotations=[replace(each, label=vote) for each, vote in votes if vote])
