"""The routes that keep no state."""

import json
from typing import get_args

from mitocount.annotations.geojson import from_geojson
from mitocount.annotations.regions import outline_if_any
from mitocount.annotations.roles import given_roles
from mitocount.hotspots.settings import Method
from mitocount.models.folder import installed_models
from mitocount.protocol import About, Health, OutlineReply, OutlineRequest, StoredReviewRequest
from mitocount.results.result import VERSION, Result
from mitocount.review.verdicts import reviewed
from mitocount.scoring.schemes import bundled_schemes
from mitocount_server.api import JSON, Api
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
        objects = from_geojson(body.objects, "the objects")
        roles = given_roles(body.class_roles, body.tumor_classes)
        return OutlineReply(outline=outline_if_any(objects, "the annotations", roles, body.selected))

    @api.route("POST", "/v1/review", takes=StoredReviewRequest, gives=Result)
    def stored_review(body: StoredReviewRequest) -> Result:
        """Review a stored result. For an outline beyond its scan, submit a job with it as `earlier`."""
        return reviewed(body.result, body)
