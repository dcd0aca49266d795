"""The routes of QuPath's review window, which keeps its result with the image and has no job.

The server holds the latest results in memory, so that a page's verdicts need carry nothing else.
"""

import base64
import secrets
import threading

import numpy as np
from cachetools import TTLCache

from mitocount.annotations.geojson import from_geojson, to_feature
from mitocount.protocol import Density, HeldReply, SyncReply, SyncRequest, VerdictsRequest
from mitocount.report.maps import density_of
from mitocount.results.objects import figure_object, hotspot_objects, reading_of
from mitocount.results.result import Result
from mitocount.results.wording import sentence, summary
from mitocount.review.sync import sync
from mitocount.review.verdicts import Judgement, reviewed
from mitocount.review.view import view_of
from mitocount_server.api import Api
from mitocount_server.faults import RefusedError

_HELD = "/v1/held/<key>"
_MOST_FIGURES, _HELD_SECONDS = 600_000, 4 * 3600


def _weight(held: tuple[Result, str | None]) -> int:
    """Even a small result counts for something, so that no more than 60 are held."""
    result, _ = held
    versions = (result, *result.earlier_submissions, *result.second_readings)
    return min(_MOST_FIGURES, max(10_000, sum(len(each.all_figures) for each in versions)))


class _Held:
    def __init__(self) -> None:
        self._results: TTLCache[str, tuple[Result, str | None]] = TTLCache(
            _MOST_FIGURES, _HELD_SECONDS, getsizeof=_weight
        )
        self._lock = threading.Lock()

    def add(self, result: Result, after: str | None = None) -> str:
        """The key that it comes `after` stays for one more step, so that a request can be sent again."""
        with self._lock:
            if after and (last := self._results.get(after)):
                self._results.pop(last[1] or "", None)
            self._results[key := secrets.token_hex(16)] = result, after
        return key

    def get(self, key: str) -> Result:
        with self._lock:
            if (held := self._results.get(key)) is None:
                cause = "the server no longer holds it"
                raise RefusedError(410, "not_held", "the result", cause, "Send it again to /v1/sync")
            return held[0]


def add_window_routes(api: Api) -> None:
    held = _Held()

    @api.route("POST", "/v1/sync", takes=SyncRequest, gives=SyncReply)
    def in_step(body: SyncRequest) -> SyncReply:
        """Bring a stored result and QuPath's objects into step, after any step of a review."""
        objects = from_geojson(body.objects, "the objects")
        changes = sync(body.result, objects, body, restore=body.restore, class_roles=body.class_roles)
        result = changes.result
        return SyncReply.model_construct(
            key=held.add(result),
            view=view_of(result),
            remove=tuple(changes.remove),
            add=tuple(map(to_feature, changes.add)),
            change=tuple(map(to_feature, changes.change)),
            result=result,
            summary=summary(result.in_hand),
            sentence=sentence(result.in_hand),
        )

    @api.route("POST", f"{_HELD}/verdicts", takes=VerdictsRequest, gives=HeldReply)
    def judge(key: str, body: VerdictsRequest) -> HeldReply:
        """Give a page's verdicts to a held result, and get the next page."""
        before = held.get(key)
        result = reviewed(before, Judgement(verdicts=body.verdicts))
        drawn, now = (
            {each.id or "": each for each in hotspot_objects(version)} for version in (before, result)
        )
        kept = {name for name, each in now.items() if name in drawn and drawn[name].metadata == each.metadata}
        judged = [each for each in result.in_hand.all_figures if each.id in body.verdicts]
        return HeldReply.model_construct(
            key=held.add(result, key),
            view=view_of(result),
            remove=tuple(name for name in drawn if name not in kept),
            add=tuple(to_feature(each) for name, each in now.items() if name not in kept),
            change=tuple(to_feature(figure_object(each, reading_of(result))) for each in judged),
        )

    @api.route("GET", _HELD, gives=Result)
    def held_result(key: str) -> Result:
        """A held result, to store with the image."""
        return held.get(key)

    @api.route("GET", f"{_HELD}/density", gives=Density)
    def density(key: str) -> Density:
        """The density of mitoses, to lay over the slide."""
        reading = held.get(key).in_hand
        png, box_um, peak = density_of(reading)
        box_px = (box_um / np.tile(reading.pixel_size.um, 2)).tolist()
        return Density(png=base64.b64encode(png).decode(), box_px=box_px, peak_per_mm2=peak)
