"""Verdicts and signatures stay with their own slide, whatever happens to files and jobs."""

import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
import shapely

from made import cluster, result_of
from mitocount import MitocountError, apply_verdicts, submit
from mitocount.annotations.tumor import load_outline
from mitocount.protocol import JobRequest
from mitocount.results.history import OtherSlideError, SignedError
from mitocount.slides.pyramid import write_image
from mitocount_server.database import Database
from mitocount_server.jobs import Jobs
from mitocount_server.settings import Settings
from mitocount_server.upkeep import delete_old


def sign(server, job, reviewer="first reader", **more):
    figures = server.client.result(job).in_hand.figures
    verdicts = {each.id: "confirmed" if each.label == "mitosis" else "rejected" for each in figures}
    revision = server.client.job(job).revision
    return server.client.review(job, revision, verdicts=verdicts, submit_as=reviewer, **more)


@pytest.fixture(scope="module")
def signed(server, slide):
    job = server.finished(server.submit(slide, all_tumor=True, scheme="gist", search={"pool": True})).id
    sign(server, job)
    return server.client.result(job)


@pytest.mark.parametrize("send", ["path", "upload", "tiles"])
def test_a_review_never_passes_to_the_file_that_replaced_its_slide(server, root, drawn, signed, send):
    write_image(path := root / "other.tif", np.ascontiguousarray(drawn.pixels[::-1]), 0.5)
    with pytest.raises(OtherSlideError, match="pixels differ"):
        server.client.count(path, earlier=signed, send=send, amend=True)
    stored = server.submit(path, earlier=signed.model_dump(mode="json"), as_stored=True)
    assert server.finished(stored).error.code == "other_slide"


def test_a_job_whose_file_is_replaced_keeps_its_verdicts_and_gives_them_to_no_other(
    server, root, slide, drawn
):
    path = shutil.copy(slide, root / "swapped.tif")
    left, whole = (load_outline(shapely.box(0, 0, width, 1500)) for width in (600, 2000))
    size = {"x_um": 0.495, "y_um": 0.495}  # which no cached scan has
    job = server.finished(server.submit(path, outline=left.model_dump(mode="json"), pixel_size=size))
    write_image(path, np.ascontiguousarray(drawn.pixels[::-1]), 0.5)
    server.client.review(job.id, job.revision, added_px=[(300, 700)], outline=whole)
    assert server.finished(job.id).error.code == "other_slide"
    kept = server.client.result(job.id)
    assert (kept.bounds.lower, kept.region.outline.polygon_px) == (1, left.polygon_px)


def test_a_change_of_permissions_a_copy_and_a_move_lose_nothing(server, root, own_slide, signed):
    path = own_slide
    job = server.finished(server.submit(path)).id
    report = server.client.report(job)
    path.chmod(0o600)
    assert server.client.report(job) == report
    moved = path.rename(root / "moved.tif")
    with pytest.raises(MitocountError, match="slide roots"):
        server.client.report(job)
    again = server.client.count(moved, earlier=signed, send="path")
    assert (again.submission, again.figures) == (signed.submission, signed.figures)
    assert server.client.report(job) == report


@pytest.mark.parametrize("send", ["path", "tiles"])
def test_a_recount_changes_only_what_was_given(server, slide, signed, send):
    assert server.client.count(slide, earlier=signed, send=send) == signed
    with pytest.raises(SignedError, match="scheme would change"):
        server.client.count(slide, earlier=signed, scheme="canine-mast-cell", send=send)
    assert server.client.count(slide, earlier=signed, scheme="fnclcc", on_signed="keep", send=send) == signed
    amended = server.client.count(slide, earlier=signed, scheme="fnclcc", amend=True, send=send)
    assert (amended.scheme.name, amended.search.pool, amended.all_tumor) == ("fnclcc", True, True)
    assert (amended.figures, amended.earlier_submissions) == (signed.figures, (signed,))


