"""An image's objects and result, as QuPath stores them in data.qpdata. The slide itself is never needed."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from mitocount.annotations.model import Annotation
from mitocount.annotations.roles import Role
from mitocount.base.documents import validating
from mitocount.base.errors import MitocountError
from mitocount.results.objects import RESULT_PROPERTY
from mitocount.results.result import Result
from mitocount_bridge.projects.java import java, java_faults, stream_of
from mitocount_bridge.projects.objects import to_annotations, to_objects
from mitocount_bridge.projects.settings import ProjectSettings
from mitocount_bridge.projects.storage import read_if_there, replace_unchanged


class ImageData:
    """A copy in memory. QuPath's and paquo's own readers hang on a damaged file, or take it for empty."""

    def __init__(self, path: Path, server_builder: Any) -> None:
        self.path = path
        self._stored = read_if_there(path)
        self._changed = False
        self._result: Result | None = None
        backup = path.with_name(f"{path.name}.bkp")
        remedy = "It is left as it is; restore it from a backup, or update QuPath if a newer one wrote it"
        if backup.exists():
            remedy = f"Unless QuPath is saving it now, copy {backup.name} over it"
            if self._stored is None:
                raise MitocountError(path, "it is missing, as a save in QuPath was cut short", remedy)
        if self._stored is None:
            hierarchy = java("qupath.lib.objects.hierarchy.PathObjectHierarchy")()
            unset = java("qupath.lib.images.ImageData$ImageType").UNSET
            self._java = java("qupath.lib.images.ImageData")(server_builder, hierarchy, unset)
            return
        with java_faults(path, "it is damaged", remedy):
            _read_strictly(self._stored)
            self._java = java("qupath.lib.io.PathIO").readImageData(stream_of(self._stored), server_builder)

    def objects(self, *, cells: bool = True) -> list[Annotation]:
        """Annotations and detections. Cells and tiles can run to millions, and no count rests on them."""
        return to_annotations(self._objects(cells), self.path)

    def _objects(self, cells: bool) -> Any:
        hierarchy = self._java.getHierarchy()
        objects = java("java.util.LinkedHashSet")(hierarchy.getAllObjects(False))
        for unwanted in () if cells else (hierarchy.getCellObjects(), hierarchy.getTileObjects()):
            objects.removeAll(java("java.util.HashSet")(unwanted))
        return objects

    @property
    def result_json(self) -> str | None:
        text = self._java.getProperty(RESULT_PROPERTY)
        return None if text is None else str(text)

    @property
    def result(self) -> Result | None:
        """As last stored. Verdicts given since are in the objects."""
        if self._result is None and (text := self.result_json) is not None:
            with validating(f"the result in {self.path}"):
                self._result = Result.model_validate_json(text)
        return self._result

    @property
    def class_roles(self) -> dict[str, Role]:
        """The answers about classes that its project remembers."""
        return ProjectSettings.of(self.path.parents[2]).class_roles

    def store(self, result: Result) -> None:
        """`write_result` first checks that no work is lost."""
        text = result.model_dump_json()
        if self.result is None or self.result.model_dump_json() != text:
            self._java.setProperty(RESULT_PROPERTY, java("java.lang.String")(text))
            self._result, self._changed = None, True

    def add(self, annotations: Sequence[Annotation]) -> None:
        if annotations:
            self._java.getHierarchy().addObjects(to_objects(annotations))
            self._changed = True

    def remove(self, ids: Collection[str]) -> None:
        """Objects below them stay."""
        if ids:
            wanted = set(ids)
            doomed = [each for each in self._objects(True) if str(each.getID()) in wanted]
            self._java.getHierarchy().removeObjects(java("java.util.ArrayList")(doomed), True)
            self._changed = True

    def reclassify(self, annotations: Sequence[Annotation]) -> None:
        """Give the objects of these ids their class and measurements, and leave the rest of each alone."""
        models = {each.getID(): each for each in to_objects(annotations)} if annotations else {}
        for each in self._objects(False) if models else ():
            if model := models.get(each.getID()):
                each.setPathClass(model.getPathClass())
                each.getMeasurementList().putAll(model.getMeasurementList())
                self._changed = True

    def save(self) -> None:
        """Only under the file's lock, which `Image.edit` holds."""
        if not self._changed:
            return
        out = java("java.io.ByteArrayOutputStream")()
        with java_faults(self.path, "QuPath cannot save it", "It is as it was; try again"):
            java("qupath.lib.io.PathIO").writeImageData(out, self._java)
        content = bytes(out.toByteArray())
        replace_unchanged(self.path, self._stored, content)
        self._stored, self._changed = content, False
        # It would be out of date. QuPath never reads it, and writes it anew with its next save.
        self.path.with_name("summary.json").unlink(missing_ok=True)


def _read_strictly(content: bytes) -> None:
    """Throws where QuPath would only log: at an early end, or at an object that it cannot rebuild."""
    stream = java("qupath.lib.io.PathIO").createObjectInputStream(stream_of(content))
    stream.readUTF()
    # Java seeks QuPath's classes from the calling Java code, so the call goes through a library of QuPath's.
    read = java("com.google.common.reflect.Invokable").from_(stream.getClass().getMethod("readObject"))
    has_hierarchy = False
    while not (isinstance(part := read.invoke(stream), java("java.lang.String")) and part == "EOF"):
        has_hierarchy |= isinstance(part, java("qupath.lib.objects.hierarchy.PathObjectHierarchy"))
    if not has_hierarchy:
        raise java("java.io.IOException")("it holds no hierarchy")
