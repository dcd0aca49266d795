"""The pictures in an evaluation's report."""

import io
from pathlib import Path

import numpy as np

from mitocount.base.frames import PixelSize
from mitocount.datasets.dataset import Sample, pixels_around
from mitocount.evaluation.metrics import Curve, rates
from mitocount.slides.opening import open_slide
from mitocount.slides.pictures import THUMBNAIL_UM, jpeg

_SIDE_PX = 160
_MPP = THUMBNAIL_UM / _SIDE_PX
_LINES = {"precision": ("#0072b2", "--"), "recall": ("#e69f00", "-."), "f1": ("#1d232b", "-")}


def slide_picture(path: Path, pixel_size: PixelSize, xy_um: np.ndarray) -> bytes:
    with open_slide(path, pixel_size) as slide:
        return jpeg(slide.read(xy_um - THUMBNAIL_UM / 2, (_SIDE_PX, _SIDE_PX), _MPP))


def sample_picture(sample: Sample, xy_um: np.ndarray) -> bytes:
    return jpeg(pixels_around(sample, xy_um, _SIDE_PX, np.eye(2) * _MPP))


def threshold_plot(curve: Curve, own: float | None) -> bytes:
    """As SVG. Where scores crowd toward 1, the axis is of logits."""
    from matplotlib.figure import Figure

    figure = Figure((7, 3.4), layout="constrained")
    axes = figure.subplots()
    thresholds = curve.thresholds
    if is_crowded := thresholds.min() > 0 and thresholds.max() <= 1 and np.median(thresholds) > 0.9:
        thresholds = thresholds.clip(max=0.99995)
    for key, values in rates(curve.counts).items():
        colour, dashes = _LINES[key]
        axes.step(thresholds, values, where="post", color=colour, linestyle=dashes, label=key.capitalize())
    if own is not None:
        axes.axvline(own, color="#009e73", label="The model's threshold")
    if best := curve.best():
        place = min(best[0], thresholds.max())
        axes.plot(place, best[1].figures()["f1"], "o", color="#b2182b", label="Best F1, in hindsight")
    axes.set(xlabel="Threshold", ylim=(0, 1.02), xscale="logit" if is_crowded else "linear")
    if is_crowded:
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    drawn = io.BytesIO()
    figure.savefig(drawn, format="svg", metadata={"Date": None})
    return drawn.getvalue()
