"""From one annotation format to another."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from mitocount.annotations.formats import read_contents
from mitocount.annotations.images import only_image
from mitocount.annotations.model import SlideFrame
from mitocount.annotations.shapes import BOX_UM, to_boxes, to_centroids
from mitocount.annotations.writing import Draft, check_writable, draft_annotations
from mitocount.base.errors import MitocountError
from mitocount.base.files import first_among, write_files
from mitocount.base.frames import PixelSize


def convert(
    source: str | Path,
    out: str | Path,
    *,
    mpp: float | PixelSize | None = None,
    offset_px: tuple[int, int] = (0, 0),
    slide: SlideFrame | None = None,
    image: str | None = None,
    figures: Literal["boxes", "centroids"] | None = None,
    box_um: float = BOX_UM,
) -> Draft:
    """Write `source` in the format that the ending of `out` names. The notes say what it could not hold."""
    source, out = Path(source), Path(out)
    check_writable(out)
    if not 0 < box_um <= 1000:
        raise MitocountError(
            "--box-um", f"{box_um:g} is not the side of a box", f"Give µm, such as {BOX_UM:g}"
        )
    pixel_size = None if mpp is None else PixelSize.given(mpp)
    if slide:
        pixel_size, offset_px = slide.pixel_size, slide.offset_px
    contents = read_contents(source, pixel_size, offset_px, slide=slide)
    if image:
        contents = only_image(contents, image, source)
    if figures == "boxes":
        contents = replace(contents, annotations=to_boxes(contents.annotations, pixel_size, box_um))
    elif figures == "centroids":
        contents = replace(contents, annotations=to_centroids(contents.annotations))
    draft = draft_annotations(out, contents, pixel_size, offset_px, box_um)
    if contents.annotations and not draft.objects:
        raise MitocountError(
            out, f"it could hold none of the shapes in {source.name}", "Use .geojson or .xml"
        )
    draft.notes += [f"{source.name}: did not read {what}" for what in contents.unread]
    save(draft, [source])
    return draft


def save(draft: Draft, sources: Iterable[Path]) -> None:
    """Write all of the files or none, and never over one that they were made from."""
    if path := first_among(draft.files, sources):
        raise MitocountError(path, "it is also an input", "Write to another name")
    write_files(draft.files)
