"""Grading schemes, which are data: the bundled ones, and users' own in the same form."""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from mitocount.base.documents import Document, Record, validating
from mitocount.base.errors import MitocountError

_BUNDLED = Path(__file__).with_name("bundled")
LEAST_AREA_MM2 = 0.5
# By name, since stored results hold schemes that have no title.
_TITLES = {
    "nottingham": "Nottingham",
    "canine-mast-cell": "Kiupel two-tier",
    "canine-mammary": "Withrow and MacEwen",
    "canine-sts": "Dennis 2011",
    "fnclcc": "FNCLCC",
    "gep-net": "GEP-NET",
    "gist": "GIST",
    "meningioma": "WHO 2021",
}


def _exact(number: float) -> Fraction:
    """As written, so that 3.65 × 20 is 73 and not just under."""
    return Fraction(str(number))


class Band(Record):
    """Starts `at_least` at, or just `above`, so many mitoses in the reporting area."""

    score: int
    meaning: str
    at_least: float | None = Field(None, ge=0, le=1e6)
    above: float | None = Field(None, ge=0, le=1e6)

    @model_validator(mode="after")
    def _has_one_limit(self) -> Self:
        if (self.at_least is None) == (self.above is None):
            raise ValueError("a band needs either at_least or above")
        return self


class Scheme(Document):
    name: str
    tumor: str
    species: str
    area_mm2: float = Field(ge=0.01, le=100)
    report_per_mm2: float | None = Field(None, ge=0.01, le=100)
    bands: tuple[Band, ...] = Field(min_length=2, max_length=20)
    # Where the source allows another area: each band but the last ends at floor(limit × area).
    limits_per_mm2: tuple[Annotated[float, Field(ge=0, le=1e4)], ...] | None = None
    source: str

    @model_validator(mode="after")
    def _rises_from_zero(self) -> Self:
        steps = [*pairwise(self.least_counts), *pairwise(band.score for band in self.bands)]
        if self.least_counts[0] or any(a >= b for a, b in steps):
            raise ValueError("the bands must start at 0, and rise in both count and score")
        if self.limits_per_mm2 and len(self.limits_per_mm2) != len(self.bands) - 1:
            raise ValueError("limits_per_mm2 needs one limit between each two bands")
        return self

    def __eq__(self, other: object) -> bool:
        """A reworded source is the same scheme, and must not undo a signature."""
        return isinstance(other, Scheme) and self._rules == other._rules

    def __hash__(self) -> int:
        return hash(self._rules)

    @property
    def _rules(self) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in Scheme.model_fields if name != "source")

    @property
    def least_counts(self) -> list[int]:
        """The lowest count, in the counting area, of each band."""
        scale = _exact(self.area_mm2) / _exact(self.report_per_mm2 or self.area_mm2)
        return [
            math.ceil(_exact(band.at_least or 0) * scale)
            if band.above is None
            else math.floor(_exact(band.above) * scale) + 1
            for band in self.bands
        ]

    @property
    def spans(self) -> list[str]:
        """The counts of each band, such as 8–14."""
        starts = self.least_counts
        return [f"{low}–{high - 1}" for low, high in pairwise(starts)] + [f"{starts[-1]}+"]

    def band(self, count: int) -> Band:
        return self.bands[sum(count >= least for least in self.least_counts) - 1]

    def next_least_count(self, count: int) -> int | None:
        """The count at which the next higher score begins."""
        return next((least for least in self.least_counts if least > count), None)

    def reported(self, count: int) -> float:
        return round(count * (self.report_per_mm2 or self.area_mm2) / self.area_mm2, 3)

    @property
    def title(self) -> str:
        return f"{_TITLES.get(self.name, self.name)} ({self.species} {self.tumor})"

    def describe(self) -> str:
        """What people must see beside every score."""
        bands = " | ".join(
            f"{span}: {band.meaning}" for span, band in zip(self.spans, self.bands, strict=True)
        )
        return f"{self.title}, in {self.area_mm2:g} mm². {bands}"

    def in_area(self, area_mm2: float) -> "Scheme":
        if area_mm2 == self.area_mm2:
            return self
        if not self.limits_per_mm2:
            raise MitocountError(
                "--area", f"{self.name} has bands for {self.area_mm2:g} mm² only", "Leave it out"
            )
        if not LEAST_AREA_MM2 <= area_mm2 <= 100:
            raise MitocountError("--area", f"{area_mm2:g} mm² is no counting area", "Give 0.5 to 100")
        starts = [0, *(math.floor(_exact(limit) * _exact(area_mm2)) + 1 for limit in self.limits_per_mm2)]
        bands = [
            band.but(at_least=float(start), above=None)
            for band, start in zip(self.bands, starts, strict=True)
        ]
        with validating("--area"):
            return Scheme(**{**dict(self), "area_mm2": area_mm2, "report_per_mm2": None, "bands": bands})


@cache
def bundled_schemes() -> Mapping[str, Scheme]:
    return {path.stem: Scheme.load(path) for path in sorted(_BUNDLED.glob("*.json"))}


def named_scheme(name: str) -> Scheme:
    schemes = bundled_schemes()
    if name.lower() not in schemes:
        raise MitocountError(name, "there is no such scheme", f"Choose {', '.join(schemes)} or a .json file")
    return schemes[name.lower()]


def load_scheme(scheme: str | Path | Scheme = "nottingham", area_mm2: float | None = None) -> Scheme:
    """By name, or from a JSON file."""
    if not isinstance(scheme, Scheme):
        scheme = Scheme.load(scheme) if Path(scheme).suffix.lower() == ".json" else named_scheme(str(scheme))
    return scheme if area_mm2 is None else scheme.in_area(area_mm2)
