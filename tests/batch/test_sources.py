from types import SimpleNamespace

import pandas as pd
import pytest

from mitocount.base.errors import MitocountError
from mitocount.base.progress import silent
from mitocount.hotspots.settings import SearchSettings
from mitocount_bridge.batch import sources
from mitocount_bridge.batch.jobs import SlideJob
from mitocount_bridge.batch.receipts import fingerprint


def jobs_of(source, outlines=None):
    return sources.read_jobs(source, source / "out", outlines, None, (), silent)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_a_folder_gives_each_slide_once_with_the_outline_beside_it(tmp_path):
    touch(
        tmp_path,
        "A.SVS",
        "a.geojson",
        "b/A.ndpi",
        "._A.svs",
        "notes.txt",
        "out/x.tif",
        "v/c.vms",
        "v/c_1.jpg",
    )
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    found = {job.name: job.outline for job in jobs_of(tmp_path)}
    assert found == {"A.SVS": tmp_path / "a.geojson", "b/A.ndpi": None, "v/c.vms": None}


def test_with_a_folder_of_outlines_a_slide_needs_exactly_one(tmp_path):
    touch(tmp_path, "s/a.svs", "s/b.svs", "s/c.svs", "o/a.svs.geojson", "o/c.xml", "o/c.geojson")
    a, b, c = jobs_of(tmp_path / "s", tmp_path / "o")
    assert (a.outline.name, a.fault) == ("a.svs.geojson", None)
    assert "no outline" in str(b.fault)
    assert "c.geojson, c.xml" in str(c.fault)


def test_slides_never_share_a_case_or_a_folder_by_their_names(tmp_path):
    named = {"P1_a.svs": None, "P1_b.svs": None, "x.svs": None, "2/x.svs": None, "7.svs": None, "../y": "7"}
    jobs = [SlideJob(name, tmp_path, case) for name, case in named.items()]
    assert sources.case_ids(jobs) == ["P1_a", "P1_b", "x.svs", "2/x.svs", "7.svs", "7"]
    assert len({job.folder(tmp_path) for job in jobs}) == 6
    assert {job.folder(tmp_path).resolve().parent for job in jobs} == {tmp_path / "slides"}


def test_a_manifest_reads_the_same_however_it_was_saved(tmp_path):
    (tmp_path / "m.csv").write_text("slide,case,outline,mpp\ns/a.svs,007,a.xml,0.25\nb.svs,007,,\n")
    text = "Cohort\n\nFile;Case ID;Tumour;Pixel size (µm)\ns\\a.svs;007;a.xml;0,25\n;;;\nb.svs;007;;\n"
    (tmp_path / "e.csv").write_text(text, encoding="utf-8")
    pd.read_csv(tmp_path / "m.csv", dtype={"case": str}).to_excel(tmp_path / "m.xlsx", index=False)
    a, b = jobs_of(tmp_path / "m.csv")
    assert (a.slide, a.case, a.outline) == (tmp_path / "s/a.svs", "007", tmp_path / "a.xml")
    assert (a.pixel_size.x_um, b.pixel_size, b.outline) == (0.25, None, None)
    assert jobs_of(tmp_path / "e.csv") == jobs_of(tmp_path / "m.xlsx") == [a, b]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("slide,case\na.svs,1\nb.svs,\n", "line 3: case '' is empty"),
        ("slide,case\na.svs,p1\nb.svs,P1\n", "'p1' spelled another way"),
        ("slide\na\0.svs\n", "no path"),
        ("slide,case\na.svs,1\n./a.svs,2\n", "line 3.*listed twice"),
        ("slide,case\n,1\n", "line 2: slide '' is empty"),
        ("slide,mpp\na.svs,0\n", "line 2: mpp '0' is not a pixel size"),
        ("slide\na.svs\nA.svs\n", "two slides have this name"),
        ("slide\n", "holds 0 slides"),
        ("slide\na\nb\nc\n", "limit of 2 rows"),
    ],
)
def test_a_fault_in_a_manifest_is_named(tmp_path, monkeypatch, text, message):
    monkeypatch.setattr(sources, "MAX_SLIDES", 2)
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(MitocountError, match=message):
        jobs_of(tmp_path / "m.csv")


@pytest.mark.parametrize(
    ("slide", "pixels"), [("a.mrxs", "a/Data0001.dat"), ("a.vms", "a(1,0).jpg"), ("1.dcm", "2.dcm")]
)
def test_a_slide_of_several_files_changes_with_any_of_them(tmp_path, slide, pixels):
    touch(tmp_path, slide, pixels)
    job, setup = SlideJob(slide, tmp_path / slide), SimpleNamespace(recipe=SearchSettings())
    before = fingerprint(job, setup)
    touch(tmp_path, "a.geojson")
    assert fingerprint(job, setup) == before
    (tmp_path / pixels).write_text("the rest of the copy")
    assert fingerprint(job, setup) != before
