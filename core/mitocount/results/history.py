"""A slide's history. A signed result is locked, and every signed version stays."""

from datetime import UTC, datetime

from mitocount.annotations.regions import Outline
from mitocount.base.documents import Record, validating
from mitocount.base.errors import MitocountError
from mitocount.figures.scan import Scan
from mitocount.hotspots.settings import SearchSettings
from mitocount.results.assessing import assess
from mitocount.results.result import Result, Submission
from mitocount.scoring.schemes import Scheme


class OtherSlideError(MitocountError):
    """People's work was offered for pixels that they never saw."""


class SignedError(MitocountError):
    """A signed result would change, and nobody asked for an amendment."""


def other_slide(subject: object, reviewed: Scan) -> OtherSlideError:
    cause = f"it is not the slide that was reviewed as {reviewed.slide.name}: its pixels differ"
    return OtherSlideError(subject, cause, "Put that slide back, or give this one a result of its own")


def locked(result: Result, change: str) -> SignedError:
    assert result.submission
    signature = f"{result.submission.reviewer} signed it on {result.submission.time:%Y-%m-%d}"
    remedy = "To change it, ask for an amendment (--amend, or amend=True); the signed version is kept"
    return SignedError(result.slide.name, f"{signature}, and {change}", remedy)


class Choices(Record):
    """What people chose for a count."""

    outline: Outline | None
    scheme: Scheme
    search: SearchSettings
    model: str | None = None
    all_tumor: bool = False
    field_px: tuple[float, float] | None = None
    case: str | None = None

    @classmethod
    def of(cls, result: Result) -> "Choices":
        return cls.model_construct(
            outline=result.region.outline,
            scheme=result.scheme,
            search=result.search,
            model=result.model.name,
            all_tumor=result.all_tumor,
            field_px=result.field_px,
            case=result.case,
        )


def change_from(signed: Result, scan: Scan, chosen: Choices) -> str | None:
    """What the signature would not cover, in words. None if it covers everything."""
    before, after = _covered(signed, Choices.of(signed)), _covered(scan, chosen)
    if not signed.case:
        del before["case"]  # filing a slide under a case changes nothing that was signed
    changed = [name for name, was in before.items() if was != after[name]]
    return f"its {' and '.join(changed)} would change" if changed else None


def _covered(scan: Scan, chosen: Choices) -> dict[str, object]:
    search = chosen.search.but(runners_up=0, method=chosen.search.method or "field")
    return {
        "outline": chosen.outline and chosen.outline.polygon_px.normalize(),
        "scheme": chosen.scheme,
        "hotspot method": search,
        "hotspot's place": chosen.field_px,
        "model": scan.model.sha256,
        "pixel size": scan.pixel_size.um.round(6).tolist(),
        "case": chosen.case,
        "verdicts": {each.id: each.verdict for each in scan.all_figures if each.verdict},
    }


def revised(earlier: Result | None, scan: Scan, chosen: Choices, *, amend: bool = False) -> Result:
    """The next version of a slide's result. A signed one is never worked out again, only kept or amended."""
    if earlier and earlier.is_signed:
        if not (change := change_from(earlier, scan, chosen)):
            return earlier.but(case=chosen.case)
        if not amend:
            raise locked(earlier, change)
    return _next_version(earlier, scan, chosen, None)


def reopened(result: Result) -> Result:
    """The start of an amendment."""
    return _next_version(result, result, Choices.of(result), None) if result.is_signed else result


def signed(result: Result, reviewer: str, comment: str = "") -> Result:
    with validating("the signature"):
        now = datetime.now(UTC).replace(microsecond=0)
        submission = Submission(reviewer=reviewer.strip(), time=now, comment=comment.strip())
    if not (standing := result.submission):
        return _next_version(result, result, Choices.of(result), submission)
    if standing.reviewer != submission.reviewer or submission.comment not in ("", standing.comment):
        raise locked(result, "its signature would change")
    return result  # a second click, or a request that was sent again


def _next_version(
    earlier: Result | None, scan: Scan, chosen: Choices, submission: Submission | None
) -> Result:
    result = assess(
        scan,
        chosen.outline,
        chosen.scheme,
        chosen.search,
        earlier,
        all_tumor=chosen.all_tumor,
        field_px=chosen.field_px,
        submission=submission,
    ).but(case=chosen.case)
    if earlier is None:
        return result
    return result.but(
        earlier_submissions=tuple(map(_alone, earlier.signed_versions)),
        second_readings=earlier.second_readings,
        look=earlier.look,
        trial=earlier.trial,
    )


def _alone(version: Result) -> Result:
    return version.but(earlier_submissions=(), second_readings=(), blind=False)


def check_replaces(subject: object, stored: Result | None, new: Result) -> None:
    """Refuses to store a result over one whose verdicts or signatures it would lose."""
    if stored is None or not stored.holds_peoples_work:
        return
    if not stored.is_same_slide(new):
        raise other_slide(new.slide.name, stored)
    if stored.is_signed and new.submission != stored.submission and new.trial:
        raise locked(stored, "this result would replace it")
    if not _signatures(stored) <= _signatures(new):
        cause = "it holds a signed review that the new result lacks"
        raise SignedError(subject, cause, "Start from the stored result, or store this one elsewhere")
    if not _judged(stored) <= _judged(new, or_taken_back=True):
        cause = "it holds verdicts that the new result lacks"
        raise MitocountError(subject, cause, "Start from the stored result, or store this one elsewhere")


def _signatures(result: Result) -> set[object]:
    """With what each covered, since two can share a name and a second."""
    versions = (*result.signed_versions, *result.second_readings)
    return {
        (each.submission, frozenset((f.id, f.verdict) for f in each.all_figures if f.verdict))
        for each in versions
        if each.is_signed
    }


def _judged(result: Result, *, or_taken_back: bool = False) -> set[tuple[int, str]]:
    """Points of the user's own are left out: they live in QuPath, and a detection may take their place."""
    return {
        (number, each.id)
        for number, reading in enumerate((result, *result.second_readings))
        for each in reading.all_figures
        if each.origin != "annotation" and (each.is_peoples_work or (or_taken_back and each.taken_back))
    }
