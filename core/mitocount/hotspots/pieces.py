"""Splitting a region into pieces, which may be levels of the same tissue."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

GAP_UM = 500.0


def split_into_pieces(region_um: BaseGeometry) -> list[BaseGeometry]:
    """Parts no more than 0.5 mm apart, directly or through others, are one piece. Largest first."""
    parts = shapely.get_parts(region_um.normalize())
    parts = parts[np.argsort(-shapely.area(parts), kind="stable")]
    shapely.prepare(parts)
    tree, unplaced, pieces = shapely.STRtree(parts), np.ones(len(parts), bool), []
    for first in range(len(parts)):
        if unplaced[first]:
            unplaced[first], group = False, [first]
            for part in group:
                near = tree.query(
                    shapely.box(*np.add(parts[part].bounds, [-GAP_UM, -GAP_UM, GAP_UM, GAP_UM]))
                )
                near = near[unplaced[near]]
                near = near[shapely.dwithin(parts[part], parts[near], GAP_UM)]
                unplaced[near] = False
                group.extend(near.tolist())
            pieces.append(shapely.multipolygons(parts[group]) if len(group) > 1 else parts[first])
    return sorted(pieces, key=lambda piece: -piece.area)
