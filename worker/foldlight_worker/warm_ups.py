"""What an idle runner does, so that its first job does not pay for imports and compilation.

PyTorch and scikit-learn are left to the jobs that need them: they would double its memory.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from foldlight_core.simulate.melts import simulate_plate
from foldlight_core.spec import analyse


def yield_to_the_gateway() -> None:
    """Where they share a machine, a status request matters more than a job's last per cent."""
    if hasattr(os, "nice"):
        os.nice(5)


def _run(analysis: str, spec: dict[str, Any]) -> None:
    plate = simulate_plate(step=2).take(np.arange(12))
    # Compiled code is specific to an array's type, and stored matrices are read-only.
    plate.values.flags.writeable = False
    analyse(analysis, plate, **spec)


_STEPS = [{"step": "baseline", "method": "arpls"}, {"step": "savgol", "window": 7}]
_PLS = {"targets": ["true_tm"], "model": {"kind": "pls"}, "validation": {"group": None}}

WARM_UPS: list[Callable[[], object]] = [
    partial(_run, "melt_fit", {}),
    partial(_run, "preprocess", {"steps": _STEPS}),
    partial(_run, "regress", {"params": _PLS}),
]
