"""What runs over many slides share, in a project and in a batch."""

import hashlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mitocount.base.documents import validating
from mitocount.base.errors import MitocountError
from mitocount.results.recounting import Wishes
from mitocount.results.result import Result
from mitocount.scoring.schemes import Scheme
from mitocount.slides.files import files_of, is_dicom, slides_among

_SAMPLED_FILES, _SAMPLES, _SAMPLE_BYTES = 2, 8, 4096


class Scored(NamedTuple):
    scheme: Scheme
    is_signed: bool

    @classmethod
    def of(cls, result: Result | None) -> "Scored | None":
        return cls(result.scheme, result.is_signed) if result else None


def wishes_for_many(*, amend: object = False, **options: object) -> Wishes:
    """Takes the options of `mitocount.count`. Signed slides are left alone, unless they are to be amended."""
    from mitocount.api import wishes_of

    wishes = wishes_of(**options)
    return wishes.but(on_signed="amend" if amend else "keep")


def in_case(
    wishes: Wishes,
    case: str | None,
    own: Scored | None,
    of_case: Collection[Scored | None],
    remembered: Scheme | None = None,
) -> Wishes:
    """The scheme belongs to the case. A new slide takes the others', and a signed one holds them to it."""
    with validating(f"the case {case!r:.60}"):
        wishes = wishes.but(case=Wishes(case=case).case)
    is_asked = bool(wishes.scheme or wishes.area_mm2)
    signed = _schemes(each for each in of_case if each and each.is_signed)
    if len(signed) == 1 and not (is_asked and wishes.on_signed == "amend"):
        is_moved = is_asked or remembered or own is None
        return wishes.but(scheme=signed.pop(), area_mm2=None) if is_moved else wishes
    if wishes.scheme or (own and own.is_signed):
        return wishes
    # A reviewer may have chosen a smaller area for one slide since.
    if remembered and not (own and own.scheme.name == remembered.name):
        return wishes.but(scheme=remembered)
    others = _schemes(filter(None, of_case))
    return wishes.but(scheme=others.pop()) if own is None and len(others) == 1 else wishes


def _schemes(slides: Iterable[Scored]) -> list[Scheme]:
    """A bundled scheme's wording may differ between versions."""
    return list({(each.name, each.area_mm2, *each.least_counts): each for each, _ in slides}.values())


def named_by(slide: Path) -> Path:
    """A DICOM slide that has a folder to itself goes by that, as its files' names say nothing."""
    with suppress(OSError):
        if (
            is_dicom(slide)
            and len(slides_among(sorted(filter(Path.is_file, slide.parent.glob("[!.]*"))), plain=False)) == 1
        ):
            return slide.parent
    return slide


def stamp_of(slide: Path) -> str:
    """While it is the same, nothing was written to the slide. Once it differs, only the pixels can tell.

    A copy can bring its old time along, so the time of the last change of any kind counts too, and since
    Windows keeps no such time, a few of the bytes.
    """
    digest = hashlib.sha256()
    try:
        files = {path: path.stat() for path in files_of(slide) if not path.is_dir()}
        for status in files.values():
            digest.update(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}\n".encode())
        for path in sorted(files, key=lambda each: -files[each].st_size)[:_SAMPLED_FILES]:
            with path.open("rb", buffering=0) as file:
                for part in range(_SAMPLES):
                    file.seek(files[path].st_size * (2 * part + 1) // (2 * _SAMPLES))
                    digest.update(file.read(_SAMPLE_BYTES))
    except OSError as error:
        raise MitocountError(
            error.filename or slide, f"it cannot be read ({error.strerror})", "Check the path"
        ) from error
    return digest.hexdigest()
