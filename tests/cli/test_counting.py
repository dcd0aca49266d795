import csv
import json
import subprocess
import sys

import numpy as np
import pytest
import shapely
from PIL import Image

import mitocount
from mitocount.annotations.geojson import format_geojson
from mitocount.annotations.model import Annotation
from mitocount.demo import write_demo
from mitocount.results.result import Result
from mitocount.slides.pyramid import write_image


def outline(path, *shapes):
    path.write_text(format_geojson(Annotation(shape, label=label) for label, shape in shapes))
    return path


def test_the_demo_counts_a_whole_hotspot(cli, tmp_path):
    run = cli("demo", "--out", tmp_path, "--json")
    assert (run.json["area_mm2"], run.json["score"], run.json["status"]) == (
        pytest.approx(2),
        3,
        "unreviewed",
    )
    assert Result.load(tmp_path / "result.json").count == run.json["count"]
    again = cli(
        "hotspot", tmp_path / "objects.geojson", "--mpp", 0.5, "--tumor", tmp_path / "tumor.geojson", "--json"
    )
    assert again.json["count"] == run.json["count"]
    report = (tmp_path / "report.html").read_text("utf-8")
    assert report.count("<img") >= run.json["count"]
    assert "Unreviewed" in report
    assert "http" not in report.replace("http-equiv", "").split("base64")[0]


def test_counting_again_keeps_verdicts_and_choices(cli, drawn, tmp_path):
    result = mitocount.count(drawn.slide)
    reviewed = mitocount.apply_verdicts(result, {result.figures[0].id: "rejected"}, [(900, 300)])
    mitocount.save(reviewed, drawn.slide, tmp_path)
    assert cli("count", drawn.slide, "--mpp", 0.49, "--scheme", "gist", "--out", tmp_path).status == 0
    kept = [(f.id, f.verdict) for f in Result.load(tmp_path / "result.json").figures if f.verdict]
    assert kept == [(f.id, f.verdict) for f in reviewed.figures if f.verdict]
    (copy := tmp_path / "copy.tif").write_bytes(drawn.slide.read_bytes())
    assert cli("count", copy, "--out", tmp_path, "--json").json["scheme"] == "gist"
    assert Result.load(tmp_path / "result.json").pixel_size.x_um == 0.49


def test_a_review_never_passes_to_another_slide_of_that_name_and_size(cli, drawn, tmp_path):
    result = mitocount.count(drawn.slide)
    mitocount.save(mitocount.apply_verdicts(result, added_px=[(900, 300)]), drawn.slide, tmp_path)
    before = (tmp_path / "result.json").read_bytes()
    other, _ = write_demo(tmp_path / "b", (1, 0.75), seed=2)
    assert "not the slide that was reviewed" in cli("count", other, "--out", tmp_path).err
    assert (tmp_path / "result.json").read_bytes() == before


def test_a_verdict_can_be_taken_back_but_not_lost(drawn, tmp_path):
    result = mitocount.count(drawn.slide)
    judged = mitocount.apply_verdicts(result, {result.figures[0].id: "rejected"})
    mitocount.save(judged, drawn.slide, tmp_path)
    with pytest.raises(mitocount.MitocountError, match="verdicts that the new result lacks"):
        mitocount.save(result, drawn.slide, tmp_path)
    mitocount.save(mitocount.apply_verdicts(judged, {result.figures[0].id: None}), drawn.slide, tmp_path)
    assert not Result.load(tmp_path / "result.json").holds_peoples_work


def test_a_signed_count_changes_only_by_amendment(cli, drawn, tmp_path):
    result = mitocount.count(drawn.slide, tumor=drawn.tumor)
    result = mitocount.apply_verdicts(result, {each.id: "confirmed" for each in result.figures})
    mitocount.save(signed := mitocount.submit(result, "first"), drawn.slide, tmp_path)
    report = (tmp_path / "report.html").read_bytes()
    again = ["count", drawn.slide, "--out", tmp_path, "--json"]
    assert cli(*again).json["status"] == "reviewed"
    assert "first signed it" in cli(*again, "--scheme", "gist").err
    with pytest.raises(mitocount.MitocountError, match="amendment"):
        mitocount.save(mitocount.rescore(signed, scheme="gist"), drawn.slide, tmp_path)
    assert cli(*again, "--scheme", "gist", "--amend").json["status"] == "unreviewed"
    assert Result.load(tmp_path / "result.json").earlier_submissions == (signed,)
    assert (tmp_path / "report-signed-1.html").read_bytes() == report


