"""A QuPath project and its images. Opening one changes nothing; edits go through `Image.edit`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mitocount.annotations.images import case_names, image_key
from mitocount.base.errors import MitocountError
from mitocount.base.frames import MppRule, PixelSize, is_plausible, slide_pixel_size
from mitocount.base.text import listed, plain
from mitocount.results.result import Result
from mitocount_bridge.projects.cases import one_spelling
from mitocount_bridge.projects.image_data import ImageData
from mitocount_bridge.projects.java import java_faults
from mitocount_bridge.projects.pixels import OtherPixelsError, Reader
from mitocount_bridge.projects.storage import locked

if TYPE_CHECKING:
    from mitocount.slides.slide import Slide

PROJECT_FILE = "project.qpproj"
CASE_KEY = "case"


@dataclass(frozen=True)
class Image:
    name: str
    folder: Path
    metadata: Mapping[str, str]
    reader: Reader = field(repr=False)
    unique_name: str = ""  # with its folder's number, where two images share a name
    case: str = ""  # the stated one, else one of its own
    of_case: Sequence["Image"] = field(default=(), repr=False, compare=False)  # itself among them

    @property
    def size_px(self) -> tuple[int, int] | None:
        return self.reader.size_px

    @property
    def pixel_size(self) -> PixelSize | None:
        """As QuPath shows it."""
        return self.reader.pixel_size

    @property
    def usable_um(self) -> tuple[float, float] | None:
        """The pixel size, unless it is a printer's or a screen's."""
        stated = (self.pixel_size.x_um, self.pixel_size.y_um) if self.pixel_size else None
        return stated if is_plausible(stated) else None

    @property
    def slide(self) -> Path | None:
        """None unless QuPath shows one local file. To read that file, take `checked_slide`."""
        return self.reader.file

    @property
    def stated_case(self) -> str | None:
        stated = (text.strip() for key, text in self.metadata.items() if plain(key) in (CASE_KEY, "caseid"))
        return next(filter(None, stated), None)

    def pixel_size_for(self, result: Result | None) -> PixelSize | None:
        """The one that a user gave for the count, else QuPath's. Rounding alone must not undo a review."""
        if result is None:
            return self.pixel_size
        counted, shown = result.pixel_size, self.pixel_size
        if counted.source == "user" or shown is None or not self.usable_um:
            return counted
        if np.allclose(shown.um, counted.um, rtol=1e-6):
            return counted
        return shown

    def pixel_size_to_count(
        self, earlier: Result | None, mpp: PixelSize | None, rule: MppRule
    ) -> tuple[PixelSize | None, MppRule]:
        """What to open it with. QuPath's calibration stands for the slide's own, where it is usable."""
        if (stated := self.usable_um) is None:
            return mpp, rule
        if mpp and rule != "fill":
            return slide_pixel_size(self.name, stated, mpp, rule), "override"
        return self.pixel_size_for(earlier), "override"

    @contextmanager
    def open(
        self, mpp: PixelSize | None, rule: MppRule, earlier: Result | None = None
    ) -> Iterator[tuple["Slide", Path | None]]:
        """The pixels that QuPath shows, and their file, unless only QuPath can give them."""
        from mitocount.pipeline import open_to_count

        try:
            opened = open_to_count(path := self.file_as_shown(), mpp, rule, earlier)
        except OtherPixelsError:
            given = mpp or (earlier.pixel_size if earlier else None)
            opened, path = self.reader.through_qupath(self.name, given, rule if mpp else "fill"), None
        with opened as source:
            yield source, path

    def read(self) -> ImageData:
        return ImageData(self.folder / "data.qpdata", self.reader.builder)

    @contextmanager
    def edit(self) -> Iterator[ImageData]:
        """Saves all of the block's changes, or after an exception none. Our other writers wait their turn."""
        with locked(self.folder / "data.qpdata"):
            data = self.read()
            yield data
            data.save()

    def offset_px(self) -> tuple[int, int]:
        return self.checked_slide()[1]

    def checked_slide(self) -> tuple[Path, tuple[int, int]]:
        """The slide's file and its `offset_px`, if our pixels are the ones that QuPath shows."""
        return self.reader.checked_file(self.name)

    def file_as_shown(self) -> Path:
        """As `checked_slide`, where the colours must be QuPath's too."""
        path = self.checked_slide()[0]
        if self.reader.is_recoloured:
            raise OtherPixelsError(self.name, "QuPath changes its colours, as by an ICC profile")
        return path


