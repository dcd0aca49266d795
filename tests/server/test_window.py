"""The routes that QuPath calls, with the objects kept as it would keep them."""

import base64
import json

import cv2
import numpy as np
import pytest
import shapely

from made import cluster, random_rows, result_of
from mitocount import Result
from mitocount.annotations.geojson import from_geojson, to_feature
from mitocount.annotations.model import Annotation
from mitocount.review.outlines import outline_now

TUMOR_ID = "00000000-0000-0000-0000-000000000001"


def area(label, *box, identifier=TUMOR_ID):
    return to_feature(Annotation(shapely.box(*box), label=label, id=identifier))


class Image:
    def __init__(self, server, rows):
        self.http, self.objects = server.http, {TUMOR_ID: area("Tumor", 0, 0, 4000, 4000)}
        outline = outline_now(None, from_geojson(list(self.objects.values()), "objects"))
        self.result = result_of(rows, tumor=outline).model_dump(mode="json")
        self.sync()

    def post(self, path, **body):
        return self.http.post(path, json={"result": self.result, "objects": [*self.objects.values()], **body})

    def sync(self, **judgement):
        self.result = self.apply(self.post("sync", **judgement))["result"]

    def judge(self, verdicts):
        self.apply(self.http.post(f"held/{self.key}/verdicts", json={"verdicts": verdicts}))

    def apply(self, response):
        assert response.is_success, response.text
        reply = response.json()
        for identifier in reply["remove"]:
            del self.objects[identifier]
        self.objects |= {each["id"]: each for each in reply["add"] + reply["change"]}
        self.key, self.view = reply["key"], reply["view"]
        return reply

    def accept_pages(self):
        while self.view["page"]:
            self.judge({each["id"]: each["mark"] for each in self.view["page"]})


def test_light_pages_leave_the_objects_as_a_full_sync_would(server):
    image = Image(server, [*random_rows(60, 1).tolist(), *cluster(30)])
    first = [each["id"] for each in image.view["page"]]
    image.judge({first[0]: "atypical", first[1]: "unsure", first[2]: "rejected"})
    image.judge({first[2]: None})
    image.accept_pages()
    held, view = Result.model_validate(image.http.get(f"held/{image.key}").json()), image.view
    classes = [image.objects[each]["properties"]["classification"] for each in first[:2]]
    assert "Atypical" in json.dumps(classes[0]) and classes[1]["name"] == "Unsure"

    # As after a restart of the server: the stored result is from before the pages.
    reply = image.post("sync").json()
    assert (reply["add"], reply["change"], reply["remove"]) == ([], [], [])
    assert (Result.model_validate(reply["result"]).figures, reply["view"]) == (held.figures, view)
    missed = image.http.post("held/unknown/verdicts", json={"verdicts": {}})
    assert (missed.status_code, missed.json()["error"]["code"]) == (410, "not_held")


def test_a_signature_never_stands_beside_another_outline_or_verdict(server):
    image = Image(server, cluster(5))
    image.accept_pages()
    image.sync(submit_as="a reader")
    assert image.post("brief").json()["count"] == 5
    verdict = {image.result["figures"][0]["id"]: "rejected"}
    refused = [image.http.post(f"held/{image.key}/verdicts", json={"verdicts": verdict})]
    del image.objects[TUMOR_ID]
    image.objects["new"] = area("Tumor", 3000, 3000, 5000, 5000, identifier=TUMOR_ID[:-1] + "2")
    refused.append(image.post("sync"))
    assert [(each.status_code, each.json()["error"]["code"]) for each in refused] == [(409, "signed")] * 2

    slides = [{"name": "a", "brief": image.post("brief").json()}]
    (row,) = image.http.post("cases", json={"slides": slides}).json()["cases"]
    assert (row["count_text"], row["sentence"], row["next_slide"]) == ("", "", "a")
    image.sync(amend=True)
    assert (image.result["count"], image.result["earlier_submissions"][0]["count"]) == (0, 5)


def test_an_unknown_class_comes_back_by_name_and_is_answered(server):
    objects = [area("Tumor", 0, 0, 100, 100), area("Tumor B", 200, 0, 300, 100, identifier=None)]
    refused = server.http.post("outline", json={"objects": objects})
    assert (refused.status_code, refused.json()["error"]["labels"]) == (422, ["Tumor B"])
    reply = server.http.post("outline", json={"objects": objects, "class_roles": {"Tumor B": "tumor"}})
    assert shapely.geometry.shape(reply.json()["outline"]["polygon_px"]).area == 20_000


def test_the_density_lies_over_its_mitoses(server):
    image = Image(server, cluster(30, at=(3000, 500)))
    reply = image.http.get(f"held/{image.key}/density").json()
    cover = cv2.imdecode(np.frombuffer(base64.b64decode(reply["png"]), np.uint8), -1)[..., 3]
    peak = (np.array(np.unravel_index(cover.argmax(), cover.shape))[::-1] + 0.5) / cover.shape[::-1]
    assert reply["box_px"][:2] + peak * reply["box_px"][2:] == pytest.approx((3180, 540), abs=60)


def test_a_mitosis_that_a_person_adds_on_blurred_tissue_is_counted(server):
    result = result_of(cluster(3), blurred_px=shapely.box(1000, 1200, 1300, 1400))
    body = {"result": result.model_dump(mode="json"), "added_px": [[1150, 1300]]}
    assert server.http.post("review", json=body).json()["count"] == 4
