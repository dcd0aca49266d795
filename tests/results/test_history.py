"""Random histories of two slides, against a ledger of what people did."""

import json
import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
import shapely
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

import mitocount
from mitocount.annotations.model import Annotation
from mitocount.demo import draw_tissue
from mitocount.models.folder import load_model
from mitocount.results.folder import signed_report, stored_in
from mitocount.results.history import OtherSlideError, SignedError
from mitocount.results.objects import FIGURE_CLASSES, result_objects
from mitocount.review.sync import sync
from mitocount.review.verdicts import VERDICTS, Judgement
from mitocount.slides.pyramid import write_image

OUTLINES = [
    shapely.box(100, 100, 1100, 900),
    shapely.box(100, 100, 620, 900),
    shapely.box(580, 100, 1100, 900),
]
SPOTS_PX = [(400.0, 400.0), (520.0, 610.0), (700.0, 380.0), (790.0, 560.0)]
places, flags = st.integers(0, 1), st.booleans()


@dataclass
class Ledger:
    """What one folder must hold."""

    folder: Path
    pixels: int  # of the file that lies there now
    counted: int | None = None  # of the file that was counted
    terms: dict = field(default_factory=dict)
    verdicts: dict = field(default_factory=dict)
    versions: list = field(default_factory=list)  # the reader, terms, verdicts, count and report of each
    is_signed: bool = False

    @property
    def slide(self):
        return self.folder / "HE.tif"

    @property
    def holds_work(self):
        return bool(self.verdicts or self.versions)


def verdicts_in(result):
    return {(each.x_px, each.y_px): each.verdict for each in result.all_figures if each.verdict}


def terms_in(result):
    outline = result.region.outline
    return {
        "tumor": outline and next(n for n, each in enumerate(OUTLINES) if each.equals(outline.polygon_px)),
        "scheme": result.scheme.name,
        "model": result.model.name,
        "pool": result.search.pool,
    }


