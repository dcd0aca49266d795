"""Each cell of a slide, with who called it a mitosis and who a look-alike."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from mitocount.agreement.groups import ABSENT, centres, group_points
from mitocount.agreement.study import MarkedSlide

# A place, and whether it is a mitosis for each who judged it: the annotators by number, then the arbiters.
Cell = tuple[tuple[float, float], dict[int, bool]]


def voted_cells(slide: MarkedSlide, radius_um: float) -> Iterator[Cell]:
    ruled = _ruled_on(slide)
    yield from ruled.items()
    for vote in (True, False):
        points = [own.mitoses_px if vote else own.look_alikes_px for own in slide.marks]
        if ruled:
            points = [own[[(x, y) not in ruled for x, y in own.tolist()]].reshape(-1, 2) for own in points]
        yield from _grouped(points, vote, slide, radius_um)


def _ruled_on(slide: MarkedSlide) -> dict[tuple[float, float], dict[int, bool]]:
    """Arbiters come from a shared file, where all votes on an object have exactly its place."""
    votes: dict[tuple[float, float], dict[int, bool]] = defaultdict(dict)
    for who, own in enumerate([*slide.marks, *slide.rulings] if slide.rulings else ()):
        for vote, points in ((False, own.look_alikes_px), (True, own.mitoses_px)):
            for x, y in points.tolist():
                votes[x, y][who] = vote
    return {place: cast for place, cast in votes.items() if max(cast) >= len(slide.marks)}


def _grouped(
    points: Sequence[np.ndarray], vote: bool, slide: MarkedSlide, radius_um: float
) -> Iterator[Cell]:
    groups = group_points([own * slide.pixel_size.um for own in points], radius_um)
    for (x, y), row in zip(centres(points, groups).round(3).tolist(), groups.tolist(), strict=True):
        yield (x, y), {who: vote for who, index in enumerate(row) if index != ABSENT}
