"""A damaged file gives a result or an error that names it, and what was read can be written."""

import copy
import json
import os
import random
import re
import shutil
import sqlite3
import zipfile
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from PIL import Image

from mitocount import MitocountError, Result
from mitocount.annotations.convert import convert
from mitocount.annotations.formats import read_annotations
from mitocount.annotations.regions import outline_of
from mitocount.annotations.roles import given_roles
from mitocount.annotations.tumor import load_outline
from mitocount.datasets.cases import read_case_table
from mitocount.datasets.dataset import read_samples
from mitocount.models.config import ModelConfig
from mitocount.scoring.schemes import load_scheme
from mitocount.survival import Plan, read_cohort
from mitocount_bridge.batch.manifest import manifest_jobs

ROUNDS = int(os.environ.get("MITOCOUNT_FUZZ_ROUNDS", 40))
STORED = Path(__file__).with_name("stored") / "1"
VALUES = [
    None,
    True,
    "",
    "x",
    "\ud800",
    -1,
    0,
    1e308,
    10**400,
    float("nan"),
    float("inf"),
    [],
    {},
    [[]],
    [1],
    {"a": 1},
]
WORDS = [
    b"",
    b"nan",
    b"inf",
    b"-1",
    b"1e308",
    b"9" * 5000,
    b"\0",
    b"\xff",
    b'"',
    b",",
    b"\n",
    b"<",
    "²".encode(),
    b"Total",
]
TABLE = """file,x,y,score,label,case,mpp,fold,months,died,count,age
a.tif,10.5,20,0.9,mitosis,A,0.25,1,12.5,1,3,50
b.tif,30,40.5,0.4,candidate,B,0.5,2,60,0,8-12,61
c.tif,50,60,0.7,mitosis,C,,test,31,1,20,NA
"""
RING = '<Vertices><Vertex X="0" Y="0"/><Vertex X="90" Y="0"/><Vertex X="50" Y="90"/></Vertices>'
APERIO = f"""<?xml version="1.0" encoding="UTF-8"?><Annotations><Annotation Name="Tumor" LineColor="255">
<Region Type="0">{RING}</Region><Region Type="2" NegativeROA="1">{RING}</Region></Annotation></Annotations>"""
SLIDERUNNER = """PRAGMA synchronous = OFF;
CREATE TABLE Slides (uid, filename, width); INSERT INTO Slides VALUES (1, 'a', 900);
CREATE TABLE Classes (uid, name, color); INSERT INTO Classes VALUES (1, 'Mitosis', '#ff0000');
CREATE TABLE Persons (uid, name); INSERT INTO Persons VALUES (1, 'A');
CREATE TABLE Annotations (uid, slide, type, agreedClass, guid, description);
INSERT INTO Annotations VALUES (1, 1, 2, 1, 'g', 'd');
CREATE TABLE Annotations_label (person, class, annoId); INSERT INTO Annotations_label VALUES (1, 1, 1);
CREATE TABLE Annotations_coordinates (annoId, orderIdx, coordinateX, coordinateY, coordinateZ);
INSERT INTO Annotations_coordinates VALUES (1, 1, 5, 6, 0), (1, 2, 50, 60, 0);
"""
HALO = (
    APERIO.replace("Vertex ", "V ")
    .replace("<Region T", "<Regions><Region T")
    .replace("</Region>", "</Region></Regions>")
)
HISTOMICS = """{"name": "Tumor", "elements": [{"type": "point", "center": [1, 2, 0], "label": {"value": "a"}},
{"type": "ellipse", "center": [9, 9, 0], "width": 5, "height": 7, "rotation": 1, "group": "Necrosis"},
{"type": "polyline", "closed": true, "points": [[0, 0], [90, 0], [50, 90]],
"holes": [[[9, 1], [20, 1], [20, 9]]]}]}"""
CHALLENGE = '{"type": "Multiple points", "points": [{"point": [1, 2, 0], "probability": 0.9, "name": "MF"}]}'
DATES = "case,count,from,death,seen\n1,3,31.01.2003,5Mar09,\n2,9,2004-2-1,,40000\n3,999,20050101,NA,1/2/11\n"
DATED = Plan(start="from", death="death", last_contact="seen", counts=["count"], missing=["999"])
PLAN = Plan(time="months", time_unit="months", event="died", counts=["count"], covariates=["age"])


def replaced(text, pattern, words, rng):
    found = rng.choice(list(re.finditer(pattern, text)))
    return text[: found.start()] + rng.choice(words) + text[found.end() :]


