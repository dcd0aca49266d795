"""Fitting Rai et al.'s second stage to tell mitoses from a detector's worst false alarms."""

import heapq
from collections.abc import Iterator

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from mitocount.base.errors import MitocountError
from mitocount.base.progress import Progress
from mitocount.datasets.dataset import Sample
from mitocount.datasets.marks import near
from mitocount.detection.cascade import Cascade, cut_patch
from mitocount.evaluation.validation import LEAST_SCORE, detect_samples, framed, to_framed_px
from mitocount.models.features import PATCH_UM, FeatureJudge
from mitocount.models.peaks import Network
from mitocount.training.augment import Spot

_MOST_PER_CLASS = 10_000  # bounds the memory
_AT_ONCE = 64
_STRENGTH = 0.01  # scikit-learn's C: there are about as many features as examples


def patch_px(mpp: float) -> int:
    return round(PATCH_UM / mpp)


def fit_regression(
    judge: FeatureJudge, detector: Network, samples: list[Sample], mpp: float, progress: Progress
) -> FeatureJudge:
    """The network under the regression stays as ImageNet left it."""
    mitoses, others = _examples(detector, samples, mpp)
    if not others:
        raise MitocountError(
            "--second-stage", "the detector makes no false alarm on the training images", "Leave it out"
        )
    spots, device, features = mitoses + others, judge.regression.weight.device, []
    for start in range(0, len(spots), _AT_ONCE):
        patches = [
            cut_patch(framed(sample, mpp), to_framed_px(sample, mpp, xy), patch_px(mpp))
            for sample, xy in spots[start : start + _AT_ONCE]
        ]
        with torch.inference_mode():
            features.append(
                judge.eval().features(torch.from_numpy(np.stack(patches)).to(device)).cpu().numpy()
            )
        progress("Training the second stage", start + len(patches), len(spots))
    scaler = StandardScaler()
    fit = LogisticRegression(C=_STRENGTH, class_weight="balanced", max_iter=1000).fit(
        scaler.fit_transform(np.vstack(features)), np.arange(len(spots)) < len(mitoses)
    )
    weight = fit.coef_ / scaler.scale_
    judge.regression.load_state_dict(
        {"weight": torch.tensor(weight), "bias": torch.tensor(fit.intercept_ - weight @ scaler.mean_)}
    )
    return judge


def _examples(detector: Network, samples: list[Sample], mpp: float) -> tuple[list[Spot], list[Spot]]:
    """Both classes are centred where the detector put them, as they will be in use."""
    mitoses: list[Spot] = []

    def false_alarms() -> Iterator[tuple[float, Spot]]:
        for sample, peaks, hits in detect_samples(Cascade(detector, LEAST_SCORE), samples, mpp):
            mitoses.extend((sample, xy) for xy in peaks[hits, :2])
            is_false = sample.has_negatives | near(peaks[:, :2], sample.lookalikes_um)
            is_false &= ~near(peaks[:, :2], sample.mitoses_um)
            yield from ((peak[2], (sample, peak[:2])) for peak in peaks[is_false])

    worst = heapq.nlargest(_MOST_PER_CLASS, false_alarms(), key=lambda alarm: alarm[0])
    mitoses = mitoses[:: len(mitoses) // _MOST_PER_CLASS + 1]
    if not mitoses:
        raise MitocountError("--second-stage", "the detector finds no mitosis", "Train it for more --epochs")
    return mitoses, [spot for _, spot in worst[: 2 * len(mitoses)]]
