"""The one path from pixels to peaks: a detector screens, and a judge may weigh each find."""

from dataclasses import dataclass

import cv2
import numpy as np

from mitocount.models.config import Judging
from mitocount.models.peaks import STRIDE_PX, Network, find_peaks, logit, sigmoid

_SCREEN_CONTEXT_PX = 12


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
        # A judge's patches need the whole border. The screen before it does with less.
        trim = max(0, int(border_px - _SCREEN_CONTEXT_PX) // STRIDE_PX * STRIDE_PX) if self.judging else 0
        seen = images[:, trim : -trim or None, trim : -trim or None]
        found = [find_peaks(maps, least) + np.array([trim, trim, 0]) for maps in self.detector(seen)]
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
        logits[:1] = self.view_logits(patches, range(1))
        at_first = scores(logits)
        doubtful = (at_first >= judging.doubtful[0]) & (at_first <= judging.doubtful[1])
        if judging.views > 1 and doubtful.any():
            logits[1:, doubtful] = self.view_logits(patches[doubtful], range(1, judging.views))
        return scores(logits)

    def view_logits(self, patches: np.ndarray, views: range) -> np.ndarray:
        """The judge's logit for each view and patch."""
        assert self.judge is not None
        turned = np.concatenate(
            [np.rot90(patches[:, ::-1] if view > 3 else patches, view, (1, 2)) for view in views]
        )
        batches = np.split(turned, range(self.patches_at_once, len(turned), self.patches_at_once))
        maps = np.concatenate([self.judge(np.ascontiguousarray(batch)) for batch in batches])
        return maps[:, 0, maps.shape[2] // 2, maps.shape[3] // 2].reshape(len(views), -1)


def cut_patch(image: np.ndarray, xy: np.ndarray, side_px: int) -> np.ndarray:
    """On whole pixels, since interpolation would blur some patches more than others."""
    return cv2.getRectSubPix(image, (side_px, side_px), (np.rint(xy) - 0.5).tolist())