def damaged_text(text, rng):
    at, end = sorted(rng.choices(range(len(text)), k=2))
    if rng.random() < 0.2:
        return rng.choice([text[:at], text[:at] + text[end:], text[:end] + text[at:]])
    return replaced(text, rb'(?<==")[^"]*|(?<=<v>)[^<]*' if text[:1] == b"<" else rb"[\w.-]+", WORDS, rng)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def damaged_json(text, rng):
    if rng.random() < 0.1:
        return damaged_text(text, rng)
    document = json.loads(text)
    holder, key = rng.choice(list(places(document)))
    holder[key] = copy.deepcopy(rng.choice([*VALUES, "DEEP"]))
    if rng.random() < 0.1:
        del holder[key]
    depth = rng.choice([100, 900, 100_000])
    return json.dumps(document).replace('"DEEP"', "[" * depth + "]" * depth).encode()


def damage(source, path, rng):
    if path.suffix == ".sqlite":
        path.unlink(missing_ok=True)
        words = ["NULL", "'x'", "x'ff'", "-1", "9e999", "5"]
        with closing(sqlite3.connect(path)) as database:
            database.executescript(replaced(SLIDERUNNER, r"\b\d+\b(?=[,)])|'[#\w]+'", words, rng))
    elif path.suffix == ".xlsx":
        with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
            for name in old.namelist():
                new.writestr(name, damaged_text(old.read(name), rng) if "sheet1" in name else old.read(name))
    elif path.stem == "mask":
        content = bytearray(source.read_bytes())
        content[rng.randrange(len(content))] = rng.choice([0, 1, 9, 255])
        path.write_bytes(content)
    else:
        path.write_bytes((damaged_json if "json" in path.suffix else damaged_text)(source.read_bytes(), rng))


def annotations(path):
    with suppress(MitocountError):
        outline_of(read_annotations(path), path)
    for ending in (".geojson", ".xml", ".csv", ".json"):
        with suppress(MitocountError):
            convert(path, path.with_name(f"out{ending}"), mpp=0.25)


def tables(path):
    for read in (read_annotations, manifest_jobs, read_case_table, lambda path: read_cohort(path, PLAN)):
        with suppress(MitocountError):
            read(path)


def scheme(path):
    load_scheme(path).describe().encode()
    load_scheme(path, 3).band(9)


READERS = {
    **dict.fromkeys(("objects.geojson", "asap.xml", "aperio.xml", "coco.json", "votes.sqlite"), annotations),
    **dict.fromkeys(("table.csv", "table.xlsx"), tables),
    **dict.fromkeys(("halo.annotations", "histomics.json", "challenge.json"), annotations),
    "dates.csv": lambda path: read_cohort(path, DATED),
    **dict.fromkeys(("classes.csv", "classes.json"), given_roles),
    **dict.fromkeys(("mask.png", "mask.tif"), lambda path: load_outline(path, size_px=(800, 800))),
    "scheme.json": scheme,
    "result.json": lambda path: Result.load(path).model_dump_json(),
    "model/model.json": lambda path: ModelConfig.load(path).model_dump_json(),
    **{
        f"dataset/{n}": lambda path: read_samples(path.parent)
        for n in ("images.csv", "points.csv", "dataset.json")
    },
}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = shutil.copytree(STORED, tmp_path_factory.mktemp("fuzz") / "samples")
    for name, text in {
        "table.csv": TABLE,
        "aperio.xml": APERIO,
        "halo.annotations": HALO,
        "histomics.json": HISTOMICS,
        "challenge.json": CHALLENGE,
        "dates.csv": DATES,
        "classes.csv": "class,role\nIDC,tumor\nFett,excluded\n",
        "classes.json": '{"IDC": "tumor", "Fett": "excluded"}',
        "scheme.json": load_scheme().model_dump_json(),
    }.items():
        (folder / name).write_text(text, "utf-8")
    for name in ("asap.xml", "coco.json"):
        convert(folder / "objects.geojson", folder / name, mpp=0.25)
    for name in ("mask.png", "mask.tif"):
        Image.fromarray(np.tri(8, dtype=np.uint8)).save(folder / name)
    book = openpyxl.Workbook()
    for line in TABLE.splitlines():
        book.active.append([float(c) if re.fullmatch(r"[\d.]+", c) else c for c in line.split(",")])
    book.save(folder / "table.xlsx")
    return folder


@pytest.mark.parametrize("name", READERS)
def test_damage_is_named(samples, tmp_path, monkeypatch, name):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    path = shutil.copytree(samples, tmp_path / "damaged") / name
    for seed in range(ROUNDS):
        damage(samples / name, path, random.Random(seed))
        with suppress(MitocountError):
            READERS[name](path)
