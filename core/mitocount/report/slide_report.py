"""One slide's report. It prints on one page, and on screen it also holds every picture."""

import math
from collections.abc import Iterable
from typing import Any

from mitocount.base.pages import render
from mitocount.models.folder import BUNDLED_NAME
from mitocount.report.maps import maps_of
from mitocount.report.pictures import Pictures, hotspot_figures, take_pictures
from mitocount.results import wording
from mitocount.results.comparing import Comparison, comparisons
from mitocount.results.result import Result, Submission
from mitocount.slides.pictures import THUMBNAIL_UM
from mitocount.slides.source import PixelSource

Rows = list[tuple[str, str]]

# The printed page's room, in lines of text, as parts.html lays it out on A4 and on Letter.
_LINE_LETTERS, _FREE_LINES = 105, 38
_PICTURES_IN_ROW, _ROW_LINES, _MOST_ROWS = 10, 5, 5


def slide_report(result: Result, source: PixelSource) -> str:
    return report_page(result, take_pictures(result, source))


def report_page(result: Result, pictures: Pictures | None, *, is_superseded: bool = False) -> str:
    rows = [*wording.facts(result).items(), *_history(result)]
    sentence = wording.sentence(result) if result.is_signed and not is_superseded else ""
    return render(
        "report/slide.html",
        result=result,
        count=wording.count_text(result),
        score=None if result.score is None else wording.score_words(result.scheme, result.score),
        is_superseded=is_superseded,
        rows=rows,
        sentence=sentence,
        **pictured(result, pictures, lines_of([sentence, *(text for _, text in rows)])),
    )


def lines_of(texts: Iterable[str], letters: int = _LINE_LETTERS) -> float:
    """How many printed lines they take, with the gaps between them."""
    return sum(math.ceil(len(line) / letters) + 0.3 for text in texts for line in text.splitlines())


def pictured(result: Result, pictures: Pictures | None, lines: float) -> dict[str, Any]:
    """The values of the maps and galleries. Those print in the room that the lines above them leave."""
    rows = min(_MOST_ROWS, int((_FREE_LINES - lines) // _ROW_LINES))
    images = pictures.figures if pictures else {}
    galleries = {
        kind: (len(figures), [(each, images[each.id]) for each in figures if each.id in images])
        for kind, figures in hotspot_figures(result).items()
    }
    return {
        "shown": result,
        "model": "its own model" if result.model.name == BUNDLED_NAME else f"the model {result.model.name}",
        "maps": maps_of(result),
        "pictures": pictures,
        "galleries": galleries,
        "printed": max(0, rows) * _PICTURES_IN_ROW,
        "prints_maps": rows >= 0,
        "thumbnail_um": THUMBNAIL_UM,
    }


def _history(result: Result) -> Rows:
    rows = [("Comment", result.submission.comment)] if result.submission and result.submission.comment else []
    rows += [("Second reading", compared_text(each)) for each in comparisons(result)]
    for number, version in enumerate(result.earlier_submissions, 1):
        assert version.submission
        found = f"{wording.count_text(version)} in {version.area_mm2:.2f} mm², {wording.score_text(version)}"
        rows.append(
            (
                f"Amends version {number}",
                _with_comment(f"{signed_text(version.submission)}: {found}.", version.submission),
            )
        )
    return rows


def signed_text(submission: Submission) -> str:
    return f"{submission.reviewer}, {submission.time:%Y-%m-%d %H:%M %Z}"


def compared_text(reading: Comparison) -> str:
    score = {True: " The scores agree.", False: " The scores differ.", None: ""}[reading.same_score]
    text = f"{signed_text(reading.submission)}, blind: {reading.count_text}, {reading.score_text}.{score}"
    if reading.both_judged:
        text += (
            f" The readers agree on {reading.agreed} of the {reading.both_judged} figures that both judged."
        )
    return _with_comment(text, reading.submission)


def _with_comment(text: str, submission: Submission) -> str:
    return f"{text} Comment: {submission.comment}" if submission.comment else text
