"""Detecting a watched folder's slides in the background, once the scanner has finished them."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mitocount.base.errors import MitocountError
from mitocount.models.folder import named_model
from mitocount.protocol import JobRequest
from mitocount_server.intake import Intake
from mitocount_server.slide_files import files_of, signature

_ENDINGS = {
    ".svs",
    ".ndpi",
    ".mrxs",
    ".scn",
    ".tif",
    ".tiff",
    ".bif",
    ".svslide",
    ".vms",
    ".vmu",
    ".czi",
    ".dcm",
}


class Watcher:
    def __init__(self, intake: Intake) -> None:
        self.intake, self.settings, self.db = intake, intake.settings, intake.jobs.db
        self._first_seen: dict[str, float] = {}

    def look(self) -> None:
        """A slide that changes again is a new one, so a scanner's long pause does no harm."""
        model, now, seen = named_model(None).sha256, time.monotonic(), {}
        for path in self._slides():
            with suppress(
                OSError, MitocountError
            ):  # it vanished, or the queue is full: the next look will tell
                signed = signature(files_of(path))
                seen[signed] = self._first_seen.get(signed, now)
                is_settled = signed in self._first_seen and now - seen[signed] >= self.settings.settle_seconds
                if is_settled and not self.db.read(
                    "SELECT 1 FROM watched WHERE signature = ? AND model = ?", signed, model
                ):
                    self.intake.submit(JobRequest(source="path", path=str(path), background=True))
                    self.db.write("INSERT INTO watched VALUES (?, ?)", signed, model)
        self._first_seen = seen

    def _slides(self) -> Iterator[Path]:
        """A folder of DICOM files is one slide."""
        for folder in self.settings.watch:
            found = sorted(path for path in folder.resolve().rglob("*") if path.suffix.lower() in _ENDINGS)
            found = [path for path in found if not path.name.startswith(".")]
            yield from {
                path.parent if path.suffix.lower() == ".dcm" else path: path for path in found
            }.values()