@dataclass(frozen=True)
class Project:
    file: Path
    images: Sequence[Image]

    def named(self, name: str) -> list[Image]:
        """By the name in QuPath, else by that or the slide's without the ending."""
        by_name, by_stem, by_slide = self._index
        return list(by_name.get(name) or by_stem.get(image_key(name)) or by_slide.get(image_key(name), []))

    @cached_property
    def _index(self) -> list[dict[str, list[Image]]]:
        by_name, by_stem, by_slide = index = [defaultdict[str, list[Image]](list) for _ in range(3)]
        for each in self.images:
            for name in {each.name, each.unique_name}:
                by_name[name].append(each)
            by_stem[image_key(each.name)].append(each)
            if each.slide:
                by_slide[image_key(each.slide.name)].append(each)
        return list(index)

    def image(self, name: str) -> Image:
        found = self.named(name)
        if len(found) > 1:
            names = listed(repr(each.unique_name) for each in found)
            raise MitocountError(name, f"{len(found)} images in the project have this name", f"Say {names}")
        if not found:
            names = listed(each.name for each in self.images) or "none"
            raise MitocountError(name, "the project has no such image", f"Its images are {names}")
        return found[0]

    def select(self, names: Sequence[str]) -> Sequence[Image]:
        return [self.image(name) for name in dict.fromkeys(names)] or self.images


def is_project(path: Path) -> bool:
    return path.suffix.lower() == ".qpproj" or any([*path.glob("*.qpproj"), *path.glob("*.qpproj.backup")])


def project_file(path: str | Path) -> Path:
    """From the file, or from its folder."""
    path = Path(path).absolute()
    files = (
        [path] if path.suffix.lower() == ".qpproj" and not path.is_dir() else sorted(path.glob("*.qpproj"))
    )
    if len(files) > 1:
        raise MitocountError(path, "it holds several projects", "Name one .qpproj file")
    if files and files[0].is_file():
        return files[0]
    if backups := list((path if path.is_dir() else path.parent).glob("*.qpproj.backup")):
        raise MitocountError(
            path, "its project file is missing", f"Copy {backups[0].name} to {backups[0].stem}"
        )
    raise MitocountError(path, "it is not a QuPath project", "Make one with 'mitocount project create'")


def open_project(path: str | Path | Project) -> Project:
    if isinstance(path, Project):
        return path
    file = project_file(path)
    with java_faults(file, "QuPath cannot read it", f"Restore it, perhaps from {file.name}.backup"):
        from paquo.projects import QuPathProject

        # By its file, since paquo takes a dot in a folder's name for a file ending.
        images = [_image(entry) for entry in QuPathProject(file, "r").images]
    times = Counter(each.name.casefold() for each in images)
    names = [e.name if times[e.name.casefold()] == 1 else f"{e.name} ({e.folder.name})" for e in images]
    cases = case_names(names, one_spelling([each.stated_case for each in images]))
    of_case, named = defaultdict[str, list[Image]](list), []
    for image, name, case in zip(images, names, cases, strict=True):
        named.append(replace(image, unique_name=name, case=case, of_case=of_case[case]))
        of_case[case].append(named[-1])
    return Project(file, named)


def _image(entry: Any) -> Image:
    metadata = {str(key): str(value) for key, value in entry.java_object.getMetadata().items()}
    return Image(
        entry.image_name, entry.entry_path, metadata, Reader.of(entry.java_object.getServerBuilder())
    )
