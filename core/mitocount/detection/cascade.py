"""The one path from pixels to peaks: a detector screens, and a judge may weigh each find."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from mitocount.detection.peaks import find_peaks, logit, sigmoid
from mitocount.models.config import Judging

Network = Callable[[np.ndarray], np.ndarray]

_FIRST_VIEWS = 2


@dataclass(frozen=True)
class Cascade:
    detector: Network
    least_score: float
    judge: Network | None = None
    judging: Judging | None = None
    patches_at_once: int = 32

    def __call__(self, images: np.ndarray, border_px: float = 0) -> list[np.ndarray]:
        """For each image, rows of x, y and score. Its border is context only."""
        least = self.judging.least_score if self.judging else self.least_score
        far = np.array(images.shape[2:0:-1]) - border_px
        found = [find_peaks(maps, least) for maps in self.detector(images)]
        found = [peaks[((peaks[:, :2] >= border_px) & (peaks[:, :2] <= far)).all(1)] for peaks in found]
        if self.judging is None or not any(map(len, found)):
            return found
        patches = np.stack(
            [
                cut_patch(image, xy, self.judging.patch_px)
                for image, peaks in zip(images, found, strict=True)
                for xy in peaks[:, :2]
            ]
        )
        peaks = np.vstack(found)
        peaks[:, 2] = self._judged(self.judging, patches, logit(peaks[:, 2]))
        found = np.split(peaks, np.cumsum([len(each) for each in found])[:-1])
        return [each[each[:, 2] >= self.least_score] for each in found]

    def _judged(self, judging: Judging, patches: np.ndarray, first_logits: np.ndarray) -> np.ndarray:
        def scores(logits: np.ndarray) -> np.ndarray:
            mean = np.nanmean(logits, 0)
            return sigmoid(
                judging.detector_weight * first_logits + judging.judge_weight * mean + judging.bias
            )

        logits = np.full((judging.views, len(patches)), np.nan)
        first = min(_FIRST_VIEWS, judging.views)
        logits[:first] = self.view_logits(patches, range(first))
        hopeful = scores(logits) >= judging.hopeless_score
        if judging.views > first and hopeful.any():
            logits[first:, hopeful] = self.view_logits(patches[hopeful], range(first, judging.views))
        return scores(logits)

    def view_logits(self, patches: np.ndarray, views: range) -> np.ndarray:
        """The judge's logit for each view and patch. Opposite turns come first, as they differ most."""
        assert self.judge is not None
        turned = np.concatenate(
            [
                np.rot90(patches[:, ::-1] if view > 3 else patches, (0, 2, 1, 3)[view % 4], (1, 2))
                for view in views
            ]
        )
        batches = np.split(turned, range(self.patches_at_once, len(turned), self.patches_at_once))
        maps = np.concatenate([self.judge(np.ascontiguousarray(batch)) for batch in batches])
        return maps[:, 0, maps.shape[2] // 2, maps.shape[3] // 2].reshape(len(views), -1)


def cut_patch(image: np.ndarray, xy: np.ndarray, side_px: int) -> np.ndarray:
    """On whole pixels, since interpolation would blur some patches more than others."""
    return cv2.getRectSubPix(image, (side_px, side_px), (np.rint(xy) - 0.5).tolist())
