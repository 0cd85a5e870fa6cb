"""Spread work that releases the GIL over the cores."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar, cast

_SPREAD = "map_threads"

_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")


def thread_count() -> int:
    """The cores that one job may use. `OMP_NUM_THREADS` caps it, as it caps BLAS."""
    # OpenMP takes a count for each level of nesting, as in `2,1`, and ignores what it cannot read.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return max(1, int(outermost)) if outermost.isdecimal() else os.cpu_count() or 1


def is_spread() -> bool:
    """Whether this is one of the threads of `map_threads`, which end with its call."""
    return threading.current_thread().name.startswith(_SPREAD)


def free_threads() -> int:
    """`thread_count`, or 1 within work that is already spread over the cores."""
    return 1 if is_spread() else thread_count()


def map_threads(work: Callable[[_Item], _Answer], items: Iterable[_Item]) -> list[_Answer]:
    """`work` on each item, with the answers in order."""
    items = list(items)
    threads = min(thread_count(), len(items))
    if threads <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads, _SPREAD) as pool:
        return list(pool.map(work, items))


def blas_threads(most: int) -> AbstractContextManager[object]:
    """Cap the threads of matrix products, in the whole process, while inside."""
    pools = _blas_pools()
    now = min((pool["num_threads"] for pool in pools.info()), default=most)
    return cast("AbstractContextManager[object]", pools.limit(limits=min(most, now)))


@cache
def _blas_pools() -> Any:
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be seen.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def row_blocks(n_rows: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` rows."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
