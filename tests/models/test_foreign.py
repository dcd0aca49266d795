import numpy as np
import pytest

import mitocount
from laboratory import discs, write_onnx, write_slide
from mitocount.figures.figure import positions_px
from mitocount.figures.matching import match_points
from mitocount.models.folder import load_model
from mitocount.models.foreign import finder, model_from
from mitocount.models.installing import add_onnx
from training_support import draw, succeeds


def is_exactly(figures, mitoses_px):
    calls = positions_px(each for each in figures if each.label == "mitosis")
    return len(calls) == len(mitoses_px) == len(match_points(calls, mitoses_px, 8))


@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"layout": "NHWC", "side": 300},
        {"side": "any", "input_px": 200},
        {"maps": 2, "channel": 1},
        {"mpp": 0.25},
    ],
)
def test_an_onnx_file_finds_each_figure_once_across_tiles(cli, tmp_path, kind):
    mitoses = write_slide(tmp_path / "a.tif", 0, 40, 0)
    added = succeeds(
        cli("models", "add", write_onnx(tmp_path / "my net.onnx", mitosis_threshold=0.9, **kind), "--json")
    )
    succeeds(cli("models", "add", added["folder"], "--name", "copy"))
    assert added["name"] == "my_net" and is_exactly(
        mitocount.detect(tmp_path / "a.tif", model="copy"), mitoses
    )


@pytest.mark.parametrize(
    ("output", "rows"),
    [
        ("points", {"found": [[[100, 120, 0.9]]]}),
        ("boxes", {"found": [[90, 110, 110, 130, 0.9]]}),
        ("boxes", {"boxes": [[90, 110, 110, 130], [50, 50, 60, 60]], "labels": [1, 2], "scores": [0.9, 0.8]}),
    ],
)
def test_points_and_boxes(tmp_path, output, rows):
    import onnx
    from onnx import helper

    network = onnx.load(path := write_onnx(tmp_path / "a.onnx", output=output))
    del network.graph.output[:]
    for name, value in rows.items():
        network.graph.node.append(
            helper.make_node("Constant", [], [name], value=onnx.numpy_helper.from_array(np.float32(value)))
        )
        network.graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
    onnx.save(network, path)
    (found,) = finder(add_onnx(path))(np.zeros((1, 256, 256, 3), np.uint8), 0)
    assert found.tolist() == [[100, 120, pytest.approx(0.9)]]


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ({"output": "heatmap"}, "to logits"),
        ({"output": "points"}, "not rows of 3"),
        ({"maps": 2}, "`channel`"),
        ({"mpp": 20}, "mpp"),
        ({"side": 64}, "input_px"),
        ({"candidate_threshold": 0.9}, "above mitosis_threshold"),
    ],
)
def test_a_config_that_does_not_fit_installs_nothing(cli, tmp_path, home, kind, cause):
    assert cause in cli("models", "add", write_onnx(tmp_path / "a.onnx", **kind)).err
    assert not (home / "models").exists()


def test_a_missing_config_and_a_broken_file(cli, tmp_path):
    write_onnx(path := tmp_path / "a.onnx").write_bytes(b"not a network")
    assert "ONNX Runtime cannot run it" in cli("models", "add", path).err
    path.with_suffix(".json").unlink()
    assert '"output": "heatmap"' in cli("models", "add", path).err


def test_a_callable_is_a_model(tmp_path):
    mitoses = write_slide(tmp_path / "a.tif", 0, 9, 9)
    assert len(mitocount.detect(tmp_path / "a.tif", model=discs)) == 18
    result = mitocount.count(tmp_path / "a.tif", model=model_from(discs, mitosis_threshold=0.76))
    assert is_exactly(result.figures, mitoses) and (result.count, result.model.name) == (9, "discs")
    assert mitocount.count(tmp_path / "a.tif", model=lambda pixels: []).count == 0


def test_an_image_of_any_size_is_cut_into_windows():
    mitoses = np.array(list(np.ndindex(9, 4))) * 64 + 32
    (found,) = finder(model_from(discs, input_px=128))(draw((600, 260), mitoses)[None], 0)
    assert len(match_points(found[:, :2], mitoses, 2)) == len(np.unique(found[:, :2].round(-1), axis=0)) == 36


@pytest.mark.parametrize("found", [[(1, 2, 7)], [(1, 2, 3, 4)], "text", [(1, np.nan)], None])
def test_a_callable_that_gives_no_points_is_refused(found):
    with pytest.raises(mitocount.MitocountError, match="row of x, y and confidence"):
        finder(load_model(lambda pixels: found))(np.zeros((1, 64, 64, 3), np.uint8), 0)
