"""Foldlight's own processes, started as a user starts them."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from tests.support.api import Api

FOLDLIGHT = [sys.executable, "-m", "foldlight_cli"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=120):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def environment(**settings):
    """This process's environment, with only the given Foldlight settings."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("FOLDLIGHT_")}
    given = {f"FOLDLIGHT_{k.upper()}": str(v) for k, v in settings.items() if v is not None}
    return inherited | given


def foldlight(*arguments, **settings):
    command = [*FOLDLIGHT, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(**settings), capture_output=True, text=True, timeout=300
    )


class Process:
    """A command that can be stopped and started again, with its output in `log`."""

    def __init__(self, command, log, env=None, **popen):
        self.command, self.log, self.env, self._popen = command, Path(log), env, popen
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                list(map(str, self.command)),
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self._popen,
            )
        try:
            until(self._started)
        except BaseException:
            self.kill()
            raise
        return self

    def ready(self):
        return True

    def family(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def signal_all(self, number):
        for member in self.family():
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.kill()

    def _started(self):
        assert self.process.poll() is None, self.log.read_text()
        return self.ready()


class Server(Process):
    """`foldlight serve`, which keeps its port when it is started again."""

    def __init__(self, data_dir, admin_key="key-for-tests", program=FOLDLIGHT, **settings):
        self.data_dir, self.key, self.port = Path(data_dir), admin_key, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.api = Api(self.url, admin_key)
        super().__init__(
            [*program, "serve", "--port", self.port, "--data-dir", data_dir],
            self.data_dir / "serve.log",
            environment(admin_key=admin_key, **settings),
        )

    def ready(self):
        with suppress(httpx.TransportError):
            return self.api.http.get("/healthz").is_success


class Worker(Process):
    def __init__(self, data_dir, **settings):
        command = [*FOLDLIGHT, "worker", "--data-dir", data_dir]
        super().__init__(command, Path(data_dir) / "worker.log", environment(**settings))
