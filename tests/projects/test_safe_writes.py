import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import shapely

from mitocount import MitocountError
from mitocount.annotations.model import Annotation
from mitocount_bridge.projects import create_project
from mitocount_bridge.projects.storage import ChangedError

pytestmark = pytest.mark.qupath


def add(image, *names):
    with image.edit() as data:
        data.add([Annotation(shapely.Point(5, 5), "Mitosis", name) for name in names])


def names(image, label="Mitosis"):
    return sorted(each.name for each in image.read().objects() if each.label == label)


def test_an_exception_saves_nothing(project):
    image = project.images[0]
    before = (image.folder / "data.qpdata").read_bytes()
    with pytest.raises(KeyboardInterrupt), image.edit() as data:
        data.add([Annotation(shapely.Point(1, 1))])
        raise KeyboardInterrupt
    assert (image.folder / "data.qpdata").read_bytes() == before


def test_a_rival_writer_and_its_death_cost_nothing(project):
    image = project.images[0]
    command = [sys.executable, Path(__file__).with_name("writer.py"), project.file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as rival:
        try:
            lines = [rival.stdout.readline()]
            # It saves without pause, so each of these reads falls somewhere in a save.
            seen = [len(names(image, "Saved")) for _ in range(40)]
            with ThreadPoolExecutor(2) as threads:
                list(threads.map(lambda name: add(image, name), "abcd"))
            while not (image.folder / ".mitocount/data.qpdata.new").exists() and rival.poll() is None:
                time.sleep(0)
        finally:
            rival.kill()
        lines += rival.stdout.readlines()
    saved = sum(line.startswith("saved") for line in lines)
    add(image, "e")
    assert seen == sorted(seen) and names(image) == list("abcde")
    assert sorted(map(int, names(image, "Saved"))) in (list(range(1, saved + 1)), list(range(1, saved + 2)))
    assert saved and not (image.folder / ".mitocount").exists()


def test_what_paquo_saved_meanwhile_is_not_overwritten(project):
    from paquo.classes import QuPathPathClass
    from paquo.projects import QuPathProject

    with pytest.raises(ChangedError), project.images[0].edit() as data:
        data.add([Annotation(shapely.Point(1, 1), "Mitosis", "ours")])
        with QuPathProject(project.file, "r+") as other:
            other.images[0].hierarchy.add_annotation(
                shapely.Point(2, 2), QuPathPathClass("Mitosis")
            ).name = "theirs"
    assert names(project.images[0]) == ["theirs"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:-6],  # QuPath would open it
        lambda content: content.replace(b"PathObjectHierarchy", b"PathObjectHierarchX"),  # and this as empty
    ],
)
def test_a_damaged_file_is_reported_and_left(project, cli, damage):
    add(project.images[0], "a")
    path = project.images[0].folder / "data.qpdata"
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(MitocountError, match="it is damaged"):
        add(project.images[0], "b")
    ran = cli("project", "summary", project.file, "--save", "--json")
    assert (ran.status, [row["status"] for row in ran.json["slides"]]) == (1, ["failed", "not counted"])
    assert path.read_bytes() == damaged


def test_a_save_that_qupath_did_not_finish_is_not_taken_for_an_empty_image(project):
    folder = project.images[0].folder
    (folder / "data.qpdata").rename(folder / "data.qpdata.bkp")
    with pytest.raises(MitocountError, match=r"copy data\.qpdata\.bkp"):
        add(project.images[0], "a")
    assert not (folder / "data.qpdata").exists()


def test_an_image_that_was_never_opened_takes_edits(project):
    (project.images[0].folder / "data.qpdata").unlink()
    add(project.images[0], "a")
    assert names(project.images[0]) == ["a"]


def test_an_unreachable_slide_drops_no_edit(qupath, slides, tmp_path, cli):
    slide = Path(shutil.copy(slides[0], tmp_path))
    [image] = create_project(tmp_path / "p", [slide]).images
    slide.unlink()
    add(image, "a")
    assert "its slide is not at" in cli("project", "count", tmp_path / "p").err
    assert names(image) == ["a"]


def test_a_full_disk_leaves_the_old_data(project):
    resource = pytest.importorskip("resource")
    add(project.images[0], "a")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(MitocountError, match="cannot be written"):
            add(project.images[0], "b")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert names(project.images[0]) == ["a"]