def test_a_signed_job_is_locked_and_each_version_keeps_its_report(server, own_slide):
    path = own_slide
    client, job = server.client, server.finished(server.submit(path, all_tumor=True)).id
    first = sign(server, job)
    counted, revision = first.hotspot.figure_ids[0], first.job.revision
    elsewhere = load_outline(shapely.box(0, 0, 600, 600))
    for change in ({"verdicts": {counted: "rejected"}}, {"outline": elsewhere}, {"submit_as": "another"}):
        with pytest.raises(SignedError, match="first reader signed it"):
            client.review(job, revision, **change)
    second = client.review(job, revision, verdicts={counted: "rejected"}, amend=True, submit_as="amender")
    assert second.count == first.count - 1

    path.unlink()
    was, now = client.report(job, 1), client.report(job)
    assert "Amended since" in was and "first reader" in was and "amender" not in was
    assert "Amends version 1" in now and "first reader" in now and "amender" in now
    assert (was.count('alt="Figure') - now.count('alt="Figure'), now) == (0, client.report(job, 2))
    assert f"Counted figures ({first.count}" in was
    with pytest.raises(MitocountError, match="2 signed versions"):
        client.report(job, 3)


def test_a_second_reader_is_blind_and_both_readings_are_kept(server, slide):
    client, job = server.client, server.finished(server.submit(slide, all_tumor=True, case="K1")).id
    first = sign(server, job)
    blind = client.review(job, first.job.revision, second_reading=True)
    assert (blind.bounds.lower, blind.status, client.cases([job])[0].count_text) == (0, "unreviewed", "")
    with pytest.raises(MitocountError, match="blind second reading"):
        client.report(job)
    assert "first reader" in client.report(job, 1)
    verdicts = {each.id: "rejected" for each in client.result(job).figures}
    client.review(job, blind.job.revision, verdicts=verdicts, submit_as="second reader")
    result = client.result(job)
    assert (result.count, result.second_readings[0].count) == (first.count, 0)
    agreed = f"agree on {len(verdicts) - first.count} of the {len(verdicts)} figures"
    assert agreed in client.report(job) and agreed in client.case_report([job])


def test_a_job_that_was_signed_here_is_deleted_only_on_purpose(server, slide, signed):
    client = server.client
    copy = server.finished(server.submit(slide, earlier=signed.model_dump(mode="json"), as_stored=True)).id
    client.count(slide, all_tumor=True)
    newer = server.finished(server.submit(slide)).id
    job = client.last_job.id
    assert client.jobs()[0].id == newer != job
    client.review(job, sign(server, job).job.revision, amend=True)
    with pytest.raises(SignedError, match="only copy"):
        client.delete(job)
    assert "first reader" in client.report(job, 1)
    client.delete(copy)
    client.delete(job, signed=True)
    assert not {job, copy} & {each.id for each in client.jobs()}


def test_a_case_waits_for_a_slide_whose_job_has_no_result(server, slide):
    done = server.finished(server.submit(slide, all_tumor=True, case="K2")).id
    sign(server, done)
    waiting = server.client.submit(JobRequest(source="upload", upload_bytes=9, case="k2")).id
    (row,) = server.client.cases({done: "A1", waiting: "A2"})
    assert (row.uncounted, row.status_text, row.sentence) == (("A2",), "1 of 2 slides counted", "")
    server.client.delete(waiting)


def test_a_case_takes_the_amendment_and_not_the_job_that_it_amends(server, slide):
    client, first = server.client, server.finished(server.submit(slide, all_tumor=True, case="K3")).id
    before = sign(server, first).count
    second = server.finished(server.submit(slide, earlier=client.result(first).model_dump(mode="json"))).id
    verdicts = {client.result(first).hotspot.figure_ids[0]: "rejected"}
    client.review(second, 1, amend=True, verdicts=verdicts, submit_as="first reader")
    (row,) = client.cases({first: "old", second: "new"})
    assert row.slides == ("new",) and f"{before - 1} in" in row.count_text


def test_no_clean_up_deletes_verdicts_or_signatures(tmp_path):
    stored = Path(__file__).parents[1] / "stored/1/jobs.sql"
    sqlite3.connect(tmp_path / "jobs.sqlite").executescript(stored.read_text("utf-8"))
    jobs = Jobs(Database(tmp_path))
    (old,) = jobs.newest(10, 0)
    plain = result_of(cluster(3))
    ids = [each.id for each in plain.figures]
    results = {
        "plain": plain,
        "begun": apply_verdicts(plain, {ids[0]: "unsure"}),
        "signed": submit(apply_verdicts(plain, dict.fromkeys(ids, "confirmed")), "a reader"),
    }
    for name, result in results.items():
        jobs.keep(jobs.add(JobRequest(source="path", path=name), name, "running"), "('running')", result)
    jobs.db.write("UPDATE jobs SET changed = 0")
    delete_old(Settings(tmp_path), jobs, reports=None)
    assert {job.name for job in jobs.newest(10, 0)} == {jobs.result(old.id).slide.name, "begun", "signed"}
