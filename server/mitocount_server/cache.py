"""Detections, kept by slide content, pixel size and model. They hold no verdict and no name."""

import time

from mitocount.base.frames import PixelSize
from mitocount.detection.scanning import CHECKS_VERSION
from mitocount.figures.scan import Scan
from mitocount.models.folder import Model
from mitocount_server.database import Database


class Cache:
    def __init__(self, database: Database) -> None:
        self.db = database

    def content(self, signature: str) -> str | None:
        """The content hash that these very files had, if they were hashed before."""
        return next(
            (row[0] for row in self.db.read("SELECT content FROM contents WHERE signature = ?", signature)),
            None,
        )

    def note_content(self, signature: str, content: str) -> None:
        self.db.write("REPLACE INTO contents VALUES (?, ?, ?)", signature, content, time.time())

    def scan(self, content: str | None, model: Model, pixel_size: PixelSize | None) -> Scan | None:
        """With no pixel size, the scan at the one that the slide states."""
        condition, sizes = ("x_um = ? AND y_um = ?", pixel_size.um.tolist()) if pixel_size else ("stated", [])
        query = f"SELECT document FROM scans WHERE content = ? AND model = ? AND {condition}"
        for (document,) in self.db.read(query, content, model.sha256, *sizes):
            scan = Scan.model_validate_json(document)
            if scan.checks_version == CHECKS_VERSION:
                return scan if pixel_size else scan.but(pixel_size=scan.pixel_size.but(source="slide"))
        return None

    def keep(self, content: str, scan: Scan, *, is_stated: bool) -> None:
        nameless = scan.but(slide=scan.slide.but(name=""))
        self.db.write(
            "INSERT INTO scans VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (content, model, x_um, y_um)"
            " DO UPDATE SET stated = max(stated, excluded.stated),"
            " changed = excluded.changed, document = excluded.document",
            content,
            scan.model.sha256,
            *scan.pixel_size.um.tolist(),
            is_stated,
            time.time(),
            nameless.model_dump_json(),
        )
