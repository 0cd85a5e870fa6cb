"""Says so when somebody waits for the compiler, which happens once after an install."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

COMPILING = "Compiling numerical code. This takes up to a minute, once after an install."


@cache
def _log_once() -> None:
    # A warning shows in a notebook or a script that has not set up logging.
    logging.getLogger(__name__).warning(COMPILING)


_tell: Callable[[], None] = _log_once


def on_compiling(tell: Callable[[], None]) -> None:
    """Call `tell` whenever Foldlight's code is being compiled, in place of logging it."""
    global _tell
    _tell = tell


@cache
def listen() -> None:
    """Code that numba finds in its cache runs no compiler pass, and is not announced."""
    from numba.core import event

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, started: Any) -> None:
            if started.data["module"].startswith("foldlight_core."):
                _tell()

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:run_pass", Listener())
