"""Tells workers that there is work. A message carries nothing, so losing one loses nothing."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol
from urllib.parse import parse_qs, urlsplit

from foldlight_services.problems import SetupError

TASK = "foldlight.run_jobs"
QUEUE = "foldlight"
MOST_WAKE_UPS = 64

_log = logging.getLogger(__name__)
_REST_SECONDS = 2
_CERTIFICATE_RULES = ("required", "optional", "none", "CERT_REQUIRED", "CERT_OPTIONAL", "CERT_NONE")


class Dispatcher(Protocol):
    def wake(self) -> None:
        """Have a worker look for a job. This never fails, and never blocks for long."""

    def pending(self) -> int | None:
        """Wake-ups that no worker has taken yet, or None if the broker cannot take more."""


def celery_app(broker_url: str, socket_seconds: float) -> Any:
    from celery import Celery

    # They are meant for some other program, and Celery lets them override what it is given.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("foldlight", broker=_verifying(broker_url), set_as_current=False)
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        broker_transport_options={
            "socket_timeout": socket_seconds,
            "socket_connect_timeout": socket_seconds,
            "max_retries": 0,
        },
    )
    return app


def _verifying(broker_url: str) -> str:
    """Kombu accepts any certificate if the URL names no rule, or misspells it."""
    url = urlsplit(broker_url)
    if url.scheme != "rediss":
        return broker_url
    rules = parse_qs(url.query).get("ssl_cert_reqs")
    if rules is None:
        return url._replace(query=f"{url.query}&ssl_cert_reqs=required".lstrip("&")).geturl()
    if any(rule not in _CERTIFICATE_RULES for rule in rules):
        raise SetupError("In FOLDLIGHT_BROKER_URL, ssl_cert_reqs must be 'required' or 'none'.")
    return broker_url


class CeleryDispatcher:
    def __init__(self, broker_url: str) -> None:
        self._app = celery_app(broker_url, socket_seconds=1)
        self._resting_until = 0.0

    def wake(self) -> None:
        if time.monotonic() < self._resting_until:
            return
        try:
            # A woken slot takes jobs until none waits, so full workers need no more wake-ups.
            with self._redis() as redis:
                enough = redis.llen(QUEUE) >= MOST_WAKE_UPS
            if not enough:
                self._app.send_task(TASK)
        except Exception as error:
            # The job is stored, and the sweeper will wake a worker once the broker is back.
            self._resting_until = time.monotonic() + _REST_SECONDS
            _log.warning("the broker does not answer: %s", error)

    def pending(self) -> int | None:
        try:
            return self.probe()
        except SetupError as error:
            _log.warning("%s", error)
            return None

    def probe(self) -> int:
        """The number of pending wake-ups, or an error that says why none can be sent."""
        try:
            with self._redis() as redis:
                # It stores nothing, as there is no such list, but is refused like any other write.
                redis.lpushx(f"{QUEUE}.probe", "")
                return int(redis.llen(QUEUE))
        except Exception as error:
            raise SetupError(f"The broker does not answer, or refuses: {error}") from error

    @contextmanager
    def _redis(self) -> Iterator[Any]:
        with self._app.pool.acquire(block=True, timeout=1) as connection:
            yield connection.default_channel.client
