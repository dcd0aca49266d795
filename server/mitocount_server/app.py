"""The Flask application."""

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException

from mitocount.protocol import ErrorReply
from mitocount_server.api import JSON, Api
from mitocount_server.case_routes import add_case_routes
from mitocount_server.faults import RefusedError, explain
from mitocount_server.gate import Gate
from mitocount_server.intake import Intake
from mitocount_server.job_routes import add_job_routes
from mitocount_server.plain_routes import add_plain_routes
from mitocount_server.reports import Reports
from mitocount_server.reviews import Reviews
from mitocount_server.window_routes import add_window_routes


def create_app(intake: Intake, reviews: Reviews, reports: Reports, gate: Gate) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.url_map.merge_slashes = False
    api = Api(app)
    add_plain_routes(api, intake.settings)
    add_job_routes(api, intake, reviews, reports)
    add_window_routes(api)
    add_case_routes(api, reports)

    @app.before_request
    def check() -> None:
        length = None if "Transfer-Encoding" in request.headers else request.content_length or 0
        gate.check(request.method, request.path, request.headers.get("Authorization", ""), length)

    @app.after_request
    def keep_private(response: Response) -> Response:
        response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
        return response

    @app.errorhandler(Exception)
    def refuse(error: Exception) -> Response:
        if isinstance(error, HTTPException):
            error = RefusedError(
                error.code or 400, "request", "the request", error.name.lower(), "See /v1/openapi.json"
            )
        status, fault = explain(error)
        headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
        return Response(ErrorReply(error=fault).model_dump_json(), status, headers, JSON)

    return app
