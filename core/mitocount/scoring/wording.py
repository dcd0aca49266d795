"""How a count and a score are put to people, the same everywhere."""

from typing import Protocol

from mitocount.scoring.schemes import Scheme
from mitocount.scoring.tally import Hotspot, Tally, Withheld

_WITHHELD: dict[Withheld, str] = {
    "small_area": "the count is from less tumour than the scheme asks for",
    "blur": "too much of the tumour is blurred",
    "left_out": "too much of the tumour is under ink, folded or unreadable",
    "poor_scan": "the stain or the scan is too poor to show every mitosis",
    "no_outline": "no tumour was outlined, so other tissue counts too. Outline it, review the count, "
    "or say that all of the tissue is tumour (--all-tumor)",
    "false_alarms": "the detector's false alarms could have raised the count. Review it",
}
_SHAPES = {"window": "best window", "grid": "best window on a grid", "hull": "best polygon"}


class Scored(Protocol):
    """A slide's tally, or a case."""

    @property
    def count(self) -> int | None: ...
    @property
    def count_range(self) -> tuple[int, int] | None: ...
    @property
    def at_least(self) -> bool: ...
    @property
    def least_score(self) -> int: ...
    @property
    def withheld(self) -> Withheld | None: ...
    @property
    def scheme(self) -> Scheme: ...


def score_words(scheme: Scheme, score: int) -> str:
    """The scheme's own words. A bare 2 would be read as a grade, as Patnaik's for a mast cell tumour."""
    return next(band.meaning for band in scheme.bands if band.score == score)


def mitoses(count: int | str) -> str:
    return f"{count} {'mitosis' if str(count).split()[-1] == '1' else 'mitoses'}"


def count_text(tally: Scored) -> str:
    if tally.count is None and tally.count_range:
        return "{} to {}".format(*tally.count_range)
    return f"at least {tally.count}" if tally.at_least and tally.count else str(tally.count)


def no_score_text(scheme: Scheme, least_score: int, reason: Withheld) -> str:
    least = f" (at least: {score_words(scheme, least_score)})" if least_score > scheme.bands[0].score else ""
    return f"no score{least}, since {_WITHHELD[reason]}"


def score_text(tally: Scored) -> str:
    if tally.withheld:
        return no_score_text(tally.scheme, tally.least_score, tally.withheld)
    return score_words(tally.scheme, tally.least_score)


def denser_text(piece: Hotspot) -> str:
    area = f"{piece.area_mm2:.2f}" if piece.area_mm2 >= 0.01 else "under 0.01"
    return f"A separate piece, too small for the scheme, is denser: {mitoses(piece.count)} in {area} mm²"


def facts(tally: Tally) -> dict[str, str]:
    scheme, hotspot = tally.scheme, tally.hotspot
    count = f"{count_text(tally)} in {tally.area_mm2:.2f} mm²"
    if tally.density_per_mm2 is not None:
        count += f", {tally.density_per_mm2:.1f} per mm²"
    if scheme.report_per_mm2 and tally.reported_count is not None:
        count += f", {tally.reported_count:g} per {scheme.report_per_mm2:g} mm²"
    if shape := _SHAPES.get(hotspot.method):
        count += f" ({shape}{'' if hotspot.proven_optimal else ' found; a better one may exist'})"
    lines = {"Count": count, "Score": score_text(tally), "Scheme": scheme.describe()}
    return lines | ({"Note": denser_text(tally.denser_piece)} if tally.denser_piece else {})


def as_lines(facts: dict[str, str]) -> str:
    return "\n".join(f"{name}: {text}" for name, text in facts.items())
