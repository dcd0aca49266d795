"""Applying a hotspot method to a region, piece by piece."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np
import shapely
from cachetools import LRUCache
from shapely.geometry.base import BaseGeometry

from mitocount.base.errors import MitocountError
from mitocount.hotspots.basics import Finder, Found, holds_area, overlaps, rectangle, sides_um, weigh
from mitocount.hotspots.grid import best_grid_window
from mitocount.hotspots.pieces import split_into_pieces
from mitocount.hotspots.placing import fields_around
from mitocount.hotspots.settings import Method, SearchSettings
from mitocount.hotspots.window import best_window

if TYPE_CHECKING:
    from mitocount.hotspots.estimates import CoarseFields

MAX_FIGURES = 1_000_000
MAX_REGION_SIDE_MM = 100
_FARTHEST_UM = 1e8
_LEAST_IN_SMALL_PIECE = 3


@dataclass(frozen=True)
class Spot:
    polygon_um: BaseGeometry
    members: np.ndarray
    ceiling: int  # no hotspot holds more; equal to the count once that is proven the best
    piece_um: BaseGeometry | None


class Search:
    """One method on one region. It keeps what does not depend on the figures, so ask it again freely.

    A piece smaller than the counting area is counted whole. Beside larger pieces it competes only if it is
    dense enough to give `telling_count` figures in the whole area, and is no speck with a figure or two.
    """

    def __init__(
        self,
        settings: SearchSettings,
        area_um2: float,
        region_um: BaseGeometry | None,
        telling_count: int = 1,
        tissue_um: BaseGeometry | None = None,
    ) -> None:
        self.settings, self.area_um2, self.telling_count = settings, area_um2, telling_count
        self.method: Method = settings.method or ("window" if region_um is None else "field")
        self.pieces: Sequence[BaseGeometry | None] = [None]
        if region_um is not None:
            if np.ptp(np.reshape(region_um.bounds, (2, 2)), axis=0).max() > MAX_REGION_SIDE_MM * 1000:
                raise MitocountError("the region", f"it is over {MAX_REGION_SIDE_MM} mm long", "Check --mpp")
            self.pieces = (
                [shapely.from_wkb(region_um.wkb)]
                if settings.pool
                else split_into_pieces(region_um, tissue_um)
            )
            shapely.prepare(self.pieces)
        elif self.method == "field":
            raise MitocountError(
                "--method field", "it needs a region", "Give --tumor, or use --method window"
            )
        self.has_full_area = self.is_full(self.pieces[0])
        self._finder = lru_cache(None)(self._new_finder)
        self._around = lru_cache(4)(partial(fields_around, area_um2=area_um2))
        self._shared_um2 = lru_cache(32)(lambda piece, polygon: float(polygon.intersection(piece).area))
        # A verdict leaves most of a review's searches as they were.
        self._answers: LRUCache[tuple[bytes, bytes, int], list[Spot]] = LRUCache(8)
        self._lock = threading.RLock()  # prepared geometries are not safe to share

    @property
    def largest_um2(self) -> float:
        return float(shapely.area(self.pieces[0]))

    @cached_property
    def coarse(self) -> "CoarseFields":
        from mitocount.hotspots.estimates import CoarseFields

        return CoarseFields(self.pieces, self.area_um2, scaled=self.method == "field")

    def is_full(self, piece: BaseGeometry | None) -> bool:
        return piece is None or holds_area(piece, self.area_um2)

    def _new_finder(self, index: int, method: Method) -> Finder:
        # These two load numba, which takes longer than all else in a small search.
        if method == "field":
            from mitocount.hotspots.field import FieldFinder

            return FieldFinder(self.pieces[index], self.area_um2)
        if method == "hull":
            from mitocount.hotspots.hull import best_hull

            return partial(best_hull, area_um2=self.area_um2)
        if method == "grid":
            return partial(best_grid_window, area_um2=self.area_um2, overlap=self.settings.overlap)
        return partial(best_window, area_um2=self.area_um2)

    def countable_um2(self, spot: Spot) -> float:
        if spot.piece_um is None or spot.piece_um is spot.polygon_um:
            return float(spot.polygon_um.area)
        with self._lock:
            return self._shared_um2(spot.piece_um, spot.polygon_um)

    def locate(self, xy_um: np.ndarray) -> np.ndarray:
        """The piece that each point lies in, or -1."""
        if len(xy_um) > MAX_FIGURES:
            raise MitocountError("the figures", f"there are over {MAX_FIGURES:,}", "Raise --min-score")
        if not (np.abs(xy_um) < _FARTHEST_UM).all():
            raise MitocountError(
                "the figures", "a coordinate is NaN, infinite or beyond any slide", "Correct or remove it"
            )
        places = np.full(len(xy_um), -1)
        with self._lock:
            for index, piece in enumerate(self.pieces):
                if piece is None:
                    return places + 1
                boxed = np.flatnonzero(((xy_um >= piece.bounds[:2]) & (xy_um <= piece.bounds[2:])).all(1))
                places[boxed[shapely.intersects_xy(piece, xy_um[boxed])]] = index
        return places

    def hotspots(
        self, xy_um: np.ndarray, scores: np.ndarray, runners_up: int = 0, places: np.ndarray | None = None
    ) -> list[Spot]:
        """The hotspot, then the next-best ones that hold a figure and overlap none before them.

        `places` saves locating the points again.
        """
        key = (xy_um.tobytes(), scores.tobytes(), runners_up)
        with self._lock:
            if key not in self._answers:
                places = self.locate(xy_um) if places is None else places
                self._answers[key] = self._search(xy_um, weigh(scores), runners_up, places)
            return self._answers[key]

    def placed(self, centre_um: tuple[float, float], xy_um: np.ndarray, places: np.ndarray) -> list[Spot]:
        """The fields around a point, in the nearest piece. There are none far from the region."""
        with self._lock:
            distances = shapely.distance(shapely.Point(centre_um), self.pieces)
            index = int(distances.argmin())
            if distances[index] > sides_um(self.area_um2)[0] / 2:
                return []
            piece = self.pieces[index]
            empty = [Spot(field, np.empty(0, int), 0, piece) for field in self._around(centre_um, piece)]
        return [replace(spot, members=np.flatnonzero(self.within(spot, xy_um, places))) for spot in empty]

    def tumor_in(self, polygon_um: BaseGeometry, points_um: np.ndarray) -> BaseGeometry:
        """What was counted of a hotspot with these points. Its polygon may also cover other pieces."""
        with self._lock:
            distances = shapely.distance(
                shapely.Point(points_um[0]) if len(points_um) else polygon_um.centroid, self.pieces
            )
            return polygon_um.intersection(self.pieces[distances.argmin()])

    def within(self, spot: Spot, xy_um: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Which of these points lie in the spot."""
        held = places == next(index for index, piece in enumerate(self.pieces) if piece is spot.piece_um)
        if spot.polygon_um is not spot.piece_um:
            with self._lock:
                held[held] = shapely.intersects_xy(spot.polygon_um, xy_um[held])
        return held

    def denser_piece(self, hotspot: Spot, xy_um: np.ndarray, chosen: np.ndarray) -> Spot | None:
        """The fullest of the small pieces that are denser than the hotspot. One figure is no density."""
        if len(self.pieces) == 1:
            return None
        places, count = np.full(len(xy_um), -1), len(hotspot.members)
        places[chosen] = self.locate(xy_um[chosen])
        counts = np.bincount(places[places >= 0], minlength=len(self.pieces))
        for index in np.argsort(-counts, kind="stable"):
            piece = self.pieces[index]
            if counts[index] <= min(count, 1):
                break
            is_denser = counts[index] * self.countable_um2(hotspot) > count * shapely.area(piece)
            if is_denser and piece is not hotspot.piece_um and not self.is_full(piece):
                return Spot(piece, np.flatnonzero(places == index), int(counts[index]), piece)
        return None

    def _search(
        self, xy_um: np.ndarray, weights: np.ndarray, runners_up: int, places: np.ndarray
    ) -> list[Spot]:
        order = np.lexsort((weights, xy_um[:, 1], xy_um[:, 0]))
        left = {index: order[places[order] == index] for index in np.unique(places[places >= 0]).tolist()}
        spots: list[Spot] = []
        best: dict[int, Spot | None] = {}
        while len(spots) <= runners_up:
            taken = [spot.polygon_um for spot in spots]
            for index, held in left.items():
                if index not in best or ((spot := best[index]) and overlaps(spot.polygon_um, taken)):
                    best[index] = self._best_in(index, held, xy_um, weights, taken) if len(held) else None
            contenders = {index: spot for index, spot in best.items() if spot and len(spot.members)}
            if not contenders:
                break
            winner = max(contenders, key=lambda index: self._rank(contenders[index], weights))
            ceiling = max(spot.ceiling for spot in contenders.values())
            spots.append(replace(contenders[winner], ceiling=ceiling))
            left[winner] = left[winner][~np.isin(left[winner], spots[-1].members)]
            del best[winner]
        return spots or [self._empty()]

    def _rank(self, spot: Spot, weights: np.ndarray) -> tuple[int, bool, int]:
        return len(spot.members), self.is_full(spot.piece_um), weights[spot.members].sum()

    def _least_to_compete(self, piece: BaseGeometry) -> int:
        if not self.has_full_area:
            return 1
        as_dense = math.ceil(self.telling_count * piece.area / self.area_um2)
        return min(self.telling_count, max(as_dense, _LEAST_IN_SMALL_PIECE))

    def _best_in(
        self, index: int, held: np.ndarray, xy_um: np.ndarray, weights: np.ndarray, taken: list[BaseGeometry]
    ) -> Spot | None:
        piece = self.pieces[index]
        if not self.is_full(piece):
            passed_over = len(held) < self._least_to_compete(piece) or overlaps(piece, taken)
            return None if passed_over else Spot(piece, held, len(held), piece)
        found = self._finder(index, self.method)(xy_um[held], weights[held], taken)
        if found is None:
            return None
        return Spot(found.polygon, held[found.members], max(found.ceiling, len(found.members)), piece)

    def _empty(self) -> Spot:
        """Where the count of 0 was made."""
        piece, nothing, size = self.pieces[0], np.empty((0, 2)), sides_um(self.area_um2)
        if piece is None:
            found = rectangle(nothing, np.zeros(2), size)
        elif not self.has_full_area:
            found = Found(piece, np.empty(0, int))
        else:
            field = self._finder(0, "field")
            found = field(nothing, np.empty(0, np.int64), []) or Found(piece, np.empty(0, int))
        return Spot(found.polygon, found.members, 0, piece)
