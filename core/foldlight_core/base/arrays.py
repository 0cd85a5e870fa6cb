"""Array types, scratch memory, and the decorator for compiled loops."""

import math
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from foldlight_core.base import compiling
from foldlight_core.base.threads import is_spread

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_of_thread = threading.local()


def scratch(shape: tuple[int, ...]) -> Floats:
    """An array that is the caller's until this thread's next call.

    Fresh memory is slow to touch, so a thread of `map_threads` reuses its own until it ends.
    """
    if not is_spread():
        return np.empty(shape)
    size, kept = math.prod(shape), vars(_of_thread)
    if len(kept.get("scratch", ())) < size:
        kept.clear()  # before the larger one is made
        kept["scratch"] = np.empty(size)
    return cast("Floats", kept["scratch"][:size].reshape(shape))


def compiled(**options: Any) -> Callable[[_Function], _Function]:
    """`numba.njit`, cached on disk and free of the GIL, keeping the function's own type."""
    import numba

    compiling.listen()
    decorator = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    return cast("Callable[[_Function], _Function]", decorator)
