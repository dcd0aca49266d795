import json
import os
from types import SimpleNamespace

import pytest

from mitocount import MitocountError
from mitocount.annotations.formats import read_annotations
from mitocount.base import files
from mitocount.base.documents import read_json
from mitocount.base.files import write_files
from mitocount.scoring.schemes import Scheme, load_scheme


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_reads_as_windows_saves_it(tmp_path, encoding):
    scheme = load_scheme().but(name="Zoë")
    (tmp_path / "a.json").write_text(scheme.model_dump_json(indent=1), encoding, newline="\r\n")
    assert Scheme.load(tmp_path / "a.json") == scheme


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "windows-1252"])
def test_xml_reads_in_the_encoding_that_it_declares(tmp_path, encoding):
    dot = '<Annotation Name="Zoë" Type="Dot"><Coordinate X="1" Y="2"/></Annotation>'
    text = f'<?xml version="1.0" encoding="{encoding}"?><ASAP_Annotations>{dot}</ASAP_Annotations>'
    (tmp_path / "a.xml").write_text(text, encoding)
    assert [each.name for each in read_annotations(tmp_path / "a.xml")] == ["Zoë"]


def test_a_key_with_two_values_is_refused(tmp_path):
    (tmp_path / "a.json").write_text('{"a": NaN, "a": NaN, "features": [1], "features": []}')
    with pytest.raises(MitocountError, match="'features' has two values"):
        read_json(tmp_path / "a.json")


@pytest.mark.parametrize("version", [2, 2.0, "2"])
def test_a_newer_version_is_refused_however_it_is_written(tmp_path, version):
    (tmp_path / "a.json").write_text(json.dumps(load_scheme().model_dump() | {"format_version": version}))
    with pytest.raises(MitocountError, match="needs a newer mitocount"):
        Scheme.load(tmp_path / "a.json")


@pytest.mark.parametrize("name", ["a.csv", "a.xml", "a.geojson"])
def test_a_file_over_the_limit_is_refused_unread(tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        file.truncate(files.MAX_TEXT_BYTES + 1)
    with pytest.raises(MitocountError, match="limit of 256 MB"):
        read_annotations(tmp_path / name)


def test_no_file_is_replaced_unless_all_can_be(tmp_path):
    (tmp_path / "a").write_text("before")
    (tmp_path / "b").mkdir()
    with pytest.raises(MitocountError, match="a folder or a device"):
        write_files({tmp_path / "a": "after", tmp_path / "b": "after"})
    assert ((tmp_path / "a").read_text(), len(list(tmp_path.iterdir()))) == ("before", 2)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "a").touch(0o600)
    write_files({tmp_path / "a": "patients"})
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_the_names_that_windows_keeps_for_devices(monkeypatch):
    monkeypatch.setattr(files, "os", SimpleNamespace(name="nt"))
    names = ["NUL", "aux.svs.geojson", "COM1 .csv", "control.csv", "aux_1.csv"]
    assert list(map(files.names_a_device, names)) == [True, True, True, False, False]
