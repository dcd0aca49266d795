"""Counting a watched folder's slides in the background, once the scanner has finished them."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mitocount.annotations.beside import Outlines, is_mask
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.detection.scanning import CHECKS_VERSION
from mitocount.models.folder import named_model
from mitocount.protocol import JobRequest
from mitocount.slides.files import files_of, slides_among, walk
from mitocount_server.faults import log
from mitocount_server.intake import Intake
from mitocount_server.slide_files import signature


class Watcher:
    def __init__(self, intake: Intake) -> None:
        self.intake, self.settings, self.db = intake, intake.settings, intake.jobs.db
        self._first_seen: dict[str, float] = {}
        self._was_whole = True

    def look(self) -> None:
        """A slide whose files or outline change is a new one, so a scanner's long pause does no harm."""
        # With another model or other options, a slide that failed gets another try.
        terms = (
            named_model(None).sha256,
            CHECKS_VERSION,
            self.settings.mpp,
            sorted(self.settings.class_roles.items()),
        )
        model, now, seen = hashlib.sha256(ascii(terms).encode()).hexdigest(), time.monotonic(), {}
        for path, outlines in self._slides():
            # It vanished, or the queue is full: the next look will tell.
            with suppress(OSError, MitocountError):
                signed = signature([*files_of(path), *_outline_of(path, outlines)])
                seen[signed] = self._first_seen.get(signed, now)
                is_settled = signed in self._first_seen and now - seen[signed] >= self.settings.settle_seconds
                if is_settled and not self.db.read(
                    "SELECT 1 FROM watched WHERE signature = ? AND model = ?", signed, model
                ):
                    self.intake.submit(self._request(path))
                    self.db.write("INSERT INTO watched VALUES (?, ?)", signed, model)
        self._first_seen = seen
        time.sleep(4 * (time.monotonic() - now))  # so that a large archive leaves time for reviewers

    def _request(self, path: Path) -> JobRequest:
        return JobRequest(
            source="path",
            path=str(path),
            pixel_size=PixelSize.given(self.settings.mpp) if self.settings.mpp else None,
            mpp_rule="fill",
            outline_beside=True,
            class_roles=self.settings.class_roles,
            background=True,
        )

    def _slides(self) -> Iterator[tuple[Path, Outlines]]:
        unread: list[OSError] = []
        for root in self.settings.watch:
            for files in walk(root.resolve(), unread=unread.append):
                outlines = Outlines(files)
                yield from (
                    (each, outlines) for each in slides_among(files, plain=False) if not is_mask(each)
                )
        if unread and self._was_whole:
            log.warning("%d watched folders cannot be read; check their permissions", len(unread))
        self._was_whole = not unread


def _outline_of(slide: Path, outlines: Outlines) -> list[Path]:
    """Where it is in doubt the job fails and says why, and there is a new job once the doubt is gone."""
    try:
        if path := outlines.of(slide):
            return [path]
        outlines.check_no_stray(slide)
        return []
    except MitocountError:
        return [slide]
