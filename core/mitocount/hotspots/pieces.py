"""Splitting a region into pieces, which may be levels of the same tissue or cores of other patients."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

GAP_UM = 100.0
# Debris between two levels must not join them.
_LEAST_BRIDGE_UM2 = 50_000


def split_into_pieces(region_um: BaseGeometry, tissue_um: BaseGeometry | None = None) -> list[BaseGeometry]:
    """The region's share of each piece of tissue, largest first.

    Where the tissue is not known, whatever lies between the region's parts is taken for glass.
    """
    parts = shapely.get_parts(region_um.normalize())
    if tissue_um is None or len(parts) == 1:
        groups = _joined(parts)
    else:
        tissue = shapely.get_parts(tissue_um)
        groups = _joined(tissue)[_nearest(shapely.point_on_surface(parts), tissue)]
    shares = (parts[groups == group] for group in dict.fromkeys(groups.tolist()))
    pieces = [shapely.multipolygons(share) if len(share) > 1 else share[0] for share in shares]
    return sorted(pieces, key=lambda piece: -piece.area)


def _joined(parts: np.ndarray) -> np.ndarray:
    """A number for each part, shared by those that no more than the gap separates."""
    one, other = shapely.STRtree(parts).query(parts, "dwithin", GAP_UM)
    one, other = one[one < other], other[one < other]
    is_large = shapely.area(parts) >= _LEAST_BRIDGE_UM2
    groups, holds_large = np.arange(len(parts)), is_large.copy()
    for pair in np.argsort(-is_large[one].astype(int) - is_large[other], kind="stable"):
        a, b = groups[one[pair]], groups[other[pair]]
        is_bridge = holds_large[a] and holds_large[b] and not (is_large[one[pair]] and is_large[other[pair]])
        if a != b and not is_bridge:
            groups[groups == b] = a
            holds_large[a] |= holds_large[b]
    return groups


def _nearest(points: np.ndarray, parts: np.ndarray) -> np.ndarray:
    nearest = np.full(len(points), -1)
    part, point = shapely.STRtree(points).query(parts, "intersects")
    nearest[point] = part
    on_glass = nearest < 0
    nearest[on_glass] = shapely.STRtree(parts).query_nearest(points[on_glass], all_matches=False)[1]
    return nearest
