import shutil

import cv2
import numpy as np
import pytest
import shapely

from mitocount import MitocountError, apply_verdicts, submit
from mitocount.annotations.geojson import format_geojson
from mitocount.annotations.model import Annotation
from mitocount.annotations.tumor import load_outline
from mitocount.slides.pyramid import write_image
from served import Server, until

LEFT = shapely.box(0, 0, 700, 1500)


@pytest.mark.parametrize("send", ["path", "upload", "tiles"])
def test_each_way_gives_the_local_result(server, slide, local, send):
    assert local.count > 0
    assert server.client.count(slide, send=send) == local
    job = server.client.jobs()[0]
    assert "Counted figures" in server.client.report(job.id)
    picture = cv2.imdecode(
        np.frombuffer(server.client.thumbnail(job.id, local.hotspot.figure_ids[0]), np.uint8), 0
    )
    assert picture[72:88, 72:88].mean() < 0.7 * picture.mean()


def test_the_command_finds_the_local_server(server, drawn, cli, tmp_path, monkeypatch, local):
    monkeypatch.setenv("MITOCOUNT_HOME", str(server.home))
    run = cli("count", drawn.slide, "--server", server.url, "--out", tmp_path, "--json")
    assert (run.json["count"], run.json["area_mm2"]) == (local.count, local.area_mm2)
    assert (tmp_path / "report.html").exists()


def test_a_windows_path_is_mapped_and_a_cached_slide_is_done_at_once(server, slide, local):
    server.finished(server.submit(slide))
    job = server.client.job(server.submit(rf"\\NAS\slides\{slide.name}", name="masked", scheme="gist"))
    result = server.client.result(job.id)
    assert (job.state, result.slide.name, result.scheme.name, result.figures) == (
        "done",
        "masked",
        "gist",
        local.figures,
    )


def test_a_changed_slide_gets_new_figures(server, own_slide, drawn, local):
    path = own_slide
    first = server.finished(server.submit(path))
    earlier = server.client.result(first.id)
    write_image(path, np.ascontiguousarray(drawn.pixels[::-1]), 0.5)
    for more in ({"earlier": earlier.model_dump(mode="json")}, {}):
        result = server.client.result(server.finished(server.submit(path, **more)).id)
        assert not {each.id for each in result.figures} & {each.id for each in local.figures}
    with pytest.raises(MitocountError, match="has changed"):
        server.client.report(first.id)


def test_a_failed_recount_does_not_pass_the_new_file_for_the_counted_one(server, own_slide):
    path = own_slide
    server.client.count(path, tumor=shapely.box(0, 0, 600, 1500), mpp=0.48, send="path")
    job = server.client.jobs()[0]
    path.write_bytes(b"another file")
    server.client.review(job.id, job.revision, outline=load_outline(shapely.box(0, 0, 2000, 1500)))
    assert server.finished(job.id).state == "failed"
    with pytest.raises(MitocountError, match="not a slide"):
        server.client.report(job.id)


def test_another_frame_is_refused(server, slide):
    job = server.finished(server.submit(slide, size_px=[10, 10], pixel_size={"x_um": 0.49, "y_um": 0.49}))
    assert job.error.code == "other_frame"


def test_a_new_outline_asks_only_for_unscanned_tiles(server, slide, local):
    from mitocount.slides.opening import open_slide

    server.client.count(slide, tumor=LEFT, send="tiles")
    job = server.client.jobs()[0]
    reply = server.client.review(
        job.id, 1, added_px=[(400, 700)], outline=load_outline(shapely.box(0, 0, 2000, 1500))
    )
    wanted = server.http.post(f"jobs/{job.id}/start").json()["wanted"]
    assert wanted and not any(tile["name"].startswith("0-") for tile in wanted)
    with open_slide(slide) as source:
        server.client.wait(reply.job, source)
    figures = server.client.result(job.id).figures
    assert tuple(each for each in figures if each.origin == "detector") == local.figures
    assert len(figures) == len(local.figures) + 1


def test_a_persons_job_overtakes_background_work_and_jobs_can_be_cancelled(server, root, slide, drawn):
    write_image(root / "large.tif", np.tile(drawn.pixels, (4, 4, 1)), 0.5)
    background = server.submit(root / "large.tif", background=True)
    until(lambda: server.client.job(background).seconds_left)
    outline = load_outline(shapely.box(800, 800, 900, 900)).model_dump(mode="json")
    assert (
        server.finished(server.submit(slide, outline=outline, pixel_size={"x_um": 0.51, "y_um": 0.51})).state
        == "done"
    )
    assert server.client.job(background).state == "running"
    server.client.cancel(background)
    assert server.client.job(background).state == "cancelled"
    server.client.delete(background)
    assert server.http.get(f"jobs/{background}").status_code == 404


def test_a_watched_slide_is_detected_once_it_is_whole_and_pixels_expire(tmp_path, slide, local):
    watched = tmp_path / "scanner"
    watched.mkdir()
    options = ("--watch", watched, "--settle-seconds", 0.3, "--keep-pixels-hours", 0.0002, "--mpp", 0.25)
    options += ("--tumor-class", "Carcinoma B")
    with Server(tmp_path / "home", *options) as server:
        (watched / "a.TIF").write_bytes(slide.read_bytes()[:50_000])
        assert server.finished(until(server.client.jobs)[0].id).state == "failed"
        shutil.copy(slide, watched / "a.TIF")
        until(lambda: server.client.jobs()[0].state == "done")
        assert [(job.name, job.background) for job in server.client.jobs()] == [("a.TIF", True)] * 2
        assert server.client.result(server.client.jobs()[0].id).pixel_size.x_um == 0.5
        job = server.client.job(server.submit(watched / "a.TIF"))
        assert (job.state, server.client.result(job.id).figures) == ("done", local.figures)

        def outlined(label):
            count = len(server.client.jobs())
            (watched / "a.geojson").write_text(format_geojson([Annotation(LEFT, label=label)]))
            until(lambda: len(server.client.jobs()) > count)
            return server.finished(server.client.jobs()[0].id)

        assert outlined("Carcinoma C").error.labels == ("Carcinoma C",)
        assert server.client.result(outlined("Carcinoma B").id).region.outline.polygon_px.equals(LEFT)

        signed = submit(apply_verdicts(local, {each.id: "confirmed" for each in local.figures}), "a reader")
        server.client.count(slide, send="upload", earlier=signed)
        server.client.count(slide, send="upload")
        unsigned_job, signed_job = server.client.jobs()[:2]
        until(lambda: not any((server.home / "server/pixels").iterdir()))
        assert "Counted figures" in server.client.report(signed_job.id)
        (watched / "a.TIF").unlink()  # or the report would be drawn from this copy
        with pytest.raises(MitocountError, match="does not hold these pixels"):
            server.client.report(unsigned_job.id)
