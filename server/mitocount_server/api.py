"""Declaring routes once, for Flask and for the OpenAPI document."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from flask import Flask, Response, request
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from mitocount.base.documents import validating
from mitocount.protocol import API_VERSION, ErrorReply

JSON = "application/json"
View = Callable[..., Any]
# A body is a JSON document, or bytes of a media type.
Body = type[BaseModel] | str | None


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    summary: str
    takes: Body
    gives: Body
    status: int
    query: tuple[str, ...]


class Api:
    def __init__(self, app: Flask) -> None:
        self.app = app
        self.routes: list[Route] = []

    def route(
        self,
        method: str,
        path: str,
        *,
        takes: Body = None,
        gives: Body = None,
        status: int = 200,
        query: tuple[str, ...] = (),
    ) -> Callable[[View], View]:
        """The view gets the path's parts, and the document that it takes as `body`."""

        def add(view: View) -> View:
            def respond(**arguments: Any) -> Response:
                if isinstance(takes, type):
                    with validating("the request"):
                        arguments["body"] = takes.model_validate_json(request.get_data())
                reply = view(**arguments)
                content = reply.model_dump_json() if isinstance(reply, BaseModel) else reply
                return Response(content, status, mimetype=gives if isinstance(gives, str) else JSON)

            self.routes.append(Route(method, path, view.__doc__ or "", takes, gives, status, query))
            self.app.add_url_rule(path, view.__name__, respond, methods=[method])
            return view

        return add

    def document(self) -> dict[str, Any]:
        bodies = [ErrorReply, *(body for route in self.routes for body in (route.takes, route.gives))]
        models = dict.fromkeys(body for body in bodies if isinstance(body, type))
        _, schemas = models_json_schema(
            [(m, "validation") for m in models], ref_template="#/components/schemas/{model}"
        )
        paths: dict[str, dict[str, Any]] = {}
        for route in self.routes:
            paths.setdefault(re.sub(r"<(\w+)>", r"{\1}", route.path), {})[route.method.lower()] = _operation(
                route
            )
        return {
            "openapi": "3.1.0",
            "info": {"title": "mitocount", "version": str(API_VERSION)},
            "security": [{"token": []}],
            "paths": paths,
            "components": {
                "schemas": schemas["$defs"],
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            },
        }


def _operation(route: Route) -> dict[str, Any]:
    parts = re.findall(r"<(\w+)>", route.path)
    return {
        "summary": route.summary,
        "parameters": [
            {"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in parts
        ]
        + [
            {"name": name, "in": "query", "schema": {"type": "integer", "minimum": 0}} for name in route.query
        ],
        **({"requestBody": {"required": True, **_content(route.takes)}} if route.takes else {}),
        **({"security": []} if route.path.endswith("/health") else {}),
        "responses": {
            str(route.status): {"description": "Done", **_content(route.gives)},
            "default": {"description": "The cause and the remedy", **_content(ErrorReply)},
        },
    }


def _content(body: Body) -> dict[str, Any]:
    if isinstance(body, type):
        return {"content": {JSON: {"schema": {"$ref": f"#/components/schemas/{body.__name__}"}}}}
    return {"content": {body: {}}} if body else {}
