"""Each cell of a slide, with who called it a mitosis and who a look-alike."""

from collections.abc import Iterator, Sequence

import numpy as np

from mitocount.agreement.groups import ABSENT, centres, group_points
from mitocount.agreement.judgements import same_cells
from mitocount.agreement.study import MarkedSlide

# A place, and whether it is a mitosis for each who judged it: the annotators by number, then the arbiters.
Cell = tuple[tuple[float, float], dict[int, bool]]


def voted_cells(slide: MarkedSlide, radius_um: float) -> Iterator[Cell]:
    everyone = [*slide.marks, *slide.rulings]
    places = [np.vstack([own.mitoses_px, own.look_alikes_px]) for own in everyone]
    votes = [np.arange(len(xy)) < len(own.mitoses_px) for xy, own in zip(places, everyone, strict=True)]
    is_open = [np.ones(len(xy), bool) for xy in places]
    if slide.rulings:
        ruled = np.unique(np.vstack(places[len(slide.marks) :]), axis=0)
        cast: list[dict[int, bool]] = [{} for _ in ruled]
        for who, xy in enumerate(places):
            pairs = same_cells(ruled * slide.pixel_size.um, xy * slide.pixel_size.um, radius_um)
            is_open[who][pairs[:, 1]] = False
            for cell, own in pairs.tolist():
                cast[cell][who] = bool(votes[who][own])
        yield from (((x, y), each) for (x, y), each in zip(ruled.tolist(), cast, strict=True))
    for vote in (True, False):
        points = [places[who][is_open[who] & (votes[who] == vote)] for who in range(len(slide.marks))]
        yield from _grouped(points, vote, slide, radius_um)


def _grouped(
    points: Sequence[np.ndarray], vote: bool, slide: MarkedSlide, radius_um: float
) -> Iterator[Cell]:
    groups = group_points([own * slide.pixel_size.um for own in points], radius_um)
    for (x, y), row in zip(centres(points, groups).round(3).tolist(), groups.tolist(), strict=True):
        yield (x, y), {who: vote for who, index in enumerate(row) if index != ABSENT}
