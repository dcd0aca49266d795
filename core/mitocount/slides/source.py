"""What counting needs of a slide. Tiles that a client sent serve as well as a file."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from mitocount.base.frames import PixelSize


class PixelSource(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def size_px(self) -> tuple[int, int]: ...

    @property
    def pixel_size(self) -> PixelSize: ...

    @property
    def overview(self) -> np.ndarray:
        """The whole slide at 8 µm/px."""

    def read(self, corner_um: Sequence[float] | np.ndarray, size: Sequence[int], mpp: float) -> np.ndarray:
        """RGB pixels of `mpp` µm, `size` wide and high, white where nothing is known."""
