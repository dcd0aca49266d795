"""One module for each kind of file, listed in `files.FORMATS`.

Each has `read(path, stack) -> Contents | None`. It gives None for a file of another kind, and raises
`NotReadError` for a sound file that it cannot count. `stack` closes what it opens.
"""

from pathlib import Path

from mitocount.slides.levels import MAX_PLAIN_PIXELS

TO_OME_TIFF = "Open it in QuPath and export it as an RGB OME-TIFF"


class NotReadError(Exception):
    """Holds the cause and the remedy. `open_slide` adds the name."""


def starts_with(path: Path, *starts: bytes) -> bool:
    if path.is_dir():
        return False
    with path.open("rb") as file:
        return file.read(16).startswith(starts)


def not_colour() -> NotReadError:
    return NotReadError(
        "it is a fluorescence or other non-H&E image, not 8-bit brightfield colour", "Use an H&E scan"
    )


def too_large() -> NotReadError:
    return NotReadError(
        f"an image without tiles may have {MAX_PLAIN_PIXELS:,} pixels at most", "Save it as a tiled TIFF"
    )


def several(count: int, things: str) -> NotReadError:
    return NotReadError(
        f"it holds {count} {things}, and counting one would pass over the rest",
        "Export each as a file of its own, or open one in QuPath and count it from the menu",
    )
