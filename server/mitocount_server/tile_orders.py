"""Which pixels a job of tiles wants from its client, and taking them in."""

import uuid
from collections.abc import Sequence
from functools import cached_property
from typing import NoReturn, cast

import numpy as np

from mitocount.annotations.regions import check_on_slide
from mitocount.base.errors import MitocountError
from mitocount.detection.detector import Detector
from mitocount.detection.tiles import Lattice, Tile
from mitocount.models.folder import named_model
from mitocount.pipeline import count_source
from mitocount.protocol import OVERVIEW, JobRequest, WantedTile
from mitocount.report.pictures import boxes_pictured
from mitocount.results.history import other_slide
from mitocount.slides.tissue import OVERVIEW_MPP, overview_size
from mitocount_server.sent_tiles import around, box_name, tile_name
from mitocount_server.settings import Settings
from mitocount_server.sources import model_of, sent_tiles
from mitocount_server.tile_formats import check_header


class _NeedsTilesError(Exception):
    """Holds the tiles that a count was about to read, and their lattice."""


class _DryRun:
    """A detector that only says which tiles it was given. So the count itself decides what is wanted."""

    def __init__(self, name: str | None) -> None:
        self.model = named_model(name)
        self.lattice = Lattice.of(self.model.config)

    def run(self, source: object, tiles: Sequence[Tile], *_: object, **__: object) -> NoReturn:
        raise _NeedsTilesError(tiles, self.lattice)


class TileOrder:
    def __init__(self, settings: Settings, job_id: str, request: JobRequest) -> None:
        self._settings, self._job_id, self._request = settings, job_id, request
        self._sent = sent = sent_tiles(settings, job_id, request)
        if request.outline:
            check_on_slide(sent.name, request.outline, sent.size_px)
        size = overview_size(sent.name, sent.size_px, sent.pixel_size)
        self._overview = _wanted(OVERVIEW, (0, 0), size, OVERVIEW_MPP)

    def wanted(self) -> tuple[WantedTile, ...]:
        """First the overview, which shows the tissue. Then what the count, or else the report, lacks."""
        if not self._sent.holds(OVERVIEW):
            return (self._overview,)
        return tuple(tile for name, tile in self._needed.items() if not self._sent.holds(name))

    def receive(self, name: str, content: bytes) -> None:
        if name == OVERVIEW:
            tile = self._overview
            vars(self).pop("_needed", None)
        elif self._sent.holds(OVERVIEW) and name in self._needed:
            tile = self._needed[name]
        else:
            raise MitocountError("the tile", "the job wants none of this name", "Use a name from `wanted`")
        check_header(content, (tile.width, tile.height))
        self._sent.folder.mkdir(parents=True, exist_ok=True)
        # Not forced to disk, which would cost the most. A tile that a power cut breaks fails its job.
        draft = self._sent.folder / f".{uuid.uuid4().hex}.part"
        draft.write_bytes(content)
        draft.replace(self._sent.folder / name)

    @cached_property
    def _needed(self) -> dict[str, WantedTile]:
        request = self._request
        source = sent_tiles(self._settings, self._job_id, request)  # its overview is freed afterwards
        if (result := request.stored) and not result.is_of(source):
            raise other_slide(source.name, result)
        try:
            result = result or count_source(
                source,
                request.wishes,
                earlier=request.earlier,
                detector_for=lambda name: cast(Detector, _DryRun(name)),
            )
        except _NeedsTilesError as need:
            tiles, lattice = need.args
            if lattice != source.lattice:  # `earlier` named the model, and turned out not to count
                raise MitocountError("earlier", "it is of another slide", "Leave it out") from None
            return {each.name: each for each in _on_lattice(tiles, lattice)}
        if request.for_adapting:
            from mitocount.adaptation.looking import boxes_wanted

            boxes = boxes_wanted(result, model_of(request))
        else:
            boxes = [box for each in (*result.earlier_submissions, result) for box in boxes_pictured(each)]
        return {each.name: each for each in (_wanted(box_name(*box), *box) for box in boxes)}


def _on_lattice(tiles: Sequence[Tile], lattice: Lattice) -> list[WantedTile]:
    everything, wanted = set(tiles), []
    for tile in tiles:
        is_inner = everything.issuperset(around(tile))
        trim = lattice.halo_px if is_inner else 0
        corner_um, size = lattice.corner_um(tile) + trim * lattice.mpp, np.subtract(lattice.size, 2 * trim)
        wanted.append(_wanted(tile_name(tile, is_inner=is_inner), corner_um, size.tolist(), lattice.mpp))
    return wanted


def _wanted(
    name: str, corner_um: Sequence[float] | np.ndarray, size: Sequence[int], mpp: float
) -> WantedTile:
    return WantedTile(name=name, x_um=corner_um[0], y_um=corner_um[1], mpp=mpp, width=size[0], height=size[1])
