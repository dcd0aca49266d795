"""The figures of the countable region as columns, and the fields that hold a choice of them."""

from dataclasses import replace
from itertools import compress

import numpy as np

from mitocount.base.errors import MitocountError
from mitocount.figures.figure import positions_px, scores_of
from mitocount.figures.scan import Scan
from mitocount.hotspots.basics import overlaps
from mitocount.hotspots.search import Search, Spot


class Listing:
    """A choice of figures is a mask. The members of every spot that it returns index `figures`."""

    def __init__(self, scan: Scan, search: Search, field_px: tuple[float, float] | None) -> None:
        everything = sorted(scan.all_figures, key=lambda each: (each.y_px, each.x_px, each.id))
        xy_px = positions_px(everything)
        places = search.locate(xy_px * scan.pixel_size.um)
        inside = places >= 0
        self.search, self.threshold = search, scan.model.mitosis_threshold
        self.figures = tuple(compress(everything, inside.tolist()))
        self.outside = tuple(compress(everything, (~inside).tolist()))
        self.xy_px, self.places, self.scores = xy_px[inside], places[inside], scores_of(self.figures)
        self.xy_um = self.xy_px * scan.pixel_size.um
        self.open = np.array([each.verdict is None for each in self.figures], bool)
        self.detected = np.array([each.origin == "detector" for each in self.figures], bool)
        self.calls = self.detected & np.array([each.label == "mitosis" for each in self.figures], bool)
        self.confirmed, self.rejected = np.zeros((2, len(self.figures)), bool)
        for index in np.flatnonzero(~self.open).tolist():
            self.confirmed[index] = self.figures[index].is_confirmed
            self.rejected[index] = self.figures[index].verdict == "rejected"
        self.unsure = ~(self.open | self.confirmed | self.rejected)
        self.counted = self.confirmed | (self.open & (self.calls | ~self.detected))
        self.placed: list[Spot] = []
        if field_px:
            self.placed = self._around(np.multiply(field_px, scan.pixel_size.um))
            if not self.placed:
                cause = "the field was placed away from the tumour that can be counted"
                raise MitocountError(
                    scan.slide.name, cause, "Place it on the tumour, or let mitocount choose"
                )

    def ids(self, indices: np.ndarray) -> tuple[str, ...]:
        return tuple(self.figures[index].id for index in indices.tolist())

    def best(self, chosen: np.ndarray, runners_up: int = 0) -> list[Spot]:
        """The hotspot of these figures and its runners-up, wherever the reviewer placed the field."""
        found = self.search.hotspots(self.xy_um[chosen], self.scores[chosen], runners_up, self.places[chosen])
        return [replace(spot, members=np.flatnonzero(chosen)[spot.members]) for spot in found]

    def fields(self, chosen: np.ndarray, runners_up: int = 0) -> list[Spot]:
        """The field in which these figures are counted, and the best ones beside it."""
        best, *others = self.best(chosen, runners_up)
        if self.placed:
            field = max(
                self.placed, key=lambda each: (chosen[each.members].sum(), self.counted[each.members].sum())
            )
            members = field.members[chosen[field.members]]
            beside = [
                s
                for s in (best, *others)
                if len(s.members) and not overlaps(s.polygon_um, [field.polygon_um])
            ]
            return [
                replace(field, members=members, ceiling=max(best.ceiling, len(members))),
                *beside[:runners_up],
            ]
        if not len(best.members) and self.search.has_full_area:
            # A count of 0 belongs where the reviewer looked.
            looked = self.rejected & self.search.coarse.is_full[self.places] if self.rejected.any() else None
            if looked is not None and looked.any():
                there = self._around(np.array(self.best(looked)[0].polygon_um.centroid.coords[0]))
                if there and self.search.is_full(there[0].piece_um):
                    field = max(there, key=lambda each: looked[each.members].sum())
                    return [replace(field, members=best.members, ceiling=0)]
        return [best, *others]

    def within(self, spot: Spot) -> np.ndarray:
        """Which figures lie in a field, whatever their verdict."""
        return self.search.within(spot, self.xy_um, self.places)

    def _around(self, centre_um: np.ndarray) -> list[Spot]:
        return self.search.placed(tuple(centre_um.tolist()), self.xy_um, self.places)