class Histories(RuleBasedStateMachine):
    slides = root = seen = None

    @initialize()
    def count_two_slides_of_one_name_and_size(self):
        self.places = [Ledger(Path(tempfile.mkdtemp(dir=self.root)), pixels) for pixels in (0, 1)]
        for place, ledger in enumerate(self.places):
            shutil.copy(self.slides[ledger.pixels], ledger.slide)
            self.count(place, {"tumor": 0}, False)
        self.sign(0, False)

    @rule(
        place=places,
        given=st.sampled_from(
            [{}, {"pool": True}, {"pool": False}]
            + [{"tumor": each} for each in range(3)]
            + [{"scheme": each} for each in ("nottingham", "canine-mast-cell")]
            + [{"model": each} for each in ("fast", "strict")]
        ),
        amend=flags,
    )
    def count(self, place, given, amend):
        ledger = self.places[place]
        options = given | ({"tumor": OUTLINES[given["tumor"]]} if "tumor" in given else {})

        def run():
            mitocount.count(ledger.slide, out=ledger.folder, amend=amend, **options)

        if ledger.counted != ledger.pixels:
            if ledger.holds_work:
                return self.refused(OtherSlideError, run)
            ledger.terms = {"tumor": None, "scheme": "nottingham", "model": "fast", "pool": False}
        changes = ledger.terms | given != ledger.terms
        if ledger.is_signed and changes and not amend:
            return self.refused(SignedError, run)
        run()
        ledger.counted, ledger.terms = ledger.pixels, ledger.terms | given
        ledger.is_signed &= not changes

    @rule(
        place=places, pick=st.integers(0, 20), verdict=st.sampled_from(VERDICTS), by_class=flags, amend=flags
    )
    def judge(self, place, pick, verdict, by_class, amend):
        ledger = self.places[place]
        result = stored_in(ledger.folder)
        if not result.figures:
            return
        figure = result.figures[pick % len(result.figures)]
        objects = [
            replace(each, label=FIGURE_CLASSES[verdict][0]) if each.id == figure.id else each
            for each in result_objects(result)
        ]
        step = {
            True: lambda: sync(result, objects, Judgement(amend=amend)).result,
            False: lambda: mitocount.apply_verdicts(result, {figure.id: verdict}, amend=amend),
        }[by_class]
        if self.store(ledger, step, figure.verdict != verdict, amend):
            ledger.verdicts = ledger.verdicts | {(figure.x_px, figure.y_px): verdict}

    @rule(place=places, spot=st.sampled_from(SPOTS_PX), amend=flags)
    def add(self, place, spot, amend):
        ledger = self.places[place]
        result = stored_in(ledger.folder)
        if any(shapely.Point(spot).distance(shapely.Point(f.x_px, f.y_px)) < 30 for f in result.all_figures):
            return
        if self.store(ledger, lambda: mitocount.apply_verdicts(result, {}, [spot], amend=amend), True, amend):
            ledger.verdicts = ledger.verdicts | {spot: "confirmed"}

    @rule(place=places, amend=flags)
    def delete_the_outline_and_draw_another(self, place, amend):
        ledger = self.places[place]
        result = stored_in(ledger.folder)
        if ledger.terms["tumor"] == 0:  # so that the other lies in what was scanned
            objects = [*result_objects(result), Annotation(OUTLINES[1], label="Tumor", id="new")]
            if self.store(ledger, lambda: sync(result, objects, Judgement(amend=amend)).result, True, amend):
                ledger.terms = ledger.terms | {"tumor": 1}

    @rule(place=places, amend=flags)
    def sign(self, place, amend):
        ledger = self.places[place]
        result, reader = stored_in(ledger.folder), f"reader {len(ledger.versions)}"
        rest = {each.id: "confirmed" for each in result.figures if not each.verdict}
        signed = None

        def step():
            nonlocal signed
            return (signed := mitocount.submit(mitocount.apply_verdicts(result, rest, amend=amend), reader))

        if self.store(ledger, step, True, amend):
            judged = {(each.x_px, each.y_px): "confirmed" for each in result.figures if each.id in rest}
            ledger.verdicts, ledger.is_signed = ledger.verdicts | judged, True
            report = (ledger.folder / "report.html").read_bytes()
            ledger.versions = [
                *ledger.versions,
                (reader, ledger.terms, ledger.verdicts, signed.count, report),
            ]

    @rule(place=places)
    def copy_the_folder(self, place):
        ledger = self.places[place]
        copy = shutil.copytree(ledger.folder, Path(tempfile.mkdtemp(dir=self.root)) / "copy")
        self.places[place] = replace(ledger, folder=copy)
        self.places[place].slide.chmod(0o640)

    @rule(place=places)
    def replace_the_slide(self, place):
        ledger = self.places[place]
        ledger.pixels = 1 - ledger.pixels
        shutil.copy(self.slides[ledger.pixels], ledger.slide)

    @rule(place=places)
    def offer_a_review_to_the_other_slide(self, place):
        one, other = self.places[place], self.places[1 - place]
        if one.holds_work and one.counted != other.pixels:
            result = stored_in(one.folder)
            self.refused(OtherSlideError, lambda: mitocount.count(other.slide, earlier=result))
            self.refused(OtherSlideError, lambda: mitocount.save(result, other.slide, other.folder))

    def store(self, ledger, step, changes, amend):
        if ledger.is_signed and changes and not amend:
            return self.refused(SignedError, step)
        if ledger.counted != ledger.pixels:
            return self.refused(OtherSlideError, lambda: mitocount.save(step(), ledger.slide, ledger.folder))
        mitocount.save(step(), ledger.slide, ledger.folder)
        ledger.is_signed &= not amend
        return True

    def refused(self, error, step):
        with pytest.raises(error):
            step()
        self.seen[error] += 1

    @invariant()
    def each_folder_holds_what_was_done_and_no_more(self):
        for ledger in self.places:
            result = stored_in(ledger.folder)
            assert (verdicts_in(result), terms_in(result)) == (ledger.verdicts, ledger.terms)
            assert result.is_signed == ledger.is_signed
            self.seen[len(ledger.versions)] += 1
            assert ledger.versions == [
                (
                    each.submission.reviewer,
                    terms_in(each),
                    verdicts_in(each),
                    each.count,
                    signed_report(ledger.folder, number).read_bytes(),
                )
                for number, each in enumerate(result.signed_versions, 1)
            ]


def test_no_verdict_is_lost_or_crosses_slides_and_no_signature_covers_more(tmp_path, home):
    Histories.root, Histories.slides = tmp_path, [tmp_path / "0.tif", tmp_path / "1.tif"]
    Histories.seen = seen = Counter()
    for seed, path in enumerate(Histories.slides):
        write_image(path, draw_tissue((0.6, 0.5), seed=seed)[0], 0.5)
    config = shutil.copytree(load_model().folder, home / "models" / "strict") / "model.json"
    config.write_text(
        json.dumps(json.loads(config.read_text()) | {"name": "strict", "mitosis_threshold": 0.999})
    )
    run_state_machine_as_test(Histories, settings=settings(max_examples=30, stateful_step_count=30))
    assert min(seen[OtherSlideError], seen[SignedError], seen[2]) > 5  # the histories went far enough
