"""Gives each request an id, a line in the log and a place in the metrics."""

import logging
import re
import secrets
import time

from prometheus_client import Histogram
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldlight_api.responses import problem_response
from foldlight_services import logs

_log = logging.getLogger(__name__)
_SECONDS = Histogram(
    "foldlight_request_seconds", "Time to answer a request.", ["method", "route", "status"]
)
_METHODS = {"GET", "POST", "PUT", "PATCH", "DELETE"}
_REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)


class Observing:
    """The outermost layer, which also answers every error as a problem."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if _REQUEST_ID.fullmatch(given) else secrets.token_hex(8)
        status, began = 0, time.perf_counter()

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message.get("headers", ()),
                    (b"x-request-id", request_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        with logs.context(request_id=request_id):
            try:
                await self._app(scope, receive, send_with_id)
            except Exception as error:
                if status:
                    raise
                await problem_response(error)(scope, receive, send_with_id)
            finally:
                _note(scope, status, time.perf_counter() - began)
        return None


def _note(scope: Scope, status: int, seconds: float) -> None:
    # The route's pattern, not the path, which is the user's text and might hold anything.
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in _METHODS else "other"
    _SECONDS.labels(method, route, status).observe(seconds)
    fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
    _log.info("request", extra={"fields": fields | scope.get("state", {}).get("log", {})})
