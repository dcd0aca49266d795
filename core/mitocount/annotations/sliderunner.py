"""SlideRunner's SQLite databases, with each person's vote."""

import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mitocount.annotations import shapes
from mitocount.annotations.model import Annotation, Contents, optional_text, parse_color
from mitocount.annotations.votes import as_metadata
from mitocount.base.errors import MitocountError

_CIRCLE, _WHOLE_IMAGE = 5, 6
_BUILDERS = {1: shapes.dots, 2: shapes.box, 3: shapes.polygon, 4: shapes.dots, _CIRCLE: shapes.ellipse}
_TABLES = ("Slides", "Classes", "Persons", "Annotations", "Annotations_label", "Annotations_coordinates")

_Row = dict[str, Any]


def read_sliderunner(path: Path) -> Contents:
    try:
        # Not `as_uri`: SQLite refuses the host's name that it gives for a Windows share.
        with closing(sqlite3.connect(f"file:{quote(bytes(path.resolve()))}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            # A view of the same name could run for ever.
            tables = {
                row[0] for row in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            }
            if missing := [name for name in _TABLES if name not in tables]:
                raise ValueError(f"it has no table {missing[0]}")
            # Every column, since older versions lack some.
            return _contents(
                *([dict(row) for row in database.execute(f"SELECT * FROM {t}")] for t in _TABLES)
            )
    except (sqlite3.Error, KeyError, OverflowError, TypeError, ValueError) as error:
        raise MitocountError(
            path,
            f"it is damaged, or not a SlideRunner database ({error!s:.100})",
            "Check the path, or copy the database again",
        ) from error


def _contents(
    slides: list[_Row],
    classes: list[_Row],
    persons: list[_Row],
    objects: list[_Row],
    labels: list[_Row],
    coordinates: list[_Row],
) -> Contents:
    slide_names, voters = _names(slides, "filename"), _names(persons, "name")
    class_names = {row["uid"]: str(row["name"]) for row in classes}
    colors = {row["uid"]: parse_color(row.get("color")) for row in classes}
    vertices, votes = defaultdict(list), defaultdict[int, dict[str, str]](dict)
    for row in sorted(coordinates, key=lambda row: row["orderIdx"] or 0):
        vertices[row["annoId"]].append(row)
    for row in labels:
        voter = voters.get(row["person"], f"person {row['person']}")
        votes[row["annoId"]][voter] = class_names.get(row["class"], f"class {row['class']}")
    annotations, unread = [], []
    for row in objects:
        if row.get("deleted"):
            continue
        points = vertices[row["uid"]]
        if row["type"] == _WHOLE_IMAGE or not points:
            unread.append(f"object {row['uid']}, which has no place on its slide")
            continue
        if row["type"] not in _BUILDERS:
            raise ValueError(f"object {row['uid']} has the unknown type {row['type']}")
        given = set(votes[row["uid"]].values())
        # With no class it would count as a mitosis.
        unsettled = given.pop() if len(given) == 1 else "Disputed" if given else "Unknown"
        z = points[0].get("coordinateZ")
        annotations.append(
            Annotation(
                _BUILDERS[row["type"]]([(each["coordinateX"], each["coordinateY"]) for each in points]),
                label=class_names.get(row["agreedClass"], unsettled),
                name=optional_text(row.get("description")) or None,
                id=optional_text(row.get("guid")),
                color=colors.get(row["agreedClass"]),
                shape="ellipse" if row["type"] == _CIRCLE else None,
                image=slide_names.get(row["slide"], f"slide {row['slide']}"),
                metadata=as_metadata(votes[row["uid"]]),
                extras={"plane": {"c": -1, "z": int(z), "t": 0}} if z else {},
            )
        )
    images = {
        slide_names[row["uid"]]: {side: int(row[side]) for side in ("width", "height") if row.get(side)}
        for row in slides
    }
    return Contents(annotations, images, tuple(unread))


def _names(rows: list[_Row], column: str) -> dict[int, str]:
    """Two slides or people of one name stay two."""
    names: dict[int, str] = {}
    seen = set()
    for row in rows:
        name = str(row[column])
        names[row["uid"]] = f"{name} ({row['uid']})" if name in seen else name
        seen.add(name)
    return names
