"""Whether an image is still what its stored result says, for readers that count nothing."""

import hashlib
from contextlib import suppress

from mitocount.base.errors import MitocountError
from mitocount.base.home import home
from mitocount.results.history import OtherSlideError, other_slide
from mitocount.results.result import Result
from mitocount_bridge.projects.cohort import stamp_of
from mitocount_bridge.projects.pixels import UnreachableError
from mitocount_bridge.projects.project import Image

COUNT_AGAIN = "Run 'mitocount project count'; verdicts are kept"


def check_slide(image: Image, result: Result) -> None:
    if image.pixel_size_for(result) != result.pixel_size:
        remedy = "Set it back, or run 'mitocount project count --amend'" if result.is_signed else COUNT_AGAIN
        raise MitocountError(image.name, "its pixel size in QuPath changed after it was counted", remedy)
    check_pixels(image, result)


def check_pixels(image: Image, result: Result) -> None:
    """A slide in reach must be the one that was counted. Once found to be, it is read only after a change."""
    if not result.slide.overview_sha256:  # it was made from points
        return
    seen = None
    if image.slide and image.slide.exists():
        facts = repr((stamp_of(image.slide), image.reader.arguments, result.slide.overview_sha256))
        if (seen := home() / "checked" / hashlib.sha256(facts.encode()).hexdigest()).exists():
            return
    with suppress(UnreachableError), image.open(result.pixel_size, "override") as (source, _):
        if result.is_of(source):
            with suppress(OSError):
                if seen:
                    seen.parent.mkdir(parents=True, exist_ok=True)
                    seen.touch()
        elif result.holds_peoples_work:
            raise other_slide(image.name, result)
        else:
            cause = "it is not the slide that was counted: its pixels differ"
            raise OtherSlideError(image.name, cause, "Run 'mitocount project count'")
