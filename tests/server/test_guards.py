import copy
import http.client
import json
import re

import httpx
import jsonschema
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mitocount import MitocountError
from mitocount.annotations.geojson import to_feature
from mitocount.annotations.tumor import load_outline
from mitocount.results.cases import brief_of
from mitocount.results.objects import result_objects
from mitocount_bridge.client import Client


@pytest.fixture(scope="module")
def spec(server):
    return server.http.get("openapi.json").json()


@pytest.fixture(scope="module")
def calls(server, slide, local, drawn):
    """A sound request for each route."""
    job = server.finished(server.submit(slide)).id
    result, objects = local.model_dump(mode="json"), [to_feature(each) for each in result_objects(local)]
    figure, outline = local.figures[0].id, load_outline(drawn.tumor).model_dump(mode="json")
    judgement = {"verdicts": {figure: "confirmed"}, "added_px": [[700, 300]], "outline": outline}
    tiles = {
        "source": "tiles",
        "size_px": [99, 99],
        "pixel_size": {"x_um": 0.5, "y_um": 0.5},
        "earlier": result,
    }
    bodies = {
        "/v1/jobs": {**tiles, "scheme": result["scheme"], "search": result["search"]},
        "/v1/jobs/{job_id}/review": {"revision": 1, **judgement},
        "/v1/review": {"result": result, **judgement},
        "/v1/sync": {"result": result, "objects": objects},
        "/v1/outline": {"objects": json.loads(drawn.tumor.read_text()), "selected": ["a"]},
        "/v1/held/{key}/verdicts": {"verdicts": {figure: "unsure"}},
        "/v1/brief": {"result": result, "objects": objects},
        "/v1/cases": {
            "slides": [{"name": "a", "brief": brief_of(local).model_dump(mode="json")}, {"name": "b"}]
        },
        "/v1/jobs/{job_id}/case-report": {"slides": [{"name": "a", "job": job}]},
    }
    key = server.http.post("sync", json=bodies["/v1/sync"]).json()["key"]
    names = {"job_id": job, "figure_id": figure, "name": "overview", "key": key}
    return names, json.loads(json.dumps(bodies))


def check_reply(spec, path, method, reply):
    responses = spec["paths"][path][method]["responses"]
    content = responses[str(reply.status_code) if reply.is_success else "default"].get("content", {})
    for media_type, described in content.items():
        assert reply.headers["Content-Type"].startswith(media_type)
        if "schema" in described:
            jsonschema.Draft202012Validator({**spec, **described["schema"]}).validate(reply.json())


def test_every_route_needs_the_token_and_answers_as_documented(server, spec, calls):
    names, bodies = calls
    for path, operations in spec["paths"].items():
        for method in operations.keys() - {"delete"}:
            url, body = server.url + path.format(**names), bodies.get(path) if method == "post" else None
            for token in ("", "Bearer wrong", f"Basic {server.token}"):
                refused = httpx.request(method, url, headers={"Authorization": token}, trust_env=False)
                assert refused.status_code == (200 if path == "/v1/health" else 401)
                check_reply(spec, path, method, refused)
            reply = server.http.request(method, url, json=body)
            assert reply.is_success or (
                reply.status_code < 500 and re.search("slide|tiles|start|adapt", path)
            )
            check_reply(spec, path, method, reply)


ODD = st.sampled_from(
    [
        None,
        True,
        -1,
        0,
        1e-300,
        1e308,
        10**30,
        float("nan"),
        "",
        "\0",
        "../x",
        "\ud800",
        [],
        {},
        [[]],
        [None],
        {"type": "Polygon", "coordinates": []},
    ]
)


@settings(max_examples=300)
@given(st.data())
def test_a_malformed_request_is_never_a_server_error(server, spec, calls, data):
    names, bodies = calls
    path = data.draw(st.sampled_from(sorted(bodies)))
    holder = body = copy.deepcopy(bodies[path])
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (holder[key] and isinstance(holder[key], dict | list) and data.draw(st.integers(0, 4))):
            break
        holder = holder[key]
    holder[key] = data.draw(ODD)
    reply = server.http.post(server.url + path.format(**names), content=json.dumps(body))
    assert reply.status_code < 500, server.log.read_text()[-1500:]
    if not reply.is_success:
        check_reply(spec, path, "post", reply)


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("POST", "/v1/jobs", {"Content-Length": 2**28}, 413),
        ("PUT", "/v1/jobs/a/tiles/0-0", {"Content-Length": 2**26}, 413),
        ("PUT", "/v1/jobs/a/slide", {"Content-Length": 2**40}, 413),
        ("PUT", "/v1/jobs/a/slide", {"Content-Length": 2**30, "Authorization": "Bearer wrong"}, 401),
        ("POST", "/v1/jobs", {"Transfer-Encoding": "chunked"}, 411),
    ],
)
def test_a_body_is_refused_before_it_is_sent(server, method, path, headers, status):
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=20)
    connection.request(method, path, headers={"Authorization": f"Bearer {server.token}", **headers})
    reply = connection.getresponse()
    assert reply.status == status
    assert json.load(reply)["error"]["remedy"]


def test_no_path_leads_out_of_the_slide_roots(server, root, drawn):
    (root / "link.tif").symlink_to(drawn.slide)
    (root / "a.mrxs").touch()
    (root / "a").symlink_to(drawn.slide.parent)
    outside = f"{drawn.slide.parent.name}/{drawn.slide.name}"
    for path in (
        drawn.slide,
        root / "link.tif",
        root / "a.mrxs",
        root / ".." / outside,
        rf"\\nas\Slides\..\{outside}",
        root,
        root / "none.tif",
    ):
        reply = server.http.post("jobs", json={"source": "path", "path": str(path)})
        assert (reply.status_code, reply.json()["error"]["code"]) == (403, "unreachable")


def test_an_uploaded_index_cannot_name_other_files(server):
    index = b"[Virtual Microscope Specimen]\nImageFile=../../other.jpg\n"
    job = server.http.post(
        "jobs", json={"source": "upload", "upload_bytes": len(index), "upload_suffix": ".vms"}
    ).json()
    server.http.put(f"jobs/{job['id']}/slide", content=index)
    assert "another folder" in server.finished(job["id"]).error.cause


def test_the_log_holds_no_name_and_no_token(server, root, slide):
    (broken := root / f"{slide.stem} broken.tif").write_bytes(slide.read_bytes()[:9000])
    job = server.finished(server.submit(broken))
    assert job.state == "failed"
    log = server.log.read_text()
    assert job.id in log
    assert "Patient" not in log
    assert server.token not in log
    assert (server.home / "server.json").stat().st_mode & 0o077 == 0


def test_the_local_token_goes_to_no_other_server(server, monkeypatch):
    monkeypatch.setenv("MITOCOUNT_HOME", str(server.home))
    with pytest.raises(MitocountError, match="no usable token"):
        Client(server.url.replace("127.0.0.1", "lab.invalid"))


def test_the_server_needs_no_torch(server, slide):
    server.client.report(server.finished(server.submit(slide)).id)
    process = psutil.Process(server.process.pid)
    libraries = {part.path for each in (process, *process.children()) for part in each.memory_maps()}
    assert any("onnxruntime" in each for each in libraries)
    assert not any("torch" in each for each in libraries)
