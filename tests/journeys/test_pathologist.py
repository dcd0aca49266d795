"""Install the menu, count, review, sign, amend and read again, in the windows of real QuPath."""

import shutil
from pathlib import Path

import pytest

from manual import follow
from mitocount_bridge.projects.results import read_results
from qupath_support import qupath  # noqa: F401
from served import Server


@pytest.mark.qupath
@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="the windows need Xvfb")
def test_from_an_outline_to_a_signed_report(qupath, home, drawn, cli, tmp_path, monkeypatch):
    project, slide = tmp_path / "project", shutil.copy(drawn.slide, tmp_path / "Gewebe für 1.tif")
    assert cli("project", "create", project, slide).status == 0
    assert cli("project", "import", project, drawn.tumor, "--image", slide.name).status == 0
    # The clicks run as the user's own start-up script, which installing must keep.
    qupath.start_with(Path(__file__).with_name("pathologist.groovy"))
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", f'-Djava.util.prefs.userRoot="{qupath.home}"')
    assert "menu will be there" in follow("README.md", "qupath install", tmp_path)
    with Server(home, "--slide-root", tmp_path):
        said = qupath.in_windows("--project", project / "project.qpproj")

    marked, calls = said["marked"], len(said["marked"]) - said["marked"].count("Not mitosis")
    assert said["too-soon"].startswith("Nothing judged")
    assert said["size"] >= 160
    assert said["held"] == ["Not mitosis", *marked[1:]]
    assert said["flipped"] == said["undone"] == ["Atypical", "Not mitosis", *marked[2:]]
    assert said["locked"]

    result = read_results(project)[0].result
    first, (second,) = result.earlier_submissions[0], result.second_readings
    # The first reader rejected one and added one, and then amended one away.
    assert (first.count, result.count, second.count) == (calls, calls - 1, calls)
    assert first.atypical_count >= 1
    assert first.looked_over > 0
    assert f"{calls} mitoses" in said["sentence"]
    assert any("amended" in each and "first reader" in each for each in said["worklist"])
    reports = {each.name: each.read_text("utf-8") for each in project.glob("data/*/report*.html")}
    assert sorted(reports) == ["report-signed-1.html", "report-signed-2.html", "report.html"]
    assert "second reader" in reports["report.html"]
