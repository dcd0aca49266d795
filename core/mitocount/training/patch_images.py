"""Training patches for the judge: mitoses, look-alikes, pigment and false alarms."""

from dataclasses import dataclass, field

import numpy as np

from mitocount.datasets.dataset import Sample
from mitocount.training.augment import Spot, cut_at, rescan, restain
from mitocount.training.disguises import in_colours_of, with_pigment

MITOSES, _LOOKALIKES, _PIGMENT, _ALARMS = 28, 11, 1, 24  # in a batch
_RIM_PX = 4  # cut off after the changes that would show at an edge
_RECOLOURED_SHARE, _SPECKLED_SHARE = 0.5, 0.04


@dataclass
class Spots:
    samples: list[Sample]
    mpp: float
    side_px: int
    alarms: list[Spot] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.mitoses = [(sample, point) for sample in self.samples for point in sample.mitoses_um]
        self.lookalikes = [(sample, point) for sample in self.samples for point in sample.lookalikes_um]
        self.atypical = np.concatenate(
            [sample.atypical or np.full(len(sample.mitoses_um), np.nan) for sample in self.samples]
        )

    def batch(self, odds: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        """Patches, with the mitoses first and the alarms last; which are atypical; and which alarms."""
        negatives = _LOOKALIKES + _PIGMENT + _ALARMS
        count = min(_LOOKALIKES + _PIGMENT, len(self.lookalikes)) if self.alarms else negatives
        drawn = rng.choice(len(odds), negatives - count, p=odds) if self.alarms else np.empty(0, int)
        mitoses = rng.integers(len(self.mitoses), size=MITOSES)
        spots = [
            *(self.mitoses[index] for index in mitoses),
            *(self.lookalikes[index] for index in rng.integers(len(self.lookalikes), size=count)),
            *(self.alarms[index] for index in drawn),
        ]
        size = np.full(2, self.side_px + 2 * _RIM_PX)
        places = size / 2 + rng.normal(0, 0.8 / self.mpp, (len(spots), 2))
        if count > _PIGMENT:  # pigment lies on any tissue, so beside a mitosis will do
            angle = rng.uniform(0, 2 * np.pi)
            spots[MITOSES] = self.mitoses[rng.integers(len(self.mitoses))]
            places[MITOSES] += 11 / self.mpp * np.array([np.cos(angle), np.sin(angle)])
        cuts = [cut_at(spot, at, size, self.mpp, rng).pixels for spot, at in zip(spots, places, strict=True)]
        patches = []
        for index, pixels in enumerate(cuts):
            if rng.random() < _RECOLOURED_SHARE:
                pixels = restain(in_colours_of(pixels, cuts[rng.integers(len(cuts))]), rng, 0.6)
            else:
                pixels = restain(pixels, rng)
            if index == MITOSES and count > _PIGMENT:
                pixels = with_pigment(pixels, size / 2 + rng.normal(0, 1.5, (1, 2)), rng)
            elif rng.random() < _SPECKLED_SHARE:  # toward a corner for a mitosis, which must stay in sight
                away = rng.choice((-0.3, 0.3), 2) if index < MITOSES else rng.uniform(-0.3, 0.3, 2)
                pixels = with_pigment(pixels, size * (0.5 + away[None]), rng)
            patches.append(rescan(pixels, rng)[_RIM_PX:-_RIM_PX, _RIM_PX:-_RIM_PX])
        return [np.stack(patches), self.atypical[mitoses].astype(np.float32), drawn]
