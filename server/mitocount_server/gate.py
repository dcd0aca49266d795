"""What a request must show before its body is taken: the token, and a size within the limits."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass

from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser

from mitocount.protocol import MAX_JSON_BYTES, MAX_OVERVIEW_BYTES, MAX_TILE_BYTES, MAX_UPLOAD_BYTES, OVERVIEW
from mitocount_server.faults import RefusedError


@dataclass(frozen=True)
class Gate:
    token: str
    check_room: Callable[[int], None]

    def check(self, method: str, path: str, authorization: str, length: int | None) -> None:
        """`length` is None for a chunked body."""
        scheme, _, token = authorization.partition(" ")
        is_known = scheme.lower() == "bearer" and hmac.compare_digest(
            token.strip().encode(), self.token.encode()
        )
        if not is_known and not (path == "/v1/health" and method in ("GET", "HEAD") and length == 0):
            raise RefusedError(
                401, "token", "the token", "it is missing or wrong", "Use the one in the server's server.json"
            )
        if length is None:
            raise RefusedError(
                411, "length", "the request", "it does not state its length", "Send Content-Length"
            )
        if length > (limit := _limit(method, path)):
            raise RefusedError(
                413, "too_large", "the request", f"it is over the limit of {limit >> 20} MB", "Send less"
            )
        if length and method == "PUT":
            self.check_room(length)

    def channel(self) -> type[HTTPChannel]:
        """Waitress stores a whole body before the application sees it. This channel asks the gate first."""
        gate = self

        class Parser(HTTPRequestParser):
            content_length: int
            body_rcv: object

            def parse_header(self, header_plus: bytes) -> None:
                super().parse_header(header_plus)
                try:
                    length = None if self.chunked else self.content_length
                    gate.check(self.command, self.path, self.headers.get("AUTHORIZATION", ""), length)
                except RefusedError:
                    # The application gives the same refusal as JSON. Should it now pass, the body is empty.
                    if self.body_rcv is not None:
                        self.body_rcv, self.content_length, self.expect_continue = None, 0, False
                        if self.chunked:
                            self.headers["TRANSFER_ENCODING"] = "chunked"
                        self.headers["CONNECTION"], self.connection_close = "close", True

        class Channel(HTTPChannel):
            parser_class = Parser

        return Channel


def _limit(method: str, path: str) -> int:
    if method != "PUT":
        return MAX_JSON_BYTES
    if path.endswith("/slide") and "/tiles/" not in path:
        return MAX_UPLOAD_BYTES
    return MAX_OVERVIEW_BYTES if path.endswith(f"/tiles/{OVERVIEW}") else MAX_TILE_BYTES
