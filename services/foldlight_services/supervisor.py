"""Runs work in a warm subprocess, under limits of time and memory.

Numerical code can hold the GIL, crash or take all memory, so it is watched from outside. Requests
and replies are JSON lines; anything large travels as a file.
"""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

import orjson
import psutil

from foldlight_core.base.compiling import COMPILING
from foldlight_services.problems import ProblemError
from foldlight_services.settings import MIB

_log = logging.getLogger(__name__)
_WATCH_SECONDS = 0.05
_BLAS_SETTINGS = {"OPENBLAS_THREAD_TIMEOUT": "18"}
"""An idle OpenBLAS thread spins for 2**18 cycles, not for a tenth of a second.

NumPy and SciPy each have such threads, which would take the cores from each other, from the job's
own threads, and from the gateway while it stores the result.
"""


class StoppedError(Exception):
    """The caller no longer wanted the answer."""


class Supervisor:
    """One subprocess, for one thread at a time. It is replaced whenever it ends."""

    def __init__(
        self, module: str, data_dir: Path, *, seconds: float, memory_mb: int, warm: bool = True
    ) -> None:
        """Unless it is to be `warm`, the subprocess starts only when it is wanted."""
        self._command = [sys.executable, "-P", "-m", module, str(data_dir / f"{module}.lock")]
        self._seconds = seconds
        self._memory_mb = memory_mb
        self._process: subprocess.Popen[bytes] | None = None
        self.compiling = False
        if warm:
            self.prepare()

    def prepare(self) -> None:
        if self._process is None or self._process.poll() is not None:
            self._restart()

    def call(
        self,
        request: dict[str, Any],
        on_progress: Callable[[float], None] = lambda fraction: None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> Any:
        self.prepare()
        with suppress(BrokenPipeError):
            self._requests.write(orjson.dumps(request, option=orjson.OPT_APPEND_NEWLINE))
            self._requests.flush()
        try:
            reply = self._await_reply(on_progress, should_stop)
        except BaseException:
            self._restart()
            raise
        if "problem" in reply:
            raise ProblemError(*reply["problem"])
        return reply["answer"]

    def close(self) -> None:
        if self._process is None:
            return
        self._process.kill()
        self._process.wait()
        self._process = None
        with suppress(BrokenPipeError):
            self._requests.close()

    def _await_reply(
        self, on_progress: Callable[[float], None], should_stop: Callable[[], bool]
    ) -> dict[str, Any]:
        assert self._process is not None
        began = time.monotonic()
        while True:
            with suppress(Empty):
                reply = self._replies.get(timeout=_WATCH_SECONDS)
                if reply is None:
                    code = self._process.wait()
                    how = f"signal {-code}" if code < 0 else f"exit code {code}"
                    raise ProblemError("crashed", f"The process that ran it ended with {how}.")
                if "compiling" in reply:
                    self.compiling = reply["compiling"]
                elif "progress" in reply:
                    on_progress(reply["progress"])
                else:
                    return reply
            if should_stop():
                raise StoppedError
            if time.monotonic() - began > self._seconds:
                raise ProblemError("out-of-time", f"It ran past the limit of {self._seconds:g} s.")
            # A trivial job ends before it could grow, and need not pay for being measured.
            if time.monotonic() - began > _WATCH_SECONDS and self.memory() > self._memory_mb * MIB:
                raise ProblemError(
                    "out-of-memory",
                    f"It needed more memory than the limit of {self._memory_mb} MB.",
                )

    def memory(self) -> int:
        """Mapped files do not count: the system can drop them."""
        if self._process is None:
            return 0
        with suppress(psutil.NoSuchProcess):
            family = [psutil.Process(self._process.pid)]
            if psutil.WINDOWS:
                # There a virtual environment's python.exe only launches the real one.
                family += family[0].children(recursive=True)
            sizes = [member.memory_info() for member in family]
            return sum(size.rss - getattr(size, "shared", 0) for size in sizes)
        return 0

    def _start(self) -> None:
        # It reads users' files, and has no use for the service's secrets.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("FOLDLIGHT_")}
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_BLAS_SETTINGS | environment,
        )
        self.compiling = False
        assert self._process.stdin is not None
        self._requests = self._process.stdin
        self._replies: SimpleQueue[dict[str, Any] | None] = SimpleQueue()
        pipes = (self._process.stdout, self._replies)
        threading.Thread(target=_relay, args=pipes, daemon=True).start()

    def _restart(self) -> None:
        self.close()
        self._start()


def _relay(pipe: IO[bytes], replies: SimpleQueue[dict[str, Any] | None]) -> None:
    with pipe:
        for line in pipe:
            if line.endswith(b"\n"):
                reply = orjson.loads(line)
                if reply.get("compiling"):
                    _log.info(COMPILING)
                replies.put(reply)
    replies.put(None)
