"""Naming what a format could not hold, by comparing objects with what reads back."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from mitocount.annotations.model import Annotation, Contents, parse_color
from mitocount.annotations.shapes import is_box, is_point
from mitocount.base.text import listed

_FIELDS = {"label": "class", "name": "name", "id": "id", "image": "image's name", "color": "class's colour"}
_EXTRAS = {"isLocked": "lock", "color": "own colour", "nucleusGeometry": "nucleus", "plane": "z or t plane"}


def counted(notes: Counter[str]) -> list[str]:
    return [f"{note}: {number:,} object{'s' * (number != 1)}" for note, number in notes.items()]


def reshaping(before: Annotation, after: Sequence[Annotation]) -> Iterator[str]:
    """What fitting an object to a format did to it."""
    kind = "points" if is_point(before) else "areas" if before.is_area else "lines"
    if before.geometry.is_empty:
        yield "left out empty shapes"
    elif not after:
        yield f"left out {kind} of class {before.label or '(none)'}"
    elif len(after) > 1:
        yield f"split {kind} into their parts{', without the id' if before.id else ''}"
    elif before.is_area and is_point(after[0]):
        yield f"reduced {'boxes' if is_box(before.geometry) else 'areas'} to their centroids"
    elif before.is_area and not before.geometry.is_valid and after[0].geometry.is_valid:
        yield "mended outlines that cross themselves or enclose nothing"
    if after and after[0].label != before.label:
        yield f"classed points that had no class as {after[0].label}"


def losses(written: Contents, read: Contents) -> list[str]:
    notes: Counter[str] = Counter()
    for before, after in zip(written.annotations, read.annotations, strict=True):
        for what in _differences(before, after):
            notes[f"lost the {what}"] += 1
    lines = counted(notes)
    if len(written.image_names) > 1 and (gone := set(written.image_names) - set(read.image_names)):
        lines.append(f"lost the images that have no objects: {listed(sorted(gone))}")
    facts = {
        key for name, each in written.images.items() for key in each if key not in read.images.get(name, ())
    }
    return lines + [f"lost the images' {listed(sorted(facts))}"] * bool(facts)


def _differences(before: Annotation, after: Annotation) -> Iterator[str]:
    for field, what in _FIELDS.items():
        if getattr(before, field) and getattr(before, field) != getattr(after, field):
            yield what
    if before.kind != after.kind:
        yield f"object type {before.kind}"
    if before.shape in ("ellipse", "spline") and before.shape != after.shape:
        yield f"{before.shape} shape, keeping its vertices"
    for key, value in before.measurements.items():
        # A table holds a measurement as a column of text.
        if (
            not math.isnan(value)
            and after.measurements.get(key) != value
            and after.metadata.get(key) != str(value)
        ):
            yield f"measurement {key!r}"
    yield from (
        f"metadata {key!r}" for key, text in before.metadata.items() if after.metadata.get(key, "") != text
    )
    for key, extra in before.extras.items():
        kept = after.extras.get(key)
        if kept != extra and not (key == "color" and parse_color(kept) == parse_color(extra)):
            yield _EXTRAS.get(key, key)
