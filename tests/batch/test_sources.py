import os

import pandas as pd
import pydicom
import pytest

from mitocount.base.errors import MitocountError
from mitocount.slides.files import DICOM_SLIDE
from mitocount_bridge.batch import sources
from mitocount_bridge.batch.jobs import SlideJob
from mitocount_bridge.projects.cohort import stamp_of


def jobs_of(source, outlines=None, **given):
    return sources.read_jobs(source, source / "out", sources.Given(outlines, **given))[0]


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
        "z.ome.zarr/.zattrs",
        "z.ome.zarr/0/0.png",
    )
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    found = {job.name: job.outline for job in jobs_of(tmp_path)}
    assert found == {"A.SVS": tmp_path / "a.geojson", "b/A.ndpi": None, "v/c.vms": None, "z.ome.zarr": None}


def test_with_a_folder_of_outlines_a_slide_needs_exactly_one(tmp_path):
    touch(tmp_path, "s/a.svs", "s/b.svs", "s/c.svs", "o/a.svs.geojson", "o/c.xml", "o/c.geojson")
    a, b, c = jobs_of(tmp_path / "s", tmp_path / "o")
    assert (a.outline.name, a.fault) == ("a.svs.geojson", None)
    assert "no outline" in str(b.fault)
    assert "c.geojson, c.xml" in str(c.fault)


@pytest.mark.parametrize("folder", ["s", "o"])
def test_two_scans_of_one_name_never_share_an_outline(tmp_path, folder):
    touch(tmp_path, "s/a.ndpi", "s/a.svs", "s/b.ndpi", "s/b.svs", f"{folder}/a.xml", f"{folder}/b.svs.xml")
    jobs = jobs_of(tmp_path / "s", tmp_path / "o" if folder == "o" else None)
    assert [job.name for job in jobs if not job.fault] == ["b.svs"]
    assert "a.xml may be the outline of any of a.ndpi" in str(jobs[0].fault)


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
        ("slide,Pat\na,7\nb,7\nc,8\n", "'Pat' is not used, but may say which slides are one case"),
        ("slide,ROI\na,a.xml\n", "'ROI' is not used, but may name outlines. Head it 'outline'"),
        ("slide,outline,Necrosis\na,a.xml,n.xml\n", "'Necrosis' is not used.*Only 'outline' is read"),
        ("slide;Resolution\na;0,23\n", "'Resolution' is not used, but may hold pixel sizes"),
        ("slide\n", "holds 0 slides"),
        ("slide\na\nb\nc\nd\n", "limit of 3 rows"),
    ],
)
def test_a_fault_in_a_manifest_is_named(tmp_path, monkeypatch, text, message):
    monkeypatch.setattr(sources, "MAX_SLIDES", 3)
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(MitocountError, match=message):
        jobs_of(tmp_path / "m.csv")


def test_a_manifests_columns_are_used_or_named(tmp_path):
    (tmp_path / "m.csv").write_text(
        "Slide,Patient No,Tumor outline,Scanner\na.svs,7,o/a.xml,x\nb.svs,7,,y\nc.svs,8,,x\n"
    )
    touch(tmp_path, "a.svs", "a.geojson", "b.svs", "b.geojson", "c.svs")
    jobs, notes = sources.read_jobs(tmp_path / "m.csv", tmp_path / "out", sources.Given())
    assert [(job.case, job.outline) for job in jobs] == [
        ("7", tmp_path / "o/a.xml"),
        ("7", tmp_path / "b.geojson"),
        ("8", None),
    ]
    assert notes[0] == "Columns of m.csv that were not used: Scanner"
    touch(tmp_path, "masks/b.png")
    _, b, c = jobs_of(tmp_path / "m.csv", tmp_path / "masks")
    assert (b.outline, "no outline" in str(c.fault)) == (tmp_path / "masks/b.png", True)


def test_a_dicom_folder_is_one_slide_under_the_folders_name(tmp_path):
    for name, series in {"A1/1": "1.1", "A1/2": "1.1", "B2/1": "1.2"}.items():
        touch(tmp_path, f"s/{name}.dcm")
        file = pydicom.Dataset()
        file.update({"SeriesInstanceUID": series, "SOPClassUID": DICOM_SLIDE, "SOPInstanceUID": "1.4"})
        file.save_as(tmp_path / f"s/{name}.dcm", implicit_vr=True, enforce_file_format=True)
    touch(tmp_path, "s/A1.geojson", "o/A1.xml", "o/B2.png")
    jobs = jobs_of(tmp_path / "s", cases={"A1": "7", "B2": "8"})
    assert [(job.name, job.case, job.outline) for job in jobs] == [
        ("A1", "7", tmp_path / "s/A1.geojson"),
        ("B2", "8", None),
    ]
    assert [job.outline.name for job in jobs_of(tmp_path / "s", tmp_path / "o")] == ["A1.xml", "B2.png"]


def test_a_table_of_cases_tells_namesakes_apart_by_their_folders(tmp_path):
    touch(tmp_path, "s/1/HE.svs", "s/2/HE.svs", "s/x.svs")
    (table := tmp_path / "cases.csv").write_text("File;Patient\n1\\HE.svs;P1\nD:/scans/2/he;P2\nX;p1\n")
    assert [job.case for job in jobs_of(tmp_path / "s", cases=table)] == ["p1", "p1", "P2"]
    for cases, message in (
        ({"HE": "1", "x": "2"}, "not certain"),
        ({"1/HE": "1", "2/HE": "2"}, "does not list"),
    ):
        with pytest.raises(MitocountError, match=message):
            jobs_of(tmp_path / "s", cases=cases)


@pytest.mark.parametrize(
    ("slide", "pixels"), [("a.mrxs", "a/Data0001.dat"), ("a.vms", "a(1,0).jpg"), ("a.zarr", "a.zarr/0/1")]
)
def test_a_slide_of_several_files_changes_with_any_of_them(tmp_path, slide, pixels):
    touch(tmp_path, pixels, f"{slide}/.zattrs" if slide.endswith("zarr") else slide)
    (tmp_path / pixels).write_text("one")
    before, status = stamp_of(tmp_path / slide), (tmp_path / pixels).stat()
    touch(tmp_path, "a.geojson")
    assert stamp_of(tmp_path / slide) == before
    (tmp_path / pixels).write_text("two")
    os.utime(tmp_path / pixels, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert stamp_of(tmp_path / slide) != before
