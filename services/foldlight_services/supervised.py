"""The subprocess's side of `Supervisor`."""

import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

import orjson
from filelock import FileLock, Timeout

from foldlight_core.base.errors import InputError
from foldlight_services import logs
from foldlight_services.problems import ProblemError, storage_full

Handler = Callable[[dict[str, Any], Callable[[float], None]], Any]

_log = logging.getLogger(__name__)
_PROGRESS_SECONDS = 0.1
_LOCK_SECONDS = 0.05


class _Replies:
    def __init__(self) -> None:
        self._pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        # What a library prints must not land among the replies.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        self._lock = threading.Lock()
        self._reported_at = 0.0
        self._compiling = False

    def send(self, **reply: object) -> None:
        line = orjson.dumps(reply, option=orjson.OPT_APPEND_NEWLINE)
        with self._lock:
            self._pipe.write(line)
            self._pipe.flush()

    def progress(self, fraction: float) -> None:
        if time.monotonic() - self._reported_at > _PROGRESS_SECONDS:
            self._reported_at = time.monotonic()
            self.send(progress=min(max(0.0, float(fraction)), 1.0))

    def compiling(self, now: bool) -> None:
        if now != self._compiling:
            self._compiling = now
            self.send(compiling=now)


def serve(
    handle: Handler,
    warm_ups: Iterable[Callable[[], object]] = (),
    on_compiling: Callable[[Callable[[], None]], None] | None = None,
) -> None:
    """Answer requests until the parent goes. Warm-ups run one by one, whenever it is idle.

    `on_compiling` is given a function, to call whenever code begins to be compiled.
    """
    # A signal to the whole group is for the parent, which hands the job back and then ends this.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    logs.configure()
    replies = _Replies()
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(_own_stdin(), requests), daemon=True).start()
    if on_compiling:
        on_compiling(lambda: replies.compiling(True))
    cold = list(warm_ups)
    while True:
        while cold and requests.empty():
            # One at a time on a machine: the first compiles, and the others load what it cached.
            with suppress(Timeout), FileLock(sys.argv[1], timeout=_LOCK_SECONDS):
                _warm_up(cold.pop(0))
                # The libraries' objects live for ever, and walking them would pause jobs.
                gc.freeze()
        replies.compiling(False)
        request = orjson.loads(requests.get())
        replies.send(progress=0)
        try:
            with logs.context(**request.get("log", {})):
                replies.send(answer=handle(request, replies.progress))
        except Exception as error:
            problem = _as_problem(error, request)
            replies.send(problem=[problem.kind, problem.document()["detail"]])


def _warm_up(warm_up: Callable[[], object]) -> None:
    """It only saves time, so one that fails must not cost every job its process."""
    try:
        warm_up()
    except Exception:
        _log.exception("a warm-up failed")


def _own_stdin() -> IO[bytes]:
    """On Windows, SciPy cannot load while a thread waits on descriptor 0 (NumPy's issue 24290)."""
    pipe = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, sys.stdin.fileno())
    os.close(nothing)
    return pipe


def _listen(pipe: IO[bytes], requests: SimpleQueue[bytes]) -> None:
    for line in pipe:
        requests.put(line)
    os._exit(0)


def _as_problem(error: Exception, request: dict[str, Any]) -> ProblemError:
    if isinstance(error, InputError):
        return ProblemError.from_input(error)
    if isinstance(error, MemoryError):
        return ProblemError("out-of-memory", "It needed more memory than the machine could give.")
    if problem := storage_full(error):
        return problem
    with logs.context(**request.get("log", {})):
        _log.error("unexpected error", exc_info=error)
    return ProblemError(
        "internal-error", f"Foldlight met a fault of its own ({type(error).__name__}); see its log."
    )
