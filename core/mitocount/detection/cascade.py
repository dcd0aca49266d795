"""The one path from pixels to peaks: a detector screens, and a judge may weigh each find."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from mitocount.models.config import Correction, Judging
from mitocount.models.peaks import STRIDE_PX, Network, find_peaks, logit, sigmoid

_SCREEN_CONTEXT_PX = 12


class Weighed(NamedTuple):
    logits: np.ndarray  # of being a mitosis
    atypical: np.ndarray  # the chance, or NaN where the model cannot tell
    features: np.ndarray  # what the judge's last layer saw


@dataclass(frozen=True)
class Cascade:
    detector: Network
    least_score: float
    judge: Network | None = None
    judging: Judging | None = None
    patches_at_once: int = 32
    correction: Correction = field(default_factory=Correction)

    def __call__(self, images: np.ndarray, border_px: float = 0) -> list[np.ndarray]:
        """For each image, rows of x, y, score and the atypical chance. Its border is context only."""
        found = self._screened(images, border_px)
        peaks = np.column_stack([np.vstack(found), np.full(sum(map(len, found)), np.nan)])
        if self.judging and len(peaks):
            patches = [
                cut_patch(image, xy, self.judging.patch_px)
                for image, each in zip(images, found, strict=True)
                for xy in each[:, :2]
            ]
            logits, peaks[:, 3], _ = self.weigh(np.stack(patches), logit(peaks[:, 2]))
            peaks[:, 2] = sigmoid(logits)
        else:
            peaks[:, 2] = sigmoid(self.correction.of(logit(peaks[:, 2])))
        found = np.split(peaks, np.cumsum([len(each) for each in found])[:-1])
        return [each[each[:, 2] >= self.least_score] for each in found]

    def _screened(self, images: np.ndarray, border_px: float) -> list[np.ndarray]:
        least = self.judging.least_score if self.judging else self.correction.score_before(self.least_score)
        far = np.array(images.shape[2:0:-1]) - border_px
        # A judge's patches need the whole border. The screen before it does with less.
        trim = max(0, int(border_px - _SCREEN_CONTEXT_PX) // STRIDE_PX * STRIDE_PX) if self.judging else 0
        seen = images[:, trim : -trim or None, trim : -trim or None]
        found = [find_peaks(maps, least) + np.array([trim, trim, 0]) for maps in self.detector(seen)]
        return [peaks[((peaks[:, :2] >= border_px) & (peaks[:, :2] <= far)).all(1)] for peaks in found]

    def weigh(self, patches: np.ndarray, screen_logits: np.ndarray) -> Weighed:
        judge, judging = self.judge, self.judging
        assert judge and judging

        def joined(own: np.ndarray) -> np.ndarray:
            return judging.detector_weight * screen_logits + judging.judge_weight * own[:, 0] + judging.bias

        first = look(judge, patches, range(1), self.patches_at_once)[0]
        own, features = first[:, :2].astype(float), first[:, 2 : 2 + judging.features]
        at_first = sigmoid(joined(own))
        doubtful = (at_first >= judging.doubtful[0]) & (at_first <= judging.doubtful[1])
        if judging.views > 1 and doubtful.any():
            more = look(judge, patches[doubtful], range(1, judging.views), self.patches_at_once)
            own[doubtful] = (own[doubtful] + more[..., :2].sum(0)) / judging.views
        atypical = np.full(len(own), np.nan)
        if judging.atypical:
            atypical = sigmoid(judging.atypical[0] * own[:, 1] + judging.atypical[1])
        return Weighed(self.correction.of(joined(own), features), atypical, features)


def look(network: Network, patches: np.ndarray, views: range, at_once: int = 32) -> np.ndarray:
    """The centre cell of the network's maps, for each turn or flip and each patch."""
    turned = np.concatenate(
        [np.rot90(patches[:, ::-1] if view > 3 else patches, view, (1, 2)) for view in views]
    )
    batches = np.split(turned, range(at_once, len(turned), at_once))
    maps = np.concatenate([network(np.ascontiguousarray(batch)) for batch in batches])
    return maps[:, :, maps.shape[2] // 2, maps.shape[3] // 2].reshape(len(views), len(patches), -1)


def cut_patch(image: np.ndarray, xy: np.ndarray, side_px: int) -> np.ndarray:
    """On whole pixels, since interpolation would blur some patches more than others."""
    return cv2.getRectSubPix(image, (side_px, side_px), (np.rint(xy) - 0.5).tolist())
