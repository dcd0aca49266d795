"""Applying a hotspot method to a region, piece by piece."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
import shapely
from cachetools import LRUCache
from shapely.geometry.base import BaseGeometry

from mitocount.base.errors import MitocountError
from mitocount.hotspots.basics import Finder, Found, overlaps, rectangle, sides_um, weigh
from mitocount.hotspots.field import FieldFinder
from mitocount.hotspots.grid import best_grid_window
from mitocount.hotspots.hull import best_hull
from mitocount.hotspots.pieces import split_into_pieces
from mitocount.hotspots.settings import Method, SearchSettings
from mitocount.hotspots.window import best_window

MAX_FIGURES = 1_000_000
MAX_REGION_SIDE_MM = 100
_FARTHEST_UM = 1e8


@dataclass(frozen=True)
class Spot:
    polygon_um: BaseGeometry
    members: np.ndarray
    ceiling: int  # no hotspot holds more; equal to the count once that is proven the best
    piece_um: BaseGeometry | None


class Search:
    """One method on one region. It keeps what does not depend on the figures, so ask it again freely.

    A piece smaller than the counting area is counted whole. Beside larger pieces it competes only with
    `telling_count` figures or more, so that a speck with one figure does not become the hotspot.
    """

    def __init__(
        self,
        settings: SearchSettings,
        area_um2: float,
        region_um: BaseGeometry | None,
        telling_count: int = 1,
    ) -> None:
        self.settings, self.area_um2, self.telling_count = settings, area_um2, telling_count
        self.method: Method = settings.method or ("window" if region_um is None else "field")
        self.pieces: Sequence[BaseGeometry | None] = [None]
        if region_um is not None:
            if np.ptp(np.reshape(region_um.bounds, (2, 2)), axis=0).max() > MAX_REGION_SIDE_MM * 1000:
                raise MitocountError("the region", f"it is over {MAX_REGION_SIDE_MM} mm long", "Check --mpp")
            self.pieces = [shapely.from_wkb(region_um.wkb)] if settings.pool else split_into_pieces(region_um)
            shapely.prepare(self.pieces)
        elif self.method == "field":
            raise MitocountError(
                "--method field", "it needs a region", "Give --tumor, or use --method window"
            )
        self.has_full_area = self._is_full(self.pieces[0])
        self._finder = lru_cache(None)(self._new_finder)
        self._shared_um2 = lru_cache(32)(lambda piece, polygon: float(polygon.intersection(piece).area))
        # A verdict leaves most of a review's searches as they were.
        self._answers: LRUCache[tuple[bytes, bytes, int], list[Spot]] = LRUCache(8)
        self._lock = threading.RLock()  # prepared geometries are not safe to share

    def _is_full(self, piece: BaseGeometry | None) -> bool:
        return piece is None or piece.area >= self.area_um2 * (1 - 1e-6)

    def _new_finder(self, index: int) -> Finder:
        if self.method == "field":
            return FieldFinder(self.pieces[index], self.area_um2)
        if self.method == "grid":
            return partial(best_grid_window, area_um2=self.area_um2, overlap=self.settings.overlap)
        return partial(best_hull if self.method == "hull" else best_window, area_um2=self.area_um2)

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

    def hotspots(self, xy_um: np.ndarray, scores: np.ndarray, runners_up: int = 0) -> list[Spot]:
        """The hotspot, then the next-best ones that hold a figure and overlap none before them."""
        key = (xy_um.tobytes(), scores.tobytes(), runners_up)
        with self._lock:
            if key not in self._answers:
                self._answers[key] = self._search(xy_um, weigh(scores), runners_up)
            return self._answers[key]

    def _search(self, xy_um: np.ndarray, weights: np.ndarray, runners_up: int) -> list[Spot]:
        places = self.locate(xy_um)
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
            winner = max(contenders, key=lambda index: weights[contenders[index].members].sum())
            ceiling = max(spot.ceiling for spot in contenders.values())
            spots.append(replace(contenders[winner], ceiling=ceiling))
            left[winner] = left[winner][~np.isin(left[winner], spots[-1].members)]
            del best[winner]
        return spots or [self._empty()]

    def _best_in(
        self, index: int, held: np.ndarray, xy_um: np.ndarray, weights: np.ndarray, taken: list[BaseGeometry]
    ) -> Spot | None:
        piece = self.pieces[index]
        if not self._is_full(piece):
            passed_over = (self.has_full_area and len(held) < self.telling_count) or overlaps(piece, taken)
            return None if passed_over else Spot(piece, held, len(held), piece)
        found = self._finder(index)(xy_um[held], weights[held], taken)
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
            field = self._finder(0) if self.method == "field" else FieldFinder(piece, self.area_um2)
            found = field(nothing, np.empty(0, np.int64), []) or Found(piece, np.empty(0, int))
        return Spot(found.polygon, found.members, 0, piece)
