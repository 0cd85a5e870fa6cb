"""Times two sides in one run, alternating, with the same threads."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    workload: str
    interface: str
    """`core`, or `job` for submission to fetched result over HTTP."""
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    target_ratio: float | None = None
    target_seconds: float | None = None
    unit: str = "s"
    """Of `seconds` and `target_seconds`, for the few rows that measure something else."""

    @property
    def ratio(self) -> float | None:
        return None if self.peer_seconds is None else self.peer_seconds / self.seconds

    @property
    def met(self) -> bool:
        fast_enough = self.target_seconds is None or self.seconds <= self.target_seconds
        return fast_enough and (self.target_ratio is None or self.ratio >= self.target_ratio)


def race(*sides: Callable[[], object], repeats: int = 3) -> list[float]:
    """Each side's best time, in seconds."""
    best = [float("inf")] * len(sides)
    for _ in range(repeats):
        for index, side in enumerate(sides):
            # BLAS's idle threads spin for a while after the other side's turn.
            time.sleep(0.2)
            seconds = _timed(side)
            # After that pause a short side starts cold, so it also gets a warm run.
            if repeats > 1 and seconds < 1:
                seconds = min(seconds, _timed(side))
            best[index] = min(best[index], seconds)
    return best


def _timed(side: Callable[[], object]) -> float:
    start = time.perf_counter()
    side()
    return time.perf_counter() - start
