"""The routes that keep no state."""

import json
from typing import get_args

from mitocount.annotations.geojson import from_geojson, to_feature
from mitocount.hotspots.settings import Method
from mitocount.models.folder import installed_models
from mitocount.protocol import (
    About,
    Health,
    OutlineReply,
    OutlineRequest,
    StoredReviewRequest,
    SyncReply,
    SyncRequest,
)
from mitocount.results.result import VERSION, Result
from mitocount.results.wording import standing_text, summary
from mitocount.review.outlines import outline_in
from mitocount.review.sync import sync
from mitocount.review.tour import VIEW_UM, tour_px
from mitocount.scoring.schemes import bundled_schemes
from mitocount_server.api import JSON, Api
from mitocount_server.reviews import reviewed
from mitocount_server.settings import Settings


def add_plain_routes(api: Api, settings: Settings) -> None:
    @api.route("GET", "/v1/health", gives=Health)
    def health() -> Health:
        """Whether the server is up. It needs no token."""
        return Health()

    @api.route("GET", "/v1/openapi.json", gives=JSON)
    def openapi() -> str:
        """This document."""
        return json.dumps(api.document())

    @api.route("GET", "/v1/about", gives=About)
    def about() -> About:
        """The models, schemes and methods on offer."""
        return About(
            version=VERSION,
            models=tuple(installed_models()),
            schemes={name: scheme.describe() for name, scheme in bundled_schemes().items()},
            methods=get_args(Method),
            reads_paths=bool(settings.slide_roots),
        )

    @api.route("POST", "/v1/outline", takes=OutlineRequest, gives=OutlineReply)
    def outline(body: OutlineRequest) -> OutlineReply:
        """The outline that QuPath's objects draw, or null if they mark no tumour."""
        return OutlineReply(
            outline=outline_in(from_geojson(body.objects, "the objects"), body.selected, body.tumor_classes)
        )

    @api.route("POST", "/v1/review", takes=StoredReviewRequest, gives=Result)
    def stored_review(body: StoredReviewRequest) -> Result:
        """Review a stored result. For an outline beyond its scan, submit a job with it as `earlier`."""
        return reviewed(body.result, body)

    @api.route("POST", "/v1/sync", takes=SyncRequest, gives=SyncReply)
    def in_step(body: SyncRequest) -> SyncReply:
        """Bring a stored result and QuPath's objects into step."""
        changes = sync(body.result, from_geojson(body.objects, "the objects"), submit_as=body.submit_as)
        return SyncReply(
            result=changes.result,
            summary=summary(changes.result),
            standing=standing_text(changes.result.bounds),
            order=changes.order,
            remove=changes.remove,
            add=[to_feature(each) for each in changes.add],
            change=[to_feature(each) for each in changes.change],
            tour_px=tour_px(changes.result),
            tour_view_um=VIEW_UM,
        )
