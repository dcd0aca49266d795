"""A made-up laboratory in which the detector's confidences are off, and a reviewer who knows the truth."""

import json

import cv2
import numpy as np
import shapely

from made import result_of
from mitocount import apply_verdicts, submit
from mitocount.detection.scanning import model_info
from mitocount.figures.figure import positions_px
from mitocount.figures.matching import match_points
from mitocount.models.peaks import logit, sigmoid
from mitocount.results.paging import next_page
from mitocount.slides.pyramid import write_image
from training_support import draw


def signed(result, mitoses_px):
    """Page by page, as in QuPath."""
    um = result.pixel_size.um
    true = {
        result.figures[index].id
        for index in match_points(positions_px(result.figures) * um, mitoses_px * um)[:, 0]
    }
    while page := next_page(result):
        result = apply_verdicts(result, {each: "confirmed" if each in true else "rejected" for each in page})
    return submit(result, "stand-in")


def slide(seed, shift, side_um=4000):
    """Rows of x, y and logit, with 0 as the right threshold before the `shift`, and the true mitoses."""
    rng, mm2 = np.random.default_rng(seed), side_um**2 / 1e6
    count = rng.poisson(mm2 * rng.lognormal(1.6, 0.8))
    gathered = rng.normal(rng.uniform(0.2, 0.8, 2) * side_um, 500, (count // 2, 2)) % side_um
    mitoses = np.vstack([gathered, rng.uniform(0, side_um, (count - count // 2, 2))])
    others = rng.uniform(0, side_um, (rng.poisson(60 * mm2), 2))
    logits = np.r_[rng.normal(2, 2, len(mitoses)), rng.normal(-4, 2, len(others))] + shift
    return np.column_stack([np.vstack([mitoses, others]), logits]), mitoses


def counted(seed, shift, model, side_um=4000):
    """As if the model had counted that slide."""
    (rows, mitoses), config = slide(seed, shift, side_um), model.config
    scores = sigmoid(rows[:, 2] + logit(np.array(config.mitosis_threshold))).round(4)
    rows = np.column_stack([rows[:, :2], scores])[scores >= config.candidate_threshold]
    result = result_of(
        rows, size=(side_um,) * 2, tumor=shapely.box(0, 0, side_um, side_um), name=f"S-{seed}.tif"
    )
    return result.but(model=model_info(model), slide=result.slide.but(overview_sha256=f"{seed:016}")), mitoses


def discs(pixels):
    """A detector of what `training_support.draw` draws. A paler disc gets a lower confidence."""
    count, labels, _, centres = cv2.connectedComponentsWithStats(np.uint8(pixels[..., 1] < 100))
    return [
        (*centres[n] + 0.5, np.clip(1.2 - np.median(pixels[labels == n, 1]) / 100, 0, 1))
        for n in range(1, count)
        if (labels == n).sum() > 60
    ]


def write_onnx(path, layout="NCHW", side=256, maps=1, **config):
    """A network whose logit is 0 where green is 70, and rises with darkness. Its config lies beside it."""
    from onnx import TensorProto, helper, numpy_helper, save

    weights = np.zeros((maps, 3, 7, 7), np.float32)
    weights[-1, 1] = -255 / 10 / 49
    constants = {"weights": weights, "bias": np.float32([-9] * (maps - 1) + [7])}
    nodes = [
        helper.make_node("Transpose", ["image"], ["planes"], perm=[layout.index(each) for each in "NCHW"]),
        helper.make_node("Conv", ["planes", "weights", "bias"], ["full"]),
        helper.make_node("Pad", ["full", "pads", "floor"], ["logits"]),
    ]
    constants |= {"pads": np.int64([0, 0, 3, 3] * 2), "floor": np.float32(-9)}
    shape = [{"N": 1, "C": 3}.get(each, side) for each in layout]
    graph = helper.make_graph(
        nodes,
        "discs",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), path)
    path.with_suffix(".json").write_text(json.dumps({"mpp": 0.5, "output": "logits", **config}))
    return path


def write_slide(path, seed, mitoses=12, lookalikes=12):
    """Gives its mitoses, which are dark discs. Look-alikes are paler, and fool both detectors here."""
    rng = np.random.default_rng(seed)
    spots = rng.permutation(np.array(list(np.ndindex(10, 7)))) * 60 + 50
    pixels = cv2.GaussianBlur(draw((640, 480), np.empty((0, 2)), seed), (0, 0), 0.5)
    for x, y in np.ndindex(22, 16):  # specks too small to be found, without which the stain would look faded
        cv2.circle(pixels, (30 * x + 5, 30 * y + 5), 2, (80, 45, 115), -1)
    greens = np.r_[rng.uniform(15, 40, mitoses), rng.uniform(48, 85, lookalikes)]
    for (x, y), green in zip(spots.tolist(), greens.tolist(), strict=False):
        cv2.circle(pixels, (x, y), 7, (green + 35, green, green + 70), -1)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_image(path, pixels, 0.5)
    return spots[:mitoses].astype(float)


def write_points(path, xy_px, more=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("x,y,label\n" + "".join(f"{x},{y},mitosis\n" for x, y in xy_px) + more)
