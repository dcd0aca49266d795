"""How many of a detector's false alarms the search for a hotspot can gather.

That is the scan statistic of a two-dimensional Poisson process (Alm, Adv. Appl. Probab. 29:1, 1997).
"""

import math
from itertools import count

from mitocount.hotspots.settings import Method

BY_CHANCE = 0.05
# A polygon that bends to its points gathers as many as a window of this much more area.
_HULL_GAIN = 1.45


def most_false_alarms(per_mm2: float, region_mm2: float, window_mm2: float, method: Method) -> int:
    """On 19 slides of 20, no field holds more."""
    window_mm2 *= _HULL_GAIN if method == "hull" else 1
    mean = per_mm2 * min(region_mm2, window_mm2)
    if not mean:
        return 0
    room = max(0.0, math.sqrt(region_mm2 / window_mm2) - 1)
    return next(
        most for most in count(int(mean + math.sqrt(mean))) if _chance_of(most + 1, mean, room) <= BY_CHANCE
    )


def _chance_of(points: int, mean: float, room: float) -> float:
    """The chance that some window holds so many, where it can move by `room` times its side each way.

    Windows that do so lie in clumps, which are rare and nearly independent. Their expected number is
    one window's Poisson tail, times the fresh chances along each axis, for two ways round.
    """
    exactly = math.exp(points * math.log(mean) - mean - math.lgamma(points + 1))
    clumps = exactly / (1 - mean / (points + 1)) * (1 + room * (points - mean)) ** 2
    return 1 - math.exp(-clumps * (1 + min(1.0, room)) * (1 - mean / points) ** min(1.0, room))
