"""Array types, and the decorator for compiled loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from foldlight_core.base import compiling

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[_Function], _Function]:
    """`numba.njit`, cached on disk and free of the GIL, keeping the function's own type."""
    import numba

    compiling.listen()
    decorator = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    return cast("Callable[[_Function], _Function]", decorator)