def test_names_stay_text(cli, drawn, tmp_path):
    (slide := tmp_path / "=1+1 <b>é.tif").write_bytes(drawn.slide.read_bytes())
    cli("count", slide, "--out", tmp_path)
    assert "=1+1 &lt;b&gt;é.tif" in (tmp_path / "report.html").read_text("utf-8")
    cli("detect", slide, "--out", tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8").splitlines()))
    assert list(rows[0]) == ["file", "x", "y", "score", "label", "atypical"]
    assert rows[0]["file"] == "'=1+1 <b>é.tif"


def test_each_mistake_gets_one_line_and_no_result(cli, drawn, tmp_path):
    (tmp_path / "cut.tif").write_bytes(drawn.slide.read_bytes()[:200_000])
    write_image(tmp_path / "blank.tif", np.full((600, 600, 3), 243, np.uint8), 0.5)
    Image.fromarray(drawn.pixels[500:800, 500:800]).save(tmp_path / "plain.png")
    glowing = np.zeros((300, 300, 3), np.uint8)
    glowing[100:200, 100:200, 1] = 200
    Image.fromarray(glowing).save(tmp_path / "glowing.png")
    box = shapely.box(500, 500, 900, 900)
    mistakes = {
        "truncated": [tmp_path / "cut.tif"],
        "blank": [tmp_path / "blank.tif"],
        "no such file": [tmp_path / "none.svs"],
        "no pixel size": [tmp_path / "plain.png"],
        "too coarse": [drawn.slide, "--mpp", 2, "--override-mpp"],
        "but 0.25 µm was given": [drawn.slide, "--mpp", 0.25],
        "fluorescence": [tmp_path / "glowing.png", "--mpp", 0.25],
        "outline is empty": [drawn.slide, "--tumor", outline(tmp_path / "a.geojson")],
        "cover all of it": [
            drawn.slide,
            "--tumor",
            outline(tmp_path / "b.json", ("tumour", box), ("Necrosis", box)),
        ],
        "off the slide": [
            drawn.slide,
            "--tumor",
            outline(tmp_path / "c.json", ("Tumor", shapely.box(5e3, 0, 6e3, 9))),
        ],
        "only glass": [
            drawn.slide,
            "--tumor",
            outline(tmp_path / "d.json", ("Tumor", shapely.box(0, 0, 90, 90))),
        ],
        "no such scheme": [drawn.slide, "--scheme", "other"],
        "no such model": [drawn.slide, "--model", "other"],
    }
    for cause, arguments in mistakes.items():
        run = cli("count", *arguments, "--out", tmp_path / "out", "--json")
        assert (run.status, run.out, run.err.count("\n")) == (1, "", 1), cause
        assert cause in run.err
    assert not (tmp_path / "out").exists()


def test_stopping_leaves_no_file(drawn, tmp_path):
    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mitocount.count(drawn.slide, out=tmp_path, progress=stop)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "text",
    [
        "x,y,score\n10.5,10,0.5\n20,20,0.9\n30,30,0.4\n",
        "\ufeffMy points\r\n\r\nX;Y;Score\r\n10,5;10;0,5\r\n;;\r\n20;20;0,9\r\n30;30;0,4\r\n",
        "Centroid X µm\tCentroid Y µm\tClass\tProbability\n"
        "1\t1\tMitosis\t1\n2\t2\t\t0.5\n3\t3\tLookalike\t1\n",
    ],
)
def test_hotspot_reads_tables_as_people_save_them(cli, tmp_path, text):
    (tmp_path / "a.CSV").write_bytes(text.encode())
    run = cli("hotspot", tmp_path / "a.CSV", "--mpp", 0.25, "--min-score", 0.5, "--json")
    assert (run.json["count"], run.json["area_mm2"], run.json["score"]) == (2, 2, 1)


def test_help_loads_nothing_heavy():
    code = "import sys, json, mitocount_bridge.cli as c; c.main(['-h']); print(json.dumps([*sys.modules]))"
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1])
    assert not {"torch", "jpype", "paquo", "numpy", "flask"} & set(loaded)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
@pytest.mark.parametrize(("kilobytes", "status"), [(700_000, 1), (1_048_576, 0)])
def test_a_count_ends_under_a_limit_on_address_space(drawn, tmp_path, kilobytes, status):
    limited = [
        "bash",
        "-c",
        f'ulimit -v {kilobytes} && exec "$@"',
        "-",
        sys.executable,
        "-m",
        "mitocount_bridge",
    ]
    ran = subprocess.run(
        [*limited, "count", drawn.slide, "--out", tmp_path], capture_output=True, timeout=120
    )
    assert (ran.returncode, b"ulimit -v" in ran.stderr) == (status, bool(status)), ran.stderr


def test_another_tools_points_are_counted_reviewed_and_kept(cli, drawn, tmp_path):
    (points := tmp_path / "theirs.csv").write_text("x,y,score\n900,700,0.9\n910,700,0.8\n1100,800,0.2\n")
    count = ["count", drawn.slide, "--out", tmp_path, "--json"]
    assert cli(*count, "--figures", points, "--min-score", 0.5).json["count"] == 2
    result = Result.load(tmp_path / "result.json")
    result = mitocount.apply_verdicts(result, {each.id: "confirmed" for each in result.figures})
    mitocount.save(mitocount.submit(result, "a reviewer"), drawn.slide, tmp_path)
    assert cli(*count, "--figures", points, "--min-score", 0.5).json["status"] == "reviewed"
    assert cli(*count, "--scheme", "gist", "--amend").json["count"] == 3
    assert Result.load(tmp_path / "result.json").model.name == "points-of-theirs"
    points.write_text("x,y\n9,7\n11,8\n")
    assert "2 of the 2 given points lie on glass" in cli(*count, "--figures", points).err
    assert "Give --figures too" in cli(*count, "--min-score", 0.5).err


def test_from_a_notebook(drawn):
    result = mitocount.count(Image.fromarray(drawn.pixels), mpp=0.5)
    assert result.count == len(drawn.mitoses_px)
    assert mitocount.hotspot(result.figures).count == result.count
    assert len(result.to_dataframe()) == len(mitocount.detect(drawn.pixels, mpp=0.5))
    with pytest.raises(mitocount.MitocountError, match="Save them as CSV"):
        mitocount.count(drawn.slide, figures=result.to_dataframe())
    assert result.density().max() > 0
    assert "<svg" in result._repr_html_() or "<img" in result._repr_html_()
    assert all(getattr(mitocount, name) for name in dir(mitocount))
    assert mitocount.count(drawn.slide, model=lambda pixels: [(256, 256)]).model.name == "lambda"
