"""A QuPath project and its images. Opening one changes nothing; edits go through `Image.edit`."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from mitocount.annotations.images import case_names, image_key
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.text import listed, plain
from mitocount.datasets.layout import case_key
from mitocount.results.result import Result
from mitocount_bridge.projects.image_data import ImageData
from mitocount_bridge.projects.java import java, java_faults
from mitocount_bridge.projects.storage import locked

PROJECT_FILE = "project.qpproj"
CASE_KEY = "case"


@dataclass(frozen=True)
class Image:
    name: str
    folder: Path
    metadata: Mapping[str, str]
    size_px: tuple[int, int] | None
    pixel_size: PixelSize | None  # as QuPath shows it
    slide: Path | None  # None unless QuPath shows one local file as it is
    _server_builder: Any = field(repr=False, compare=False)
    unique_name: str = ""  # with its folder's number, where two images share a name
    case: str = ""  # the stated one, else one of its own

    @property
    def stated_case(self) -> str | None:
        stated = (text.strip() for key, text in self.metadata.items() if plain(key) in (CASE_KEY, "caseid"))
        return next(filter(None, stated), None)

    def pixel_size_for(self, result: Result | None) -> PixelSize | None:
        """The one that a user gave for the count, else QuPath's."""
        if result and (result.pixel_size.source == "user" or self.pixel_size is None):
            return result.pixel_size
        return self.pixel_size

    def read(self) -> ImageData:
        return ImageData(self.folder / "data.qpdata", self._server_builder)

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
        from mitocount.slides.opening import open_slide

        remedy = "Add the slide to the project again as it is, with OpenSlide"
        if self.slide is None:
            raise MitocountError(
                self.name, "QuPath rotates, crops or downloads it, so points would shift", remedy
            )
        if not self.slide.is_file():
            raise MitocountError(
                self.name,
                f"its slide is not at {self.slide}",
                "Connect its drive, or update the path in QuPath",
            )
        # Any pixel size will do for the frame.
        with open_slide(self.slide, 0.25) as slide:
            if self.size_px not in (None, slide.size_px):
                sizes = f"QuPath shows {self.size_px} px where the slide has {slide.size_px}"
                raise MitocountError(self.name, f"{sizes}, so points would shift", remedy)
            return self.slide, slide.offset_px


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
            by_name[each.name].append(each)
            by_stem[image_key(each.name)].append(each)
            if each.slide:
                by_slide[image_key(each.slide.name)].append(each)
        return list(index)

    def image(self, name: str) -> Image:
        found = self.named(name)
        if len(found) > 1:
            raise MitocountError(
                name, f"{len(found)} images in the project have this name", "Rename them in QuPath"
            )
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
    spellings: dict[str, str] = {}  # P1 and p1 are one patient, as they are in a dataset
    stated = [(case := each.stated_case) and spellings.setdefault(case_key(case), case) for each in images]
    cases = case_names(names, stated)
    named = zip(images, names, cases, strict=True)
    return Project(file, [replace(each, unique_name=name, case=case) for each, name, case in named])


def _image(entry: Any) -> Image:
    builder = entry.java_object.getServerBuilder()
    as_type = java("qupath.lib.images.servers.ImageServerBuilder$ServerBuilder").class_
    described = json.loads(str(java("qupath.lib.io.GsonTools").getInstance().toJson(builder, as_type)))
    facts = described.get("metadata", {})
    while described["builderType"] == "pyramidize":
        described = described["builder"]
    is_file = described["builderType"] == "uri" and described["uri"].startswith("file:")
    slide = (
        java("qupath.lib.common.GeneralTools").toPath(java("java.net.URI")(described["uri"]))
        if is_file
        else None
    )
    sides = [facts.get("pixelCalibration", {}).get(side, {}) for side in ("pixelWidth", "pixelHeight")]
    known = all(side.get("unit") == "µm" and 0.001 <= side["value"] <= 1000 for side in sides)
    return Image(
        entry.image_name,
        entry.entry_path,
        {str(key): str(value) for key, value in entry.java_object.getMetadata().items()},
        (facts["width"], facts["height"]) if facts else None,
        PixelSize(x_um=sides[0]["value"], y_um=sides[1]["value"], source="slide") if known else None,
        None if slide is None else Path(str(slide)),
        builder,
    )
