import html
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
import shapely

from made import cluster, result_of
from mitocount import MitocountError, apply_verdicts, rescore, submit
from mitocount.base.frames import PixelSize
from mitocount.report.case_report import case_report
from mitocount.report.pictures import boxes_pictured
from mitocount.report.slide_report import report_page, slide_report
from mitocount.results.cases import brief_of
from mitocount.results.wording import sentence
from mitocount.results.worklist import CaseSlide

TUMOR = shapely.box(0, 0, 4000, 4000)


class Pink:
    name, size_px, pixel_size = "slide.tif", (6000, 6000), PixelSize.given(1)
    overview = np.full((750, 750, 3), (230, 170, 200), np.uint8)

    def read(self, corner_um, size, mpp):
        return np.full((*size, 3), (230, 170, 200), np.uint8)


def signed(count, comment="", **made):
    result = result_of(cluster(count), tumor=TUMOR, **made)
    ids = [each.id for each in result.figures]
    verdicts = {**dict.fromkeys(ids, "confirmed"), ids[0]: "atypical", ids[1]: "unsure"}
    return submit(apply_verdicts(result, verdicts, case="H27-1"), "Dr First", comment)


def text_of(page):
    shown = re.sub(r"<(style|script)>.*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", shown)).split())


@pytest.fixture(scope="module")
def amended():
    first = signed(90, "<script>crushed</script>", flawed_px={"ink": shapely.box(3000, 3000, 3500, 4000)})
    return submit(
        apply_verdicts(first, {first.figures[5].id: "rejected"}, amend=True), "Dr Second", "Apoptotic"
    )


def test_the_report_says_what_was_signed_amended_and_left_out(amended):
    page = slide_report(amended, Pink())
    text = text_of(page)
    for words in (
        "case H27-1",
        "88 mitoses in 2.00 mm²",
        "Atypical 1 of these",
        "1 unsure",
        "reviewed by Dr Second",
        "Comment Apoptotic",
        "Amends version 1 Dr First",
        "89 in 2.00 mm²",
        "Comment: <script>crushed</script>",
        "0.50 mm² under ink",
        "Left out: under ink.",
        sentence(amended),
    ):
        assert words in text
    assert page.count("<script>") == 1
    assert not re.findall(
        r"\b(?:field|fast|runner|second-hand|from the user|\d{4}, \d{4})\b", text, re.IGNORECASE
    )


def test_only_a_signed_count_has_a_sentence_to_copy():
    assert 'id="sentence"' not in report_page(result_of(cluster(3)), None)


def test_a_mast_cell_tumour_gets_no_bare_number_that_could_read_as_a_grade():
    result = rescore(result_of(cluster(40), tumor=TUMOR), scheme="canine-mast-cell")
    result = submit(apply_verdicts(result, {each.id: "confirmed" for each in result.figures}), "a reader")
    text = text_of(report_page(result, None))
    assert "high grade" in text
    assert not re.findall(r"(?:score|grade)s? (?:2|II)\b", text)


@pytest.mark.parametrize(("mpp", "side"), [(0.125, 320), (0.229, 175), (0.5, 160)])
def test_pictures_have_the_scans_full_resolution(mpp, side):
    ((_, size, step),) = boxes_pictured(result_of(cluster(1), mpp=mpp))
    assert (size, size[0] * step) == ((side, side), pytest.approx(40))


def slides_of(**results):
    return [
        CaseSlide(name=name, case="H27-1", brief=each and brief_of(each)) for name, each in results.items()
    ]


def test_a_cases_report_shows_its_highest_slide_and_no_other_in_its_place(amended):
    slides = slides_of(A1=signed(4), A2=amended)
    page = case_report(slides, amended, Pink(), links={"A1": "A1/report.html"})
    assert "88 in 2.00 mm² mitoses on A2, the highest of 2 slides" in text_of(page)
    assert 'href="A1/report.html"' in page
    with pytest.raises(MitocountError, match="highest slide, A2"):
        case_report(slides, signed(4), Pink())
    unfinished = case_report(slides_of(A1=signed(4), A2=None))
    assert "Not finished" in unfinished and 'id="sentence"' not in unfinished


@pytest.mark.skipif(not shutil.which("chromium"), reason="it needs Chromium")
def test_a_full_report_prints_on_one_page(amended, tmp_path):
    result = submit(amended, "Dr Third", "A long comment. " * 40, amend=True)
    (tmp_path / "report.html").write_text(slide_report(result, Pink()), "utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += [
        "--disable-background-networking",
        "--disable-component-update",
        f"--user-data-dir={tmp_path}/user",
    ]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    printed = tmp_path / "report.pdf"
    command = ["chromium", *flags, f"--print-to-pdf={printed}", (tmp_path / "report.html").as_uri()]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    assert len(re.findall(rb"/Type /Page\b", printed.read_bytes())) == 1
